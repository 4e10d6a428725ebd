"""Decides whether an earlier run serves. A placed recording goes in; a decision, or a refusal, comes out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .. import __version__
from .exports import DERIVED, EXCERPTS
from .identity import WHOLE_BYTES
from .placement import Placement
from .result_folder import Record
from .run_folder import RunFolder, describe_config, differences, excerpt_key
from .settings import CHANGEABLE, RunConfig
from .whereabouts import place_of

# These describe a camera or a file, so they often differ between the recordings of one batch.
_PER_RECORDING = {'ignore_mask', 'topic', 'start', 'end', 'sequence', 'rotate', 'bit_depth', 'frame_rate'}


@dataclass(frozen=True)
class Decision:
    is_segmented: bool
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Update:
    """What a finished run lacks that needs no segmenting."""

    changes: Record
    """To the `input` and the `parameters` of its record."""
    excerpts: tuple[str, ...]
    """Those of the `EXCERPTS` that are to be written."""


class ReuseCheck:
    """Compares earlier runs with what a command asks. `runs` are all of its batch, or none for a single recording."""

    def __init__(self, config: RunConfig, runs: Iterable[Record]) -> None:
        self.wanted = describe_config(config)
        self._declarations = config.declarations
        self._at_default = config.left_at_default()
        self._in_use = [not self._differences(record) for record in runs]
        """For each run of the batch, whether it has the settings that are asked for."""

    def decide(self, placement: Placement) -> Decision:
        """Raises `ValueError` if the folder holds results that only --overwrite may replace."""
        record, folder = placement.earlier, RunFolder(placement.folder)
        if record is None:
            return Decision(is_segmented=False)
        found = self._differences(record)
        if not placement.is_unchanged:
            same_path = record['input']['path'] == placement.described['path']
            held = 'results from before its input changed' if same_path else f'the results of {record["input"]["path"]}'
        elif missing := [name for name in folder.missing_outputs(record) if name not in DERIVED]:
            held = f'results that lack {missing[0]}'
        elif not found:
            return Decision(is_segmented=not _may_be_mended(placement, record))
        elif self._are_its_own(record, set(found)):
            return Decision(True, tuple(f'It keeps its {phrase}.' for phrase in found.values()))
        else:
            held = next(iter(found.values()))
        raise ValueError(f'{folder.path} holds {held}. Choose another --out, or add --overwrite.')

    def _differences(self, record: Record) -> dict[str, str]:
        return differences(record, self.wanted, self._declarations)

    def _are_its_own(self, record: Record, names: set[str]) -> bool:
        """Whether a run differs for a reason of its own, and not because the user now asks for other settings."""
        unasked = names <= self._at_default
        if unasked and (record['package_version'], record['format_version']) != (__version__, RunFolder.FORMAT_VERSION):
            return True  # the defaults of its release may have been others
        per_recording = names <= _PER_RECORDING
        if not self._in_use or not record.get('run_apart', per_recording):
            return False
        return any(self._in_use) or (unasked and per_recording)


def needed_update(placement: Placement, config: RunConfig) -> Update | None:
    """None if the earlier run is as this command wants it, and tells where its recording now is."""
    record, folder, asked = placement.earlier, RunFolder(placement.folder), config.asked_changes()
    assert record is not None
    if record['format_version'] == 1:
        asked.pop('crops', None)
    parameters = {name: config.declarations[name].default for name in CHANGEABLE} | record['parameters']
    wanted = record | {'parameters': parameters | asked, 'verdicts': folder.verdicts_digest()}
    missing, made_for = folder.missing_outputs(record), record.get('excerpts', {})
    excerpts = tuple(
        name
        for name in EXCERPTS
        if name in asked and (name in missing or made_for.get(name) != excerpt_key(name, wanted))
    )
    # The files of version 1 stay as they are until the user asks for something new of them.
    has_moved = 'outputs' in record and current_input(placement) != record['input']
    is_reviewed = wanted['verdicts'] != record.get('verdicts', '')
    if excerpts or has_moved or is_reviewed or set(missing) - set(EXCERPTS) or parameters | asked != parameters:
        return Update({'input': current_input(placement), 'parameters': wanted['parameters']}, excerpts)
    return None


def current_input(placement: Placement) -> dict[str, Any]:
    """The `input` of the earlier run, with the place and the names that its recording now has."""
    assert placement.earlier is not None
    stored: dict[str, Any] = placement.earlier['input']
    place = place_of(placement.input, placement.folder, stored)
    is_in_place = all(stored.get(key, value) == value for key, value in place.items())
    return stored if is_in_place else stored | placement.described | place


def _may_be_mended(placement: Placement, record: Record) -> bool:
    """A damaged file may have been copied again whole, and the samples of a large one can miss the difference."""
    was_sampled = record['input']['bytes'] > WHOLE_BYTES
    was_rewritten = record['input']['fingerprint'] != placement.described['fingerprint']
    return bool(record['result']['status'] != 'ok' and was_sampled and was_rewritten)
