"""Random variations of labelled photographs: the waters and cameras that a collection lacks."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.types import Image
from ...methods.kmeans.cues import VIEW_SIZE

_LUMA = np.array([0.114, 0.587, 0.299])


@dataclass(frozen=True)
class Example:
    """A labelled picture at the judge's scale."""

    image: Image
    truth: Image
    """255 for foreground."""
    scored: Image
    """255 where the truth counts."""


class Variations:
    def __init__(self, examples: Sequence[Example], random: np.random.Generator) -> None:
        self._examples = examples
        self._random = random
        self._grain = random.standard_normal((2 * VIEW_SIZE, 2 * VIEW_SIZE, 3), np.float32)

    def of(self, example: Example) -> Example:
        example = self._reframed(example)
        if empty := self._chance(0.07):
            example = self._emptied(example)
        if self._chance(0.1):
            example = self._with_objects(example)
        image = self._lamp_lit(example) if self._chance(0.5 if empty else 0.08) else example.image
        example = Example(self._through_camera(self._recolored(image)), example.truth, example.scored)
        return self._letterboxed(example) if self._chance(0.04) else example

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _reframed(self, example: Example) -> Example:
        """Cropped, tilted and mirrored. The closest crops are often all water, or have none."""
        random = self._random
        height, width = example.truth.shape
        if self._chance(0.15):
            height = min(height, 184)  # widescreen
        share = random.uniform(0.3, 0.7) if self._chance(0.12) else random.uniform(0.7, 1.15)
        tilt = random.normal(0, 0.08) + np.pi * self._chance(0.08) + np.pi / 2 * self._chance(0.02)
        axes = share * np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
        axes[:, 0] *= random.choice((-1, 1)) * random.uniform(0.88, 1.12)
        whole, size = np.array(example.truth.shape[::-1]), np.array([width, height])
        centre = whole / 2 + random.uniform(-0.5, 0.5, 2) * np.abs(whole - share * size)
        matrix = np.column_stack([axes, centre - axes @ size / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return Example(
            *(
                cv2.warpAffine(plane, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REFLECT)
                for plane in (example.image, example.truth, example.scored)
            )
        )

    def _emptied(self, example: Example) -> Example:
        """The picture's water, spread over the whole frame."""
        water = (example.scored > example.truth)[::8, ::8, None].astype(np.float32)
        if water.mean() < 0.1:
            return example
        planes = np.dstack([example.image[::8, ::8] * water, water])
        spread = cv2.GaussianBlur(planes, (0, 0), self._random.uniform(3, 12))
        spread += planes.mean(axis=(0, 1)) * (100 if self._chance(0.2) else 0.02)
        image = cv2.convertScaleAbs(cv2.resize(spread[..., :3] / spread[..., 3:], example.truth.shape[::-1]))
        return Example(image, np.zeros_like(example.truth), np.full_like(example.truth, 255))

    def _with_objects(self, example: Example) -> Example:
        """With ovals cut from another picture's foreground, some so magnified that they are plain."""
        random = self._random
        donor = self._examples[int(random.integers(len(self._examples)))]
        size = example.truth.shape[::-1]
        image, truth = example.image.copy(), example.truth.copy()
        for _ in range(random.integers(1, 5)):
            y, x = random.integers(donor.truth.shape)
            reach = int(np.exp(random.uniform(1, 5)))
            window = np.s_[y : y + reach, x : x + reach]
            oval = np.zeros_like(truth)
            length = np.exp(random.uniform(2.5, 5))
            box = random.uniform(0, size).tolist(), (length, length * random.uniform(0.3, 1)), random.normal(0, 30)
            cv2.ellipse(oval, box, 255, cv2.FILLED)
            fill = cv2.resize(donor.image[window], size)
            stands_out = np.abs(np.subtract(cv2.mean(fill, oval), cv2.mean(image, oval))).max() > 25
            if stands_out and donor.truth[window].mean() > 230:
                cv2.copyTo(fill, oval, image)
                truth |= oval
        return Example(image, truth, example.scored)

    def _lamp_lit(self, example: Example) -> Image:
        """The light falls off around a spot, in water that is either black or aglow with backscatter."""
        random = self._random
        height, width = example.truth.shape
        y, x = (np.linspace(-1, 1, n) + random.uniform(-0.7, 0.7) for n in (height, width))
        falloff = random.uniform(0.1, 2.2)
        beam = np.outer(np.exp(-falloff * y * y), np.exp(-falloff * x * x)).astype(np.float32)
        beam += np.float32(random.uniform(0, 0.3)) * (1 - beam)
        if self._chance(0.5):
            image = cv2.convertScaleAbs(example.image, alpha=random.uniform(0.3, 1), beta=random.uniform(0, 110))
        else:
            image, glow = example.image, np.float32(random.uniform(0.02, 0.5))
            beam *= glow + (1 - glow) / 255 * cv2.blur(example.truth, (3, 3)).astype(np.float32)
        return cv2.multiply(image, cv2.merge([beam] * 3), dtype=cv2.CV_8U)

    def _recolored(self, image: Image) -> Image:
        random = self._random
        mix = np.eye(3)
        if self._chance(0.2):  # blue water turns green or brown
            swapped = mix[[[1, 0, 2], [2, 0, 1], [2, 1, 0], [1, 2, 0]][random.integers(4)]]
            mix = swapped + random.uniform(0, 0.5) * (_LUMA - swapped)
        mix = mix + random.uniform(-0.15, 0.25) * (_LUMA - mix)
        mix *= np.exp(random.normal(0, 0.08, (3, 1)))
        if self._chance(0.16):  # a mono camera, or water so murky that it tints everything alike
            tint = np.exp(random.normal(0, 0.35, (3, 1))) if self._chance(0.35) else np.ones((3, 1))
            mix = tint / tint.max() * _LUMA
        exposure = np.exp(random.normal(-0.05, 0.15)) * (random.uniform(0.3, 0.8) if self._chance(0.08) else 1)
        haze = random.uniform(0, 0.6) if self._chance(0.15) else 0
        veil = haze * mix @ cv2.mean(image)[:3]
        return cv2.transform(image, exposure * np.column_stack([(1 - haze) * mix, veil]))

    def _through_camera(self, image: Image) -> Image:
        """With a lens's blur or a camera's sharpening, marine snow, and a sensor's noise."""
        random = self._random
        height, width, _ = image.shape
        if self._chance(0.1):
            image = cv2.GaussianBlur(image, (5, 5), random.uniform(0.5, 1.3))
        elif self._chance(0.5):  # resampling has softened it
            amount = random.uniform(0.2, 1)
            image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (3, 3), 0), -amount, 0)
        if self._chance(0.06):
            flakes = np.zeros((height, width), np.uint8)
            count = random.integers(10, 300)
            flakes.flat[random.integers(flakes.size, size=count)] = random.integers(30, 255, count)
            image = cv2.add(image, cv2.merge([cv2.GaussianBlur(flakes, (5, 5), random.uniform(0.4, 1))] * 3))
        if self._chance(0.25):
            y, x = random.integers(VIEW_SIZE, size=2)
            grain = self._grain[y : y + height, x : x + width]
            if self._chance(0.5):
                grain = cv2.merge([cv2.extractChannel(grain, 0)] * 3)
            image = cv2.addWeighted(image, 1, grain, np.exp(random.uniform(-0.7, 2)), 0, dtype=cv2.CV_8U)
        return image

    def _letterboxed(self, example: Example) -> Example:
        """With black bars, which are background."""
        image, truth = example.image.copy(), example.truth.copy()
        axis, bar, black = int(self._chance(0.3)), self._random.integers(2, 40), self._random.choice((0, 0, 16))
        for plane, value in ((image.swapaxes(0, axis), black), (truth.swapaxes(0, axis), 0)):
            plane[:bar] = plane[-bar:] = value
        return Example(image, truth, example.scored)
