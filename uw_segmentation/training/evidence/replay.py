"""Keeps the latest examples where the network is trained. Played clips go in; batches of one size each come out."""

import numpy as np
import torch
from torch import Tensor

from ...methods.gsm.dense_motion import FLOW_X
from ...methods.gsm.network import BYTE_ZERO
from ..simulator.clips import SIZE_SHARES
from .playing import Played
from .unet import BYTE_STEP


class Replay:
    """A ring of examples for each size of clip. Together they hold up to `capacity`."""

    def __init__(self, capacity: int, device: torch.device, random: np.random.Generator) -> None:
        self._capacity, self._device, self._random = capacity, device, random
        self._rings: dict[tuple[int, int], list[Tensor]] = {}
        self._counts: dict[tuple[int, int], int] = {}

    def add(self, played: Played) -> None:
        if not played.examples:
            return
        parts = [torch.from_numpy(np.stack(part)).to(self._device) for part in zip(*played.examples, strict=True)]
        length, first = round(self._capacity * SIZE_SHARES[played.size]), self._counts.get(played.size, 0)
        if not first:
            self._rings[played.size] = [part.new_empty((length, *part.shape[1:])) for part in parts]
        self._counts[played.size] = end = first + len(played.examples)
        for ring, part in zip(self._rings[played.size], parts, strict=True):
            ring[torch.arange(first, end, device=self._device) % length] = part

    def batch(self, count: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
        """The two inputs as the network takes them, and the truth as bytes. Half of the examples are mirrored."""
        sizes, counts = list(self._counts), np.array(list(self._counts.values()))
        size = sizes[self._random.choice(len(sizes), p=counts / counts.sum())]
        rings = self._rings[size]
        chosen = torch.randint(min(self._counts[size], len(rings[0])), (count,), device=self._device)
        *inputs, truth = parts = [ring[chosen] for ring in rings]
        for part in parts:
            part[: count // 2] = part[: count // 2].flip(2)
        appearance, motion = (part.to(dtype).sub_(BYTE_ZERO).mul_(BYTE_STEP) for part in inputs)
        motion[: count // 2, ..., FLOW_X] *= -1
        return appearance, motion, truth
