"""masks/: a PNG for each good frame, named by the frame's number and, for a photograph, by its name too."""

import cv2

from ...core.result import Result
from ...media.recording import Frame
from .writer import Writer


class MaskFiles(Writer):
    def start(self) -> None:
        self.path.mkdir()

    def add_frame(self, frame: Frame, result: Result | None, duration_s: float) -> None:
        if result:
            photograph = f'_{frame.file.stem}' if self.run.input.kind == 'images' else ''
            (self.path / f'{frame.index:06}{photograph}.png').write_bytes(cv2.imencode('.png', result.mask)[1].data)
