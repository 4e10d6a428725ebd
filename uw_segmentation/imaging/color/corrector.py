"""Colour correction on its own. A stream of frames goes in; corrected copies and their metrics come out."""

from time import perf_counter
from typing import Any

import cv2

from ...core.clock import Clock
from ...core.kernels import read_only
from ...core.parameters import resolve, revised
from ...core.types import Image, checked_frame
from ..cuts import CutDetector
from ..drawing import as_bgr
from .correction import Correction
from .settings import CorrectorSettings


class ColorCorrector:
    """Corrects the colour of one stream of frames."""

    def __init__(self, **parameters: Any) -> None:
        self.settings = resolve(CorrectorSettings, parameters)
        self.metrics: dict[str, float] = {}
        """Those of the last frame."""
        self._correction, self._cuts = Correction(self.settings), CutDetector()
        self._clock = Clock()
        self._shape: tuple[int, ...] | None = None

    def configure(self, settings: CorrectorSettings | None = None, **parameters: Any) -> None:
        """Change parameters, as `Segmenter.configure` does."""
        self.settings = self._correction.settings = revised(self.settings, settings, parameters)

    def reset(self) -> None:
        """Forget the stream so far."""
        self._clock = Clock()
        self._correction.reset()

    def process(self, frame: Image, stamp_ns: int | None = None) -> Image:
        """Return a corrected copy of a uint8 H×W×3 BGR or H×W grey frame."""
        start = perf_counter()
        frame = read_only(checked_frame(frame))
        dt, broke_off = self._clock.advance(stamp_ns, self.settings)
        if broke_off or frame.shape != self._shape:
            self._shape = frame.shape
            self._correction.reset()
        bgr = read_only(as_bgr(frame))
        self._correction.observe(bgr, dt, self._cuts.is_cut(bgr))
        corrected = self._correction.apply(bgr)
        if frame.ndim == 2:
            corrected = cv2.cvtColor(corrected, cv2.COLOR_BGR2GRAY)
        self.metrics = self._correction.metrics() | {'processing_ms': (perf_counter() - start) * 1e3}
        return corrected.copy() if corrected is bgr else corrected
