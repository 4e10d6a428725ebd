"""The student network in PyTorch. Pictures go in; class scores at a quarter of their size come out.

It trains in floats with batch normalisation. `Student.quantise` then turns it into the 8-bit network that is shipped,
which can be trained further: its roundings pass gradients straight through.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...methods.network.levels import BYTE_STEP, BYTE_ZERO, levelled
from .layout import ENCODER, INPUT, OUTPUT, STEPS, Convolution, Doubling, Sum

WEIGHT_LEVELS = 63
"""Weights have 7 bits: with 8, the sums overflow on processors without VNNI."""
Grid = tuple[float, int]
"""The step between a plane's 256 values, and the byte that stands for zero."""

# A dead channel with less would need a bias of more than 32 bits.
_LEAST_GAIN = 1e-3
_CLIPPING_SHARES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1.0)
# Clipping counts for more than rounding, since the rare large values are the ones that mean something.
_ERROR_POWER = 2.4
_STEM_STEPS = 3


class Layer(nn.Module):
    def __init__(self, step: Convolution) -> None:
        super().__init__()
        self.step = step
        fan_in = step.size**2 * step.inputs // step.groups
        self.weight = nn.Parameter(torch.randn(step.outputs, fan_in) / fan_in**0.5)
        """A row for each output, in the order height, width, input."""
        self.norm: nn.BatchNorm2d | None = nn.BatchNorm2d(step.outputs)
        # These two take the place of `norm` in the 8-bit network, whose weights are from -1 to 1.
        self.log_gain, self.bias = nn.Parameter(torch.zeros(step.outputs)), nn.Parameter(torch.zeros(step.outputs))

    def forward(self, planes: Tensor) -> Tensor:
        step = self.step
        geometry = step.stride, step.size // 2, 1, step.groups
        if self.norm is None:
            rounded = self.weight + (self.levels() / WEIGHT_LEVELS - self.weight).detach()
            # The grid of a rectified layer starts at zero, and so does the rectifying.
            return functional.conv2d(planes, self.kernel(rounded * self.log_gain.exp()[:, None]), self.bias, *geometry)
        planes = self.norm(functional.conv2d(planes, self.kernel(self.weight), None, *geometry))
        return planes.relu_() if step.rectified else planes

    def kernel(self, rows: Tensor) -> Tensor:
        """As outputs × inputs × height × width."""
        return rows.view(len(rows), self.step.size, self.step.size, -1).permute(0, 3, 1, 2)

    def levels(self) -> Tensor:
        return (self.weight.detach().clamp(-1, 1) * WEIGHT_LEVELS).round()

    @torch.no_grad()
    def set_kernel(self, kernel: Tensor, bias: Tensor) -> None:
        """Become an 8-bit layer."""
        rows = kernel.permute(0, 2, 3, 1).flatten(1)
        gain = rows.abs().amax(1).clamp(min=_LEAST_GAIN)
        self.weight.copy_(rows / gain[:, None])
        self.log_gain.copy_(gain.log())
        self.bias.copy_(bias)
        self.norm = None

    @torch.no_grad()
    def fold_norm(self) -> None:
        norm = self.norm
        assert norm is not None and norm.running_mean is not None and norm.running_var is not None
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        self.set_kernel(self.kernel(self.weight * gain[:, None]), norm.bias - gain * norm.running_mean)


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = {step.name: Layer(step) for step in STEPS if isinstance(step, Convolution)}
        self.registered = nn.ModuleDict(self.layers)
        self.grids: dict[str, Grid] = {}
        """For each step of the 8-bit network."""

    def forward(self, pictures: Tensor) -> Tensor:
        return self.all_planes(pictures)[OUTPUT]

    def all_planes(self, pictures: Tensor) -> dict[str, Tensor]:
        """Each step's result, for N×3×H×W BGR from 0 to 1. The sides are multiples of 32."""
        planes = {INPUT: _levelled(pictures)}
        for step in STEPS:
            source = planes[step.source]
            if isinstance(step, Doubling):
                planes[step.name] = functional.interpolate(source, scale_factor=2.0).to(source.dtype)
                continue
            result = source + planes[step.other] if isinstance(step, Sum) else self.layers[step.name](source)
            planes[step.name] = _on_grid(result, self.grids[step.name]) if self.grids else result
        return planes

    @torch.no_grad()
    def start_from(self, pretrained: Mapping[str, Tensor]) -> None:
        """Take the encoder from timm's `mobilenetv4_conv_small`, whose layers come in the same order."""
        kernels = [name for name, tensor in pretrained.items() if tensor.ndim == 4]
        norms = [name.removesuffix('running_mean') for name in pretrained if name.endswith('running_mean')]
        layers = [self.layers[step.name] for step in ENCODER if isinstance(step, Convolution)]
        for layer, kernel_name, norm_name in zip(layers, kernels, norms, strict=False):
            kernel = pretrained[kernel_name].float()
            if layer.step.source == INPUT:  # from RGB to BGR and the unused plane
                kernel = functional.pad(kernel.flip(1), (0, 0, 0, 0, 0, 1))
            layer.kernel(layer.weight).copy_(kernel)
            assert layer.norm is not None
            layer.norm.load_state_dict({key: pretrained[norm_name + key] for key in layer.norm.state_dict()})
        for step in STEPS[len(ENCODER) :]:
            if isinstance(step, Sum) and step.source in self.layers:  # a new block starts by changing little
                norm = self.layers[step.source].norm
                assert norm is not None
                norm.weight.fill_(0.2)

    def freeze_filters(self) -> None:
        """The first layers and the 5×5 filters find edges well enough as they are, and are the dearest to train."""
        for step in STEPS[:_STEM_STEPS]:
            self.layers[step.name].requires_grad_(False).eval()
        for layer in self.layers.values():
            if layer.step.size == 5:
                layer.weight.requires_grad_(False)

    @torch.no_grad()
    def quantise(self, pictures: Tensor) -> None:
        """Become the 8-bit network. Each step's range of values is taken from `pictures`."""
        planes = self.eval().all_planes(pictures)
        self.grids = {step.name: _best_grid(planes[step.name]) for step in STEPS if not isinstance(step, Doubling)}
        for layer in self.layers.values():
            layer.fold_norm()


def _levelled(pictures: Tensor) -> Tensor:
    values = pictures.float() * 255
    spreads, means = torch.std_mean(values, (2, 3), keepdim=True)
    planes = _on_grid(levelled(values, means, spreads, spreads.mean(1, keepdim=True)), (BYTE_STEP, BYTE_ZERO))
    return functional.pad(planes, (0, 0, 0, 0, 0, 1)).contiguous(memory_format=torch.channels_last)


def _on_grid(planes: Tensor, grid: Grid) -> Tensor:
    return torch.fake_quantize_per_tensor_affine(planes, *grid, 0, 255)


def _best_grid(planes: Tensor) -> Grid:
    low, high = min(float(planes.min()), 0), max(float(planes.max()), 1e-3)
    zero = round(255 * -low / (high - low))
    grids = [(share * (high - low) / 255, zero) for share in _CLIPPING_SHARES]
    return min(grids, key=lambda grid: float((_on_grid(planes, grid) - planes).abs().pow(_ERROR_POWER).mean()))
