"""Exports the judge's networks: their PyTorch definitions go in, and ONNX graphs without weights come out.

After a change to networks.py, `python -m uw_segmentation.training.judge.export` rewrites the graphs in the package.
"""

from pathlib import Path

import onnx
import torch

from ...methods.kmeans.level_cues import LEVEL_CUES
from ...methods.kmeans.network import LAYERS, LEVEL_GRAPH, TILE_GRAPH
from ...methods.kmeans.tile_cues import TILE_CUE_COUNT
from .networks import LevelNetwork, TileNetwork

# The oldest ONNX Runtime that setup.py accepts reads these versions of the operators and of the file format.
_OPSET, _IR_VERSION = 18, 8
# The sizes of the inputs that are traced. The graphs take any others.
_ROWS, _COLUMNS, _GROUPS = 23, 40, 100


def export_graphs(folder: Path) -> None:
    tile_cues, level_cues = torch.zeros(1, TILE_CUE_COUNT, _ROWS, _COLUMNS), torch.zeros(_GROUPS, len(LEVEL_CUES))
    (folder / TILE_GRAPH.name).write_bytes(_graph(TileNetwork(), tile_cues, {2: 'rows', 3: 'columns'}))
    (folder / LEVEL_GRAPH.name).write_bytes(_graph(LevelNetwork(), level_cues, {0: 'groups'}))


def _graph(network: torch.nn.Module, cues: torch.Tensor, free_axes: dict[int, str]) -> bytes:
    # Optimising would fold the weights into other constants. ONNX Runtime does that once it has the real ones.
    program = torch.onnx.export(
        network.eval(), (cues,), dynamic_shapes=[free_axes], opset_version=_OPSET, optimize=False, verbose=False
    )
    assert program is not None
    model = program.model_proto
    model.ir_version = _IR_VERSION
    graph = model.graph
    for tensor in graph.initializer:
        if tensor.name in LAYERS:
            onnx.external_data_helper.set_external_data(tensor, location='judge_file')
            tensor.ClearField('raw_data')
    # The exporter's notes hold stack traces, with the paths of the computer that ran it.
    graph.ClearField('value_info')
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField('metadata_props')
    return model.SerializeToString()


if __name__ == '__main__':
    export_graphs(TILE_GRAPH.parent)
