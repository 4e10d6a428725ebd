"""The parameters of `stream_node`. Launch files read them too, so this imports nothing that is slow to load."""

from dataclasses import dataclass

from ...core.parameters import Settings, parameter
from .address import is_sdp_file, parse_url


@dataclass(frozen=True)
class LiveSettings(Settings):
    input: str = parameter(
        'rtp://0.0.0.0:5600', 'Live H.264 or H.265: rtp://HOST:PORT, udp://HOST:PORT, rtsp://HOST/PATH or an SDP file.'
    )
    camera_info_url: str = parameter(
        '', "The live camera's calibration, in ROS's YAML format: a path, or a file:// or package:// URL."
    )
    frame_id: str = parameter('camera_optical_frame', 'The frame of the live pictures and their calibration.')
    decoder_threads: int = parameter(
        1,
        'Threads that decode live video. Each beyond the first delays the pictures by one frame.',
        minimum=1,
        maximum=16,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_sdp_file(self.input):
            parse_url(self.input)
