"""The parameters of `uw-seg fit`, and the methods that it fits. They load without PyTorch, as its help must."""

from dataclasses import dataclass

from ..core.parameters import Settings, parameter, path_parameter

FITTERS = {
    'kmeans': 'uw_segmentation.training.judge.fitter:JudgeFitter',
    'network': 'uw_segmentation.training.network.fitter:NetworkFitter',
}
"""The `Fitter` of each method, as `module:Class`."""


@dataclass(frozen=True)
class FitSettings(Settings):
    method: str = parameter('kmeans', 'The method whose weights are fitted.', choices=tuple(FITTERS))
    start: str = path_parameter(
        'fitted',
        'The weights to go on from: fitted (those in the package), a file from uw-seg fit, or random, which needs '
        'about a thousand pictures.',
        keywords=('fitted', 'random'),
    )
    epochs: int = parameter(
        0, 'How many variations of each picture to learn from; 0 suits the number of pictures.', minimum=0
    )
    held_out: float = parameter(
        0.1,
        'The share of the pictures that is kept for scoring. If that is fewer than 20, all are cross-validated.',
        minimum=0.01,
        maximum=0.9,
    )
    folds: int = parameter(3, 'The parts into which cross-validation divides the pictures.', minimum=2)
    keep_loser: bool = parameter(False, 'Write the fitted weights even if they do not win.')
    seed: int = parameter(
        0, 'Seeds the choice of held-out pictures, and everything else that is random.', minimum=0, maximum=2**32 - 1
    )
    threads: int = parameter(1, 'Most cores to use; 0 is all.', minimum=0)
    device: str = parameter('cpu', 'Where PyTorch trains.', choices=('cpu', 'cuda'))
    notes: str = parameter('', 'Text to keep in the file, such as the credit for the pictures.')
