"""The parameters of `network`."""

from dataclasses import dataclass

from ...core.parameters import list_parameter, parameter, path_parameter
from ..settings import PipelineSettings

USUAL_SIZE = 288
"""The pixels along the longer side of the pictures that the package's model was trained on."""


@dataclass(frozen=True)
class NetworkSettings(PipelineSettings):
    working_size: int = USUAL_SIZE
    model: str = path_parameter(
        '', 'An ONNX file: your own, or one from uw-seg fit. Without it, the model in the package finds animals.'
    )
    classes: str = list_parameter(
        '',
        'The classes that count as foreground, by number or name. Without it, animal for the model in the package, '
        'and all but class 0 for your own.',
    )
    threshold: float = parameter(0.5, 'The probability above which a pixel is foreground.', minimum=0.02, maximum=0.98)
    steadiness: float = parameter(
        0.2,
        'How long a verdict lingers where the picture stays the same; 0 judges each frame alone.',
        unit='s',
        minimum=0,
    )
    input_range: float = parameter(
        1.0, 'Your model: the value of white before input_mean and input_std apply, usually 1 or 255.', minimum=0.001
    )
    input_mean: str = list_parameter(
        '0', 'Your model: subtracted from the picture. One number, or one for each channel.'
    )
    input_std: str = list_parameter('1', 'Your model: then divides the picture. One number, or one for each channel.')
    channel_order: str = parameter('rgb', 'Your model: the order of its colour channels.', choices=('rgb', 'bgr'))
    output_name: str = parameter('', 'Your model: the output to read. Without it, the first.')
    output_kind: str = parameter(
        'auto',
        'Your model: what its output holds. auto tells from the values.',
        choices=('auto', 'logits', 'probabilities', 'indices'),
    )
    gpu: bool = parameter(True, 'Run the model on a GPU where ONNX Runtime has CUDA.')
    tensorrt: bool = parameter(
        False, 'Your model: run it through TensorRT, which first builds an engine. That can take minutes.'
    )

    PRESETS = {'pi': {'working_size': 192}}
