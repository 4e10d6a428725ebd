"""Runs `gsm` on a simulated clip. A seed and the network in training go in; examples of what it was shown come out.

The background learns from the network's own masks, and the network sees its own last answer. So it must be trained on
the states that its own mistakes lead to.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...core.kernels import read_only
from ...core.types import Image, WorkingFrame
from ...imaging.cuts import CutDetector
from ...imaging.exposure import exposure
from ...methods.gsm.method import Gsm
from ...methods.gsm.network import EvidenceNetwork
from ...methods.gsm.settings import GsmSettings
from ...methods.gsm.spatial.labelling import Evidence
from ..simulator.chance import Chance
from ..simulator.clips import FULL_COVER, NOT_SCORED, random_clip
from ..simulator.materials import Materials

# In the truth, an animal that rests stays foreground.
_SETTINGS = GsmSettings(rest_time=3600, spatial='none')
_SAMPLED_SHARE = 0.13


class Example(NamedTuple):
    appearance: Image
    motion: Image
    truth: Image


class Played(NamedTuple):
    size: tuple[int, int]
    examples: list[Example]
    f1: float


class _Player(EvidenceNetwork):
    """Notes that the network was asked."""

    asked = False

    def weigh(self, appearance: Image, motion: Image, beta: float) -> Evidence:
        self.asked = True
        return super().weigh(appearance, motion, beta)


_materials = functools.cache(Materials)


def play(photographs: Path, model: bytes, seed: int) -> Played:
    cv2.setNumThreads(1)
    clip, chance = random_clip(seed, _materials(photographs)), Chance(seed + 1)
    nothing = read_only(np.zeros_like(clip.truths[0]))
    player, cuts = _Player(model, *nothing.shape), CutDetector()
    method = Gsm(_SETTINGS, player)
    examples, hits, sizes = [], 1, 1
    for index, (image, truth) in enumerate(zip(map(read_only, clip.images), clip.truths, strict=True)):
        player.asked = False
        frame = WorkingFrame(image, 1 / clip.frame_rate, nothing, *exposure(image, nothing), lambda same: same)
        frame.is_cut = cuts.is_cut(image)
        found = method.segment(frame).mask > 0
        if index and player.asked and chance.happens(_SAMPLED_SHARE):
            examples.append(_example(player, truth))
        method.learn()
        true = (truth > FULL_COVER // 2) & (truth != NOT_SCORED)
        hits += 2 * int(np.count_nonzero(found & true))
        sizes += int(np.count_nonzero(found) + np.count_nonzero(true))
    return Played((nothing.shape[1], nothing.shape[0]), examples, hits / sizes)


def _example(network: EvidenceNetwork, truth: Image) -> Example:
    appearance, motion = network.appearance[0].copy(), network.motion[0].copy()
    below, right = np.subtract(appearance.shape[:2], truth.shape)
    return Example(appearance, motion, np.pad(truth, ((0, below), (0, right)), constant_values=NOT_SCORED))
