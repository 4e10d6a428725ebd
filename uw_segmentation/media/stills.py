"""Gives the captures of a folder of images, and those that the package draws."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

from ..core.types import Image
from .boards import BOARD_COUNT, draw_board
from .demo import DemoScene
from .discovery import DEMO_BOARDS, DEMO_SCENES
from .exif_times import in_order_taken
from .images import BadFrame, Decoder
from .source import SECOND_NS, Capture, Source

_DEMO_SECONDS = 10


class ImageFiles(Source):
    def __init__(self, files: Sequence[Path], decoder: Decoder) -> None:
        super().__init__('frame_rate')
        self._decoder, self.length = decoder, len(files)
        self._shots = in_order_taken(files, self.notes)
        self.files = tuple(shot.file for shot in self._shots)
        """In the order of reading."""
        if self._shots[0].stamp_ns is not None:
            self.stamps = 'exif'

    def captures(self) -> Iterator[Capture]:
        return (
            Capture(shot.file, shot.stamp_ns, partial(self._load, shot.file), shot.clock_ns) for shot in self._shots
        )

    def _load(self, file: Path) -> Image:
        try:
            content = file.read_bytes()
        except OSError as error:
            raise BadFrame(f'The file cannot be read: {error.strerror}.') from error
        return self._decoder.image_file(content)


class DemoSource(Source):
    def __init__(self, name: Path, seconds: float, frame_rate: float, decoder: Decoder) -> None:
        super().__init__('frame_rate')
        self._name, self._decoder, self._frame_rate = name, decoder, frame_rate
        self.length = self._count = math.ceil((seconds or _DEMO_SECONDS) * frame_rate)
        self.scene_frame = lru_cache(1)(DemoScene(frame_rate=frame_rate, nuisances=DEMO_SCENES[str(name)]).frame)
        """Draws a frame once for both its picture and its truth."""

    def captures(self) -> Iterator[Capture]:
        for index in range(self._count):
            yield Capture(self._name, round(index * SECOND_NS / self._frame_rate), partial(self._load, index))

    def _load(self, index: int) -> Image:
        return self._decoder.rotated(self.scene_frame(index).image)


class BoardSource(Source):
    def __init__(self, decoder: Decoder) -> None:
        super().__init__('frame_rate')
        self._decoder, self.length = decoder, BOARD_COUNT
        self.board = lru_cache(1)(draw_board)
        """Draws a board once for both its picture and its truth."""

    def captures(self) -> Iterator[Capture]:
        return (Capture(Path(DEMO_BOARDS), None, partial(self._load, index)) for index in range(BOARD_COUNT))

    def _load(self, index: int) -> Image:
        return self._decoder.rotated(self.board(index)[0])
