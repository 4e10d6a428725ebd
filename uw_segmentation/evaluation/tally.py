"""Scores a recording. Each frame's mask and truth go in; the measures over all of them come out."""

from statistics import fmean

from ..core.types import Image
from .scores import BoundaryMatch, Confusion


class Tally:
    """`boundary` adds `boundary_f`, which costs more than all other measures together."""

    def __init__(self, boundary: bool) -> None:
        self._boundary = boundary
        self._pooled, self._outlines = Confusion(), BoundaryMatch()
        self._scored_frames = self._wrong_pixels = 0
        self._validities: list[float] = []

    def add(self, mask: Image, truth: Image) -> None:
        counts = Confusion.of(mask, truth)
        if not (scores := counts.scores()):  # the truth leaves the whole frame unscored
            return
        self._scored_frames += 1
        self._pooled += counts.normalised(truth.size)  # a large photograph weighs no more than a small one
        self._wrong_pixels += int(scores['wrong_pixels'])
        if 'validity' in scores:
            self._validities.append(scores['validity'])
        if self._boundary:
            self._outlines += BoundaryMatch.of(mask, truth)

    def measures(self, case_name: str) -> dict[str, float]:
        """`scored_frames`, and the measures that are defined. With no scored frame this raises `ValueError`."""
        if not self._scored_frames:
            raise ValueError(f'The truth of {case_name} marks every pixel of the selected frames as not scored.')
        return {
            'scored_frames': self._scored_frames,
            **self._pooled.scores(),
            'wrong_pixels': self._wrong_pixels,
            **({'mean_validity': fmean(self._validities)} if self._validities else {}),
            **self._outlines.scores(),
        }
