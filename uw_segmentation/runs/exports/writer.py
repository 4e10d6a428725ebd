"""What every output that is written while segmenting implements. Frames go in, and one file or folder comes out."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from ...core.result import Result
from ...core.types import Image
from ...media.recording import Frame, Recording
from ..settings import SegmentationConfig


@dataclass(frozen=True)
class RunContext:
    """What a writer can know before the first frame."""

    recording: Recording
    config: SegmentationConfig
    metric_names: tuple[str, ...]
    threads: int


@dataclass(frozen=True)
class Segmented:
    frame: Frame
    result: Result | None
    """None for a bad frame."""
    corrected: Image | None = None
    """The frame after colour correction, if an export `needs_color`."""


class Writer(contextlib.ExitStack):
    """Writes `path`. What it opens through `enter_context` is closed when the run ends, also by an error."""

    def __init__(self, path: Path, run: RunContext) -> None:
        super().__init__()
        self.path, self.run = path, run
        self.start()

    def start(self) -> None:
        """Prepare for the first frame."""

    def add(self, segmented: Segmented) -> None:
        """Take each frame in turn."""

    def finish(self) -> None:
        """Complete the output of a run that succeeded."""
