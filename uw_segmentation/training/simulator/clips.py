"""A seed goes in; a clip at the working size comes out, with its exact truth."""

from dataclasses import dataclass

import numpy as np

from ...core.types import Image
from .animals import Animals
from .camera_path import random_path
from .chance import Chance
from .drift import Cloud, Snow
from .materials import Materials
from .raycasting import CANVAS_CHANNELS, FOREGROUND, UNSCORED
from .scenery import Scenery
from .sensor import Sensor

NOT_SCORED = 255
FULL_COVER = 254
"""The truth of a pixel that is all foreground."""
SIZE_SHARES = {(214, 120): 0.55, (160, 120): 0.35, (200, 150): 0.1}
_RATES_HZ, _RATE_SHARES = (0.05, 1, 2, 5, 10, 15, 30, 60), (0.015, 0.015, 0.015, 0.055, 0.13, 0.17, 0.53, 0.07)
# Whoever films more slowly than this films slower things.
_SLOWEST_FULL_SPEED_HZ = 15


@dataclass(frozen=True)
class Clip:
    images: list[Image]
    truths: list[Image]
    """Each pixel's share of foreground, up to `FULL_COVER`, or `NOT_SCORED`."""
    frame_rate: float


def random_clip(seed: int, materials: Materials) -> Clip:
    chance = Chance(seed)
    size = list(SIZE_SHARES)[chance.choice(len(SIZE_SHARES), p=list(SIZE_SHARES.values()))]
    frame_rate = chance.choice(_RATES_HZ, p=_RATE_SHARES)
    count = int(chance.scale(40, 130) * (1.4 if frame_rate >= 30 else 1))
    times = np.arange(count, dtype=np.float32) / max(frame_rate, _SLOWEST_FULL_SPEED_HZ)
    path, underwater = random_path(chance, size, times), chance.happens(0.65)
    scenery = Scenery(chance, materials, path, underwater)
    figures = scenery.figures + Animals(chance, materials, path, underwater).cast(time_lapse=frame_rate <= 1)
    for figure in figures:
        figure.film(path)
    drifts: list[Cloud | Snow] = [Cloud(chance, path)] if chance.happens(0.07 if underwater else 0.15) else []
    drifts += [Snow(chance, path)] if chance.happens(0.33 if underwater else 0.03) else []
    sensor = Sensor(chance, materials, path, has_lamp=bool(scenery.water[3, 0]))

    canvas, images, truths = np.empty((*size[::-1], CANVAS_CHANNELS), np.float32), [], []
    for frame in range(count):
        scenery.draw(frame, canvas)
        level = float(canvas[::8, ::8, :3].mean())
        for figure in sorted((each for each in figures if each.in_view[frame]), key=lambda each: -each.depths[frame]):
            if scenery.shadow and figure.alive:
                figure.draw_shadow(frame, scenery.shadow, scenery.water, canvas)
            figure.draw(frame, level, scenery.water, canvas)
        for drift in drifts:
            drift.draw(frame, canvas)
        images.append(sensor.expose(frame, np.ascontiguousarray(canvas[..., :3]), canvas[..., FOREGROUND]))
        truth = (canvas[..., FOREGROUND] * FULL_COVER + 0.5).astype(np.uint8)
        truths.append(np.where(canvas[..., UNSCORED] > 0.1, np.uint8(NOT_SCORED), truth))
    return Clip(sensor.through_codec(images), truths, float(frame_rate))
