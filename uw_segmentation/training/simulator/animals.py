"""The foreground of a clip: animals that swim, walk, rest, hover, are followed, come in schools, or cover the lens."""

import cv2
import numpy as np

from .camera_path import BACKDROP_M, CameraPath
from .chance import Chance, Floats
from .figures import Figure, Limb, Sprite
from .materials import Materials


class Animals:
    def __init__(self, chance: Chance, materials: Materials, path: CameraPath, underwater: bool) -> None:
        self._chance, self._materials, self._path, self._underwater = chance, materials, path, underwater
        self._times, self._resting_at_first = path.times, 0.0
        self._steps = np.diff(path.times, prepend=0)

    def cast(self, time_lapse: bool) -> list[Figure]:
        chance = self._chance
        if chance.happens(0.08):
            return []
        # Widths as shares of the view: a few specks, the usual fish, or one or two large bodies.
        (least, most), count = [((0.014, 0.05), 8), ((0.06, 0.22), 11), ((0.15, 0.55), 3)][
            chance.choice(3, p=(0.18, 0.5, 0.32))
        ]
        count *= 3 if most < 0.3 and chance.happens(0.15) else 1
        usual_speed, hovering = chance.scale(0.04, 0.6), chance.happens(0.12)
        # Those that rest from the start are learned as ground, and leave a ghost.
        self._resting_at_first = float(chance.choice([0.05, 0.7], p=(0.7, 0.3)))
        count = round(count * min(1 + usual_speed * self._times[-1] / 2, 2))  # fast ones are soon out of view
        figures = [
            self._animal(chance.scale(least, most), 0 if hovering else usual_speed * chance.scale(0.4, 2))
            for _ in range(chance.integers(1 + count // 4, count + 1))
        ]
        for figure in figures:
            if chance.happens(0.7 if time_lapse else 0.04):
                figure.present = chance.episode(self._times, 1e-3) > 0
        if chance.happens(0.14):
            figures += self._at_the_lens()
        return figures

    def _animal(self, width: float, speed: float) -> Figure:
        """`width` is a share of the view's, and `speed` is in views a second."""
        chance, path, times = self._chance, self._path, self._times
        is_speck = width < 0.04 and chance.happens(0.7)
        sprite = Sprite(self._materials.speck(chance) if is_speck else self._materials.animal(chance, self._underwater))
        width /= max(1.0, sprite.aspect) ** 0.7
        frame = int(chance.integers(len(times)))
        ray = path.ray(frame, chance.uniform(0.08, 0.92, 2) * path.size)
        depth, walks = BACKDROP_M * chance.uniform(0.8, 0.95), False
        if path.deep:
            to_ground = (1 - path.eyes[frame, 1]) / max(ray[1], 0.01)
            walks = to_ground < 8 and chance.happens(0.15 if self._underwater else 0.7)
            depth = to_ground if walks else min(chance.scale(1.3, 7), 0.8 * to_ground)
        view_m = depth * path.size[0] / path.focals_px[frame]
        place = path.eyes[frame] + depth * ray - (0, walks * width * view_m * sprite.aspect / 2, 0)

        start, effort = frame, (1 + 0.4 * chance.wander(times, 0.3)[:, 0]).clip(0.1)
        if chance.happens(self._resting_at_first):
            effort *= ((times - chance.uniform(0.1, 0.6) * times[-1]) / 0.3).clip(0, 1)
            start = 0
        elif chance.happens(0.3):
            effort *= 1 - chance.episode(times, chance.scale(0.1, 1))
        heading = chance.choice([0, np.pi]) + chance.normal(0, chance.choice([0.25, 1.2]))
        headings = heading + chance.sometimes(0.8, 0.1, 1.2) * chance.wander(times, 0.2)[:, 0]
        approach = chance.normal(0, 0.5 if path.deep else 0.05)
        directions = np.column_stack([np.cos(headings), np.sin(headings), np.full_like(times, approach)])
        directions = directions[:, (0, 2, 1)] * (1, 0, 1) if walks else directions * (1, 0.6, 1)
        velocities = directions * (speed * view_m * effort)[:, None]
        yaw = np.arctan2(path.rotations[frame, 0, 2], path.rotations[frame, 2, 2])
        travel = np.cumsum(velocities @ cv2.Rodrigues(np.array([0, -yaw, 0]))[0] * self._steps[:, None], axis=0)
        places = place + travel - travel[start]
        if path.moving and chance.happens(0.6 if width > 0.15 else 0.15):
            # The camera follows it, so it only wanders about one spot of the picture.
            spot = path.rotations[frame].T @ (place - path.eyes[frame]) * (0.5, 0.5, 1)
            spots = spot + view_m * chance.scale(0.01, 0.15) * chance.wander(times, 0.25, 3) * (1, 0.4, 1)
            places, effort = path.eyes + np.einsum('tij,tj->ti', path.rotations, spots), np.ones_like(effort)
        elif not speed:
            places = places + view_m * chance.scale(0.003, 0.03) * chance.wander(times, 0.3, 3) * (1, 0.6, 0)
        figure = self._lively(sprite, places, width * view_m, effort)
        if is_speck and chance.happens(0.4):
            figure.opacity, figure.blur = chance.uniform(0.12, 0.5), 1.0
        figure.stretches *= np.sign(np.cos(heading))
        if width > 0.06 and chance.happens(0.1 if self._underwater else 0.5):
            figure.limbs = self._limbs(sprite, effort)
        return figure

    def _lively(self, sprite: Sprite, places: Floats, width_m: float, effort: Floats) -> Figure:
        """It bends, turns and glints for as long as it makes an effort."""
        chance = self._chance
        own_times = np.cumsum(effort * self._steps)
        bends = np.zeros((len(places), 4), np.float32)
        bends[:, 0], bends[:, 3] = chance.sometimes(0.7, 0.03, 0.3), own_times * chance.uniform(3, 14)
        bends[:, 2] = chance.sometimes(0.4, 0.05, 0.3) * chance.wander(own_times, 0.3)[:, 0]
        tilt, turn, glint = chance.wander(own_times, 0.25, 3).T
        return Figure(
            sprite,
            places,
            width_m,
            angles=chance.normal(0, 0.2) + chance.sometimes(0.7, 0.03, 0.3) * tilt,
            stretches=np.exp(chance.sometimes(0.5, 0.03, 0.35) * turn),
            bends=bends,
            gains=chance.scale(0.25 if chance.happens(0.3) else 0.7, 1.4) * np.exp(chance.uniform(0, 0.12) * glint),
            alive=True,
            opacity=chance.uniform(0.25, 0.8) if chance.happens(0.12) else 1.0,
            blur=chance.uniform(1.5, 3) if chance.happens(0.15) else 1.0,
            caustic_share=float(chance.choice([0, chance.random()])),
        )

    def _limbs(self, body: Sprite, effort: Floats) -> list[Limb]:
        chance = self._chance
        shape = cv2.ellipse(np.zeros((chance.integers(8, 20), 60), np.uint8), (30, 4), (34, 14), 0, 0, 360, 255, -1)
        sprite = Sprite(self._materials.skinned(shape, chance, self._underwater))
        strides, swing = np.cumsum(effort * self._steps) * chance.uniform(4, 10), chance.uniform(0.1, 0.6)
        length = chance.uniform(0.3, 0.6) * max(1.0, body.aspect)
        return [
            Limb(sprite, (chance.uniform(-0.6, 0.6), 0.5), length, np.pi / 2 + swing * np.sin(strides + np.pi * number))
            for number in range(chance.choice([2, 4]))
        ]

    def _at_the_lens(self) -> list[Figure]:
        """One flank or a whole school slides or looms over the view, stays a while, and may leave again."""
        chance, path, times = self._chance, self._path, self._times
        school, depth = chance.happens(0.3), 0.6
        view_m = depth * path.size[0] / path.focals_px[0]
        arrival, crossing = chance.uniform(0.1, 0.35) * times[-1], chance.scale(*((0.6, 2) if school else (0.1, 1)))
        stay = chance.uniform(0.1, 0.8) * times[-1]
        progress = np.interp(
            times - arrival, [0, crossing, crossing + stay, 2 * crossing + stay], [-1, 0, 0, chance.sign()]
        )
        angle = chance.choice([0, np.pi]) + chance.normal(0, 0.5)
        looms, sprite, figures = not school and chance.happens(0.3), None, []
        effort = (abs(np.gradient(progress)) > 0) + np.float32(chance.sometimes(0.35 + school, 0.05, 1))
        shade = chance.scale(0.03, 0.6) if chance.happens(0.25) else 1  # what is at the lens blocks the light
        for _ in range(chance.integers(8, 30) if school else 1):
            if sprite is None or chance.happens(0.1):
                box = np.full((chance.integers(140, 240), 240), 255, np.uint8)
                boxy = not school and chance.happens(0.6)
                skinned, animal = self._materials.skinned, self._materials.animal
                sprite = Sprite(skinned(box, chance, self._underwater) if boxy else animal(chance, self._underwater))
            width = chance.uniform(0.2, 0.45) if school else chance.uniform(0.8, 2.8)
            rest = chance.uniform(-0.5, 0.5, 2) * (1, 0.6)
            spots = rest + progress[:, None] * (1.2 + width / 2) * (np.cos(angle), np.sin(angle))
            spots += chance.sometimes(0.35 + school, 0.005, 0.06) * chance.wander(times, 0.3, 2)
            depths = depth * chance.uniform(0.95, 1.05) * (1 + looms * 4 * progress**2)
            local = np.column_stack([spots * view_m * (1 + 2 * looms * abs(progress))[:, None], depths])
            places = path.eyes + np.einsum('tij,tj->ti', path.rotations, local)
            figures.append(self._lively(sprite, places, width * view_m, effort))
            figures[-1].opacity = 1.0
            figures[-1].gains *= shade
        return figures
