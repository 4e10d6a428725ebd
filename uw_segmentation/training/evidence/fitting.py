"""Trains `gsm`'s network from nothing. Labelled photographs for the simulator go in; an ONNX model comes out.

Each round plays new simulated clips with the latest network, and then trains on the recent ones.
"""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from torch.optim import swa_utils

from ..simulator.clips import FULL_COVER, NOT_SCORED, random_clip
from ..simulator.materials import Materials
from .experience import Experience
from .export import to_onnx
from .unet import UNet

_BATCH, _CALIBRATION_BATCH = 32, 48
# About 9 GB.
_EXAMPLES_KEPT = 15_000
# The decay holds each layer's gain near 1. With less, the deep layers saturate and stop learning.
_MATRIX_RATE, _BIAS_RATE, _WEIGHT_DECAY = 8e-3, 1.5e-3, 0.08
_AVERAGE_KEPT = 0.996
_WARM_UP_STEPS, _DECAYING_SHARE, _LAST_RATE_SHARE = 50, 0.75, 0.02
_SAMPLED_SHARE, _STARTING_CLIP_TIMES = 0.3, 3
_BROAD_SAMPLED_SHARE, _BROAD_RATE_SHARE, _BROAD_STEP_TIMES = 0.13, 0.3, 2  # more steps would fit these scenes too
_USUAL_SURPRISE = 0.03
# Foreground with little other foreground in its block counts for more, or a distant fish would not be worth finding.
_NEIGHBOURHOOD_PX, _SMALL_SHARE, _SMALL_THING_WEIGHT = 16, 0.1, 3.0
# The pixels that a crop's overlap is credited with in any case, so that an empty crop has one too.
_OVERLAP_SMOOTHING_PX, _OVERLAP_WEIGHT = 25.0, 0.1


def loss_of(log_odds: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """Cross-entropy, and each crop's Dice loss, by which a small fish counts as much as a large one."""
    scored = (truth != NOT_SCORED).float()
    cover = truth * scored / FULL_COVER
    lone = (1 - functional.avg_pool2d(cover, _NEIGHBOURHOOD_PX) / _SMALL_SHARE).clamp(min=0)
    lone = functional.interpolate(lone[None], scale_factor=_NEIGHBOURHOOD_PX)[0]
    weights = scored * (1 + _SMALL_THING_WEIGHT * lone * cover)
    surprises = functional.binary_cross_entropy_with_logits(log_odds, cover, weights, reduction='none').mean((1, 2))
    # The root keeps the few hopeless crops from drowning the others' gradients.
    cross_entropy = (2 * (_USUAL_SURPRISE * (surprises + _USUAL_SURPRISE)).sqrt() - 2 * _USUAL_SURPRISE).mean()
    found = torch.sigmoid(log_odds) * scored
    missed, sizes = (found - cover).square().sum((1, 2)), (found.square() + cover.square()).sum((1, 2))
    return cross_entropy + _OVERLAP_WEIGHT * (missed / (sizes + _OVERLAP_SMOOTHING_PX)).mean()


class Round(NamedTuple):
    clips: int
    sampled_share: float
    """Of each clip's frames, the share that become examples."""
    rate_shares: NDArray[np.float64]
    """For each step, the learning rate as a share of the highest."""


def plan(rounds: int, clips: int, steps: int, last_clips: int) -> list[Round]:
    """Short rounds let the examples follow the network. One broad round then ends its fit to their few scenes."""
    step = np.arange(rounds * steps)
    falling = ((1 - step / step.size) / _DECAYING_SHARE).clip(_LAST_RATE_SHARE, 1)
    shares = np.minimum((step + 1) / _WARM_UP_STEPS, falling).reshape(rounds, steps)
    last_shares = np.linspace(_BROAD_RATE_SHARE, 0, _BROAD_STEP_TIMES * steps, endpoint=False)
    return [
        *(Round(clips, _SAMPLED_SHARE, each) for each in shares),
        Round(last_clips, _BROAD_SAMPLED_SHARE, last_shares),
    ]


class Trainer:
    def __init__(self) -> None:
        self._network = UNet()
        matrices, biases = ([each for each in self._network.parameters() if each.ndim == ndim] for ndim in (2, 1))
        self._optimisers = (
            torch.optim.Muon(matrices, _MATRIX_RATE, _WEIGHT_DECAY),
            torch.optim.AdamW(biases, _BIAS_RATE, weight_decay=0),
        )
        self.average = swa_utils.AveragedModel(
            self._network, multi_avg_fn=swa_utils.get_ema_multi_avg_fn(_AVERAGE_KEPT)
        )
        """Of the recent weights. It is steadier than the last step's, so it plays the clips and is shipped."""
        self.parts: tuple[Any, ...] = self._network, self.average, *self._optimisers
        """What a checkpoint holds."""

    def step(self, experience: Experience, rate_share: float) -> float:
        """Return the batch's loss."""
        appearance, motion, truth = experience.batch(_BATCH, torch.bfloat16)
        with torch.autocast('cpu', torch.bfloat16):
            log_odds = self._network(appearance, motion)
        loss = loss_of(log_odds.float(), truth)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        for optimiser, rate in zip(self._optimisers, (_MATRIX_RATE, _BIAS_RATE), strict=True):
            optimiser.param_groups[0]['lr'] = rate * rate_share
            optimiser.step()
            optimiser.zero_grad()
        self.average.update_parameters(self._network)
        return loss.item()


def train(photographs: Path, out: Path, rounds: list[Round], seed: int) -> None:
    """Write the model to `out` after each round, and beside it a checkpoint from which a stopped run resumes."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(seed)
    materials, trainer = Materials(photographs), Trainer()
    checkpoint, first = out.with_suffix('.checkpoint'), 0
    if checkpoint.exists():
        first, states = torch.load(checkpoint)
        for part, state in zip(trainer.parts, states, strict=True):
            part.load_state_dict(state)
    else:
        out.write_bytes(to_onnx(trainer.average.module, *UNet.example_inputs()))
    experience = Experience(_EXAMPLES_KEPT, np.random.default_rng([seed, first]))
    for number, (clips, sampled_share, rate_shares) in enumerate(rounds[first:], first):
        experience.use_network(out.read_bytes())
        # A start needs more clips, since none are left from earlier rounds.
        count = max(clips, _STARTING_CLIP_TIMES * rounds[0].clips * (number == first))
        seeds = np.random.default_rng([seed, number]).integers(2**62, size=count).tolist()
        f1 = np.mean([experience.play(random_clip(each, materials), sampled_share) for each in seeds])
        loss = np.mean([trainer.step(experience, share) for share in rate_shares.tolist()])
        out.write_bytes(to_onnx(trainer.average.module, *experience.batch(_CALIBRATION_BATCH, torch.float32)[:2]))
        torch.save((number + 1, [part.state_dict() for part in trainer.parts]), checkpoint)
        print(f'round {number + 1} of {len(rounds)}: F1 {f1:.3f} on new clips, loss {loss:.4f}', flush=True)
