"""The evidence network in PyTorch: the planes that `gsm` works out go in, and log-odds of foreground come out."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...methods.gsm.dense_motion import MOTION_PLANES
from ...methods.gsm.network import APPEARANCE_PLANES

BYTE_STEP = 1 / 64
"""What one step of an input byte stands for."""
# Channels at a half, a quarter, an eighth and a sixteenth of the working size. Integer kernels want multiples of 16.
_HALF, _QUARTER, _EIGHTH, _SIXTEENTH = 32, 32, 48, 64
# The answer is worked out for blocks of this side, from this many channels.
_BLOCK, _DETAIL = 4, 64
_INITIAL_LOG_ODDS = -3.0
# Lets the last layer reach sure answers with weights as small as the other layers'.
_OUTPUT_GAIN = 3.0
# Bounded activations lose little when they are stored in 8 bits.
_activation = functional.relu6


class _Conv(nn.Module):
    """A convolution whose weights are a matrix, as the Muon optimiser wants them."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1, gain: float = 1.0) -> None:
        super().__init__()
        self._side, self._stride, self._gain = side, stride, gain
        self._shape = outputs, side, side, inputs
        fan_in = inputs * side**2
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) * math.sqrt(1.2 / fan_in) / gain**2)
        self.bias = nn.Parameter(0.01 * torch.randn(outputs))  # the exporter would merge equal ones

    def forward(self, features: Tensor) -> Tensor:
        weight = (self._gain * self.weight).reshape(self._shape).permute(0, 3, 1, 2)
        return functional.conv2d(features, weight, self.bias, self._stride, (self._side - 1) // 2)


def _spread(features: Tensor, side: int, height: int, width: int, channels: int) -> Tensor:
    """Share out each pixel's channels among a block, giving N×height×width×channels. It copies long runs of bytes."""
    blocks = features.permute(0, 2, 3, 1).reshape(-1, width // side, side, side * channels).transpose(1, 2)
    return blocks.reshape(-1, height, width, channels)


class UNet(nn.Module):
    """A U-Net between a quarter and a sixteenth of the working size. A short branch keeps each block's detail."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.detail = _Conv(APPEARANCE_PLANES, _HALF, 2, 2), _Conv(_HALF, _DETAIL, 2, 2)
        self.from_detail, self.from_motion = _Conv(_DETAIL, _QUARTER, 1), _Conv(MOTION_PLANES, _QUARTER, 2, 2)
        self.at_quarter = _Conv(_QUARTER, _QUARTER)
        self.to_eighth, self.at_eighth = _Conv(_QUARTER, _EIGHTH, 3, 2), _Conv(_EIGHTH, _EIGHTH)
        self.to_sixteenth = _Conv(_EIGHTH, _SIXTEENTH, 3, 2)
        self.at_sixteenth = nn.ModuleList(_Conv(_SIXTEENTH, _SIXTEENTH) for _ in range(3))
        self.up_to_eighth, self.merge_eighth = _Conv(_SIXTEENTH, 4 * _EIGHTH, 1), _Conv(_EIGHTH, _EIGHTH)
        self.up_to_quarter, self.merge_quarter = _Conv(_EIGHTH, 4 * _QUARTER, 1), _Conv(_QUARTER, _QUARTER)
        self.context, self.mix = _Conv(_QUARTER, _DETAIL, 1), _Conv(_DETAIL, _DETAIL, 1)
        self.head = _Conv(_DETAIL, _BLOCK**2, 1, gain=_OUTPUT_GAIN)
        nn.init.constant_(self.head.bias, _INITIAL_LOG_ODDS)

    @staticmethod
    def example_inputs() -> tuple[Tensor, Tensor]:
        return torch.randn(1, 32, 32, APPEARANCE_PLANES), torch.randn(1, 16, 16, MOTION_PLANES)

    def forward(self, appearance: Tensor, motion: Tensor) -> Tensor:
        """N×H×W log-odds, from inputs with channels last. H and W must be multiples of 16."""
        _, height, width, _ = appearance.shape
        appearance, motion = appearance.permute(0, 3, 1, 2), motion.permute(0, 3, 1, 2)
        detail = _activation(self.detail(_activation(self.stem(appearance))))
        quarter = _activation(self.at_quarter(_activation(self.from_detail(detail) + self.from_motion(motion))))
        eighth = _activation(self.at_eighth(_activation(self.to_eighth(quarter))))
        sixteenth = _activation(self.to_sixteenth(eighth))
        for layer in self.at_sixteenth:
            sixteenth = _activation(sixteenth + layer(sixteenth))
        raised = _spread(self.up_to_eighth(sixteenth), 2, height // 8, width // 8, _EIGHTH)
        eighth = _activation(self.merge_eighth(eighth + raised.permute(0, 3, 1, 2)))
        raised = _spread(self.up_to_quarter(eighth), 2, height // 4, width // 4, _QUARTER)
        quarter = _activation(self.merge_quarter(quarter + raised.permute(0, 3, 1, 2)))
        blocks = self.head(_activation(self.mix(_activation(detail + self.context(quarter)))))
        return _spread(blocks, _BLOCK, height, width, 1).reshape(-1, height, width)
