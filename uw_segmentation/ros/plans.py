"""What the launch files and the demo start. Launch arguments go in; a checked `NodePlan` for each node comes out.

This imports no ROS.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import __version__
from ..core.parameter_file import read_parameter_file
from ..core.parameters import Parameter, declared, resolve, retired, without_retired
from ..media.selection import Selection
from ..media.settings import DecodeSettings
from ..methods.registry import METHODS, find_method, node_name
from .settings import ReplaySettings, segmenter_settings

SCORES, SUMMARY = 'scores.csv', 'summary.json'
_FORMAT_VERSION = 1
_DEFAULT_METHOD = 'gsm'
# The replay needs these to tell pauses as the segmenter would.
_TIMING = ('frame_rate', 'max_gap')
_NOT_PARAMETERS = ('method', 'namespace', 'params_file')
# Long enough for a small computer to compile the kernels.
_EXPERIMENT_TIMEOUT_S = 900.0
_SIM_TIME = Parameter(False, 'Use the time on /clock.', name='use_sim_time')

Arguments = Mapping[str, str]
"""Launch arguments by name. An empty one was not given, and overrides nothing."""


@dataclass(frozen=True)
class NodePlan:
    executable: str
    name: str
    parameters: dict[str, Any]
    remappings: dict[str, str] = field(default_factory=dict)


def segmentation_arguments() -> dict[str, str]:
    """The description of each argument of `segmentation.launch.py`."""
    return _node_arguments() | {
        'image_topic': 'The camera topic, of type Image or CompressedImage. Default: image_raw.',
        'input': 'A video, an image folder, a bag or demo, to replay in a loop in place of a camera.',
    }


def experiment_arguments() -> dict[str, str]:
    """The description of each argument of `experiment.launch.py`."""
    replay = declared(ReplaySettings)
    return (
        _node_arguments()
        | {name: _described(replay[name]) for name in ('input', 'truth', *declared(Selection))}
        | {'out': f'A folder for {SCORES} and {SUMMARY}, which must not hold a finished experiment. Required.'}
    )


def _node_arguments() -> dict[str, str]:
    by_name: dict[str, dict[str, Parameter]] = {}
    for method in METHODS:
        for name, declaration in declared(segmenter_settings(method)).items():
            by_name.setdefault(name, {})[method] = declaration
    return {
        'method': (
            f'One of {", ".join(METHODS)}, or your own as an entry point or module:Class, whose parameters are '
            'then arguments too. It also names the node. Default: gsm.'
        ),
        'namespace': 'The namespace of the nodes and their relative topics.',
        'params_file': 'A ROS parameter file. It overrides the preset, and arguments override it.',
        _SIM_TIME.name: _described(_SIM_TIME),
    } | {name: _described_for(users) for name, users in by_name.items()}


def _described_for(users: dict[str, Parameter]) -> str:
    """Methods may differ in a parameter's default, or lack it."""
    by_text: dict[str, list[str]] = {}
    for method, declaration in users.items():
        by_text.setdefault(_described(declaration), []).append(method)
    return ' '.join(
        text if len(methods) == len(METHODS) else f'[{", ".join(methods)}] {text}' for text, methods in by_text.items()
    )


def _described(declaration: Parameter) -> str:
    unit = f' ({declaration.unit})' if declaration.unit else ''
    default = f' Default: {declaration.default}.' if declaration.default != '' else ''
    return f'{declaration.help} Accepts {declaration.accepts}{unit}.{default}'


def method_arguments(arguments: Arguments, namespace: str) -> list[str]:
    """The arguments that the chosen method takes. Those of a user's own method cannot be declared in advance."""
    group = segmenter_settings(_method_and_file(arguments, namespace)[0])
    return [*declared(group), *retired(group)]


def _method_and_file(arguments: Arguments, namespace: str) -> tuple[str, dict[str, Any]]:
    """The method, which the parameter file may name, and the file's other values."""
    method, path = arguments.get('method'), arguments.get('params_file')
    from_file = read_parameter_file(path, node_name(method or _DEFAULT_METHOD), namespace) if path else {}
    named_in_file = str(from_file.pop('method', _DEFAULT_METHOD))
    return method or named_in_file, from_file


