"""What every stage of training shares: the loss on the classes, and steps of gradient descent on a schedule."""

import math
import time
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

_WARM_UP_SHARE, _DECAYING_SHARE = 0.04, 0.8
_LONGEST_GRADIENT = 2.0


def progress(steps: int, deadline: float = math.inf, start: float = 0) -> Iterator[float]:
    """From `start` towards 1, once for each step. It takes longer strides if it must, to end by the monotonic clock."""
    began = time.monotonic()
    for step in range(round(start * steps), steps):
        late = (time.monotonic() - began) / (deadline - began) if deadline > began else 1
        if late >= 1:
            return
        yield max((step + 0.5) / steps, start + (1 - start) * late)


class Descent:
    def __init__(self, *optimisers: torch.optim.Optimizer) -> None:
        self._optimisers = optimisers
        self._groups = [(group, group['lr']) for optimiser in optimisers for group in optimiser.param_groups]

    def step(self, loss: Tensor, done: float) -> None:
        for group, rate in self._groups:
            group['lr'] = rate * min(done / _WARM_UP_SHARE, 1, (1 - done) / _DECAYING_SHARE)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(
            [each for group, _ in self._groups for each in group['params']], _LONGEST_GRADIENT
        )
        for optimiser in self._optimisers:
            optimiser.step()
            optimiser.zero_grad()


def resized(planes: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(planes.float(), like.shape[2:], mode='bilinear')


def class_loss(scores: Tensor, shares: Tensor) -> Tensor:
    """Cross-entropy, and the Dice loss of the last class, which is the animals. `shares` sum to 0 where not scored."""
    log_found = resized(scores, shares).log_softmax(1)
    found, animal = log_found[:, -1].exp() * shares.sum(1), shares[:, -1]
    missed, sizes = (found - animal).square().mean((1, 2)), (found.square() + animal.square()).mean((1, 2))
    # Over the batch, large animals count for most. Picture by picture, a small one counts as much.
    dice = missed.sum() / (sizes.sum() + 1e-3) + 0.5 * (missed / (sizes + 2e-3)).mean()
    return dice - (log_found * shares).sum(1).mean()
