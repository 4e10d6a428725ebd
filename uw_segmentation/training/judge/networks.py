"""The judge's two networks in PyTorch: batches of cues go in, and log-odds of foreground come out.

Each layer's one parameter is its matrix as a judge file stores it, under the same name. So weights pass between files,
PyTorch and the exported graphs as they are, and the Muon optimiser, which takes only matrices, fits the biases too.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...methods.kmeans.network import LEVEL_LAYERS, TILE_LAYERS, UNET_CHANNELS, WINDOW, Weights

# The share of the coarse grids' channels that each picture does without, so that they cannot learn pictures by heart.
_DROPOUT = 0.12
# The standard deviation of the output layers' first weights: small, so that a new judge starts undecided.
_OUTPUT_SPREAD = 0.01


class _Layers(nn.Module):
    """Named matrices, with a row for each output and the bias in the last column."""

    def __init__(self, shapes: Mapping[str, tuple[int, int]], start: Weights | None) -> None:
        super().__init__()
        for name, shape in shapes.items():
            matrix = torch.tensor(start[name]) if start else _random_matrix(name, shape)
            self.register_parameter(name, nn.Parameter(matrix))

    def weights(self) -> Weights:
        return {name: matrix.detach().cpu().numpy() for name, matrix in self.named_parameters()}

    def _weight_and_bias(self, name: str) -> tuple[Tensor, Tensor]:
        matrix = getattr(self, name)
        return matrix[:, :-1], matrix[:, -1]


class TileNetwork(_Layers):
    """A U-Net on the grid of tiles: pictures × cues × rows × columns go in, and pictures × rows × columns come out."""

    def __init__(self, start: Weights | None = None) -> None:
        super().__init__(TILE_LAYERS, start)

    def forward(self, cues: Tensor) -> Tensor:
        features = self._unet(self._convolve('tile_in', cues, window=1).relu(), depth=0)
        return self._convolve('tile_out', features, window=1).squeeze(1)

    def _unet(self, grid: Tensor, depth: int) -> Tensor:
        """The grid's features, with what the coarser grids make of them added."""
        grid = self._convolve(f'down{depth}', grid).relu()
        if depth:
            grid = functional.dropout2d(self._convolve(f'across{depth}', grid).relu(), _DROPOUT, self.training)
        if depth + 1 < len(UNET_CHANNELS):
            # The padding completes an odd last row or column with zeros. Pooling drops it from an even one.
            coarse = self._unet(functional.avg_pool2d(functional.pad(grid, (0, 1, 0, 1)), 2), depth + 1)
            *_, rows, columns = grid.shape
            grid = grid + functional.interpolate(coarse, scale_factor=2)[..., :rows, :columns]
        return self._convolve(f'up{depth}', grid).relu()

    def _convolve(self, name: str, grid: Tensor, window: int = WINDOW) -> Tensor:
        weight, bias = self._weight_and_bias(name)
        # A file orders a layer's inputs by row, column and channel, and PyTorch by channel, row and column.
        filters = weight.reshape(len(weight), window, window, -1).permute(0, 3, 1, 2)
        return functional.conv2d(grid, filters, bias, padding=window // 2)


class LevelNetwork(_Layers):
    """A two-layer perceptron: groups × cues go in, and a correction to each group's log-odds comes out."""

    def __init__(self, start: Weights | None = None) -> None:
        super().__init__(LEVEL_LAYERS, start)

    def forward(self, cues: Tensor) -> Tensor:
        hidden = functional.linear(cues, *self._weight_and_bias('level_in')).relu()
        return functional.linear(hidden, *self._weight_and_bias('level_out')).squeeze(1)


def _random_matrix(name: str, shape: tuple[int, int]) -> Tensor:
    """He's initialisation, with biases of zero."""
    _, inputs = shape
    matrix = torch.randn(shape) * (_OUTPUT_SPREAD if name.endswith('_out') else math.sqrt(2 / inputs))
    matrix[:, -1] = 0
    return matrix
