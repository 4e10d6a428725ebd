"""From the light at the lens to the frames that a user has: lamps, exposure, the housing, noise and a codec."""

import av
import cv2
import numpy as np

from ...core.types import Image
from .camera_path import CameraPath
from .chance import Chance, Floats
from .materials import Materials, smooth_noise

_NOISE_MARGIN = 64
_HIGHEST_GAIN = 3.0


class Sensor:
    def __init__(self, chance: Chance, materials: Materials, path: CameraPath, has_lamp: bool) -> None:
        self._chance, self._path, times = chance, path, path.times
        width, height = path.size
        self._x, self._y = (np.arange(side, dtype=np.float32) / width - side / width / 2 for side in path.size)

        self._wanted_level = (
            chance.scale(8, 50) if chance.happens(0.3 if has_lamp else 0.06) else chance.uniform(60, 160)
        )
        stops = chance.sometimes(0.4, 0.02, 0.3) * chance.wander(times, chance.scale(0.1, 1.5))
        stops += chance.sometimes(0.2, 0.2, 1) * chance.sign() * chance.episode(times, chance.scale(0.01, 1.5))[:, None]
        stops = stops + chance.sometimes(0.25, 0.01, 0.08) * chance.wander(times, 0.4, 3)
        self._gains = np.exp(stops)

        self._beam = chance.uniform(0.5, 0.95) if has_lamp else chance.sometimes(0.25, 0.2, 0.8)
        self._beam_width = chance.uniform(0.15, 0.5)
        self._beam_places = chance.normal(0, 0.1, 2) + chance.sometimes(0.4, 0.03, 0.3) * chance.wander(times, 0.3, 2)
        self._beam_on = 1 - chance.happens(0.25) * chance.episode(times, chance.scale(0.01, 0.5))

        self._housing = self._random_housing(materials) if chance.happens(0.15) else None
        self._shutter, self._softness = chance.sometimes(0.4, 0.2, 0.9), chance.uniform(-0.7, 0.7)
        grey_at_first = chance.happens(0.27)
        self._greyness = abs(chance.happens(0.04) * chance.episode(times, chance.scale(0.003, 1)) - grey_at_first)

        noise_size = width + _NOISE_MARGIN, height + _NOISE_MARGIN
        noise: Floats = chance.standard_normal((*noise_size[::-1], 3), np.float32)
        noise = chance.scale(0.2, 4) * (noise * chance.uniform(0.2, 1) + noise[..., :1] * chance.random())
        # An unlit camera turns its gain up, and its noise reduction leaves blotches.
        self._unlit = chance.happens(0.025)
        if self._unlit or chance.happens(0.2):
            cells, strength = int(chance.scale(12, 100)), chance.scale(2, 9) if self._unlit else chance.scale(0.5, 4)
            blotches = np.dstack([smooth_noise(chance, noise_size, cells) for _ in 'bgr'])
            blotches += chance.random() * (blotches[..., :1] - blotches)
            noise = (noise + strength * blotches + self._unlit * chance.uniform(4, 30)).astype(np.float32)
        self._noise = noise

    def _random_housing(self, materials: Materials) -> tuple[Image, Floats]:
        """What is fixed to the camera: dark corners, black bars, a gripper or a caption. Its colours and its cover."""
        chance, (width, height) = self._chance, self._path.size
        colors, cover = (
            np.full((height, width, 3), chance.uniform(0, 25), np.uint8),
            np.zeros((height, width), np.uint8),
        )
        kind = chance.choice(['corners', 'bars', 'gripper', 'caption'], p=(0.45, 0.15, 0.2, 0.2))
        if kind == 'corners':
            radii = np.hypot(self._x - chance.normal(0, 0.02), self._y[:, None])
            edge = (radii - chance.uniform(0.8, 0.97) * radii.max()) / chance.scale(0.005, 0.08)
            return colors, edge.clip(0, 1).astype(np.float32)
        if kind == 'bars':
            cover[:, : chance.integers(2, 20)] = cover[: chance.integers(12)] = 255
        elif kind == 'gripper':
            colors = cv2.resize(materials.texture(chance, False), (width, height))
            corners = chance.uniform((0.2, 0.65), (0.8, 1.5), (7, 2)) * (width, height)
            cv2.fillConvexPoly(cover, cv2.convexHull(corners.astype(np.int32)), 255, cv2.LINE_AA)
        else:
            colors[:], place = 240, (int(chance.integers(width // 2)), int(chance.choice([9, height - 4])))
            cv2.putText(cover, f'{chance.random():.9f}', place, cv2.FONT_HERSHEY_PLAIN, 0.6, 255, 1, cv2.LINE_AA)
        return colors, cover / np.float32(255)

    def expose(self, frame: int, light: Floats, foreground: Floats) -> Image:
        """The frame's bytes. `foreground` loses what the housing hides."""
        if self._beam:
            x, y = self._beam_places[frame]
            across, down = (np.exp(-0.5 * (each / self._beam_width) ** 2) for each in (self._x - x, self._y - y))
            beam = (1 - self._beam + 1.5 * self._beam * self._beam_on[frame] * np.outer(down, across)).astype(
                np.float32
            )
            light = light * cv2.merge([beam] * 3)
        if frame == 0:
            self._gains *= min(self._wanted_level / (light.mean() + 1), _HIGHEST_GAIN)
        if self._unlit:
            light, foreground[:] = 0 * light, 0
        light = self._blurred(frame, light)
        if self._housing:
            colors, cover = self._housing
            light = cv2.blendLinear(colors.astype(np.float32), light, cover, 1 - cover)
            foreground *= 1 - cover
        top, left = self._chance.integers(_NOISE_MARGIN, size=2)
        noise = self._noise[top : top + light.shape[0], left : left + light.shape[1]]
        image = cv2.add(cv2.transform(light, np.diag(self._gains[frame])), noise, dtype=cv2.CV_8U)
        if greyness := float(self._greyness[frame]):
            grey = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
            return cv2.addWeighted(grey, greyness, image, 1 - greyness, 0)
        return image

    def _blurred(self, frame: int, light: Floats) -> Floats:
        """A soft or a sharpened lens, and the streaks of a fast pan."""
        path, before = self._path, max(frame - 1, 0)
        ahead = path.eyes[before] + 5 * path.rotations[before, :, 2]
        seen = (ahead - path.eyes[frame]) @ path.rotations[frame]
        streak = self._shutter * path.focals_px[frame] * abs(seen[:2] / seen[2])
        if streak.max() > 2:
            light = cv2.blur(light, tuple(int(length) | 1 for length in streak.clip(1, 15)))
        return cv2.addWeighted(light, 1 - self._softness, cv2.GaussianBlur(light, (3, 3), 0), self._softness, 0)

    def through_codec(self, images: list[Image]) -> list[Image]:
        chance = self._chance
        if chance.happens(0.12):
            quality = cv2.IMWRITE_JPEG_QUALITY, int(chance.integers(45, 95))
            return [cv2.imdecode(cv2.imencode('.jpg', image, quality)[1], cv2.IMREAD_COLOR) for image in images]
        if not chance.happens(0.3):
            return images
        encoder, decoder = av.VideoCodecContext.create('libx264', 'w'), av.VideoCodecContext.create('h264', 'r')
        (encoder.width, encoder.height), encoder.pix_fmt = self._path.size, 'yuv420p'
        encoder.thread_count = decoder.thread_count = 1
        encoder.options = {'preset': 'superfast', 'qp': str(chance.integers(14, 32)), 'g': str(chance.integers(8, 90))}
        frames = [
            av.VideoFrame.from_ndarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), 'yuv420p') for image in images
        ]
        packets = [packet for frame in [*frames, None] for packet in encoder.encode(frame)]
        decoded = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
        return [cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2BGR_I420) for frame in decoded]
