"""A method of your own: finds what is red. Try it with `uw-seg evaluate demo --method red_things:RedThings`."""

from dataclasses import dataclass

import numpy as np

import uw_segmentation as uw


@dataclass(frozen=True)
class RedSettings(uw.PipelineSettings):
    redness: int = uw.parameter(10, 'How far red must exceed green.', unit='levels', minimum=-255, maximum=255)


class RedThings(uw.Algorithm[RedSettings]):
    SETTINGS = RedSettings
    METRICS = ('peak_redness',)

    def segment(self, frame: uw.WorkingFrame) -> uw.Segmentation:
        redness = frame.raw[..., 2].astype(np.int16) - frame.raw[..., 1]
        return uw.Segmentation(redness > self.settings.redness, {'peak_redness': redness.max()})
