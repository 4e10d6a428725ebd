"""What the last moments say about each pixel's evidence: where labels blink, and which colours are foreground."""

import math

import cv2
import numpy as np

from ...core.kernels import inlined, kernel
from ...core.types import Image
from .features import Planes, coarse_grid
from .gaussians import LEAST_EVIDENCE, Evidence, Floats

_BLINK_SECONDS = 1.0
# No pixel alone may outweigh its neighbours. Where labels blink the ceiling drops, so that specks lose.
_CEILING, _CEILING_DROP_PER_BLINK = 127, 50.0

_BRIGHTNESS_BITS, _CHROMA_BITS = 3, 5
_COLOR_SAMPLES = 6000
_COLOR_SECONDS = 0.3
# Evidence for each octave of odds, and the bounds of the odds, which lean to foreground since background is commoner.
_PRIOR_PER_OCTAVE, _PRIOR_OCTAVES, _PRIOR_LEAN = 5.6, 4.3, 2.9


class Blinking:
    """How often, around each pixel, a positive label does not become foreground."""

    def __init__(self, height: int, width: int) -> None:
        self._cells = np.zeros(coarse_grid(height, width), np.float32)
        self.rate = np.zeros((height, width), np.float32)

    def update(self, evidence: Evidence, held: Evidence, dt: float) -> None:
        _count_blinks(evidence, held, -math.expm1(-dt / _BLINK_SECONDS), self._cells)
        cv2.resize(cv2.GaussianBlur(self._cells, (3, 3), 0), self.rate.shape[::-1], self.rate)


class ColorPrior:
    """Fading histograms of the background's and the foreground's colours."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, 1 << (_BRIGHTNESS_BITS + 2 * _CHROMA_BITS)), np.float32)
        self.evidence = np.zeros(self._counts.shape[1], np.int8)
        """What each colour adds to a pixel's evidence."""

    def update(self, features: Planes, mask: Image, dt: float) -> None:
        _count_colors(features, mask, -math.expm1(-dt / _COLOR_SECONDS), self._counts, self.evidence)


@inlined
def _color_bin(brightness: int, red: int, blue: int) -> np.uint16:
    chroma = (red >> (16 - _CHROMA_BITS) << _CHROMA_BITS) | (blue >> (16 - _CHROMA_BITS))
    return np.uint16((brightness >> (16 - _BRIGHTNESS_BITS) << (2 * _CHROMA_BITS)) | chroma)


@kernel
def in_context(evidence: Evidence, features: Planes, color_evidence: Evidence, blinking: Floats) -> Evidence:
    """Evidence with its colour's added, kept between a floor and a ceiling."""
    own, blinks = evidence.reshape(-1), blinking.reshape(-1)
    brightness, reds, blues = features[0].reshape(-1), features[1].reshape(-1), features[2].reshape(-1)
    bins, weighed = np.empty(len(own), np.uint16), np.empty(len(own), np.int8)
    for i in range(len(own)):
        bins[i] = _color_bin(brightness[i], reds[i], blues[i])
    for i in range(len(own)):
        weighed[i] = color_evidence[bins[i]]
    for i in range(len(own)):
        ceiling = np.int32(np.float32(_CEILING) / (np.float32(1) + np.float32(_CEILING_DROP_PER_BLINK) * blinks[i]))
        weighed[i] = min(max(np.int32(own[i] + weighed[i]), np.int32(LEAST_EVIDENCE)), ceiling)
    return weighed.reshape(evidence.shape)


@kernel
def _count_blinks(evidence: Evidence, held: Evidence, rate: float, cells: Floats) -> None:
    height, width = evidence.shape
    rows, columns = cells.shape
    blinks, free = np.empty(width, np.int32), np.empty(width, np.int32)
    for row in range(rows):
        top, bottom = row * height // rows, (row + 1) * height // rows
        blinks[:] = 0
        free[:] = 0
        for y in range(top, bottom):
            for x in range(width):
                blinks[x] += (evidence[y, x] > 0) & (held[y, x] <= 0)
                free[x] += held[y, x] <= 0
        for column in range(columns):
            left, right = column * width // columns, (column + 1) * width // columns
            change = 0.0
            for x in range(left, right):
                change += blinks[x] - free[x] * cells[row, column]
            # The floor keeps a long quiet spell from decaying into denormals.
            cells[row, column] = max(cells[row, column] + rate * change / max((bottom - top) * (right - left), 1), 1e-6)


@kernel
def _count_colors(features: Planes, mask: Image, rate: float, counts: Floats, color_evidence: Evidence) -> None:
    labels, flat_counts = mask.reshape(-1), counts.reshape(-1)
    brightness, reds, blues = features[0].reshape(-1), features[1].reshape(-1), features[2].reshape(-1)
    for i in range(len(flat_counts)):
        flat_counts[i] = max(flat_counts[i] * np.float32(1 - rate), np.float32(1e-6))
    stride = max(1, len(labels) // _COLOR_SAMPLES) | 1
    weight = np.float32(rate * 4 * _COLOR_SAMPLES * stride / len(labels))
    for i in range(0, len(labels), stride):
        j = np.uint64(i)
        counts[labels[j] & 1, _color_bin(brightness[j], reds[j], blues[j])] += weight
    background, foreground, one = counts[0], counts[1], np.float32(1)
    for i in range(len(color_evidence)):
        # A float's bits are its logarithm, near enough.
        bits = np.int32(np.float32(foreground[i] + one).view(np.int32) - np.float32(background[i] + one).view(np.int32))
        octaves = min(
            max(np.float32(bits) * np.float32(2**-23), np.float32(-_PRIOR_OCTAVES)), np.float32(_PRIOR_OCTAVES)
        )
        color_evidence[i] = np.int32(np.float32(_PRIOR_PER_OCTAVE) * (octaves + np.float32(_PRIOR_LEAN)))
