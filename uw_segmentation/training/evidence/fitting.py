"""Trains `gsm`'s network from nothing. Labelled photographs for the simulator go in; an ONNX model comes out.

Each round plays new simulated clips with a recent network, and then trains on the latest examples, on a GPU if there is
one. The number of different clips limits the result: a network that is shown too few of them learns them by heart.
"""

import copy
import functools
import multiprocessing
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import swa_utils

from ..simulator.clips import FULL_COVER, NOT_SCORED
from .export import to_onnx
from .playing import Played, play
from .replay import Replay
from .unet import UNet

_CALIBRATION_BATCH, _CLIPS_PER_TASK = 32, 2
# The decay holds each layer's gain near 1. With less, the deep layers saturate and stop learning.
_MATRIX_RATE, _BIAS_RATE, _WEIGHT_DECAY = 8e-3, 1.5e-3, 0.08
_AVERAGE_KEPT, _STEPS_PER_AVERAGING = 0.97, 10
_WARM_UP_STEPS, _DECAYING_SHARE, _LAST_RATE_SHARE = 50, 0.75, 0.02
_USUAL_SURPRISE = 0.03
# Foreground with little other foreground in its block counts for more, or a distant fish would not be worth finding.
_NEIGHBOURHOOD_PX, _SMALL_SHARE, _SMALL_THING_WEIGHT = 16, 0.1, 3.0
# The pixels that a frame's overlap is credited with in any case, so that an empty frame has one too.
_OVERLAP_SMOOTHING_PX, _OVERLAP_WEIGHT = 25.0, 0.1


def loss_of(log_odds: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy, and each frame's Dice loss, by which a small fish counts as much as a large one."""
    scored = (truth != NOT_SCORED).float()
    cover = truth * scored / FULL_COVER
    lone = (1 - functional.avg_pool2d(cover, _NEIGHBOURHOOD_PX) / _SMALL_SHARE).clamp(min=0)
    lone = functional.interpolate(lone[None], scale_factor=_NEIGHBOURHOOD_PX)[0]
    weights = scored * (1 + _SMALL_THING_WEIGHT * lone * cover)
    surprises = functional.binary_cross_entropy_with_logits(log_odds, cover, weights, reduction='none').mean((1, 2))
    # The root keeps the few hopeless frames from drowning the others' gradients.
    cross_entropy = (2 * (_USUAL_SURPRISE * (surprises + _USUAL_SURPRISE)).sqrt() - 2 * _USUAL_SURPRISE).mean()
    found = torch.sigmoid(log_odds) * scored
    missed, sizes = (found - cover).square().sum((1, 2)), (found.square() + cover.square()).sum((1, 2))
    return cross_entropy + _OVERLAP_WEIGHT * (missed / (sizes + _OVERLAP_SMOOTHING_PX)).mean()


class Plan(NamedTuple):
    rounds: int = 88
    clips: int = 60
    steps: int = 280
    batch: int = 16
    kept: int = 14_000
    seed: int = 0

    def rate_shares(self, number: int) -> list[float]:
        """For each step of a round, the learning rate as a share of the highest."""
        step = np.arange(number * self.steps, (number + 1) * self.steps)
        falling = ((1 - step / (self.rounds * self.steps)) / _DECAYING_SHARE).clip(_LAST_RATE_SHARE, 1)
        return list(map(float, np.minimum((step + 1) / _WARM_UP_STEPS, falling)))


class Trainer:
    def __init__(self, device: torch.device) -> None:
        self._network = UNet().to(device)
        matrices, biases = ([each for each in self._network.parameters() if each.ndim == ndim] for ndim in (2, 1))
        self._optimisers = (
            torch.optim.Muon(matrices, _MATRIX_RATE, _WEIGHT_DECAY),
            torch.optim.AdamW(biases, _BIAS_RATE, weight_decay=0),
        )
        # The average of the recent weights is steadier than the last step's, so it plays the clips and is shipped.
        self._average = swa_utils.AveragedModel(
            self._network, multi_avg_fn=swa_utils.get_ema_multi_avg_fn(_AVERAGE_KEPT)
        )
        self.parts: tuple[Any, ...] = self._network, self._average, *self._optimisers
        """What a checkpoint holds."""

    def step(self, appearance: Tensor, motion: Tensor, truth: Tensor, rate_share: float) -> Tensor:
        """Return the batch's loss."""
        with torch.autocast(truth.device.type, torch.bfloat16, enabled=appearance.dtype == torch.bfloat16):
            log_odds = self._network(appearance, motion)
        loss = loss_of(log_odds.float(), truth)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        for optimiser, rate in zip(self._optimisers, (_MATRIX_RATE, _BIAS_RATE), strict=True):
            optimiser.param_groups[0]['lr'] = rate * rate_share
            optimiser.step()
            optimiser.zero_grad()
        return loss.detach()

    def update_average(self) -> None:
        self._average.update_parameters(self._network)

    def model(self, appearance: Tensor, motion: Tensor) -> bytes:
        return to_onnx(copy.deepcopy(self._average.module).cpu(), appearance.cpu(), motion.cpu())


def train(photographs: Path, out: Path, plan: Plan, workers: int) -> None:
    """Write the model to `out` after each round, and beside it a checkpoint from which a stopped run resumes."""
    torch.set_num_threads(1)
    torch.manual_seed(plan.seed)
    device = torch.device('cuda' if torch.cuda.is_available() else 'cpu')
    dtype = torch.bfloat16 if device.type == 'cuda' else torch.float32  # many processors only emulate bfloat16
    trainer, checkpoint, first = Trainer(device), out.with_suffix('.checkpoint'), 0
    if checkpoint.exists():
        first, states = torch.load(checkpoint, device)
        for part, state in zip(trainer.parts, states, strict=True):
            part.load_state_dict(state)
    else:
        out.write_bytes(trainer.model(*UNet.example_inputs()))
    replay = Replay(plan.kept, device, np.random.default_rng([plan.seed, first]))
    with multiprocessing.get_context('spawn').Pool(workers) as pool:

        def start_playing(number: int) -> Iterator[Played]:
            seeds = np.random.default_rng([plan.seed, number]).integers(2**62, size=plan.clips).tolist()
            return pool.imap(functools.partial(play, photographs, out.read_bytes()), seeds, _CLIPS_PER_TASK)

        upcoming = start_playing(first)
        for number in range(first, plan.rounds):
            # The next round's clips are played while this round trains, so their network is one round behind.
            clips, upcoming = upcoming, start_playing(number + 1) if number + 1 < plan.rounds else iter(())
            scores, losses = [], []
            for played in clips:
                replay.add(played)
                scores.append(played.f1)
            for step, rate_share in enumerate(plan.rate_shares(number)):
                losses.append(trainer.step(*replay.batch(plan.batch, dtype), rate_share))
                if step % _STEPS_PER_AVERAGING == 0:
                    trainer.update_average()
            out.write_bytes(trainer.model(*replay.batch(_CALIBRATION_BATCH, torch.float32)[:2]))
            torch.save((number + 1, [part.state_dict() for part in trainer.parts]), checkpoint)
            f1, loss = np.mean(scores), torch.stack(losses).mean()
            print(f'round {number + 1} of {plan.rounds}: F1 {f1:.3f} on new clips, loss {loss:.4f}', flush=True)
