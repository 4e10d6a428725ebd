"""Runs the fitted judge's two networks: cues go in, and log-odds of foreground come out.

The two ONNX files beside this one hold only the networks' operations, exported from training/judge/networks.py. Their
weights come from a judge file, so every judge runs on the same graphs.
"""

import functools
from collections.abc import Iterable
from pathlib import Path

from ...core.networks import Session, open_network
from .level_cues import LEVEL_CUES
from .tile_cues import TILE_CUE_COUNT, Floats

Weights = dict[str, Floats]
"""Each layer's matrix, with a row for each output. The last column is the bias."""

TILE_GRAPH = Path(__file__).with_name('tile_network.onnx')
LEVEL_GRAPH = Path(__file__).with_name('level_network.onnx')

UNET_CHANNELS = (16, 32, 32, 32)
"""The tile network's channels at each depth: on the grid of tiles, and on each halving of it."""
WINDOW = 3
"""The side of the tile network's convolutions, but for its first and last, which see one tile."""
_LEVEL_HIDDEN_UNITS = 32
_OPEN_SHAPES = 16


def _shape(inputs: int, outputs: int, window: int = 1) -> tuple[int, int]:
    return outputs, window * window * inputs + 1


def _tile_layers() -> dict[str, tuple[int, int]]:
    shapes = {'tile_in': _shape(TILE_CUE_COUNT, UNET_CHANNELS[0])}
    for depth, channels in enumerate(UNET_CHANNELS):
        finer_channels = UNET_CHANNELS[max(depth - 1, 0)]
        shapes[f'down{depth}'] = _shape(finer_channels, channels, WINDOW)
        if depth:
            shapes[f'across{depth}'] = _shape(channels, channels, WINDOW)
        shapes[f'up{depth}'] = _shape(channels, finer_channels, WINDOW)
    return shapes | {'tile_out': _shape(UNET_CHANNELS[0], 1)}


# The shape of each layer's matrix, by its name in a judge file.
TILE_LAYERS = _tile_layers()
LEVEL_LAYERS = {'level_in': _shape(len(LEVEL_CUES), _LEVEL_HIDDEN_UNITS), 'level_out': _shape(_LEVEL_HIDDEN_UNITS, 1)}
LAYERS = TILE_LAYERS | LEVEL_LAYERS


class Networks:
    """The networks of one judge. They keep no picture, so segmenters, threads and forked processes can share them."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        # A session for one shape of grid has half the steps of one for any.
        self._tiles = functools.lru_cache(_OPEN_SHAPES)(functools.partial(_open, TILE_GRAPH, TILE_LAYERS, weights))
        self._levels = _open(LEVEL_GRAPH, LEVEL_LAYERS, weights)

    def tile_odds(self, cues: Floats) -> Floats:
        """Cues × rows × columns go in, and rows × columns of log-odds come out. Each has seen the whole frame."""
        _, rows, columns = cues.shape
        [[odds]] = self._tiles(rows=rows, columns=columns).run(None, {'cues': cues[None]})
        return odds

    def level_corrections(self, cues: Floats) -> Floats:
        """Groups × cues go in, and what to add to the log-odds of each group's pixels comes out."""
        [corrections] = self._levels.run(None, {'cues': cues})
        return corrections


def _open(graph: Path, layers: Iterable[str], weights: Weights, **sizes: int) -> Session:
    """Each layer takes microseconds, which is too little to hand to a second thread."""
    return open_network(graph.read_bytes(), threads=1, weights={name: weights[name] for name in layers}, sizes=sizes)
