"""The folder of a sweep. The scores of finished jobs go into its record, and come out when the sweep resumes."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from ..runs.result_folder import ResultFolder
from .sweep_jobs import Job, has_changed_since_0_1_0, keys_of_0_1_0

TABLE, RANKING, PLOT, WINNER = 'results.csv', 'ranking.csv', 'plot.png', 'best.yaml'
PICTURES, FIGURE = 'pictures.csv', 'masks.png'
# The record grows with every job, so a large one is not written after each.
_MOST_TIME_SHARE_FOR_SAVING = 0.05


class SweepFolder(ResultFolder):
    RECORD = 'sweep.json'
    REQUIRED_KEYS = ('measures', 'results')
    ALWAYS = (TABLE, RANKING, PLOT, WINNER)

    def finished_jobs(self, jobs: list[Job], measures: list[str]) -> dict[str, dict[str, Any]]:
        """The stored scores by key. A sweep may resume or grow, but replacing another raises `ValueError`."""
        record = self.record()
        if not record or not record['results']:
            return {}
        keys = [job.key for job in jobs]
        is_of_0_1_0 = 'outputs' not in record
        stored_keys = keys_of_0_1_0(jobs) if is_of_0_1_0 else keys
        changed = {job.key for job in jobs if is_of_0_1_0 and has_changed_since_0_1_0(job)}
        current = {old: key for old, key in zip(stored_keys, keys, strict=True) if key not in changed}
        # A method that has changed since is scored anew, and its old keys cannot be told from a stranger's.
        # Nothing is lost by going on, since the files of that version are always kept.
        expects_unknown_keys = bool(changed)
        has_unknown_keys = not record['results'].keys() <= current.keys()
        if (has_unknown_keys and not expects_unknown_keys) or record['measures'] != measures:
            raise ValueError(
                f'{self.path} holds the results of another sweep, or from before its data or methods changed. '
                'Choose another --out, or add --overwrite.'
            )
        return {current[key]: scores for key, scores in record['results'].items() if key in current}

    @contextlib.contextmanager
    def saving(self, finished: dict[str, dict[str, Any]]) -> Iterator[Callable[[str, dict[str, Any]], None]]:
        """Gives the function that adds a job's scores to `finished`. All are on disk when the block is left."""
        saved_count, next_save_s = len(finished), 0.0

        def add(key: str, scores: dict[str, Any]) -> None:
            nonlocal saved_count, next_save_s
            finished[key] = scores
            if (started_s := time.monotonic()) >= next_save_s:
                self.amend({'results': finished})
                saved_count = len(finished)
                next_save_s = started_s + (time.monotonic() - started_s) / _MOST_TIME_SHARE_FOR_SAVING

        try:
            yield add
        finally:
            if len(finished) > saved_count:
                self.amend({'results': finished})
