"""What is asked of a run. Flat parameters go in, and checked groups come out. Importing this loads no algorithm."""

import inspect
from collections.abc import Mapping
from dataclasses import asdict, dataclass, make_dataclass, replace
from pathlib import Path
from typing import Any

from ..core.parameters import (
    Parameter,
    Settings,
    check_names,
    declared,
    named_paths,
    parameter,
    resolve,
    without_retired,
)
from ..media.selection import Selection
from ..media.settings import DecodeSettings, SensorSettings
from ..methods.registry import METHODS, find_method
from ..methods.settings import PipelineSettings
from .exports import EXCERPTS, EXPORTS
from .files import digest_of

READING = declared(Selection) | declared(DecodeSettings)
"""The parameters that choose and decode frames, whatever the method."""


@dataclass(frozen=True)
class EventSettings(Settings):
    event_threshold: float = parameter(
        0.0005, 'A frame with an animal is active when at least this share of it is foreground.', minimum=0, maximum=1
    )
    event_min_length: float = parameter(0.3, 'Shorter events are dropped.', unit='s', minimum=0)
    event_merge_gap: float = parameter(1.0, 'Activity that pauses for no longer is one event.', unit='s', minimum=0)


_OUTPUT_FLAGS = [(export.option, bool, parameter(False, export.help)) for export in EXPORTS if export.option]


@dataclass(frozen=True)
class OutputSettings(make_dataclass('OutputFlags', _OUTPUT_FLAGS, bases=(SensorSettings,), frozen=True)):  # type: ignore[misc]
    """A flag for each of the `EXPORTS` that is written on request, and what goes into them."""

    clip_lead_in: float = parameter(2.0, 'A clip begins this long before its event.', unit='s', minimum=0, maximum=600)


CHANGEABLE = (*declared(EventSettings), 'clip_lead_in', 'sensors', *EXCERPTS)
"""The parameters that a finished run can take without being segmented again."""


@dataclass(frozen=True)
class SegmentationConfig:
    """Everything that decides the masks of a recording."""

    method: str
    settings: PipelineSettings
    decoding: DecodeSettings
    selection: Selection

    @classmethod
    def of(cls, method: str, values: Mapping[str, Any]) -> 'SegmentationConfig':
        """Check the parameters and the files that they name, so that a mistake fails now and not once in each job."""
        from ..pipeline import Segmenter

        config = cls.from_parameters(method, values)
        Segmenter(method, config.settings)
        return config

    @classmethod
    def from_parameters(cls, method: str, values: Mapping[str, Any]) -> 'SegmentationConfig':
        """Share out flat parameters among their groups. A wrong name or value raises `ValueError`."""
        group = find_method(method).settings
        values = without_retired(group, values)
        check_names(values, method_parameters(method) | READING, f'{method} parameter')
        settings = resolve(group, pick(group, values))
        # Workers on other machines start in another folder.
        absolute = {name: path.absolute() for name, path in named_paths(settings).items()}
        decoding, selection = DecodeSettings(**pick(DecodeSettings, values)), Selection(**pick(Selection, values))
        return cls(method, resolve(group, asdict(settings), absolute), decoding, selection)

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker must find a user's method by its name before it can import the class of its settings.
        return self.from_parameters, (self.method, self.parameters)

    @property
    def parameters(self) -> dict[str, Any]:
        return asdict(self.settings) | asdict(self.decoding) | asdict(self.selection)

    @property
    def files(self) -> dict[str, Path]:
        """The files that parameters name, and under `method` the source of a user's own method."""
        paths = named_paths(self.settings)
        return paths | _weights_beside(paths) | _source_of(self.method)

    def file_digests(self) -> dict[str, str]:
        return {name: digest_of(file.resolve()) for name, file in self.files.items()}


@dataclass(frozen=True)
class RunConfig:
    """What is asked of each recording of a batch."""

    segmentation: SegmentationConfig
    events: EventSettings
    outputs: OutputSettings
    given: frozenset[str] = frozenset()
    """The parameters that the user named, whatever their values."""

    @property
    def declarations(self) -> dict[str, Parameter]:
        return declared(type(self.segmentation.settings)) | READING | declared(EventSettings) | declared(OutputSettings)

    @property
    def parameters(self) -> dict[str, Any]:
        return self.segmentation.parameters | asdict(self.events) | asdict(self.outputs)

    def asked_changes(self) -> dict[str, Any]:
        """The `CHANGEABLE` parameters that the user wants. A finished run keeps its own values of the others."""
        asked = self.given | (self.declarations.keys() - self.left_at_default())
        values = {name: self.parameters[name] for name in CHANGEABLE if name in asked}
        return {name: value for name, value in values.items() if value or name not in EXCERPTS}

    def with_event_settings(self, values: Mapping[str, Any]) -> 'RunConfig':
        return replace(self, events=EventSettings(**asdict(self.events) | dict(values)))

    def left_at_default(self) -> set[str]:
        values = self.parameters
        return {name for name, declaration in self.declarations.items() if values[name] == declaration.default}


def method_parameters(method: str) -> dict[str, Parameter]:
    """The parameters of a method. One of a user's that takes a name of the run's own raises `ValueError`."""
    parameters = declared(find_method(method).settings)
    if clashes := parameters.keys() & {'method', *READING, *declared(EventSettings), *declared(OutputSettings)}:
        raise ValueError(f'The method {method} has a parameter {min(clashes)}, but that name is taken. Rename it.')
    return parameters


def pick(group: type[Settings], values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `values` that `group` declares."""
    return {name: values[name] for name in declared(group) if name in values}


def _weights_beside(paths: Mapping[str, Path]) -> dict[str, Path]:
    """Exporters may keep an ONNX model's weights in a second file, so that new weights leave the first as it was."""
    return {
        f'{name}_data': weights
        for name, path in paths.items()
        for ending in ('.data', '_data')
        if path.suffix == '.onnx' and (weights := path.with_name(path.name + ending)).is_file()
    }


def _source_of(method: str) -> dict[str, Path]:
    """Results from before a user edited their method must not pass for those of the method as it is now."""
    if method in METHODS:
        return {}
    for base in find_method(method).load().__mro__:
        file = getattr(inspect.getmodule(base), '__file__', None)
        if file and not base.__module__.startswith('uw_segmentation.'):
            return {'method': Path(file)}
    return {}
