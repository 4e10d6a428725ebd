"""The background of a clip: a photograph, or a ground with rocks, pipes, walls, plants and a rippling surface."""

import cv2
import numpy as np

from ...core.types import Image
from .camera_path import BACKDROP_M, CameraPath
from .chance import Chance, Floats
from .figures import Figure, Shadow, Sprite
from .materials import TEXTURE_SIZE, Materials
from .raycasting import BALL, MIP_LEVELS, NOISE_SIDE, PIPE, PLANE, SKY, SOLID, draw_solids, submerge

_UP = 0, -1, 0


class Scenery:
    def __init__(self, chance: Chance, materials: Materials, path: CameraPath, underwater: bool) -> None:
        self._chance, self._materials, self._path, self._underwater = chance, materials, path, underwater
        self._textures: list[list[Image]] = []
        self._solids: list[np.ndarray] = []
        self._caustic_strength = chance.sometimes(0.25 if underwater else 0.05, 0.2, 1.5)
        self._caustics = np.array([chance.scale(0.08, 0.4), chance.scale(1, 12), chance.scale(2, 30)], np.float32)
        self._unchanging: Floats | None = None
        self.figures: list[Figure] = []
        if path.deep:
            self._build_deep()
        else:
            self._build_flat()
        self.water = self._random_water()
        self.shadow = self._random_shadow() if chance.happens(0.2 if underwater else 0.55) else None
        self._solid_table, self._texture_stack = np.concatenate(self._solids), np.array(self._textures)
        # Blurred with its own far side as the border, so that it tiles.
        noise = np.tile(chance.standard_normal((NOISE_SIDE, NOISE_SIDE), np.float32), (2, 2))
        noise = cv2.GaussianBlur(noise, (0, 0), 1.5)[10 : 10 + NOISE_SIDE, 10 : 10 + NOISE_SIDE]
        self._noise = noise / noise.std()

    def draw(self, frame: int, canvas: Floats) -> None:
        path = self._path
        if self._unchanging is not None:
            canvas[:] = self._unchanging
            return
        pose = path.eyes[frame], path.rotations[frame], float(path.focals_px[frame]), float(path.times[frame])
        draw_solids(self._solid_table, self._texture_stack, self._noise, *pose, self._caustics, canvas)
        if self.water[2:].any():
            submerge(self.water, canvas)
        restless = any(self._solid_table[name].any() for name in ('sway_texels', 'waves', 'caustics'))
        if path.fixed and not restless:
            self._unchanging = canvas.copy()

    def _add_solid(self, kind: int, texture: Image | None, texels_per_m: float, **fields: object) -> np.ndarray:
        """With no texture, it shares the last one."""
        if texture is not None:
            self._textures.append([texture])
            for level in range(1, MIP_LEVELS):
                self._textures[-1].append(cv2.blur(self._textures[-1][-1], (2 ** (level - 1) + 1 | 1,) * 2))
        solid = np.zeros(1, SOLID)
        common = {'kind': kind, 'texture': len(self._textures) - 1, 'texels_per_m': texels_per_m}
        for name, value in (common | {'caustics': self._caustic_strength * (kind != SKY)} | fields).items():
            solid[name] = value
        self._solids.append(solid)
        return solid

    def _sway(self, solid: np.ndarray) -> None:
        chance = self._chance
        solid['sway_texels'], solid['sway_grain'] = chance.scale(1, 10), chance.scale(0.02, 0.3)
        solid['sway_speed'] = chance.scale(1.5, 12)

    def _ripple(self, solid: np.ndarray) -> None:
        """Make it the surface of water, from a faint chop to breaking waves."""
        chance = self._chance
        solid['waves'], solid['wave_speed'] = chance.uniform(0.3, 1), chance.scale(2, 30)
        solid['wave_grain'] = chance.scale(0.04, 0.6) * np.array([1, chance.uniform(1, 3.5)])
        solid['current_texels'] = chance.sign() * chance.sometimes(0.5, 5, 60)
        solid['wave_threshold'] = chance.uniform(-0.6, 1.0)
        solid['wave_color'] = chance.uniform(170, 280) if chance.happens(0.7) else chance.color() / 2
        if chance.happens(0.5):
            self._sway(solid)

    def _build_flat(self) -> None:
        chance, path = self._chance, self._path
        density = TEXTURE_SIZE[0] * chance.uniform(0.65, 1.05) * path.focals_px[0] / path.size[0] / BACKDROP_M
        picture = self._materials.backdrop(chance, self._underwater)
        backdrop = self._add_solid(PLANE, picture, density, point=(0, 0, BACKDROP_M), axis=(0, 0, 1))
        if chance.happens(0.22):
            self._sway(backdrop)
        if chance.happens(0.06 if self._underwater else 0.33):
            # Water that meets the photograph at a shoreline.
            shore = 0, chance.uniform(-0.4, 0.1) * BACKDROP_M, BACKDROP_M
            texture = self._materials.texture(chance, self._underwater)
            texture = cv2.addWeighted(texture, 0.3, cv2.blur(texture, (61, 61)), 0.7, 0)
            self._ripple(self._add_solid(PLANE, texture, density, point=shore, axis=(0, 0.05, 1)))
        for _ in range(chance.choice([0, 0, 1, 3])):
            self._stand(BACKDROP_M * chance.uniform(0.75, 0.9), is_plant=False)
        for _ in range(chance.choice([0, 0, 0, 0, 2, 6])):
            self._stand(BACKDROP_M * chance.uniform(0.8, 0.98), is_plant=True)

    def _build_deep(self) -> None:
        chance, materials, underwater = self._chance, self._materials, self._underwater
        self._add_solid(SKY, materials.backdrop(chance, underwater), chance.uniform(150, 320))
        density = chance.scale(20, 110)
        ground = self._add_solid(PLANE, materials.texture(chance, underwater), density, point=(0, 1, 0), axis=_UP)
        if chance.happens(0.04 if underwater else 0.25):
            self._ripple(ground)
        elif chance.happens(0.1):
            self._sway(ground)
        for number in range(chance.choice([0, 0, 3, 7])):
            texture = materials.texture(chance, underwater) if number == 1 else None
            place, radius = self._on_ground(chance.scale(2.5, 10)), chance.scale(0.2, 1.1)
            if chance.happens(0.6):
                kind, axis, place[1] = BALL, np.zeros(3), 1 + radius * chance.uniform(-0.3, 0.6)
            else:
                kind, axis, radius = (
                    PIPE,
                    chance.normal(0, (0.1, 1, 0.1) if chance.happens(0.6) else (1, 0.02, 1)),
                    radius / 6,
                )
                axis /= np.linalg.norm(axis)
            to_eyes = self._path.eyes - place
            if np.linalg.norm(to_eyes - np.outer(to_eyes @ axis, axis), axis=1).min() > radius + 0.3:
                self._add_solid(kind, texture, density, point=place, axis=axis, radius=radius)
        if chance.happens(0.2):
            side = chance.sign()
            wall = side * ((side * self._path.eyes[:, 0]).max() + chance.uniform(0.8, 4)), 0, 0
            self._add_solid(PLANE, materials.texture(chance, underwater), density, point=wall, axis=(1, 0, 0))
        if underwater and chance.happens(0.15):
            texture, surface = cv2.blur(materials.texture(chance, True), (9, 9)), (0, -chance.uniform(0.4, 2), 0)
            self._ripple(self._add_solid(PLANE, texture, density, point=surface, axis=_UP, caustics=0))
        for _ in range(chance.choice([0, 6, 15, 25, 40, 40])):
            self._stand(chance.scale(1.8, 14), is_plant=chance.happens(0.08))

    def _on_ground(self, depth: float) -> Floats:
        """A point of the ground that is about that far in some frame."""
        chance, path = self._chance, self._path
        frame = int(chance.integers(len(path.times)))
        place = path.eyes[frame] + depth * path.ray(frame, chance.uniform(-0.1, 1.1, 2) * path.size)
        if path.deep:
            place[1] = 1
        return place

    def _stand(self, depth: float, is_plant: bool) -> None:
        chance, path = self._chance, self._path
        if self.figures and not is_plant and chance.happens(0.5):
            sprite = self.figures[chance.integers(len(self.figures))].sprite
        else:
            sprite = Sprite((self._materials.plant if is_plant else self._materials.rock)(chance, self._underwater))
        width, place = min(chance.scale(0.3, 1.8), 0.4 * depth) * (1.6 if is_plant else 1), self._on_ground(depth)
        place[1] -= 0.45 * width * sprite.aspect * path.deep
        if path.deep and chance.happens(0.04):
            place[1] -= chance.uniform(0.3, 1.5)  # a buoy on its line
        still = np.zeros_like(path.times)
        bends = np.zeros((len(still), 4), np.float32)
        if is_plant:
            bends[:, 1], bends[:, 3] = (
                chance.scale(0.03, 0.35),
                path.times * chance.scale(1.5, 8) + chance.uniform(0, 6),
            )
        gains = still + chance.scale(0.6, 1.3)
        self.figures.append(Figure(sprite, place + still[:, None], width, still, still + chance.sign(), bends, gains))

    def _random_water(self) -> Floats:
        """As `submerge` takes it."""
        chance, water = self._chance, np.zeros((4, 3), np.float32)
        blue, green = np.array([170, 115, 30]), np.array([85, 125, 55])
        color = (blue + chance.uniform(-0.2, 1.2) * (green - blue)) * chance.scale(0.4, 1.4)
        color = color if self._underwater and chance.happens(0.85) else chance.color()
        water[0] = color * chance.uniform(1, 1.3)
        water[1] = color * chance.uniform(0.7, 1)
        if self._path.deep and self._underwater:
            water[2] = chance.scale(0.07, 0.45) * np.array([1, 1, chance.uniform(1, 2)])
            if chance.happens(0.3):  # below the daylight
                water[:2] *= chance.uniform(0.02, 0.25)
                water[3] = chance.uniform(0.15, 0.5)
        elif chance.happens(0.3 if self._underwater else 0.12):
            water[2] = chance.scale(0.05, 0.6)
        return water

    def _random_shadow(self) -> Shadow:
        chance = self._chance
        if chance.happens(0.15):
            return Shadow(
                np.diag([1, -chance.uniform(0.5, 1)]), np.zeros(2), chance.uniform(0.1, 0.5), chance.scale(3, 10), True
            )
        slant = np.array([[1, chance.normal(0, 0.6)], [0, chance.sign() * chance.uniform(0.2, 0.8)]])
        offset = chance.normal((0, 0.6), 0.5) if chance.happens(0.7 if self._underwater else 0.3) else np.zeros(2)
        return Shadow(slant, offset, chance.uniform(0.08, 0.45), chance.scale(2.5, 12))