def _segmenter(arguments: Arguments, namespace: str) -> NodePlan:
    """Only the values that the user chose are passed on, checked."""
    method, from_file = _method_and_file(arguments, namespace)
    group = segmenter_settings(method)
    # With the parameters of our other methods, so that giving one of those is refused.
    names = [*_node_arguments(), *declared(group), *retired(group)]
    given = {name: arguments[name] for name in names if arguments.get(name) and name not in _NOT_PARAMETERS}
    given = without_retired(group, from_file | given)
    parameters: dict[str, Any] = {'method': method}
    if _SIM_TIME.name in given:
        parameters[_SIM_TIME.name] = _SIM_TIME.coerce(given.pop(_SIM_TIME.name))
    settings = resolve(group, given)
    parameters |= {name: getattr(settings, name) for name in given}
    return NodePlan('gsm_node' if find_method(method).needs_video else 'kmeans_node', node_name(method), parameters)


def plan_segmentation(arguments: Arguments, namespace: str = '') -> list[NodePlan]:
    segmenter = _segmenter(arguments, namespace)
    plans = [segmenter]
    if source := arguments.get('input'):
        method = segmenter.parameters['method']
        parameters = {'input': source, 'method': method, 'wait_for': segmenter.name, 'loop': True}
        timing = {name: value for name, value in segmenter.parameters.items() if name in _TIMING}
        plans.append(NodePlan('replay_node', 'replay', parameters | timing))
    if topic := arguments.get('image_topic'):
        for plan in plans:
            plan.remappings['image_raw'] = topic
    return plans


class Experiment:
    """Replays a recording through a method into an evaluation node. It is over when the replay ends."""

    def __init__(self, arguments: Arguments, namespace: str = '') -> None:
        if not arguments.get('out'):
            raise ValueError('out must name a folder for the scores.')
        self.out = Path(arguments['out']).expanduser().absolute()
        if (self.out / SUMMARY).exists() or (self.out / SCORES).exists():
            raise ValueError(f'{self.out} already holds scores. Give out another folder.')
        self.segmenter = _segmenter(arguments, namespace)
        self._method, node = self.segmenter.parameters['method'], self.segmenter.name
        self._settings = resolve(segmenter_settings(self._method), self._own_parameters())

        source = {name: arguments[name] for name in ('input', 'truth', *declared(Selection)) if arguments.get(name)}
        # The replay decodes, so that the truth is turned with its frames.
        source |= {name: getattr(self._settings, name) for name in (*declared(DecodeSettings), *_TIMING)}
        for name in declared(DecodeSettings):
            self.segmenter.parameters.pop(name, None)
        driving = {'method': self._method, 'wait_for': f'{node},evaluation', 'timeout': _EXPERIMENT_TIMEOUT_S}
        self._replay = resolve(ReplaySettings, source, driving, {'speed': 0})
        if not self._replay.truth and self._replay.input != 'demo':
            raise ValueError(f'truth must say where the masks of {self._replay.input} are.')

        self.replay = NodePlan('replay_node', 'replay', {k: v for k, v in vars(self._replay).items() if v != ''})
        self._unfinished = self.out / f'{SCORES}.partial'
        remappings = {'mask': f'{node}/mask'}
        self.evaluation = NodePlan('evaluation_node', 'evaluation', {'csv': str(self._unfinished)}, remappings)

    def _own_parameters(self) -> dict[str, Any]:
        return {k: v for k, v in self.segmenter.parameters.items() if k not in ('method', _SIM_TIME.name)}

    def prepare(self) -> None:
        """Clear away what an interrupted attempt left."""
        self.out.mkdir(parents=True, exist_ok=True)
        self._unfinished.unlink(missing_ok=True)

    def finish(self) -> dict[str, Any]:
        """Sum up the scores. Only this makes the folder look finished."""
        # OpenCV would slow every start of a launch file.
        from ..evaluation.scores import Confusion
        from .nodes.score_table import read_counts

        counts = read_counts(self._unfinished)
        if not counts:
            raise ValueError('No frame was scored.')
        summary = {
            'format_version': _FORMAT_VERSION,
            'package_version': __version__,
            'method': self._method,
            'scored_frames': len(counts),
            'scores': sum(counts, Confusion()).scores(),
            'input': {name: getattr(self._replay, name) for name in ('input', 'truth', *declared(Selection))},
            'parameters': vars(self._settings),
        }
        self._unfinished.rename(self.out / SCORES)
        (self.out / SUMMARY).write_text(json.dumps(summary, indent=2) + '\n')
        return summary
