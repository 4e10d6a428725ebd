"""Where the camera is in each frame: on a tripod, shaken, panning, or on a travelling vehicle."""

from dataclasses import dataclass

import cv2
import numpy as np

from .chance import Chance, Floats

BACKDROP_M = 5.0
"""How far the photograph is in a flat scene. In a deep one, the ground is 1 m below the camera."""


@dataclass(frozen=True)
class CameraPath:
    size: tuple[int, int]
    times: Floats
    """Seconds of the scene's own clock, which runs slow for a camera with a low rate."""
    eyes: Floats
    rotations: Floats
    """From the camera's axes to the world's."""
    focals_px: Floats
    deep: bool
    fixed: bool
    moving: bool

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """The pixel and the depth of one point for each frame."""
        seen = np.einsum('tij,ti->tj', self.rotations, points - self.eyes)
        depths = seen[:, 2]
        return seen[:, :2] * (self.focals_px / np.maximum(depths, 0.01))[:, None] + self.centre, depths

    def ray(self, frame: int, pixel: Floats) -> Floats:
        """The world's direction through a pixel, one unit deep."""
        return self.rotations[frame] @ np.append((pixel - self.centre) / self.focals_px[frame], 1)

    @property
    def centre(self) -> Floats:
        return (np.array(self.size, np.float32) - 1) / 2


def random_path(chance: Chance, size: tuple[int, int], times: Floats) -> CameraPath:
    kind = chance.choice(['tripod', 'shaken', 'panning', 'travelling'], p=(0.34, 0.08, 0.18, 0.4))
    deep = kind == 'travelling' or chance.happens(0.3)
    steps = np.diff(times, prepend=0)[:, None]
    velocities, turn_rates = np.zeros((2, len(times), 3), np.float32)  # the turns are pitch, yaw and roll
    angles, zoom = np.zeros_like(turn_rates), np.zeros_like(times)
    if kind != 'tripod':
        angles += chance.sometimes(0.8, 0.002, 0.03) * chance.wander(times, chance.scale(0.1, 0.6), 3)
        angles += chance.sometimes(0.6, 0.0005, 0.012 if kind == 'shaken' else 0.004) * chance.wander(times, 4, 3)
    if kind == 'panning':
        speed = chance.scale(0.03, 0.9) * (chance.normal(0, 1, 3) + 0.5 * chance.wander(times, 0.3, 3))
        if deep:
            turn_rates += speed * (0.05, 0.7, 0.05)
        else:
            velocities += BACKDROP_M * speed * (0.7, 0.35, 0)
            turn_rates[:, 2] = 0.1 * speed[:, 2]
        zoom = chance.sometimes(0.4, 0.03, 0.3) * chance.wander(times, 0.15)[:, 0]
    if kind == 'travelling':
        heading = chance.normal(0, 0.4) if chance.happens(0.55) else chance.uniform(-np.pi, np.pi)
        speed = chance.scale(0.2, 2.2) * (1 + 0.25 * chance.wander(times, 0.2))
        velocities += speed * (np.sin(heading), 0, np.cos(heading))
        turn_rates[:, 1] = chance.sometimes(0.6, 0.03, 0.6) * (chance.sign() + 0.5 * chance.wander(times, 0.2)[:, 0])
    if chance.happens(0.2):
        running = 1 - chance.episode(times, 0.4)[:, None]
        velocities, turn_rates = velocities * running, turn_rates * running
    angles += np.cumsum(turn_rates * steps, axis=0)
    if deep:
        angles[:, 0] -= chance.uniform(-0.05, 0.35) if chance.happens(0.75) else chance.uniform(0.3, 1.2)
    yaws, pitches, rolls = (_rotations(angles[:, axis], axis) for axis in (1, 0, 2))
    eyes = np.cumsum(np.einsum('tij,tj->ti', yaws, velocities) * steps, axis=0)
    if kind == 'travelling':
        eyes += chance.sometimes(0.6, 0.01, 0.12) * chance.wander(times, 0.3, 3)
    focals: Floats = size[0] * chance.uniform(0.55, 1.3) * np.exp(zoom)
    eyes, rotations, focals = (array.astype(np.float32) for array in (eyes, yaws @ pitches @ rolls, focals))
    return CameraPath(size, times, eyes, rotations, focals, deep, kind == 'tripod', kind in ('panning', 'travelling'))


def _rotations(angles: Floats, axis: int) -> Floats:
    return np.array([cv2.Rodrigues(np.eye(3)[axis] * angle)[0] for angle in angles])
