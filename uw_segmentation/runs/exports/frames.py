"""frames.csv: a row for each frame, good or bad, with the metrics that the method declares."""

from ...core.result import Result
from ...media.recording import Frame
from ..files import as_text, table
from .writer import Writer

_PLACE_COLUMNS = ('frame', 'stamp_ns', 'offset_s', 'source')


class FramesTable(Writer):
    def start(self) -> None:
        if clashes := {*_PLACE_COLUMNS, 'problem'}.intersection(self.run.metric_names):
            raise ValueError(f'The method has a metric {min(clashes)}, but that is a column of frames.csv. Rename it.')
        self._append = self.enter_context(table(self.path, [*_PLACE_COLUMNS, *self.run.metric_names, 'problem']))

    def add_frame(self, frame: Frame, result: Result | None, duration_s: float) -> None:
        metrics = result.metrics if result else {'valid': 0}
        place = (frame.index, frame.stamp_ns, round(frame.offset_s, 6), as_text(frame.file.name))
        self._append([(*place, *map(metrics.get, self.run.metric_names), as_text(frame.problem))])
