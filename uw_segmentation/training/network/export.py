"""Between the 8-bit student and its ONNX file. The file holds all that further training needs, so it also reads back.

The graph is in ONNX's quantise-dequantise form, which ONNX Runtime fuses into 8-bit kernels on a CPU.
"""

from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from ...methods.network.levels import BYTE_STEP, BYTE_ZERO, PLANES
from ...methods.network.metadata import CLASS_NAMES_KEY, FORMAT, FORMAT_KEY
from .layout import CLASS_NAMES, INPUT, OUTPUT, STEPS, WIDTHS, Doubling, Sum
from .student import WEIGHT_LEVELS, Grid, Layer, Student

# What ONNX Runtime 1.16 reads.
_OPSET, _IR_VERSION = 13, 8
_CREDIT = (
    'Trained on photographs of SUIM (Islam et al., IROS 2020). The encoder started from MobileNetV4-small (Qin et al., '
    "ECCV 2024; timm's weights, Apache-2.0), and the teacher from DINOv2-small (Oquab et al., 2023; Apache-2.0)."
)


class _Graph:
    def __init__(self, grids: dict[str, Grid]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._grids = {INPUT: (BYTE_STEP, BYTE_ZERO), **grids}
        for step in STEPS:
            if isinstance(step, Doubling):
                self._grids[step.name] = self._grids[step.source]
        for name, (size, zero) in self._grids.items():
            self.constant(f'{name}.step', size, np.float32)
            self.constant(f'{name}.zero', zero, np.uint8)

    def constant(self, name: str, value: Any, dtype: type) -> str:
        self.constants.append(numpy_helper.from_array(np.array(value, dtype), name))
        return name

    def node(self, operator: str, *inputs: str, output: str = '', **attributes: Any) -> str:
        output = output or f'value{len(self.nodes)}'
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def floats(self, name: str, output: str = '') -> str:
        return self.node('DequantizeLinear', f'{name}.bytes', f'{name}.step', f'{name}.zero', output=output)

    def keep(self, name: str, floats: str) -> None:
        self.node('QuantizeLinear', floats, f'{name}.step', f'{name}.zero', output=f'{name}.bytes')

    def convolve(self, layer: Layer) -> str:
        step = layer.step
        steps = layer.log_gain.detach().exp().cpu().numpy() / WEIGHT_LEVELS
        bias_steps = steps * np.float32(self._grids[step.source][0])
        bias = (layer.bias.detach().cpu().numpy() / bias_steps).round().clip(-(2**30), 2**30)
        return self.node(
            'Conv',
            self.floats(step.source),
            self._rounded(f'{step.name}.kernel', layer.kernel(layer.levels()).cpu().numpy(), steps, np.int8),
            self._rounded(f'{step.name}.bias', bias, bias_steps, np.int32),
            kernel_shape=[step.size] * 2,
            strides=[step.stride] * 2,
            pads=[step.size // 2] * 4,
            group=step.groups,
        )

    def double(self, step: Doubling) -> None:
        """With channels last, as the 8-bit kernels keep them, this is two block copies. `Resize` goes byte by byte."""
        pixels = self.node('Transpose', f'{step.source}.bytes', perm=[0, 2, 3, 1])
        for axis in (3, 2):
            pixels = self.node('Concat', pixels, pixels, axis=axis)
        shape = self.constant(f'{step.name}.shape', [1, -1, 0, WIDTHS[step.name]], np.int64)
        self.node('Transpose', self.node('Reshape', pixels, shape), output=f'{step.name}.bytes', perm=[0, 3, 1, 2])

    def _rounded(self, name: str, levels: Any, steps: Any, dtype: type) -> str:
        return self.node(
            'DequantizeLinear',
            self.constant(name, levels, dtype),
            self.constant(f'{name}.step', steps, np.float32),
            self.constant(f'{name}.zero', np.zeros(len(steps)), dtype),
            axis=0,
        )


def to_onnx(student: Student, notes: str = '') -> bytes:
    graph = _Graph(student.grids)
    graph.node('Transpose', INPUT, output=f'{INPUT}.bytes', perm=[0, 3, 1, 2])
    for step in STEPS:
        if isinstance(step, Doubling):
            graph.double(step)
        elif isinstance(step, Sum):
            graph.keep(step.name, graph.node('Add', graph.floats(step.source), graph.floats(step.other)))
        else:
            graph.keep(step.name, graph.convolve(student.layers[step.name]))
    scores = graph.floats(OUTPUT, output='scores')
    ends = (
        [helper.make_tensor_value_info(INPUT, onnx.TensorProto.UINT8, [1, 'height', 'width', PLANES])],
        [helper.make_tensor_value_info(scores, onnx.TensorProto.FLOAT, [1, len(CLASS_NAMES), 'rows', 'columns'])],
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, 'animals', *ends, graph.constants),
        opset_imports=[helper.make_opsetid('', _OPSET)],
        ir_version=_IR_VERSION,
        doc_string=f'{notes}\n{_CREDIT}'.strip(),
    )
    helper.set_model_props(model, {FORMAT_KEY: FORMAT, CLASS_NAMES_KEY: ','.join(CLASS_NAMES)})
    return bytes(model.SerializeToString())


def from_onnx(model: bytes) -> Student:
    """The student that `to_onnx` wrote."""
    constants = {
        tensor.name: torch.tensor(numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(model).graph.initializer
    }
    student = Student()
    for name, layer in student.layers.items():
        kernel = constants[f'{name}.kernel'] * constants[f'{name}.kernel.step'][:, None, None, None]
        layer.set_kernel(kernel, constants[f'{name}.bias'] * constants[f'{name}.bias.step'])
    student.grids = {
        step.name: (float(constants[f'{step.name}.step']), int(constants[f'{step.name}.zero']))
        for step in STEPS
        if not isinstance(step, Doubling)
    }
    return student
