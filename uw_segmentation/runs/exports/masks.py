"""masks/: a PNG for each good frame, named by the frame's number and, for a photograph, by its name too."""

import cv2

from .writer import Segmented, Writer


class MaskFiles(Writer):
    def start(self) -> None:
        self.path.mkdir()

    def add(self, segmented: Segmented) -> None:
        frame, result = segmented.frame, segmented.result
        if result:
            photograph = f'_{frame.file.stem}' if self.run.recording.input.kind == 'images' else ''
            (self.path / f'{frame.index:06}{photograph}.png').write_bytes(cv2.imencode('.png', result.mask)[1].data)
