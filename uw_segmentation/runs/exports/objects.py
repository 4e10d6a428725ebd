"""objects.csv: a row for each object of each frame."""

from ...core.result import Result
from ...media.recording import Frame
from ..files import table
from .writer import Writer

_COLUMNS = ('frame', 'stamp_ns', 'object', 'x', 'y', 'width', 'height', 'centroid_x', 'centroid_y', 'area', 'valid')


class ObjectsTable(Writer):
    def start(self) -> None:
        self._append = self.enter_context(table(self.path, _COLUMNS))

    def add_frame(self, frame: Frame, result: Result | None, duration_s: float) -> None:
        if result:
            self._append(
                (frame.index, frame.stamp_ns, number, *box, round(x, 2), round(y, 2), area, result.metrics['valid'])
                for number, (box, (x, y), area) in enumerate(result.objects)
            )
