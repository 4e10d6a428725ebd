"""Declares the nodes' parameters. Launch files and the command line read them too, so this imports no ROS."""

import functools
from dataclasses import dataclass, make_dataclass
from typing import Any

from ..core.parameters import Settings, declared, parameter, path_parameter
from ..core.settings import StreamSettings
from ..imaging.color.settings import CorrectorSettings
from ..media.live.settings import LiveSettings
from ..media.selection import Selection
from ..media.settings import DecodeSettings
from ..methods.registry import find_method

_LAUNCH_ARGUMENTS = (
    'method',
    'namespace',
    'params_file',
    'use_sim_time',
    'image_topic',
    'input',
    'truth',
    'out',
    'name',
    'respawn',
    'camera_info_topic',
)


@dataclass(frozen=True)
class SubscriptionSettings(Settings):
    """How a node takes frames from its camera."""

    reliability: str = parameter(
        'auto',
        'The reliability of the image subscription; auto follows the publisher.',
        choices=('auto', 'reliable', 'best_effort'),
    )
    max_rate: float = parameter(0.0, 'Most frames to process a second; 0 is no limit.', unit='Hz', minimum=0)
    autostart: bool = parameter(True, 'Configure and activate at the start. If false, wait for a lifecycle manager.')

    PRESETS = {'pi': {'max_rate': 15.0}}


@dataclass(frozen=True)
class TargetSettings(Settings):
    """How a segmentation node chooses its target, and finds the direction of a track."""

    auto_target: str = parameter(
        'largest',
        'The track that becomes the target until you pick or release one; center is the one nearest the centre.',
        choices=('largest', 'center', 'none'),
    )
    field_of_view: float = parameter(
        0.0,
        "The angle across the image's width, which gives bearings where there is no camera_info; 0 is unknown.",
        unit='°',
        minimum=0,
        maximum=170,
    )
    flat_port: bool = parameter(
        False, 'The calibration or field of view holds in air, and the camera looks into water through a flat window.'
    )
    image_geometry: str = parameter(
        'auto',
        "Whether the images still have the lens's distortion; auto takes a topic named image_rect… as rectified.",
        choices=('auto', 'raw', 'rectified'),
    )


@dataclass(frozen=True)
class OverlaySettings(Settings):
    """The pilot's picture, which must fit a tether."""

    overlay_size: int = parameter(
        640, "The most that the overlay's longer side measures; 0 keeps the input's size.", unit='px', minimum=0
    )
    overlay_rate: float = parameter(10.0, 'Most overlays to publish a second.', unit='Hz', minimum=0.01)
    overlay_quality: int = parameter(
        75, "The overlay's JPEG quality, where the bit rate allows.", minimum=1, maximum=100
    )
    overlay_bitrate: float = parameter(
        2.0,
        'The most that the compressed overlay uses: first its quality falls, then its rate. 0 is no limit.',
        unit='Mbit/s',
        minimum=0,
    )


@dataclass(frozen=True)
class OutputSettings(OverlaySettings, TargetSettings):
    """What a segmentation node makes of its results."""


@dataclass(frozen=True)
class CameraSettings(SubscriptionSettings, DecodeSettings, StreamSettings):
    """What all camera nodes take, beside the parameters of their method."""


@dataclass(frozen=True)
class ColorNodeSettings(CorrectorSettings, CameraSettings):
    """The parameters of `color_correction_node`."""


def corrector_parameters(settings: CorrectorSettings) -> dict[str, Any]:
    """The part of a node's settings that a `ColorCorrector` takes. All are named, so that no preset moves one."""
    return {name: getattr(settings, name) for name in declared(CorrectorSettings)}


@functools.cache
def segmenter_settings(method: str) -> type[CameraSettings]:
    """The parameters of the node that runs `method`."""
    own = find_method(method).settings
    taken = {*LIVE_ONLY, *declared(DecodeSettings), *declared(Selection), *declared(LiveSettings), *_LAUNCH_ARGUMENTS}
    if clashes := sorted(taken.intersection(declared(own))):
        raise ValueError(f'The method {method} declares the parameter {clashes[0]!r}, but that name is taken.')
    return make_dataclass('SegmenterSettings', [], bases=(own, OutputSettings, CameraSettings), frozen=True)


def _stream_parameter(name: str) -> Any:
    """A field that is declared as `StreamSettings` declares it."""
    same = declared(StreamSettings)[name]
    return parameter(same.default, same.help, unit=same.unit, minimum=same.minimum, maximum=same.maximum)


@dataclass(frozen=True)
class ReplaySettings(DecodeSettings, Selection):
    """The parameters of `replay_node`."""

    input: str = parameter('demo', 'A video, an image folder, a bag, or the built-in demo, demo_travel or demo_boards.')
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
    csv: str = path_parameter('', 'A new file that gets a row for each good frame, with its file and its time.')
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


LIVE_ONLY = frozenset({*declared(SubscriptionSettings), *declared(OutputSettings), 'use_sim_time'})
"""Names in a node's parameter file that mean nothing to a recording."""
