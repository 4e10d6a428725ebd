"""The example steers a simulated vehicle. Time advances only when the nodes have answered, so load cannot matter."""

import math
import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pytest

pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')

from geometry_msgs.msg import TwistStamped, Vector3Stamped
from rig import Camera
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Int64

from uw_segmentation.ros.messages import header_at, raw_message, values_of

EXAMPLE = Path(__file__).parents[2] / 'examples/follow_target.py'
WIDTH, HEIGHT, FIELD_OF_VIEW, RATE = 320, 180, 70, 15
FOCAL = WIDTH / 2 / math.tan(math.radians(FIELD_OF_VIEW / 2))
PIXELS_PER_DEGREE = 4
PILLAR = (88, 104)


class Fish(NamedTuple):
    """Angles are in degrees, right and down."""

    start: float
    speed: float
    depth: float
    length: float
    color: tuple

    def at(self, time):
        return self.start + self.speed * time + 6 * math.sin(0.4 * time), self.depth + 2 * math.sin(0.7 * time)


OURS = Fish(-15, 7, 0, 8, (40, 150, 255))
OTHERS = [
    Fish(25, -6, -10, 13, (60, 235, 245)),
    Fish(-60, 13, 11, 11, (225, 215, 215)),
    Fish(120, -9, 7, 8, (40, 150, 255)),
    Fish(310, -8, -3, 10, (190, 60, 150)),
]


class Sea:
    """A panorama with fish in it, and a pillar before them, seen from a vehicle that turns on the spot."""

    def __init__(self):
        self._random = np.random.default_rng(0)
        size = 360 * PIXELS_PER_DEGREE, 50 * PIXELS_PER_DEGREE
        noise = sum(
            cv2.resize(self._random.normal(size=(size[1] // cell, size[0] // cell)), size) for cell in (4, 10, 25)
        )
        self._ground = np.clip((130, 115, 60) * (1 + 0.15 * noise[..., None]), 0, 255).astype(np.uint8)
        self._pillar = np.s_[:, PILLAR[0] * PIXELS_PER_DEGREE : PILLAR[1] * PIXELS_PER_DEGREE]
        self._ground[self._pillar] //= 2
        x, y = np.meshgrid(np.arange(WIDTH) - (WIDTH - 1) / 2, np.arange(HEIGHT) - (HEIGHT - 1) / 2)
        self._azimuths, self._depths = np.degrees([np.arctan2(x, FOCAL), np.arctan2(y, np.hypot(x, FOCAL))])

    def view(self, time, heading, fish):
        panorama = self._ground.copy()
        for each in fish:
            azimuth, depth = each.at(time)
            size = each.length * PIXELS_PER_DEGREE
            for turn in (-360, 0, 360):
                center = np.multiply((azimuth + turn, depth + 25), PIXELS_PER_DEGREE).tolist()
                cv2.ellipse(panorama, (center, (size, size / 2.2), 0), each.color, cv2.FILLED, cv2.LINE_AA)
        panorama[self._pillar] = self._ground[self._pillar]
        places = np.float32([(self._azimuths + heading) % 360, self._depths + 25]) * PIXELS_PER_DEGREE
        image = cv2.remap(panorama, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return cv2.add(image, self._random.integers(4, size=image.shape, dtype=np.uint8))


@pytest.mark.slow
def test_it_follows_one_fish_for_30_s_among_others_and_through_an_occlusion(rig):
    camera = Camera(rig, 'gsm', rig.start('gsm', {'field_of_view': FIELD_OF_VIEW, 'auto_target': 'none'}))
    remappings = ['-r', f'__ns:={rig.namespace}', '-r', 'bearing:=gsm/bearing', '-r', f'/clock:={rig.namespace}/clock']
    rig.run([sys.executable, EXAMPLE, '--ros-args', '-p', 'use_sim_time:=true', *remappings])
    commands, bearings = rig.listen('cmd_vel', TwistStamped), rig.listen('gsm/bearing', Vector3Stamped)
    tracks, clock, pick = rig.listen('gsm/tracks'), rig.publisher('clock', Clock), rig.publisher('gsm/pick', Int64)
    camera.connect(tracks)

    # Discovery is over once a bearing from us has come back as a command.
    greeter = rig.publisher('gsm/bearing', Vector3Stamped)
    rig.until(lambda: commands and bearings, meanwhile=lambda: greeter.publish(Vector3Stamped()))
    rig.until(lambda: clock.get_subscription_count() and pick.get_subscription_count())

    sea, heading, turning, followed_id, hidden_frames, hidden, errors = Sea(), 0.0, 0.0, 0, 0, [], []
    for index in range(-2 * RATE, 31 * RATE):
        time, header = index / RATE, header_at(10**12 + index * 10**9 // RATE, 'camera_optical')
        heading -= math.degrees(turning) / RATE
        message = raw_message(sea.view(time, heading, [OURS, *OTHERS] if time >= 0 else []), header)
        tick = Clock(clock=header.stamp)
        clock.publish(tick)
        metrics, off = camera.show(message)[1], OURS.at(time)[0] - heading
        if index == RATE:  # the pilot sees its id in the overlay, though it is neither the largest nor the most central
            [seen] = rig.until(lambda: camera.about(message, tracks))  # noqa: B023
            values = [values_of(seen, place) for place in range(len(seen.status))]
            followed_id = min(values, key=lambda track: abs(math.degrees(track['azimuth_rad']) - off))['id']
            assert len(values) > 1
            pick.publish(Int64(data=int(followed_id)))
            rig.until(lambda: 'Following track' in rig.log(camera.process))
        elif index > RATE:
            assert metrics['target_id'] == followed_id, f'lost at {time:.1f} s'
            errors.append(abs(off))
            hidden_frames = 0 if metrics['target_visible'] else hidden_frames + 1
            if not hidden_frames:
                [command] = rig.until(lambda: [each for each in commands if each.header.stamp == header.stamp])[:1]  # noqa: B023
                turning = command.twist.angular.z
                commands.clear()
            else:
                hidden.append(message)
            if hidden_frames == round(0.8 * RATE):
                rig.until(lambda: commands, meanwhile=lambda: clock.publish(tick))  # noqa: B023
                turning = commands[-1].twist.angular.z
                assert turning == 0

    assert heading > 180
    assert len(hidden) >= 0.8 * RATE
    assert not any(camera.about(message, bearings) for message in hidden)
    assert np.median(errors) < 5
    assert max(errors) < 20
