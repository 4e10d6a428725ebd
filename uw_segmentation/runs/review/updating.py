"""Keeps tables and stored pages in step with a review. A folder of results goes in, and is rewritten in each pause."""

import threading
from collections.abc import Callable
from pathlib import Path

from ..refresh import refresh
from ..run_folder import RunFolder
from ..stored import find_runs

# Rewriting a large batch's index takes seconds, which must not come between two key presses.
_PAUSE_S = 3.0


class Updater:
    """The verdicts themselves are on the disk already, so an update that fails loses nothing."""

    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self._folder, self._say = folder, say
        self._timer: threading.Timer | None = None
        self._timing, self._updating = threading.Lock(), threading.Lock()

    def update_in_a_pause(self) -> None:
        with self._timing:
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(_PAUSE_S, self._update)
            self._timer.daemon = True
            self._timer.start()

    def update(self) -> bool:
        """Rewrite now what is behind the verdicts. Returns whether all follows them."""
        with self._timing:
            if self._timer:
                self._timer.cancel()
        return self._update()

    def _update(self) -> bool:
        with self._updating:
            try:
                if behind := self._runs_behind():
                    for line in refresh(self._folder, only=behind):
                        self._say(line)
                return not self._runs_behind()
            except (ValueError, OSError) as error:
                self._say(f'The verdicts are saved, but the tables do not follow them yet. {error}')
                return False

    def _runs_behind(self) -> list[Path]:
        runs = find_runs(self._folder)
        return [run.folder for run in runs if run.record.get('verdicts', '') != RunFolder(run.folder).verdicts_digest()]
