"""The fitted judge's two small networks: one sees the whole grid of tiles, one a level within a tile."""

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import kernel

Floats = NDArray[np.float32]
Weights = dict[str, Floats]
"""Each layer's matrix, with a row for each output. The last column is the bias."""

TILE_CUES, LEVEL_CUES = 32, 16
WIDTHS = (16, 32, 32, 32)
"""The channels on the grid of tiles, and on each halving of it."""


def layer_shapes() -> dict[str, tuple[int, int]]:
    sizes = {'tile_in': (WIDTHS[0], TILE_CUES)}
    for depth, width in enumerate(WIDTHS):
        finer = WIDTHS[max(depth - 1, 0)]
        sizes[f'down{depth}'] = (width, 9 * finer)
        if depth:
            sizes[f'across{depth}'] = (width, 9 * width)
        sizes[f'up{depth}'] = (finer, 9 * width)
    sizes |= {'tile_out': (1, WIDTHS[0]), 'level_in': (32, LEVEL_CUES), 'level_out': (1, 32)}
    return {name: (outputs, inputs + 1) for name, (outputs, inputs) in sizes.items()}


class Network:
    """Turns cues into log-odds of foreground."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    def judge_tiles(self, cues: Floats) -> Floats:
        """Rows × columns of log-odds, each of which has seen the whole frame."""
        return self.layer('tile_out', self._in_context(self.layer('tile_in', cues), 0))[..., 0]

    def judge_levels(self, cues: Floats) -> Floats:
        """What to add to its tile's log-odds, for each row of cues."""
        return self.layer('level_out', self.layer('level_in', cues))[..., 0]

    def _in_context(self, grid: Floats, depth: int) -> Floats:
        """A U-Net: each grid takes in what the coarser ones make of it."""
        grid = self.layer(f'down{depth}', patches(grid))
        if depth:
            grid = self.layer(f'across{depth}', patches(grid))
        if depth + 1 < len(WIDTHS):
            grid = grid + doubled(self._in_context(halved(grid), depth + 1), grid.shape)
        return self.layer(f'up{depth}', patches(grid))

    def layer(self, name: str, inputs: Floats) -> Floats:
        """Apply a layer along the last axis. All but the `_out` layers are rectified."""
        weights = self.weights[name]
        outputs = np.empty((*inputs.shape[:-1], len(weights)), np.float32)
        floor = np.float32(-1e9 if name.endswith('_out') else 0)
        _affine(inputs.reshape(-1, inputs.shape[-1]), weights, floor, outputs.reshape(-1, len(weights)))
        return outputs


@kernel
def patches(grid: Floats) -> Floats:
    """Each cell's 3×3 neighbourhood along the last axis, with zeros beyond the border."""
    rows, columns, channels = grid.shape
    padded = np.zeros((rows + 2, (columns + 2) * channels), np.float32)
    for y in range(rows):
        for i, value in enumerate(grid[y].ravel()):
            padded[y + 1, np.uint64(channels + i)] = value
    windows = np.empty((rows, columns, 9 * channels), np.float32)
    for y in range(rows):
        for x in range(columns):
            for dy in range(3):
                source, target = np.uint64(x * channels), np.uint64(3 * dy * channels)
                for i in range(np.uint64(3 * channels)):
                    windows[y, x, target + i] = padded[y + dy, source + i]
    return windows


def halved(grid: Floats) -> Floats:
    """A quarter of the sum of each 2×2 cells."""
    rows, columns, channels = grid.shape
    even = np.zeros((rows + rows % 2, columns + columns % 2, channels), np.float32)
    even[:rows, :columns] = grid
    pairs = even[::2] + even[1::2]
    return (pairs[:, ::2] + pairs[:, 1::2]) * np.float32(0.25)


def doubled(grid: Floats, shape: tuple[int, ...]) -> Floats:
    return grid.repeat(2, axis=1).repeat(2, axis=0)[: shape[0], : shape[1]]


@kernel
def _affine(inputs: Floats, weights: Floats, floor: np.float32, outputs: Floats) -> None:
    # Blocks of 4×2 sums stay in vector registers. BLAS would start threads that `threads` cannot limit.
    rows, length = inputs.shape
    for a in range(0, rows, 4):
        b, c, d = min(a + 1, rows - 1), min(a + 2, rows - 1), min(a + 3, rows - 1)
        for u in range(0, len(weights), 2):
            v = min(u + 1, len(weights) - 1)
            au = bu = cu = du = weights[u, length]
            av = bv = cv = dv = weights[v, length]
            for i in range(length):
                au += inputs[a, i] * weights[u, i]
                bu += inputs[b, i] * weights[u, i]
                cu += inputs[c, i] * weights[u, i]
                du += inputs[d, i] * weights[u, i]
                av += inputs[a, i] * weights[v, i]
                bv += inputs[b, i] * weights[v, i]
                cv += inputs[c, i] * weights[v, i]
                dv += inputs[d, i] * weights[v, i]
            outputs[a, u], outputs[a, v] = max(au, floor), max(av, floor)
            outputs[b, u], outputs[b, v] = max(bu, floor), max(bv, floor)
            outputs[c, u], outputs[c, v] = max(cu, floor), max(cv, floor)
            outputs[d, u], outputs[d, v] = max(du, floor), max(dv, floor)
