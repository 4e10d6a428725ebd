"""Command-line options, derived from the declared parameters."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.parameters import Parameter, declared
from ..media.selection import Selection
from ..media.settings import DecodeSettings
from ..methods.registry import METHODS
from ..ros.settings import LIVE_ONLY
from ..runs.settings import SegmentationConfig

_DEFAULT_METHOD = 'gsm'


def add_parameters(parser: argparse.ArgumentParser, title: str, parameters: Mapping[str, Parameter]) -> None:
    """An option that is not given is absent from the result, so that it overrides nothing."""
    group = parser.add_argument_group(title)
    for name, declaration in parameters.items():
        default = f'{declaration.default} {declaration.unit}'.strip()
        choices = f' Accepts {declaration.accepts}.' if declaration.choices else ''
        is_flag = isinstance(declaration.default, bool)
        shown = f' (default: {default})' if default and declaration.default is not False else ''
        help = f'{declaration.help}{choices}{shown}'.replace('%', '%%')
        action: Any = argparse.BooleanOptionalAction if is_flag else 'store'
        for spelling in dict.fromkeys((name.replace('_', '-'), name)):
            group.add_argument(f'--{spelling}', dest=name, action=action, default=argparse.SUPPRESS, help=help)
            help = argparse.SUPPRESS


def add_segmentation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--method',
        help=f'{", ".join(METHODS)}. gsm (default) finds what moves, kmeans what is not water',
    )
    parser.add_argument('--params-file', type=Path, metavar='YAML', help='a ROS parameter file; options override it')
    add_parameters(parser, 'reading', declared(Selection) | declared(DecodeSettings))
    by_methods: dict[str, dict[str, Parameter]] = {}
    for name, users in _method_parameters().items():
        title = 'every method (with the defaults of gsm)' if len(users) == len(METHODS) else ', '.join(users)
        by_methods.setdefault(title, {})[name] = next(iter(users.values()))
    for title, parameters in by_methods.items():
        add_parameters(parser, f'parameters of {title}', parameters)


def segmentation_config(arguments: argparse.Namespace) -> SegmentationConfig:
    values: dict[str, Any] = {}
    if arguments.params_file:
        from ..core.parameter_file import read_parameter_file

        from_file = read_parameter_file(arguments.params_file, arguments.method or _DEFAULT_METHOD)
        values = {name: value for name, value in from_file.items() if name not in LIVE_ONLY}
    names = {*_method_parameters(), *declared(Selection), *declared(DecodeSettings)}
    method = str(values.pop('method', _DEFAULT_METHOD))
    given = {name: value for name, value in vars(arguments).items() if name in names}
    return SegmentationConfig.of(arguments.method or method, values | given)


def add_jobs(parser: argparse.ArgumentParser) -> None:
    def count(text: str) -> int:
        if int(text) < 0:
            raise ValueError
        return int(text)

    parser.add_argument('--jobs', '-j', type=count, default=0, help='how many to run at once (default: one per core)')


def add_batch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--scheduler', default='', metavar='ADDRESS', help='run on a Dask cluster with shared storage')
    parser.add_argument('--overwrite', action='store_true', help='replace earlier results')


def _method_parameters() -> dict[str, dict[str, Parameter]]:
    """Each name, as each method that has it declares it."""
    found: dict[str, dict[str, Parameter]] = {}
    for method, about in METHODS.items():
        for name, declaration in declared(about.settings).items():
            found.setdefault(name, {})[method] = declaration
    return found


add_recipe, recipe_from = add_segmentation, segmentation_config
