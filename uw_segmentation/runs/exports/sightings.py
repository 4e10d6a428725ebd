"""sightings.csv: a row for each track in each frame."""

from ..files import table
from .writer import Segmented, Writer

_COLUMNS = ('frame', 'stamp_ns', 'track', 'x', 'y', 'width', 'height', 'centroid_x', 'centroid_y', 'area', 'score')


class SightingsTable(Writer):
    def start(self) -> None:
        self._append = self.enter_context(table(self.path, _COLUMNS))

    def add(self, segmented: Segmented) -> None:
        frame = segmented.frame
        for track in segmented.result.tracks if segmented.result else ():
            x, y = track.centroid
            measures = *track.box, f'{x:.2f}', f'{y:.2f}', track.area, f'{track.score:.3f}'
            self._append([(frame.index, frame.stamp_ns, track.id, *measures)])
