"""A video method of your own: what differs from a running mean of the frames. It is compared in docs/comparing.md."""

from dataclasses import dataclass

import numpy as np

import uw_segmentation as uw


@dataclass(frozen=True)
class MeanSettings(uw.PipelineSettings):
    difference: int = uw.parameter(40, 'How far a pixel must be from the mean.', unit='levels', minimum=0)


class RunningMean(uw.Algorithm[MeanSettings]):
    SETTINGS = MeanSettings
    NEEDS_VIDEO = True

    def reset(self) -> None:
        self.mean: np.ndarray | None = None

    def segment(self, frame: uw.WorkingFrame) -> uw.Segmentation:
        if self.mean is None:
            self.mean = frame.raw.astype(np.float32)
        change = frame.raw - self.mean
        self.mean += change * min(frame.dt, 1)  # it remembers about a second
        return uw.Segmentation(np.abs(change).max(axis=2) > self.settings.difference)
