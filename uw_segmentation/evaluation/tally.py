"""Scores a recording. Each frame's mask and truth, or its counts, go in; the measures over all of them come out."""

import math
from collections.abc import Iterable
from statistics import median

from ..core.types import Image
from .scores import BoundaryMatch, Confusion, time_per_pixel_ms


class Tally:
    """`boundary` adds `boundary_f`, which costs more than all other measures together."""

    def __init__(self, boundary: bool = False) -> None:
        self._boundary = boundary
        self._pooled, self._outlines = Confusion(), BoundaryMatch()
        self.scored_frames = self._wrong_pixels = 0
        # Sums and no list, since a node may score for days.
        self._validity_count, self._validity_sum, self._validity_squares = 0, 0.0, 0.0

    def add(self, mask: Image, truth: Image) -> Confusion:
        """Return the frame's counts. They have no scores if the truth leaves the whole frame unscored."""
        counts = Confusion.of(mask, truth)
        if self.add_counts(counts, truth.size) and self._boundary:
            self._outlines += BoundaryMatch.of(mask, truth)
        return counts

    def add_counts(self, counts: Confusion, pixels: int) -> bool:
        """Return whether any of the frame's `pixels` was scored."""
        if not (scores := counts.scores()):
            return False
        self.scored_frames += 1
        self._pooled += counts.normalised(pixels)  # a large photograph weighs no more than a small one
        self._wrong_pixels += int(scores['wrong_pixels'])
        if 'validity' in scores:
            self._validity_count += 1
            self._validity_sum += scores['validity']
            self._validity_squares += scores['validity'] ** 2
        return True

    def pooled_scores(self) -> dict[str, float]:
        """Those of `SCORE_NAMES` that are defined."""
        return self._pooled.scores() | {'wrong_pixels': self._wrong_pixels} if self.scored_frames else {}

    def measures(self, case_name: str) -> dict[str, float]:
        """`scored_frames`, and the measures that are defined. With no scored frame this raises `ValueError`."""
        if not self.scored_frames:
            raise ValueError(f'The truth of {case_name} marks every pixel of the selected frames as not scored.')
        return {
            'scored_frames': self.scored_frames,
            **self.pooled_scores(),
            **self._validity_measures(),
            **self._outlines.scores(),
        }

    def _validity_measures(self) -> dict[str, float]:
        if not (count := self._validity_count):
            return {}
        mean = self._validity_sum / count
        return {'mean_validity': mean, 'validity_sd': math.sqrt(max(self._validity_squares / count - mean**2, 0))}


def time_measures(times: Iterable[tuple[float, int]]) -> dict[str, float]:
    """From each frame's milliseconds and pixels. They are medians, since the first frames pay for loading kernels."""
    totals, per_pixel = zip(*((ms, time_per_pixel_ms(ms, pixels)) for ms, pixels in times), strict=True)
    return {'processing_ms': float(median(totals)), 'time_per_pixel_ms': float(median(per_pixel))}
