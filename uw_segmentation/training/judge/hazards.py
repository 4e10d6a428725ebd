"""Draws what a vehicle must not hit, and photographs seldom label: a picture goes in, and comes out with poles, ropes,
buoys or a net in it.

In the tables below, a pair is a range that is drawn from evenly, and lengths are in pixels of the view.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.types import Image

_WHITE = 255
# Shapes are drawn at this many times the view's size, since a rope is often thinner than a pixel of the view.
_FINENESS = 4


class _Lines:
    MAX_COUNT = 3
    LOG_WIDTH, LOG_LENGTH = (-0.3, 2.1), (3.8, 6.5)
    UPRIGHT_CHANCE, LEVEL_CHANCE, TILT_SPREAD_RADIANS = 0.45, 0.15, 0.08
    # A rope sags by about this share of its length. The other lines are poles.
    ROPE_CHANCE, SAG_SPREAD, ROPE_POINTS = 0.45, 0.1, 24
    BUOY_CHANCE, BUOY_RADIUS = 0.2, (3, 12)


class _Net:
    CHANCE = 0.25
    LOG_MESH, LOG_WIDTH, MOST_WIDTH_TO_MESH = (2, 3.9), (-0.4, 1), 0.2
    # Half its side, and by what share of that each corner is pulled away.
    REACH, WARP_SPREAD = (50, 300), 0.12


class _Paint:
    # Against the light a hazard is a darker copy of the water. Otherwise the water veils a colour of its own.
    SILHOUETTE_CHANCE, SILHOUETTE_BRIGHTNESS = 0.45, (0.1, 0.75)
    GREY_CHANCE, CLEARNESS = 0.5, (0.3, 1)
    # Fouling and the lay of a rope, in grey values, on a grid this fine.
    MOTTLE_CHANCE, MOTTLE_SPREAD, MOTTLE_GRID = 0.5, (0, 14), (64, 48)
    # In grey values: what differs less from its background cannot be seen.
    MIN_CONTRAST = 12


def with_hazards(image: Image, random: np.random.Generator) -> tuple[Image, Image, Image]:
    """The new picture, a mask of the hazards, and a mask of the part of them that can be seen."""
    height, width, _ = image.shape
    canvas = np.zeros((_FINENESS * height, _FINENESS * width), np.uint8)
    if random.random() < _Net.CHANCE:
        _draw_net(canvas, random)
    else:
        for _ in range(random.integers(1, _Lines.MAX_COUNT + 1)):
            _draw_line(canvas, random)
    cover = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
    opacity = cover * np.float32(1 / _WHITE)
    painted = cv2.blendLinear(_paint(image, random), image, opacity, 1 - opacity)
    hazards = cv2.add(cover, cover)  # a pixel that is half covered is wholly a hazard
    blue, green, red = cv2.split(cv2.absdiff(painted, image))
    contrast = cv2.dilate(cv2.max(cv2.max(blue, green), red), np.ones((3, 3), np.uint8))
    return painted, hazards, hazards & cv2.inRange(contrast, _Paint.MIN_CONTRAST, _WHITE)


def _draw_line(canvas: Image, random: np.random.Generator) -> None:
    """A pole or a rope, which may end in a buoy."""
    upright, level = _Lines.UPRIGHT_CHANCE, _Lines.LEVEL_CHANCE
    angle = random.choice((np.pi / 2, 0, random.uniform(0, np.pi)), p=(upright, level, 1 - upright - level))
    angle += random.normal(0, _Lines.TILT_SPREAD_RADIANS)
    along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    length = np.exp(random.uniform(*_Lines.LOG_LENGTH))
    sag = random.normal(0, _Lines.SAG_SPREAD) * (random.random() < _Lines.ROPE_CHANCE)
    steps = np.linspace(-0.5, 0.5, _Lines.ROPE_POINTS)[:, None]
    points = _anywhere(canvas, random) + length * (steps * along + 4 * sag * steps * steps * across)
    _stroke(canvas, points[None], np.exp(random.uniform(*_Lines.LOG_WIDTH)))
    if random.random() < _Lines.BUOY_CHANCE:
        _stroke(canvas, points[None, [0, 0]], 2 * random.uniform(*_Lines.BUOY_RADIUS))


def _draw_net(canvas: Image, random: np.random.Generator) -> None:
    """A square or diamond mesh, seen at a slant."""
    mesh, reach = np.exp(random.uniform(*_Net.LOG_MESH)), random.uniform(*_Net.REACH)
    angle = random.choice((0, np.pi / 4, random.uniform(0, np.pi)))
    turns = angle + np.pi / 4 + np.pi / 2 * np.arange(4)
    corners = np.column_stack([np.cos(turns), np.sin(turns)]) * np.sqrt(2)
    corners += random.normal(0, _Net.WARP_SPREAD, corners.shape) * random.random()
    corners = _anywhere(canvas, random) + reach * corners
    shares = np.linspace(0, 1, round(2 * reach / mesh) + 1)[:, None, None]
    strands = [(1 - shares) * corners[a] + shares * corners[b] for a, b in (([0, 1], [3, 2]), ([0, 3], [1, 2]))]
    width = min(np.exp(random.uniform(*_Net.LOG_WIDTH)), _Net.MOST_WIDTH_TO_MESH * mesh)
    _stroke(canvas, np.concatenate(strands), width)


def _anywhere(canvas: Image, random: np.random.Generator) -> NDArray[np.float64]:
    return random.uniform(0, canvas.shape[::-1]) / _FINENESS


def _stroke(canvas: Image, lines: NDArray[np.float64], width: float) -> None:
    """`lines` is lines × points × (x, y)."""
    cv2.polylines(canvas, list((_FINENESS * lines).astype(np.int32)), False, _WHITE, round(_FINENESS * width) - 1)


def _paint(image: Image, random: np.random.Generator) -> Image:
    """What a hazard would look like at each pixel."""
    veil = cv2.resize(image, _Paint.MOTTLE_GRID).astype(np.float32)
    if random.random() < _Paint.SILHOUETTE_CHANCE:
        paint = veil * random.uniform(*_Paint.SILHOUETTE_BRIGHTNESS)
    else:
        color = random.uniform(0, _WHITE, 1 if random.random() < _Paint.GREY_CHANCE else 3).astype(np.float32)
        paint = veil + random.uniform(*_Paint.CLEARNESS) * (color - veil)
    if random.random() < _Paint.MOTTLE_CHANCE:
        paint += random.uniform(*_Paint.MOTTLE_SPREAD) * random.standard_normal((*veil.shape[:2], 1), np.float32)
    return cv2.resize(paint.clip(0, _WHITE).astype(np.uint8), image.shape[1::-1])
