"""objects.csv: a row for each object of each frame."""

from ..files import table
from .writer import Segmented, Writer

_COLUMNS = ('frame', 'stamp_ns', 'object', 'x', 'y', 'width', 'height', 'centroid_x', 'centroid_y', 'area', 'valid')


class ObjectsTable(Writer):
    def start(self) -> None:
        self._append = self.enter_context(table(self.path, _COLUMNS))

    def add(self, segmented: Segmented) -> None:
        if (result := segmented.result) and result.metrics['object_count']:
            frame, valid = segmented.frame, result.metrics['valid']
            self._append(
                (frame.index, frame.stamp_ns, number, *box, f'{x:.2f}', f'{y:.2f}', area, valid)
                for number, (box, (x, y), area) in enumerate(result.objects)
            )
