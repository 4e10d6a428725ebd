"""Describes the launch arguments. The nodes' parameters go in; the texts that `--show-args` prints come out."""

from ...core.parameters import Parameter, declared
from ...media.live.settings import LiveSettings
from ...media.selection import Selection
from ...methods.registry import METHODS
from ..plans import SCORES, SUMMARY
from ..settings import ReplaySettings, segmenter_settings
from .choices import RESPAWN, SIM_TIME


def segmentation_arguments() -> dict[str, str]:
    """The description of each argument of `segmentation.launch.py`."""
    live = {name: _described(declaration) for name, declaration in declared(LiveSettings).items()}
    sources = {
        'image_topic': 'The camera topic: Image, CompressedImage or H.264. Default: image_raw.',
        'camera_info_topic': "The camera's calibration. Default: camera_info beside the image topic.",
        'input': f'{declared(LiveSettings)["input"].help} Or a recording or demo, to replay in a loop.',
    }
    return _node_arguments() | live | sources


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
            'then arguments too. Default: gsm.'
        ),
        'name': "The name of the segmentation node, and so of its topics. Default: the method's.",
        'namespace': 'The namespace of the nodes and their relative topics.',
        'params_file': 'A ROS parameter file. It overrides the preset, and arguments override it.',
        RESPAWN.name: _described(RESPAWN),
        SIM_TIME.name: _described(SIM_TIME),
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
