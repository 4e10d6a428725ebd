"""crops/: each track's best view, at the recording's resolution and in its own colours."""

from collections import defaultdict
from collections.abc import Collection

from ...core.types import Image
from ...media.recording import Frame
from ..findings import REJECTED, Animal, Findings
from ..views import full_view, jpeg, with_margin
from .excerpts import Excerpts

_JPEG_QUALITY = 95


class Crops(Excerpts):
    def plan(self, findings: Findings) -> Collection[int]:
        self._by_frame: dict[int, list[Animal]] = defaultdict(list)
        for animal in findings.animals:
            if animal.verdict != REJECTED and not self.took_over(_name(animal)):
                self._by_frame[animal.best.frame].append(animal)
        return self._by_frame.keys()

    def add(self, frame: Frame, image: Image) -> None:
        for animal in self._by_frame[frame.index]:
            view = full_view(image, with_margin(animal.box, image.shape), float(frame.pixel_aspect))
            (self.folder / _name(animal)).write_bytes(jpeg(view, _JPEG_QUALITY))


def _name(animal: Animal) -> str:
    return f'track_{animal.id}.jpg'
