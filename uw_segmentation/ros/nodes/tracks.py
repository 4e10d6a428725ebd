"""A node's tracks and target. Results and a user's picks go in; places, bearings and detections come out.

`~/target` and the pixels of `~/tracks` are in the mask, which `rotate` has turned. Directions and `~/detections` are
in the image as the camera gave it, since that is what the header's frame and `camera_info` describe.
"""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Point, PointStamped, Vector3, Vector3Stamped
from std_msgs.msg import Header, Int64
from std_srvs.srv import Trigger

from ...core.result import Result, Track
from ...tracking.bearings import Bearing, Size, before_rotation
from ...tracking.target import NO_TARGET, Target, place_in_picture
from ..messages import METRICS_DEPTH, status
from .base import BaseNode
from .diagnosis import OK, WARN, Fault
from .optics import Optics

try:
    from vision_msgs import msg as vision_msgs
except ImportError:  # ROS from pip lacks it
    vision_msgs = None

_PICK_DEPTH = 10
_FOLLOW_INTERVAL_S = 0.5
_CLASS_ID = 'foreground'


class TrackOutputs:
    """`settings` are the node's. `busy` is the lock under which the node calls `publish` and `configure`."""

    def __init__(self, node: BaseNode, settings: Any, busy: threading.Lock) -> None:
        self._node, self._settings, self._busy = node, settings, busy
        self.target = Target(settings.auto_target)
        self._optics = Optics(node)
        self._image_size: Size | None = None
        self._place = node.publisher(PointStamped, '~/target', METRICS_DEPTH)
        self._bearing = node.publisher(Vector3Stamped, '~/bearing', METRICS_DEPTH)
        self._tracks = node.publisher(DiagnosticArray, '~/tracks', METRICS_DEPTH)
        self._detections = vision_msgs and node.publisher(vision_msgs.Detection2DArray, '~/detections', METRICS_DEPTH)
        node.create_service(Trigger, '~/pick_largest', partial(self._serve, partial(self.target.pick, 'largest')))
        node.create_service(Trigger, '~/pick_center', partial(self._serve, partial(self.target.pick, 'center')))
        node.create_service(Trigger, '~/release', partial(self._serve, self.target.release))

    def start(self, undo: ExitStack) -> None:
        self._node.create_subscription(Int64, '~/pick', self._pick_id, _PICK_DEPTH)
        self._optics.follow()
        undo.callback(self._optics.close)
        self._node.every(_FOLLOW_INTERVAL_S, self._optics.follow)

    def configure(self, settings: Any) -> None:
        self._settings, self.target.automatic_rule = settings, settings.auto_target

    def publish(self, result: Result, header: Header) -> Track | None:
        """Return the target's track, if it shows."""
        target, rotate = self.target.follow(result), self._settings.rotate
        height, width = result.mask.shape
        self._image_size = (height, width) if rotate % 180 else (width, height)

        def in_image(tracks: list[Track]) -> list[Track]:
            return [before_rotation(track, rotate, (width, height)) for track in tracks]

        if target:
            if self._bearing.get_subscription_count() and (bearing := self._bearings(in_image([target]))[0]):
                x, y, z = bearing.ray
                self._bearing.publish(Vector3Stamped(header=header, vector=Vector3(x=x, y=y, z=z)))
            x, y = place_in_picture(target, width, height)
            self._place.publish(PointStamped(header=header, point=Point(x=x, y=y)))
        if self._tracks.get_subscription_count():
            pairs = zip(result.tracks, self._bearings(in_image(result.tracks)), strict=True)
            statuses = [_track_status(track, bearing, track.id == self.target.id) for track, bearing in pairs]
            self._tracks.publish(DiagnosticArray(header=header, status=statuses))
        if self._detections and self._detections.get_subscription_count():
            detections = [_detection(track, header) for track in in_image(result.tracks)]
            self._detections.publish(vision_msgs.Detection2DArray(header=header, detections=detections))
        return target

    def faults(self) -> list[Fault]:
        """Having no bearing is a fault only if something waits for one."""
        try:
            if self._image_size:
                self._optics.lens(self._image_size, self._settings)
        except ValueError as error:
            return [Fault(WARN if self._bearing.get_subscription_count() else OK, str(error))]
        return []

    def _bearings(self, tracks: list[Track]) -> list[Bearing | None]:
        assert self._image_size
        try:
            lens = self._optics.lens(self._image_size, self._settings)
        except ValueError:  # diagnostics give the reason
            return [None] * len(tracks)
        return lens.bearings(tracks)

    def _pick_id(self, message: Int64) -> None:
        self._change_target(partial(self.target.pick_id, message.data))

    def _serve(
        self, change: Callable[[], None], _request: Trigger.Request, response: Trigger.Response
    ) -> Trigger.Response:
        response.success, response.message = self._change_target(change)
        return response

    def _change_target(self, change: Callable[[], None]) -> tuple[bool, str]:
        """Whether that worked, and a sentence for the user."""
        try:
            with self._busy:
                change()
                text = 'Released the target.' if self.target.id == NO_TARGET else f'Following track {self.target.id}.'
        except ValueError as error:
            self._node.get_logger().warning(str(error))
            return False, str(error)
        self._node.get_logger().info(text)
        return True, text


def _track_status(track: Track, bearing: Bearing | None, is_target: bool) -> DiagnosticStatus:
    values: dict[str, float] = {
        'id': track.id,
        'is_target': int(is_target),
        **dict(zip(('x_px', 'y_px', 'width_px', 'height_px'), track.box, strict=True)),
        'centroid_x_px': track.centroid[0],
        'centroid_y_px': track.centroid[1],
        'area_px': track.area,
        'velocity_x_px_s': track.velocity[0],
        'velocity_y_px_s': track.velocity[1],
        'age_s': track.age_s,
        'score': track.score,
    }
    if bearing:
        values |= {
            'azimuth_rad': bearing.azimuth,
            'elevation_rad': bearing.elevation,
            'angular_size_rad': bearing.angular_size,
        }
    return status(str(track.id), values)


def _detection(track: Track, header: Header) -> Any:
    """Its box is measured from the image's corner, so that the centre less half the size is the first pixel."""
    left, top, width, height = map(float, track.box)
    center = vision_msgs.Pose2D(position=vision_msgs.Point2D(x=left + width / 2, y=top + height / 2))
    hypothesis = vision_msgs.ObjectHypothesis(class_id=_CLASS_ID, score=float(track.score))
    return vision_msgs.Detection2D(
        header=header,
        id=str(track.id),
        bbox=vision_msgs.BoundingBox2D(center=center, size_x=width, size_y=height),
        results=[vision_msgs.ObjectHypothesisWithPose(hypothesis=hypothesis)],
    )
