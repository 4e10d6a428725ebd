"""The simulator's renderer. Solids, sprites and a camera's pose go in; colour, depth and truth come out.

The world's y points down, as in pictures.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.kernels import inlined, kernel
from ...core.types import Image
from .chance import Floats

PLANE, BALL, PIPE, SKY = range(4)
SOLID = np.dtype(
    [
        ('kind', np.int32),
        ('texture', np.int32),
        ('point', np.float32, 3),
        ('axis', np.float32, 3),  # a plane's normal, or a pipe's direction
        ('radius', np.float32),
        ('texels_per_m', np.float32),
        ('sway_texels', np.float32),
        ('sway_grain', np.float32),
        ('sway_speed', np.float32),
        ('current_texels', np.float32),
        ('waves', np.float32),
        ('wave_grain', np.float32, 2),
        ('wave_speed', np.float32),
        ('wave_threshold', np.float32),
        ('wave_color', np.float32, 3),
        ('caustics', np.float32),
    ]
)
MIP_LEVELS, NOISE_SIDE = 5, 128
FAR_M = 60.0
# The channels of a canvas.
DEPTH, FOREGROUND, UNSCORED, CAUSTICS, CANVAS_CHANNELS = 3, 4, 5, 6, 7


@kernel
def _noise(table: Floats, x: float, y: float) -> float:
    left, top = np.floor(x), np.floor(y)
    i, j, wrap = int(left), int(top), NOISE_SIDE - 1
    upper = table[j & wrap, i & wrap] + (x - left) * (table[j & wrap, (i + 1) & wrap] - table[j & wrap, i & wrap])
    j = (j + 1) & wrap
    lower = table[j, i & wrap] + (x - left) * (table[j, (i + 1) & wrap] - table[j, i & wrap])
    return upper + (y - top) * (lower - upper)


@inlined
def _mirrored(place: float, side: int) -> float:
    period = 2 * (side - 1.001)
    return abs(place - period * np.floor(place / period + 0.5))


@kernel
def _bilinear(images: Image, number: int, x: float, y: float, channel: int) -> Any:
    n, i, j, one = np.uint32(number), np.uint32(x), np.uint32(y), np.uint32(1)
    a, b = np.float32(images[n, j, i, channel]), np.float32(images[n, j, i + one, channel])
    c, d = np.float32(images[n, j + one, i, channel]), np.float32(images[n, j + one, i + one, channel])
    upper, lower = a + np.float32(x - i) * (b - a), c + np.float32(x - i) * (d - c)
    return upper + np.float32(y - j) * (lower - upper)


@kernel
def _distance_to(solid: np.void, eye: Floats, x: float, y: float, z: float) -> float:
    """How many times the ray (x, y, z) reaches from the eye to the solid. Beyond `FAR_M` if it misses."""
    point, axis = solid['point'], solid['axis']
    px, py, pz = point[0] - eye[0], point[1] - eye[1], point[2] - eye[2]
    ray_along, point_along = x * axis[0] + y * axis[1] + z * axis[2], px * axis[0] + py * axis[1] + pz * axis[2]
    if solid['kind'] == SKY:
        return FAR_M
    if solid['kind'] == PLANE:
        return point_along / ray_along if point_along * ray_along > 0 else 2 * FAR_M
    # A pipe is a ball once all that lies along its axis is taken out. A ball's axis is zero.
    a, b = x * x + y * y + z * z - ray_along**2, x * px + y * py + z * pz - ray_along * point_along
    root = b * b - a * (px * px + py * py + pz * pz - point_along**2 - solid['radius'] ** 2)
    return (b - np.sqrt(root)) / a if root > 0 and b > 0 and b * b > root else 2 * FAR_M


@kernel
def draw_solids(
    solids: NDArray[np.void],
    textures: Image,
    noise: Floats,
    eye: Floats,
    rotation: Floats,
    focal_px: float,
    time: float,
    caustics: Floats,
    canvas: Floats,
) -> None:
    """Fill the canvas, before water and lamps. `caustics` holds their grain, speed and sharpness."""
    height, width, _ = canvas.shape
    rows, columns = textures.shape[2:4]
    levels = textures.reshape(-1, rows, columns, 3)
    for row in range(height):
        for column in range(width):
            right, down = (column - (width - 1) / 2) / focal_px, (row - (height - 1) / 2) / focal_px
            x = rotation[0, 0] * right + rotation[0, 1] * down + rotation[0, 2]
            y = rotation[1, 0] * right + rotation[1, 1] * down + rotation[1, 2]
            z = rotation[2, 0] * right + rotation[2, 1] * down + rotation[2, 2]
            depth, nearest = 1.5 * FAR_M, 0
            for number in range(len(solids)):
                distance = _distance_to(solids[number], eye, x, y, z)
                if distance < depth:
                    depth, nearest = distance, number
            solid = solids[nearest]
            point, axis, density = solid['point'], solid['axis'], solid['texels_per_m']
            px, py, pz = eye[0] + depth * x - point[0], eye[1] + depth * y - point[1], eye[2] + depth * z - point[2]
            footprint, shade = depth / focal_px * density, 1.0
            if solid['kind'] == SKY:
                u, v, footprint = np.arctan2(x, z), y / np.sqrt(x * x + z * z + 0.01), density / focal_px
            elif solid['kind'] == PLANE:
                u, v = (pz if abs(axis[0]) > 0.7 else px), (-pz if abs(axis[1]) > 0.7 else py)
                footprint /= np.sqrt(abs(x * axis[0] + y * axis[1] + z * axis[2]) + 0.01)
            else:
                u, v = px + 0.7 * pz, py - 0.5 * pz
                along = px * axis[0] + py * axis[1] + pz * axis[2]
                shade = 0.8 - 0.35 * (py - along * axis[1]) / solid['radius']
            u, v = u * density + columns / 2 + time * solid['current_texels'], v * density + rows / 2
            light = 1.0
            if solid['caustics']:
                p, q, drift = u * caustics[0], v * caustics[0] * 1.5, time * caustics[1]
                ridge = _noise(noise, p + drift, q + 0.3 * drift) + _noise(noise, q - 0.8 * drift + 40, p - 0.5 * drift)
                light += solid['caustics'] * (1 / (1 + caustics[2] * ridge * ridge) - 0.35) / (1 + 0.1 * footprint**2)
            foam = 0.0
            if solid['waves']:
                p, q, drift = u * solid['wave_grain'][0], v * solid['wave_grain'][1], time * solid['wave_speed']
                swell = _noise(noise, 0.2 * p + 0.15 * drift, 0.2 * q + 0.3 * drift + 70)
                ripple = _noise(noise, p + drift, q + drift) + _noise(noise, 1.7 * p - drift, 1.9 * q + 0.4 * drift)
                foam = solid['waves'] * min(max(0.5 * (ripple + swell) - solid['wave_threshold'], 0.0), 1.0)
            if solid['sway_texels']:
                p, q = u * solid['sway_grain'], v * solid['sway_grain']
                reach = solid['sway_texels'] * min(max(_noise(noise, 0.05 * u, 0.05 * v + 20) + 0.3, 0.0), 1.0)
                phase = time * solid['sway_speed'] + 2 * _noise(noise, p, q)
                u, v = u + reach * np.sin(phase), v + 0.4 * reach * np.sin(1.3 * phase + 1)
            u, v = _mirrored(u, columns), _mirrored(v, rows)
            level = min(max(np.log2(footprint * 0.9), 0.0), MIP_LEVELS - 1.001)
            finer = solid['texture'] * MIP_LEVELS + int(level)
            for channel in range(3):
                value = _bilinear(levels, finer, u, v, channel)
                if level:
                    value += (level - int(level)) * (_bilinear(levels, finer + 1, u, v, channel) - value)
                canvas[row, column, channel] = light * (
                    shade * value * (1 - foam) + foam * solid['wave_color'][channel]
                )
            canvas[row, column, DEPTH], canvas[row, column, CAUSTICS] = depth, light
            canvas[row, column, FOREGROUND] = canvas[row, column, UNSCORED] = 0


@kernel
def _through_water(value: float, depth: float, channel: int, row: float, water: Floats) -> float:
    """`water` has a row each for its colour at the top, at the bottom, its murk, and the reach of the lamp."""
    # Cheaper than an exponential, and as good a fog.
    clear = 1 / (1 + water[2, channel] * depth / 3) ** 3
    veil = water[0, channel] + row * (water[1, channel] - water[0, channel])
    return value * clear / (1 + (depth * water[3, channel]) ** 2) + (1 - clear) * veil


@kernel
def submerge(water: Floats, canvas: Floats) -> None:
    height, width, _ = canvas.shape
    for row in range(height):
        for column in range(width):
            for channel in range(3):
                value, depth = canvas[row, column, channel], canvas[row, column, DEPTH]
                canvas[row, column, channel] = _through_water(value, depth, channel, row / height, water)


@kernel
def draw_sprite(
    sprite: Image,
    to_sprite: Floats,
    box: NDArray[np.int64],
    bend: Floats,
    depth: float,
    look: Floats,
    water: Floats,
    canvas: Floats,
) -> float:
    """Blend a BGRA sprite in, wherever no solid is nearer, and return its mean contrast with what it hides.

    `to_sprite` maps pixels to the sprite's square from −1 to 1, and `box` bounds those pixels. `bend` holds the
    amplitudes of a tail's beat, of a stalk's sway and of the skin's slide, and then their phase. `look` holds the gain,
    the opacity, the share of the caustics, whether it is foreground, and whether it is unscored.
    A gain of 0 draws a shadow.
    """
    rows, columns, _ = sprite.shape
    stack = sprite.reshape(1, rows, columns, 4)
    gain, opacity, caustic_share, foreground, unscored = look[0], look[1], look[2], look[3], look[4]
    contrast = area = 1e-6
    beat, sway, slide, phase = bend[0], bend[1], bend[2], bend[3]
    for row in range(box[1], box[3]):
        for column in range(box[0], box[2]):
            u = to_sprite[0, 0] * column + to_sprite[0, 1] * row + to_sprite[0, 2]
            v = to_sprite[1, 0] * column + to_sprite[1, 1] * row + to_sprite[1, 2]
            if beat:
                v += beat * (0.15 + (1 - u) ** 2 / 4) * np.sin(phase + 2.5 * u)
            if sway:
                u += sway * (1 - v) ** 2 / 4 * (np.sin(phase + v) + 0.4 * np.sin(2.3 * phase + 5 * u))
            if max(abs(u), abs(v)) >= 0.999 or (canvas[row, column, DEPTH] < depth and gain):
                continue
            x, y = (u + 1) * (columns - 1) / 2, (v + 1) * (rows - 1) / 2
            cover = _bilinear(stack, 0, x, y, 3) / 255
            if cover <= 0:
                continue
            if not gain:
                for channel in range(3):
                    canvas[row, column, channel] *= 1 - cover * opacity * (canvas[row, column, DEPTH] < FAR_M) * (
                        1 - canvas[row, column, FOREGROUND]
                    )
                continue
            x = min(max(x + slide * (1 - u * u) * columns / 2, 0.0), columns - 1.001)
            light = gain * (1 + caustic_share * (canvas[row, column, CAUSTICS] - 1))
            for channel in range(3):
                seen = _through_water(
                    light * _bilinear(stack, 0, x, y, channel), depth, channel, row / len(canvas), water
                )
                change = cover * opacity * (seen - canvas[row, column, channel])
                canvas[row, column, channel] += change
                contrast, area = contrast + abs(change), area + cover
            canvas[row, column, FOREGROUND] += cover * (foreground - canvas[row, column, FOREGROUND])
            canvas[row, column, UNSCORED] += cover * (unscored - canvas[row, column, UNSCORED])
    return contrast / area
