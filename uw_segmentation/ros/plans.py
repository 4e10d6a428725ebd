"""What the launch files and the demo start. The user's choices go in; a checked `NodePlan` for each node comes out.

This imports no ROS.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import __version__
from ..core.parameters import Parameter, declared, resolve
from ..media.discovery import DEMO, DRAWN
from ..media.live.address import is_live, without_password
from ..media.live.settings import LiveSettings
from ..media.selection import Selection
from ..media.settings import DecodeSettings
from ..methods.registry import find_method
from .launch_files.choices import Arguments, Choices, check_topic, own_values
from .settings import ReplaySettings, segmenter_settings

SCORES, SUMMARY = 'scores.csv', 'summary.json'
_FORMAT_VERSION = 1
_RECORDING = Parameter(DEMO, 'What is replayed.', name='input', is_path=True, keywords=DRAWN)
# The replay needs these to tell pauses as the segmenter would.
_TIMING = ('frame_rate', 'max_gap')
# Long enough for a small computer to compile the kernels.
_EXPERIMENT_TIMEOUT_S = 900.0


@dataclass(frozen=True)
class NodePlan:
    executable: str
    name: str
    parameters: dict[str, Any]
    remappings: dict[str, str] = field(default_factory=dict)


def plan_segmentation(given: Choices | Arguments) -> list[NodePlan]:
    """The segmenter, and after it the node that feeds it if there is an `input`."""
    choices = given if isinstance(given, Choices) else Choices(given)
    source = choices.argument('input', _check_input)
    plans = [_segmenter(choices)]
    if is_live(source):
        name = _helper_name(choices, 'stream')
        plans.append(NodePlan('stream_node', name, choices.parameters(LiveSettings, name)))
    elif source:
        parameters = {'input': source, 'method': choices.method, 'wait_for': choices.name, 'loop': True}
        timing = {name: value for name, value in plans[0].parameters.items() if name in _TIMING}
        plans.append(NodePlan('replay_node', _helper_name(choices, 'replay'), parameters | timing))
    topics = _inner_topics(choices) if source else {}
    for topic, argument in (('image_raw', 'image_topic'), ('camera_info', 'camera_info_topic')):
        if chosen := choices.argument(argument, check_topic):
            topics[topic] = chosen
    for plan in plans:
        plan.remappings.update(topics)
    return plans


def _segmenter(choices: Choices) -> NodePlan:
    """Only the values that the user chose are passed on."""
    method = choices.method
    parameters = {'method': method} | choices.parameters(segmenter_settings(method), choices.name)
    executable = 'network' if method == 'network' else 'gsm' if find_method(method).needs_video else 'kmeans'
    return NodePlan(f'{executable}_node', choices.name, parameters)


def _check_input(source: str) -> None:
    if is_live(source):
        LiveSettings(input=source)
    elif (path := _RECORDING.path(source)) and not path.exists():
        raise ValueError(f'The input {without_password(source)} does not exist.')


def _helper_name(choices: Choices, role: str) -> str:
    """Segmenters with names of their own can share a namespace, so their helpers must differ too."""
    return f'{choices.own_name}_{role}' if choices.own_name else role


def _inner_topics(choices: Choices) -> dict[str, str]:
    """The remappings of the topics between a segmenter and its helpers, for the same reason."""
    return {topic: f'{choices.own_name}/{topic}' for topic in ('image_raw', 'truth') if choices.own_name}


class Experiment:
    """Replays a recording through a method into an evaluation node. It is over when the replay ends."""

    def __init__(self, given: Choices | Arguments) -> None:
        choices = given if isinstance(given, Choices) else Choices(given)
        if not (out := choices.argument('out')):
            raise ValueError('out must name a folder for the scores.')
        self.out = Path(out).expanduser().absolute()
        if (self.out / SUMMARY).exists() or (self.out / SCORES).exists():
            raise ValueError(f'{self.out} already holds scores. Give out another folder.')
        self._method, self.segmenter = choices.method, _segmenter(choices)
        if not self.segmenter.parameters.pop('autostart', True):
            choices.note('Ignoring autostart: an experiment starts its nodes itself.')
        group = segmenter_settings(self._method)
        self._settings = resolve(group, own_values(group, self.segmenter.parameters))

        scorer, topics = _helper_name(choices, 'evaluation'), _inner_topics(choices)
        self._unfinished, self._frames = self.out / f'{SCORES}.partial', self.out / 'frames.csv.partial'
        self._replay = self._replay_settings(choices, scorer)
        # The replay decodes, so that the truth is turned with its frames.
        for name in declared(DecodeSettings):
            self.segmenter.parameters.pop(name, None)
        self.segmenter.remappings.update(topics)
        parameters = {name: value for name, value in vars(self._replay).items() if value != ''}
        self.replay = NodePlan('replay_node', _helper_name(choices, 'replay'), parameters, topics)
        remappings = topics | {'mask': f'{choices.name}/mask'}
        self.evaluation = NodePlan('evaluation_node', scorer, {'csv': str(self._unfinished)}, remappings)

    def _replay_settings(self, choices: Choices, scorer: str) -> ReplaySettings:
        parameters = declared(ReplaySettings)
        source = choices.arguments({name: parameters[name] for name in ('input', 'truth', *declared(Selection))})
        source |= {name: getattr(self._settings, name) for name in (*declared(DecodeSettings), *_TIMING)}
        driving = {'method': self._method, 'wait_for': f'{choices.name},{scorer}', 'timeout': _EXPERIMENT_TIMEOUT_S}
        replay = resolve(ReplaySettings, source, driving, {'speed': 0, 'csv': str(self._frames)})
        if is_live(replay.input):
            raise ValueError('An experiment needs a recording as its input, not live video.')
        if not replay.truth and replay.input not in DRAWN:
            raise ValueError(f'truth must say where the masks of {without_password(replay.input)} are.')
        _check_input(replay.input)
        return replay

    def prepare(self) -> None:
        """Clear away what an interrupted attempt left."""
        self.out.mkdir(parents=True, exist_ok=True)
        self._remove_partial_tables()

    def _remove_partial_tables(self) -> None:
        for path in (self._unfinished, self._frames):
            path.unlink(missing_ok=True)

    def finish(self) -> dict[str, Any]:
        """Sum up the scores. Only this makes the folder look finished."""
        # OpenCV would slow every start of a launch file.
        from ..evaluation.picture_scores import PICTURE_COLUMNS
        from ..evaluation.scores import Confusion
        from ..evaluation.tally import Tally, time_measures
        from ..runs.files import write_table
        from .nodes.score_table import SCORE_COLUMNS, read_pictures, read_times

        pictures, tally = list(read_pictures(self._unfinished, self._frames)), Tally()
        if not pictures:
            raise ValueError('No frame was scored.')
        for _, picture in pictures:
            tally.add_counts(Confusion(*picture.counts), picture.pixels)
        scores = tally.measures(self._replay.input) | time_measures(read_times(self._frames))
        summary = {
            'format_version': _FORMAT_VERSION,
            'package_version': __version__,
            'method': self._method,
            'scored_frames': scores.pop('scored_frames'),
            'scores': scores,
            'input': {name: getattr(self._replay, name) for name in ('input', 'truth', *declared(Selection))},
            'parameters': vars(self._settings),
        }
        rows = ({'stamp_ns': stamp} | picture.row() for stamp, picture in pictures)
        write_table(self.out / SCORES, list(dict.fromkeys([*SCORE_COLUMNS, *PICTURE_COLUMNS])), rows)
        self._remove_partial_tables()
        (self.out / SUMMARY).write_text(json.dumps(summary, indent=2) + '\n')
        return summary
