"""The parameters of a run that are not its method's. Importing this loads no algorithm."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..core.parameters import Settings, check_names, declared, parameter, resolve
from ..media.selection import Selection
from ..media.settings import DecodeSettings
from ..methods.registry import find_method
from ..methods.settings import PipelineSettings


@dataclass(frozen=True)
class EventSettings(Settings):
    event_threshold: float = parameter(
        0.0005, 'A frame is active when at least this share of it is foreground.', minimum=0, maximum=1
    )
    event_min_length: float = parameter(0.3, 'Shorter events are dropped.', unit='s', minimum=0)
    event_merge_gap: float = parameter(1.0, 'Activity that pauses for no longer is one event.', unit='s', minimum=0)


@dataclass(frozen=True)
class OutputSettings(Settings):
    masks: bool = parameter(False, 'Write masks/, with a PNG for each frame.')
    overlay: bool = parameter(False, 'Write overlay.mp4, the video with its foreground outlined.')
    mcap: bool = parameter(False, "Write results.mcap, with the nodes' mask and metrics topics.")


@dataclass(frozen=True)
class SegmentationConfig:
    """Everything that decides the masks of a recording."""

    method: str
    settings: PipelineSettings
    decoding: DecodeSettings
    selection: Selection

    @classmethod
    def of(cls, method: str, values: Mapping[str, Any]) -> 'SegmentationConfig':
        """Share out flat parameters among their groups. A wrong name or value raises `ValueError`."""
        group = find_method(method).settings
        check_names(values, [*declared(group), *declared(DecodeSettings), *declared(Selection)], f'{method} parameter')
        settings = resolve(group, pick(group, values))
        from ..pipeline import Segmenter

        Segmenter(method, settings)  # a file that a parameter names fails now, and not once for each job
        # Workers on other machines start in another folder.
        settings = resolve(group, asdict(settings), {name: file.absolute() for name, file in _files(settings).items()})
        return cls(
            method, settings, DecodeSettings(**pick(DecodeSettings, values)), Selection(**pick(Selection, values))
        )

    @property
    def parameters(self) -> dict[str, Any]:
        return asdict(self.settings) | asdict(self.decoding) | asdict(self.selection)

    @property
    def files(self) -> dict[str, Path]:
        """The files that parameters name."""
        return _files(self.settings)


def pick(group: type[Settings], values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `values` that `group` declares."""
    return {name: values[name] for name in declared(group) if name in values}


def _files(settings: Settings) -> dict[str, Path]:
    texts = {name: getattr(settings, name) for name, one in declared(type(settings)).items() if one.accepts == 'text'}
    return {name: file for name, text in texts.items() if (file := Path(text).expanduser()).is_file()}


Recipe = SegmentationConfig
