"""Decides whether an earlier run serves. A placed recording goes in; a verdict, or a refusal, comes out."""

from collections.abc import Iterable
from dataclasses import dataclass

from .. import __version__
from .identity import WHOLE_BYTES
from .placement import Placement
from .result_folder import Record
from .run_folder import RunFolder, describe_config, differences
from .settings import RunConfig

# These describe a camera or a file, so they often differ between the recordings of one batch.
_PER_RECORDING = {'ignore_mask', 'topic', 'start', 'end', 'sequence', 'rotate', 'bit_depth', 'frame_rate'}


@dataclass(frozen=True)
class Verdict:
    is_done: bool
    remarks: tuple[str, ...] = ()


class ReuseCheck:
    """Compares earlier runs with what a command asks. `runs` are all of its batch, or none for a single recording."""

    def __init__(self, config: RunConfig, runs: Iterable[Record]) -> None:
        self.wanted = describe_config(config)
        self._declarations = config.declarations
        self._at_default = config.left_at_default()
        self._in_use = [not self._differences(record) for record in runs]
        """For each run of the batch, whether it has the settings that are asked for."""

    def verdict(self, placement: Placement) -> Verdict:
        """Raises `ValueError` if the folder holds results that only --overwrite may replace."""
        record, folder = placement.earlier, RunFolder(placement.folder)
        if record is None:
            return Verdict(is_done=False)
        found = self._differences(record)
        if not placement.is_unchanged:
            same_path = record['input']['path'] == placement.described['path']
            held = 'results from before its input changed' if same_path else f'the results of {record["input"]["path"]}'
        elif missing := folder.missing_outputs(record):
            held = f'results that lack {missing[0]}'
        elif not found:
            return Verdict(is_done=not _may_be_mended(placement, record))
        elif self._are_its_own(record, set(found)):
            return Verdict(True, tuple(f'It keeps its {phrase}.' for phrase in found.values()))
        else:
            held = next(iter(found.values()))
        raise ValueError(f'{folder.path} holds {held}. Choose another --out, or add --overwrite.')

    def _differences(self, record: Record) -> dict[str, str]:
        return differences(record, self.wanted, self._declarations)

    def _are_its_own(self, record: Record, names: set[str]) -> bool:
        """Whether a run differs for a reason of its own, and not because the user now asks for other settings."""
        unasked = names <= self._at_default
        if unasked and record['package_version'] != __version__:
            return True  # the defaults of its release may have been others
        per_recording = names <= _PER_RECORDING
        if not self._in_use or not record.get('run_apart', per_recording):
            return False
        return any(self._in_use) or (unasked and per_recording)


def _may_be_mended(placement: Placement, record: Record) -> bool:
    """A damaged file may have been copied again whole, and the samples of a large one can miss the difference."""
    was_sampled = record['input']['bytes'] > WHOLE_BYTES
    was_rewritten = record['input']['fingerprint'] != placement.described['fingerprint']
    return bool(record['result']['status'] != 'ok' and was_sampled and was_rewritten)
