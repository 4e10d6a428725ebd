"""What clips and crops share. Each names the frames that it needs, and one pass over the recording serves them all."""

import contextlib
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from ...core.types import Image
from ...media.recording import Frame
from ..findings import Findings
from ..stored import StoredRun


class Excerpts(contextlib.ExitStack, ABC):
    """Fills `folder`. The files in `earlier` are from the same run, and those that are still wanted are taken over."""

    def __init__(self, folder: Path, earlier: Path | None, run: StoredRun, findings: Findings, threads: int) -> None:
        super().__init__()
        self.folder, self.run, self.threads, self._earlier = folder, run, threads, earlier
        folder.mkdir()
        self.frames = self.plan(findings)

    @abstractmethod
    def plan(self, findings: Findings) -> Collection[int]:
        """The numbers of the frames that are needed."""

    @abstractmethod
    def add(self, frame: Frame, image: Image) -> None:
        """Take each of those in turn, unless it is bad."""

    def finish(self) -> None:
        """Complete what is still open."""

    def took_over(self, name: str) -> bool:
        if not (self._earlier and (self._earlier / name).is_file()):
            return False
        shutil.copy2(self._earlier / name, self.folder / name)
        return True


def cut_excerpts(run: StoredRun, all_excerpts: Sequence[Excerpts], report: Callable[[float], None]) -> None:
    """`report` gets the share that is done. If no frame is needed, the recording is not looked for."""
    numbers = {number for excerpts in all_excerpts for number in excerpts.frames}
    for done, frame in enumerate(run.read_frames(numbers) if numbers else ()):
        report(done / len(numbers))
        for excerpts in all_excerpts:
            if frame.image is not None and frame.index in excerpts.frames:
                excerpts.add(frame, frame.image)
    for excerpts in all_excerpts:
        excerpts.finish()
