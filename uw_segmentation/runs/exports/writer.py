"""What every output of a run implements. Frames and events go in, and one file or folder comes out."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from ...core.result import Result
from ...media.discovery import Input
from ...media.recording import Frame
from ..events import Event
from ..result_folder import Record
from ..settings import SegmentationConfig


@dataclass(frozen=True)
class RunContext:
    """What a writer can know before the first frame."""

    input: Input
    config: SegmentationConfig
    metric_names: tuple[str, ...]
    threads: int


class Writer(contextlib.ExitStack):
    """Writes `path`. What it opens through `enter_context` is closed when the run ends, also by an error."""

    def __init__(self, path: Path, run: RunContext) -> None:
        super().__init__()
        self.path, self.run = path, run
        self.start()

    def start(self) -> None:
        """Prepare for the first frame."""

    def add_frame(self, frame: Frame, result: Result | None, duration_s: float) -> None:
        """Take each frame in turn, with the time that it stands for. A bad one has no image and no result."""

    def add_event(self, event: Event) -> None:
        """Take each event, some frames after its end."""

    def finish(self, record: Record) -> None:
        """Complete the output of a run that succeeded. `record` is the content of its run.json."""
