"""What a user chooses about an export."""

import math
from dataclasses import dataclass

FORMATS = ('yolo', 'coco', 'viame')


@dataclass(frozen=True)
class ExportSettings:
    format: str
    every_s: float = 1.0
    """Neighbouring frames teach a detector little more than one of them does."""
    reviewed_only: bool = False
    negatives: bool = False
    """Whether frames that show only rejected animals are exported too, as examples of background."""

    def __post_init__(self) -> None:
        if not 0 <= self.every_s < math.inf:
            raise ValueError(f'--every accepts 0 or more seconds, not {self.every_s:g}.')
