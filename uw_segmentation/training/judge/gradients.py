"""The gradient of the judge's loss, and the steps that descend it."""

import cv2
import numpy as np

from ...methods.kmeans.fitted_judge import Verdict
from ...methods.kmeans.network import WIDTHS, Floats, Network, Weights, doubled, halved, layer_shapes, patches

_MOMENTUM, _DECAY = 0.9, 0.1
# The share of the coarse grids' channels that each pass does without, so that they cannot learn pictures by heart.
_DROPOUT = 0.12


def random_weights(random: np.random.Generator) -> Weights:
    """He's initialisation, with no bias, and output layers that start undecided."""
    weights = {}
    for name, shape in layer_shapes().items():
        spread = 0.01 if name.endswith('_out') else (2 / shape[1]) ** 0.5
        weights[name] = random.normal(0, spread, shape).astype(np.float32)
        weights[name][:, -1] = 0
    return weights


class Learner(Network):
    """A network that remembers its last pass, and so can learn from being told the truth of it."""

    def __init__(self, weights: Weights, random: np.random.Generator) -> None:
        super().__init__({name: matrix.copy() for name, matrix in weights.items()})
        self.gradients = {name: np.zeros_like(matrix) for name, matrix in weights.items()}
        self._velocities = {name: np.zeros_like(matrix) for name, matrix in weights.items()}
        self._random = random
        self._seen: dict[str, tuple[Floats, Floats]] = {}

    def layer(self, name: str, inputs: Floats) -> Floats:
        outputs = super().layer(name, inputs)
        slope = np.ones_like(outputs) if name.endswith('_out') else (outputs > 0).astype(np.float32)
        if name.startswith('across'):
            slope *= (self._random.random(size=len(self.weights[name])) > _DROPOUT).astype(np.float32) / (1 - _DROPOUT)
            outputs *= slope
        self._seen[name] = inputs, slope
        return outputs

    def learn(self, verdict: Verdict, truth: Floats, scored: Floats) -> None:
        """Add the gradient of cross-entropy: the tiles' for one network, the pixels' for the other.

        `scored` is each pixel's weight, and `truth` its share of foreground times that weight.
        """
        tile_truth, tile_scored = (
            cv2.resize(plane, verdict.tile_odds.shape[::-1], interpolation=cv2.INTER_AREA) for plane in (truth, scored)
        )
        error = _probability(verdict.tile_odds) * tile_scored - tile_truth
        self._gradient('tile_in', self._through_context(self._through('tile_out', error[..., None]), 0))

        judged = verdict.row_of_pixel >= 0
        error = _probability(verdict.pixel_odds[judged]) * scored[judged] - truth[judged]
        error = np.bincount(verdict.row_of_pixel[judged], error).astype(np.float32)
        self._gradient('level_in', self._through('level_out', error[:, None]))

    def step(self, rate: float) -> None:
        """Descend by Muon's rule: momentum with its singular values evened out."""
        for name, matrix in self.weights.items():
            gradient, velocity = self.gradients[name], self._velocities[name]
            velocity *= _MOMENTUM
            velocity += gradient
            direction = gradient + _MOMENTUM * velocity
            squares, axes = np.linalg.eigh(direction @ direction.T)
            evened = (axes / np.sqrt(np.abs(squares) + 1e-5 * squares[-1] + 1e-12)) @ axes.T @ direction
            matrix -= rate * (evened + _DECAY * matrix)
            gradient[:] = 0

    def _gradient(self, name: str, error: Floats) -> Floats:
        """Add a layer's gradient, given its outputs' error, and return the error before rectifying."""
        inputs, slope = self._seen[name]
        error = error * slope
        rows = error.reshape(-1, error.shape[-1])
        self.gradients[name][:, :-1] += rows.T @ inputs.reshape(-1, inputs.shape[-1])
        self.gradients[name][:, -1] += rows.sum(axis=0)
        return error

    def _through(self, name: str, error: Floats) -> Floats:
        return self._gradient(name, error) * self.weights[name][0, :-1]

    def _through_patches(self, name: str, error: Floats) -> Floats:
        spread = patches(self._gradient(name, error))
        matrix = self.weights[name][:, :-1]
        mirrored = matrix.reshape(len(matrix), 9, -1)[:, ::-1].transpose(1, 0, 2).reshape(spread.shape[-1], -1)
        return (spread.reshape(-1, len(mirrored)) @ mirrored).reshape(*error.shape[:2], -1)

    def _through_context(self, error: Floats, depth: int) -> Floats:
        error = self._through_patches(f'up{depth}', error)
        if depth + 1 < len(WIDTHS):
            # Halving and doubling are each other's transposes, but for a factor of four.
            coarse = self._through_context(halved(error) * np.float32(4), depth + 1)
            error = error + doubled(coarse * np.float32(0.25), error.shape)
        if depth:
            error = self._through_patches(f'across{depth}', error)
        return self._through_patches(f'down{depth}', error)


def _probability(odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * odds)
