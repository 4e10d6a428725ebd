"""frames.csv: a row for each frame, good or bad, with the metrics that the method declares."""

from ..files import as_text, table
from ..stored.tables import BAD_FRAME
from .writer import Segmented, Writer

_FIRST_COLUMNS = ('frame', 'stamp_ns', 'offset_s', 'source')
_LAST_COLUMNS = ('problem', 'validity', 'source_offset_s', 'clock_ns', 'frame_width_px', 'frame_height_px')


class FramesTable(Writer):
    def start(self) -> None:
        if clashes := {*_FIRST_COLUMNS, *_LAST_COLUMNS}.intersection(self.run.metric_names):
            raise ValueError(f'The method has a metric {min(clashes)}, but that is a column of frames.csv. Rename it.')
        self._append = self.enter_context(table(self.path, [*_FIRST_COLUMNS, *self.run.metric_names, *_LAST_COLUMNS]))

    def add(self, segmented: Segmented) -> None:
        frame, result = segmented.frame, segmented.result
        metrics = result.metrics if result else {'valid': 0}
        first = frame.index, frame.stamp_ns, round(frame.offset_s, 6), as_text(frame.file.name)
        validity, size = (result.validity.value, result.mask.shape[::-1]) if result else (BAD_FRAME, (None, None))
        last = as_text(frame.problem), validity, round(frame.file_offset_s, 6), frame.clock_ns, *size
        self._append([(*first, *map(metrics.get, self.run.metric_names), *last)])
