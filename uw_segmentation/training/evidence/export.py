"""A trained network goes in; the 8-bit ONNX model that `gsm` runs comes out."""

import logging
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
import onnx
import torch

from ...methods.gsm.network import BYTE_ZERO
from ...methods.gsm.spatial.labelling import EVIDENCE_PER_LOG_ODDS
from .unet import BYTE_STEP

# Loaded after `gsm`'s network module, by which ONNX Runtime's telemetry is off.
runtime, quantization = import_module('onnxruntime'), import_module('onnxruntime.quantization')

_INPUTS, _OUTPUT = ('appearance', 'motion'), 'evidence'
# What ONNX Runtime 1.16 reads.
_OPSET, _IR_VERSION = 13, 8
_CREDIT = 'Trained on simulated clips, drawn with photographs of SUIM (Islam et al., IROS 2020).'
_ERRORS_ONLY = 3


class _Examples:
    """One batch, as the quantiser reads it."""

    def __init__(self, inputs: tuple[torch.Tensor, ...]) -> None:
        self._feeds = iter([{name: planes.contiguous().numpy() for name, planes in zip(_INPUTS, inputs, strict=True)}])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def to_onnx(network: torch.nn.Module, appearance: torch.Tensor, motion: torch.Tensor) -> bytes:
    """The two batches of inputs are examples, from which each layer's range of values is taken."""
    runtime.set_default_logger_severity(_ERRORS_ONLY)
    logging.disable(logging.WARNING)  # the quantiser gives advice on every call
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter('ignore')
        exact, quantised = Path(folder, 'float.onnx'), Path(folder, 'int8.onnx')
        torch.onnx.export(
            network,
            (appearance[:1], motion[:1]),
            exact,
            dynamo=False,
            opset_version=_OPSET,
            input_names=list(_INPUTS),
            output_names=[_OUTPUT],
            dynamic_axes={name: {0: 'count', 1: f'{name}_height', 2: f'{name}_width'} for name in _INPUTS},
        )
        layers = {node.name: node for node in onnx.load(exact).graph.node}
        steps = {layers[name].input[0]: BYTE_STEP for name in ('/stem/Conv', '/from_motion/Conv')}
        steps[layers['/head/Conv'].output[0]] = 1 / EVIDENCE_PER_LOG_ODDS
        fixed = {
            name: [{'scale': np.array(step, np.float32), 'zero_point': np.array(BYTE_ZERO, np.uint8)}]
            for name, step in steps.items()
        }
        quantization.quantize_static(
            exact,
            quantised,
            _Examples((appearance, motion)),
            quantization.QuantFormat.QOperator,
            per_channel=True,
            reduce_range=True,  # 7-bit weights: with 8, the sums overflow on processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={'TensorQuantOverrides': fixed},
        )
        model = onnx.load(quantised)
    logging.disable(logging.NOTSET)
    _use_bytes_at_both_ends(model.graph)
    _drop_unused_constants(model.graph)
    model.ir_version, model.doc_string = _IR_VERSION, _CREDIT
    return bytes(model.SerializeToString())


def _use_bytes_at_both_ends(graph: onnx.GraphProto) -> None:
    """`gsm` has bytes and wants bytes, so the conversions from and to floats go."""
    conversions = [node for node in graph.node if node.op_type in ('QuantizeLinear', 'DequantizeLinear')]
    assert len(conversions) == len(_INPUTS) + 1, 'some layer in between has stayed in floats'
    for node in conversions:
        node.op_type = 'Identity'
        del node.input[1:]
    for end in (*graph.input, *graph.output):
        end.type.tensor_type.elem_type = onnx.TensorProto.UINT8
    del graph.value_info[:]


def _drop_unused_constants(graph: onnx.GraphProto) -> None:
    """The quantiser leaves the bounds of the activations behind, and ONNX Runtime would warn of each."""
    used = {name for node in graph.node for name in node.input}
    for node in [node for node in graph.node if node.op_type == 'Constant' and node.output[0] not in used]:
        graph.node.remove(node)
