"""The parameters that choose a topic, a stretch of time and a stride from a recording."""

from dataclasses import dataclass

from ..core.parameters import Settings, parameter


@dataclass(frozen=True)
class Selection(Settings):
    topic: str = parameter('', 'The camera topic of a bag. A single camera is found by itself.')
    start: float = parameter(0.0, 'Skip this much of the recording.', unit='s', minimum=0)
    end: float = parameter(0.0, 'Stop this long after the first frame; 0 reads to the end.', unit='s', minimum=0)
    stride: int = parameter(1, 'Take every n-th frame.', minimum=1)
    sequence: bool = parameter(False, 'The images of a folder are frames of one video, not separate photographs.')

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.end <= self.start:
            raise ValueError(f'end accepts a time after start ({self.start:g} s), not {self.end:g}.')
