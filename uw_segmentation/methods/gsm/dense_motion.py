"""What moves, beyond what the camera's one smooth flow explains. Two frames go in; planes for the network come out.

A near rock moves in the picture as a fish does, but only along its epipolar line: towards or away from the point that
the camera travels to. So the flow that is left over is split into its parts across that line and along it.
All of this is at half the working size.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.kernels import inlined, kernel
from ...core.types import Image
from .optical_flow import LEAST_SIDE, carry, dense_flow
from .spatial.labelling import EVIDENCE_PER_LOG_ODDS, SUREST, Evidence
from .warping import Floats

_SPEED_NOW, FLOW_X, _FLOW_Y, _ACROSS, _ALONG, _MISMATCH, _CAMERA_SPEED, _INTERVAL, MOTION_PLANES = range(9)
_NO_MOTION = np.array([0, 128, 128, 0, 128, 0, 0], np.uint8)[:, None, None]

# One frame's flow is mostly noise at high rates, so it is averaged along each point's path.
_AVERAGING_S = 0.15
# Where there is no texture, the flow is taken from around, and is shown at this share of its size.
_TRUST_IN_GUESSES = 0.2
_SAMPLE_STEP = 3
# In pixels a frame: the flow beyond which all samples count alike, and the miss at which one counts half.
_LARGE_FLOW, _TOLERATED_MISS = 0.6, 0.1
# Keeps the smooth terms small where there is too little parallax to fix them.
_RIDGE = 0.01
# Keeps the equations solvable for a view that is wholly hidden.
_TINY = 1e-6
_USUAL_INTERVAL_S = 0.1
# The log-odds that are taken from what has no motion across its line, and the byte of that plane at which none are.
_MOST_DOUBT, _CLEARLY_ACROSS, _DOUBT_WINDOW = 1.3, 100, (5, 5)
_DOUBT_OF_BYTE = np.interp(range(256), (0, _CLEARLY_ACROSS), (_MOST_DOUBT * EVIDENCE_PER_LOG_ODDS, 0)).astype(np.uint8)


class DenseMotion:
    def __init__(self, height: int, width: int) -> None:
        self.planes = np.empty((MOTION_PLANES, height // 2, width // 2), np.uint8)
        self.planes[:_INTERVAL] = _NO_MOTION
        self.possible = min(height, width) >= LEAST_SIDE
        self._average: Floats | None = None
        # The epipole in homogeneous coordinates, then six terms for what the camera's own flow got wrong.
        self._geometry = np.zeros(9)

    def rest(self, dt: float) -> None:
        """A fixed camera needs no flow: whatever differs from its background has moved."""
        if self._average is not None:
            self._average, self.planes[:_INTERVAL] = None, _NO_MOTION
        self.planes[_INTERVAL] = round(255 * dt / (dt + _USUAL_INTERVAL_S))

    def measure(self, green: Floats, aligned_before: Floats, camera: Floats, hidden: Floats, dt: float) -> Floats:
        """Fill `planes`, and return the offsets from each 2×2 block to its source in the frame before.

        `aligned_before` is that frame after the camera's warp, and `camera` holds that warp's offsets.
        """
        flow, camera = dense_flow(green, aligned_before), camera[:, 1::2, 1::2].copy()
        offsets, kept = flow.offsets + camera, math.exp(-dt / _AVERAGING_S)
        if self._average is None:
            self._average = flow.offsets
        else:
            self._average = kept * carry(self._average, offsets, 1) + (1 - kept) * flow.offsets
        self._fit_geometry(self._average, flow.texture, hidden)
        _describe(*flow, self._average, camera, self._geometry, self.planes)
        self.planes[_INTERVAL] = round(255 * dt / (dt + _USUAL_INTERVAL_S))
        return offsets

    def doubt_parallax(self, evidence: Evidence) -> None:
        """Lower the evidence of whatever stays on its epipolar line, as a rock does.

        The network's last answer is among its inputs, so without this it holds on to a rock that it has once mistaken.
        """
        if self._average is not None:
            doubt = cv2.LUT(cv2.blur(self.planes[_ACROSS], _DOUBT_WINDOW), _DOUBT_OF_BYTE)
            cv2.subtract(evidence, cv2.resize(doubt, evidence.shape[::-1]).view(np.int8), evidence)
            np.maximum(evidence, -SUREST, out=evidence)

    def _fit_geometry(self, flow: Floats, texture: Floats, hidden: Floats) -> None:
        """One step of reweighted least squares for each frame, from the last frame's answer."""
        moments, forward = _moments(flow, texture, hidden, self._geometry)
        # The least squares under an epipole of length 1: the strongest eigenvector of that corner of the inverse.
        inverse = cv2.invert(moments)[1]
        _, strengths, epipoles = cv2.eigen(inverse[:3, :3])
        # Most still things stand in front of the ground, which settles the sign.
        self._geometry = inverse[:, :3].dot(epipoles[0]) / math.copysign(strengths.item(0), epipoles[0].dot(forward))


