"""Trains `gsm`'s network from nothing. Labelled photographs for the simulator go in; an ONNX model comes out.

Each round plays new simulated clips with the latest network, and then trains on the recent ones.
"""

import time
from pathlib import Path

import cv2
import numpy as np
import torch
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


def train(photographs: Path, out: Path, rounds: int, clips: int, steps: int, seed: int) -> None:
    """Write the model to `out` after each round, and beside it a checkpoint from which a stopped run resumes."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(seed)
    materials, network = Materials(photographs), UNet()
    matrices, biases = ([each for each in network.parameters() if each.ndim == ndim] for ndim in (2, 1))
    optimisers = [
        torch.optim.Muon(matrices, _MATRIX_RATE, _WEIGHT_DECAY),
        torch.optim.AdamW(biases, _BIAS_RATE, weight_decay=0),
    ]
    # The clips are played with an average of the recent weights, which is steadier than the last step's.
    average = swa_utils.AveragedModel(network, multi_avg_fn=swa_utils.get_ema_multi_avg_fn(_AVERAGE_KEPT))
    checkpoint, parts, first_round = out.with_suffix('.checkpoint'), [network, average, *optimisers], 0
    if checkpoint.exists():
        first_round, states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)  # type: ignore[attr-defined]
    else:
        out.write_bytes(to_onnx(network, *network.example_inputs()))
    experience = Experience(_EXAMPLES_KEPT, np.random.default_rng([seed, first_round]))

    for number in range(first_round, rounds):
        started = time.process_time()
        experience.use_network(out.read_bytes())
        # A start needs more clips, since none are left from earlier rounds.
        seeds = np.random.default_rng([seed, number]).integers(2**62, size=clips * (3 if number == first_round else 1))
        f1 = np.mean([experience.play(random_clip(int(each), materials)) for each in seeds])
        played, losses = time.process_time(), []
        for step in range(number * steps, (number + 1) * steps):
            left = (1 - step / (rounds * steps)) / _DECAYING_SHARE
            share = min(1, (step + 1) / _WARM_UP_STEPS, max(left, _LAST_RATE_SHARE))
            appearance, motion, truth = experience.batch(_BATCH, torch.bfloat16)
            with torch.autocast('cpu', torch.bfloat16):
                log_odds = network(appearance, motion)
            loss = loss_of(log_odds.float(), truth)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            for optimiser, rate in zip(optimisers, (_MATRIX_RATE, _BIAS_RATE), strict=True):
                optimiser.param_groups[0]['lr'] = rate * share
                optimiser.step()
                optimiser.zero_grad()
            average.update_parameters(network)
            losses.append(loss.item())
        out.write_bytes(to_onnx(average.module, *experience.batch(_CALIBRATION_BATCH, torch.float32)[:2]))
        torch.save((number + 1, [part.state_dict() for part in parts]), checkpoint)  # type: ignore[attr-defined]
        seconds = f'{played - started:.0f} s to play, {time.process_time() - played:.0f} s to train'
        print(
            f'round {number + 1} of {rounds}: F1 {f1:.3f} on new clips, loss {np.mean(losses):.4f}, {seconds}',
            flush=True,
        )
