"""The folder of one recording's results, which is finished if it has a run.json.

A `RunConfig` goes in, and the part of run.json that describes it comes out, or the ways in which a stored run differs.
"""

from collections.abc import Iterable
from typing import Any

from ..core.parameters import Parameter, declared
from .exports import EXPORTS, output_names
from .files import digest_of
from .result_folder import Record, ResultFolder
from .review.journal import VERDICTS
from .settings import CHANGEABLE, EventSettings, RunConfig


class RunFolder(ResultFolder):
    RECORD = 'run.json'
    FORMAT_VERSION = 2
    REQUIRED_KEYS = ('method', 'parameters', 'parameter_files', 'input', 'result')
    ALWAYS = tuple(export.name for export in EXPORTS if not export.option)
    _ALWAYS_WITHOUT_DIGESTS = ('frames.csv', 'objects.csv', 'events.csv', 'report.html')

    def _outputs_without_digests(self, record: Record | None) -> Iterable[str]:
        if record is None:
            return ()
        return [*self._ALWAYS_WITHOUT_DIGESTS, *sorted(set(output_names(record['parameters'])) - set(self.ALWAYS))]

    def verdicts_digest(self) -> str:
        return digest_of(self.path / VERDICTS) if (self.path / VERDICTS).exists() else ''

    def missing_outputs(self, record: Record) -> list[str]:
        return [name for name in self.outputs(record) if not (self.path / name).exists()]


def excerpt_key(name: str, record: Record) -> list[object]:
    """All that decides what `clips` or `crops` holds, given the run's tables."""
    settings = (*declared(EventSettings), 'clip_lead_in') if name == 'clips' else ()
    return [record.get('verdicts', ''), *map(record['parameters'].get, settings)]


def describe_config(config: RunConfig) -> Record:
    """The keys of run.json that say how the recording is segmented."""
    return {
        'method': config.segmentation.method,
        'parameters': config.parameters,
        'parameter_files': config.segmentation.file_digests(),
    }


def differences(record: Record, wanted: Record, declarations: dict[str, Parameter]) -> dict[str, str]:
    """Each parameter in which a stored run differs from the `wanted` description, with a phrase on how.

    A parameter that no longer exists does not count, nor one that can be changed without segmenting. One that did not
    exist yet counts as having had its default.
    """
    if record['method'] != wanted['method']:
        return {'method': f'results with method={record["method"]!r}, not {wanted["method"]!r}'}
    stored: dict[str, Any] = {name: one.default for name, one in declarations.items()} | record['parameters']
    values = {name: value for name, value in wanted['parameters'].items() if name not in CHANGEABLE}
    for export in EXPORTS:
        if not values.get(export.option, True):  # an output that is there unasked does no harm
            del values[export.option]
    del values['threads']  # results do not depend on it
    # What counts is the topic that was read, whether it was named or found.
    stored['topic'] = record['input']['topic']
    if not values['topic'] or stored['topic'].lstrip('/') in ('', values['topic'].lstrip('/')):
        del values['topic']
    found = {}
    for name, digest in wanted['parameter_files'].items():
        # A file counts by its content, since it moves with the recordings.
        if name in record['parameter_files']:
            values.pop(name, None)
            if record['parameter_files'][name] != digest:
                found[name] = f'results from before the {name} file changed'
    changed = {name: value for name, value in values.items() if stored[name] != value}
    return {name: f'results with {name}={stored[name]!r}, not {value!r}' for name, value in changed.items()} | found
