"""The pilot's picture. Frames and their results go in; `~/overlay` and `~/overlay/compressed` come out.

All the work is done on a thread of its own, on the newest frame whenever a picture is due, so that masks never wait.
"""

from contextlib import ExitStack
from typing import Any, NamedTuple

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header

from ...core.result import Result, Track
from ...core.types import Image
from ...imaging.color.corrector import ColorCorrector
from ...imaging.drawing import as_bgr, overlay
from ..messages import IMAGE_DEPTH, jpeg_message, raw_message, stamp_ns
from ..settings import corrector_parameters
from .backlog import Backlog
from .base import BaseNode

_BYTES_PER_MEGABIT = 1e6 / 8
# The rest of the bit rate is left for the headers of ROS, DDS and IP.
_PAYLOAD_SHARE = 0.9
# Below this quality a pilot is better served by fewer pictures.
_LOWEST_QUALITY, _QUALITY_STEP = 25, 5
# A picture that takes less than this share of its budget leaves room for a step up in quality.
_ROOMY_SHARE = 0.85
_TARGET_COLOR, _TARGET_MARGIN = (255, 255, 255), 4


class _Shot(NamedTuple):
    frame: Image
    result: Result
    target: Track | None
    header: Header


class JpegBudget:
    """Encodes a stream of pictures as well as the bit rate allows."""

    def __init__(self) -> None:
        self._quality = 100

    def encode(self, picture: Image, header: Header, settings: Any) -> tuple[CompressedImage, float]:
        """The picture's message, and the rate at which messages of its size may follow each other."""
        bytes_per_s = settings.overlay_bitrate * _BYTES_PER_MEGABIT * _PAYLOAD_SHARE
        if not bytes_per_s:
            return jpeg_message(picture, header, settings.overlay_quality), settings.overlay_rate
        budget, quality = bytes_per_s / settings.overlay_rate, min(self._quality, settings.overlay_quality)
        while len((message := jpeg_message(picture, header, quality)).data) > budget and quality > _LOWEST_QUALITY:
            quality = max(quality - _QUALITY_STEP, _LOWEST_QUALITY)
        self._quality = quality + _QUALITY_STEP * (len(message.data) < _ROOMY_SHARE * budget)
        return message, min(settings.overlay_rate, bytes_per_s / len(message.data))


class Overlay:
    """`settings` are the node's."""

    def __init__(self, node: BaseNode, settings: Any) -> None:
        self._node, self._settings = node, settings
        self._shots: Backlog[_Shot] = Backlog()
        self._raw = node.publisher(RawImage, '~/overlay', IMAGE_DEPTH)
        self._compressed = node.publisher(CompressedImage, '~/overlay/compressed', IMAGE_DEPTH)

    def start(self, undo: ExitStack) -> None:
        self._shots = Backlog()
        self.configure(self._settings)
        undo.callback(self._node.in_thread(self._work).join)
        undo.callback(self._shots.close)

    def configure(self, settings: Any) -> None:
        self._settings, self._shots.max_rate = settings, settings.overlay_rate

    def offer(self, frame: Image, result: Result, target: Track | None, header: Header) -> None:
        if self._compressed.get_subscription_count() or self._raw.get_subscription_count():
            self._shots.put(_Shot(frame, result, target, header))

    def _work(self) -> None:
        # The segmenter's own colour correction belongs to the thread that makes the masks.
        corrector, budget = ColorCorrector(), JpegBudget()
        while shot := self._shots.take():
            settings = self._settings
            corrector.configure(**corrector_parameters(settings))
            picture = _draw(corrector.process(_shrunk(shot.frame, settings.overlay_size), stamp_ns(shot.header)), shot)
            rate = settings.overlay_rate
            if self._compressed.get_subscription_count():
                message, rate = budget.encode(picture, shot.header, settings)
                self._compressed.publish(message)
            if self._raw.get_subscription_count():
                self._raw.publish(raw_message(picture, shot.header))
            if settings is self._settings:  # or else the rate has just been set anew
                self._shots.max_rate = rate


def _shrunk(frame: Image, longer_side: int) -> Image:
    height, width = frame.shape[:2]
    scale = longer_side / max(height, width)
    if not 0 < scale < 1:
        return frame
    size = max(1, round(width * scale)), max(1, round(height * scale))
    # Halving averages as INTER_AREA does, in a third of the time.
    while frame.shape[1] > 2 * size[0] and len(frame) > 1:
        frame = cv2.resize(frame, None, fx=0.5, fy=0.5)
    return cv2.resize(frame, size)


def _draw(image: Image, shot: _Shot) -> Image:
    """Every track with its id, and a frame around the target, which is drawn into `image` itself."""
    picture = as_bgr(image)
    if shot.target:
        scale = np.divide(picture.shape[1::-1], shot.result.mask.shape[::-1])
        corner, size = np.reshape(shot.target.box, (2, 2)) * scale
        corners = np.rint([corner - _TARGET_MARGIN, corner + size + _TARGET_MARGIN]).astype(int).tolist()
        cv2.rectangle(picture, *map(tuple, corners), _TARGET_COLOR)
    return overlay(picture, shot.result)
