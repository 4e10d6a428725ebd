"""Runs `gsm` with the network in training on simulated clips, and keeps what the network was shown, with the truth.

The background learns from the network's own masks, and the network sees its own last answer. So it must be trained on
the states that its own mistakes lead to.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from ...core.kernels import read_only
from ...core.types import Image, WorkingFrame
from ...imaging.exposure import exposure
from ...methods.gsm.method import Gsm
from ...methods.gsm.network import BYTE_ZERO, EvidenceNetwork, to_pixels
from ...methods.gsm.settings import GsmSettings
from ...methods.gsm.spatial.labelling import Evidence
from ..simulator.clips import FULL_COVER, NOT_SCORED, Clip
from .unet import BYTE_STEP

# In the truth, an animal that rests stays foreground.
_SETTINGS = GsmSettings(rest_time=3600, spatial='none')
_CROP_HEIGHT, _CROP_WIDTH = 96, 128
# A crop may reach this far into the padding that the network gets on the right and below.
_PADDING = 8


class _Watched(EvidenceNetwork):
    shown: tuple[Image, Image] | None = None

    def weigh(self, appearance: Image, motion: Image, beta: float) -> Evidence:
        self.shown = appearance, motion
        return super().weigh(appearance, motion, beta)


class Experience:
    """The latest `capacity` examples."""

    def __init__(self, capacity: int, random: np.random.Generator) -> None:
        self._capacity, self._random = capacity, random
        self._examples: list[tuple[NDArray[np.int8], NDArray[np.int8], Image]] = []
        self._count = 0

    def use_network(self, model: bytes) -> None:
        self._network = _Watched(model)

    def play(self, clip: Clip, sampled_share: float) -> float:
        """Return the F1 that the network reached."""
        method, nothing = Gsm(_SETTINGS, self._network), read_only(np.zeros_like(clip.truths[0]))
        hits = sizes = 1
        for index, (image, truth) in enumerate(zip(map(read_only, clip.images), clip.truths, strict=True)):
            self._network.shown = None
            frame = WorkingFrame(image, 1 / clip.frame_rate, nothing, *exposure(image, nothing), lambda same: same)
            found = method.segment(frame).mask > 0
            if index and self._network.shown and self._random.random() < sampled_share:
                self._keep(*self._network.shown, truth)
            method.learn()
            true = (truth > FULL_COVER // 2) & (truth != NOT_SCORED)
            hits += 2 * int(np.count_nonzero(found & true))
            sizes += int(np.count_nonzero(found) + np.count_nonzero(true))
        return hits / sizes

    def _keep(self, appearance: Image, motion: Image, truth: Image) -> None:
        height, width = (side + _PADDING for side in truth.shape)
        example = (
            (to_pixels(appearance, height, width)[0] - np.uint8(BYTE_ZERO)).view(np.int8),
            (to_pixels(motion, height // 2, width // 2)[0] - np.uint8(BYTE_ZERO)).view(np.int8),
            np.pad(truth, (0, _PADDING), constant_values=NOT_SCORED),
        )
        self._examples[self._count % self._capacity : self._count % self._capacity + 1] = [example]
        self._count += 1

    def batch(self, size: int, dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Random crops: the two inputs as the network takes them, and the truth as bytes."""
        crops = []
        for number in self._random.integers(len(self._examples), size=size):
            appearance, motion, truth = self._examples[number]
            # Drawn from beyond the border and pulled back, so that the border is seen as often as the middle.
            room = (np.array(truth.shape) - (_CROP_HEIGHT, _CROP_WIDTH)) // 2
            top, left = self._random.integers(-room // 3, room + room // 3 + 1).clip(0, room)
            box = np.s_[2 * top : 2 * top + _CROP_HEIGHT, 2 * left : 2 * left + _CROP_WIDTH]
            half_box = np.s_[top : top + _CROP_HEIGHT // 2, left : left + _CROP_WIDTH // 2]
            crops.append((appearance[box], motion[half_box], truth[box]))
        *inputs, truths = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        appearances, motions = (pixels.to(dtype).mul_(BYTE_STEP) for pixels in inputs)
        return appearances, motions, truths
