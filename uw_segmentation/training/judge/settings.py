"""The parameters of `uw-seg fit`. They load without PyTorch, so that its help does too."""

from dataclasses import dataclass

from ...core.parameters import Settings, parameter, path_parameter


@dataclass(frozen=True)
class FitSettings(Settings):
    start: str = path_parameter(
        '',
        'A judge to go on from: fitted (the one in the package) or a file. Use it with fewer than 1000 pictures.',
        keywords=('fitted',),
    )
    epochs: int = parameter(200, 'How many variations of each picture to learn from.', minimum=1)
    held_out: float = parameter(0.1, 'The share of the pictures that is kept for scoring.', minimum=0.01, maximum=0.9)
    seed: int = parameter(
        0, 'Seeds the choice of held-out pictures, and everything else that is random.', minimum=0, maximum=2**32 - 1
    )
    threads: int = parameter(1, 'Most cores to use; 0 is all. More than one gains little.', minimum=0)
    notes: str = parameter('', 'Text to keep in the file, such as the credit for the pictures.')