@inlined
def _centred(index: int, side: int, longer_side: int) -> np.float32:
    """Scaled so that a point in the picture and a point at infinity weigh about alike."""
    return (np.float32(index) - np.float32((side - 1) / 2)) * np.float32(3 / longer_side)


@kernel
def _moments(
    flow: Floats, texture: Floats, hidden: Floats, geometry: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The weighted products of the constraint's nine terms, and the sums that tell which way the epipole points."""
    height, width = texture.shape
    moments, forward, terms = np.zeros((9, 9)), np.zeros(3), np.empty(9)
    for y in range(_SAMPLE_STEP // 2, height, _SAMPLE_STEP):
        for x in range(_SAMPLE_STEP // 2, width, _SAMPLE_STEP):
            u, v = _centred(x, width, max(height, width)), _centred(y, height, max(height, width))
            dx, dy, miss = flow[0, y, x], flow[1, y, x], 0.0
            terms[0], terms[1], terms[2] = -dy, dx, dy * u - dx * v
            terms[3], terms[4], terms[5], terms[6], terms[7], terms[8] = 1, u, v, u * u, u * v, v * v
            for i in range(9):
                miss += terms[i] * geometry[i]
            weight = texture[y, x] ** 2 * (1 - hidden[2 * y, 2 * x]) / (dx * dx + dy * dy + _LARGE_FLOW**2)
            weight /= 1 + (miss / _TOLERATED_MISS) ** 2
            for i in range(9):
                for j in range(9):
                    moments[i, j] += weight * terms[i] * terms[j]
            forward[0], forward[1] = forward[0] + weight * dx, forward[1] + weight * dy
            forward[2] -= weight * (dx * u + dy * v)
    ridge = _RIDGE * moments[3, 3]
    for i in range(9):
        moments[i, i] += _TINY + ridge * (i >= 3)
    return moments, forward


@inlined
def _byte(value: np.float32, scale: float, zero: float) -> np.uint8:
    """Fine steps near 0, and half the way to the limit at `scale`."""
    return np.uint8(np.int32(np.float32(zero) + np.float32(255 - zero) * value / (abs(value) + np.float32(scale))))


@kernel
def _describe(
    flow: Floats,
    texture: Floats,
    mismatch: Floats,
    average: Floats,
    camera: Floats,
    geometry: NDArray[np.float64],
    planes: Image,
) -> None:
    """The scales here are part of the network's inputs: a change to any of them needs a new training."""
    height, width = mismatch.shape
    g, trust = geometry.astype(np.float32), np.empty(width, np.float32)
    for y in range(height):
        v = _centred(y, height, max(height, width))
        epipole_x, line_y, zoom = g[0], g[1] - g[2] * v, g[2]
        constant, slope, bend = g[3] + v * (g[5] + g[8] * v), g[4] + g[7] * v, g[6]
        for x in range(width):
            trust[x] = np.float32(_TRUST_IN_GUESSES) + np.float32(1 - _TRUST_IN_GUESSES) * texture[y, x]
            planes[_MISMATCH, y, x] = _byte(mismatch[y, x], 2, 0)
        for x in range(width):
            u, dx, dy = _centred(x, width, max(height, width)), average[0, y, x], average[1, y, x]
            line_x = epipole_x - zoom * u
            unit = trust[x] / np.sqrt(line_x * line_x + line_y * line_y + np.float32(0.01))
            across = dx * line_y - dy * line_x + constant + u * (slope + bend * u)
            planes[_ACROSS, y, x] = _byte(abs(across) * unit, 0.25, 0)
            planes[_ALONG, y, x] = _byte((dx * line_x + dy * line_y) * unit, 0.4, 128)
            planes[FLOW_X, y, x], planes[_FLOW_Y, y, x] = (
                _byte(trust[x] * dx, 0.4, 128),
                _byte(trust[x] * dy, 0.4, 128),
            )
        for x in range(width):
            planes[_SPEED_NOW, y, x] = _byte(trust[x] * np.sqrt(flow[0, y, x] ** 2 + flow[1, y, x] ** 2), 1, 0)
            # From 64 up, so that a camera that has only just moved is not taken for a fixed one.
            planes[_CAMERA_SPEED, y, x] = _byte(np.sqrt(camera[0, y, x] ** 2 + camera[1, y, x] ** 2), 1.5, 64)
