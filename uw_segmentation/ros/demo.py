"""Runs the demo scene through real nodes. Methods go in; the scores, speed and a picture of each come out."""

import contextlib
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage

from ..core.types import Image
from ..imaging.drawing import as_bgr
from ..media.discovery import DEMO_TRAVEL
from ..media.images import Decoder
from ..media.settings import DecodeSettings
from ..pipeline import warm_up
from .environment import isolate, prepare_for_ros
from .messages import IMAGE_DEPTH, METRICS_DEPTH, ImageMessage, decoded, stamp_ns, values_of
from .nodes.base import TICK_S
from .plans import Experiment, NodePlan
from .processes import running

_PICTURES = {
    'input': ('image_raw', RawImage),
    'mask': ('{}/mask', RawImage),
    'overlay': ('{}/overlay/compressed', CompressedImage),
}
# The caption in each picture's top left corner.
_CAPTION_CORNER, _CAPTION_START, _CAPTION_SCALE = (210, 32), (10, 23), 0.7
_DARK_GREY, _WHITE = (48, 48, 48), (255, 255, 255)


@dataclass(frozen=True)
class Outcome:
    method: str
    frames: int
    frame_rate: float
    processing_ms: float
    scores: dict[str, float]
    picture: Image


class _Watcher:
    """Times a method's answers, and keeps the last frame for which all pictures came."""

    def __init__(self, node: Node, method: str) -> None:
        self.method = method
        self.times: list[float] = []
        self.processing_ms: list[float] = []
        self._by_stamp: dict[int, dict[str, ImageMessage]] = {}
        self._last_complete: dict[str, ImageMessage] = {}
        node.create_subscription(DiagnosticArray, f'/{method}_demo/{method}/metrics', self._on_metrics, METRICS_DEPTH)
        for label, (topic, kind) in _PICTURES.items():
            node.create_subscription(
                kind, f'/{method}_demo/{topic.format(method)}', partial(self._on_picture, label), IMAGE_DEPTH
            )

    def _on_metrics(self, answer: DiagnosticArray) -> None:
        self.times.append(time.monotonic())
        self.processing_ms.append(values_of(answer)['processing_ms'])

    def _on_picture(self, label: str, message: ImageMessage) -> None:
        pictures = self._by_stamp.setdefault(stamp_ns(message.header), {})
        pictures[label] = message
        if len(pictures) == len(_PICTURES):
            # Only some frames get an overlay, so the earlier ones would stay incomplete.
            self._last_complete = pictures
            self._by_stamp = {stamp: each for stamp, each in self._by_stamp.items() if stamp > stamp_ns(message.header)}

    def outcome(self, scores: dict[str, float]) -> Outcome:
        panels = [as_bgr(decoded(self._last_complete[label], Decoder(DecodeSettings()))).copy() for label in _PICTURES]
        for label, panel in zip(_PICTURES, panels, strict=True):
            caption = f'{self.method}: {label}'
            cv2.rectangle(panel, (0, 0), _CAPTION_CORNER, _DARK_GREY, cv2.FILLED)
            cv2.putText(
                panel, caption, _CAPTION_START, cv2.FONT_HERSHEY_SIMPLEX, _CAPTION_SCALE, _WHITE, 1, cv2.LINE_AA
            )
        rate = (len(self.times) - 1) / (self.times[-1] - self.times[0])
        return Outcome(
            self.method, len(self.times), rate, statistics.median(self.processing_ms), scores, np.hstack(panels)
        )


def run_demo(methods: tuple[str, ...], seconds: float) -> Iterator[Outcome]:
    """Replay that much of the travelling camera's scene through each method in turn."""
    isolate()
    prepare_for_ros()
    # The methods share most kernels, which each node would otherwise compile for itself.
    for method in methods:
        warm_up(method)
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.shutdown)
        node = Node('demo')
        stack.callback(node.destroy_node)

        def start(plan: NodePlan, method: str) -> subprocess.Popen[bytes]:
            return stack.enter_context(running(plan, f'/{method}_demo'))

        # All start at once, to load side by side.
        runs = []
        for method in methods:
            choices = {'input': DEMO_TRAVEL, 'method': method, 'end': str(seconds), 'out': str(scratch / method)}
            experiment = Experiment(choices)
            servers = [start(plan, method) for plan in (experiment.segmenter, experiment.evaluation)]
            runs.append((method, experiment, servers, _Watcher(node, method)))
        for method, experiment, servers, watcher in runs:
            replay = start(experiment.replay, method)
            while all(process.poll() is None for process in (replay, *servers)):
                rclpy.spin_once(node, timeout_sec=TICK_S)
            if replay.poll() != 0:
                raise ValueError(f'A node of the {method} demo failed, for the reason above.')
            yield watcher.outcome(experiment.finish()['scores'])
