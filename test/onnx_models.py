"""Builds small ONNX models as users' exporters lay them out. Each finds what is redder than it is green."""

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_TYPES = {'float': TensorProto.FLOAT, 'half': TensorProto.FLOAT16, 'uint8': TensorProto.UINT8, 'int': TensorProto.INT64}


def red_disc(width=320, height=240):
    """A red disc and a blue square on green, with the disc's mask."""
    picture, truth = np.full((height, width, 3), (60, 160, 40), np.uint8), np.zeros((height, width), np.uint8)
    for canvas, color in ((picture, (60, 40, 200)), (truth, 255)):
        cv2.circle(canvas, (width // 3, height // 2), height // 4, color, cv2.FILLED)
    picture[height // 4 : height // 2, 3 * width // 4 :] = 240, 90, 20
    return picture, truth


def save(path, nodes, inputs, outputs, constants=(), metadata=None, **options):
    """`inputs` and `outputs` map names to a type and a shape."""
    ends = (
        [helper.make_tensor_value_info(name, _TYPES[kind], shape) for name, (kind, shape) in end.items()]
        for end in (inputs, outputs)
    )
    constants = [numpy_helper.from_array(value, name) for name, value in dict(constants).items()]
    graph = helper.make_graph(nodes, 'test', *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid('', 13)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, str(path), **options)
    return path


def color_model(
    path, shape=(1, 3, 'h', 'w'), element='float', gives='scores', output_last=False, stride=1, rows=None, **options
):
    """`rows` are each class's weights for the channels, and then its bias. Class 1 is red, and class 2 blue."""
    rows = np.array(rows or [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0]], np.float32)
    if gives in ('logit', 'probability'):
        rows = rows[1:2] - rows[:1]
    nodes, constants = [], {'kernel': 20 * rows[:, :-1, None, None], 'bias': 20 * rows[:, -1], 'first': np.array([0])}

    def add(operator, *others, **attributes):
        source = nodes[-1].output[0] if nodes else 'input'
        nodes.append(helper.make_node(operator, [source, *others], [f'value{len(nodes)}'], **attributes))

    add('Cast', to=TensorProto.FLOAT)
    if len(shape) == 3:
        add('Unsqueeze', 'first')
    if shape[-1] in (1, 3):
        add('Transpose', perm=[0, 3, 1, 2])
    add('Conv', 'kernel', 'bias')
    add('AveragePool', kernel_shape=[stride] * 2, strides=[stride] * 2)
    if gives == 'probability':
        add('Sigmoid')
    if gives in ('softmax', 'log_softmax'):
        add('Softmax' if gives == 'softmax' else 'LogSoftmax', axis=1)
    if gives.endswith('indices'):
        add('ArgMax', axis=1, keepdims=int(output_last))
    if output_last:
        add('Transpose', perm=[0, 2, 3, 1])
    result = 'int' if gives == 'indices' else 'half' if element == 'half' else 'float'
    add('Cast', to=_TYPES[result])
    return save(path, nodes, {'input': (element, shape)}, {nodes[-1].output[0]: (result, None)}, constants, **options)
