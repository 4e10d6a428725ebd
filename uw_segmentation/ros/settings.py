"""Declares the nodes' parameters. Launch files and the command line read them too, so this imports no ROS."""

import functools
from dataclasses import dataclass, make_dataclass
from typing import Any

from ..core.parameters import Settings, declared, parameter, path_parameter
from ..core.settings import StreamSettings
from ..imaging.color.settings import CorrectorSettings
from ..media.selection import Selection
from ..media.settings import DecodeSettings
from ..methods.registry import find_method

_LAUNCH_ARGUMENTS = ('method', 'namespace', 'params_file', 'use_sim_time', 'image_topic', 'input', 'truth', 'out')


@dataclass(frozen=True)
class SubscriptionSettings(Settings):
    """How a node takes frames from its camera."""

    reliability: str = parameter(
        'auto',
        'The reliability of the image subscription; auto follows the publisher.',
        choices=('auto', 'reliable', 'best_effort'),
    )
    max_rate: float = parameter(0.0, 'Most frames to process a second; 0 is no limit.', unit='Hz', minimum=0)

    PRESETS = {'pi': {'max_rate': 15.0}}


@dataclass(frozen=True)
class CameraSettings(SubscriptionSettings, DecodeSettings, StreamSettings):
    """What the three camera nodes take, beside the parameters of their method."""


@dataclass(frozen=True)
class ColorNodeSettings(CorrectorSettings, CameraSettings):
    """The parameters of `color_correction_node`."""


@functools.cache
def segmenter_settings(method: str) -> type[CameraSettings]:
    """The parameters of the node that runs `method`."""
    own = find_method(method).settings
    taken = {*declared(SubscriptionSettings), *declared(DecodeSettings), *declared(Selection), *_LAUNCH_ARGUMENTS}
    if clashes := sorted(taken.intersection(declared(own))):
        raise ValueError(f'The method {method} declares the parameter {clashes[0]!r}, but that name is taken.')
    return make_dataclass('SegmenterSettings', [], bases=(own, CameraSettings), frozen=True)


def _stream_parameter(name: str) -> Any:
    """A field that is declared as `StreamSettings` declares it."""
    same = declared(StreamSettings)[name]
    return parameter(same.default, same.help, unit=same.unit, minimum=same.minimum, maximum=same.maximum)


@dataclass(frozen=True)
class ReplaySettings(DecodeSettings, Selection):
    """The parameters of `replay_node`."""

    input: str = parameter('demo', 'A video, an image folder, a bag, or demo for the built-in scene.')
    truth: str = parameter('', 'A mask folder, a mask video, a bag, or a topic of the input bag. The demo has its own.')
    method: str = parameter(
        'auto',
        "The method that is fed, which chooses the demo's truth and whether separate photographs reset it; "
        "auto goes by the subscriber's name.",
    )
    speed: float = parameter(
        1.0, 'The fastest playback, as a multiple of real time; 0 goes as fast as frames are answered.', minimum=0
    )
    loop: bool = parameter(False, 'Start again at the end.')
    wait_for: str = parameter(
        '', 'Nodes that must subscribe and answer, separated by commas. Without any, the first subscriber will do.'
    )
    timeout: float = parameter(
        0.0,
        'Fail after waiting this long for a subscriber or an answer; 0 waits for ever, except for a mask.',
        unit='s',
        minimum=0,
    )
    frame_rate: float = _stream_parameter('frame_rate')
    max_gap: float = _stream_parameter('max_gap')

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method != 'auto':
            find_method(self.method)


@dataclass(frozen=True)
class EvaluationSettings(Settings):
    """The parameters of `evaluation_node`."""

    csv: str = path_parameter('', 'A new file that gets a row of counts and scores for each scored frame.')


LIVE_ONLY = frozenset({*declared(SubscriptionSettings), 'use_sim_time'})
"""Names in a node's parameter file that mean nothing to a recording."""
