"""Command-line options, derived from the declared parameters. Parsed options go in, and a checked config comes out."""

import argparse
import contextlib
import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.parameters import Parameter, retired, without_foreign
from ..methods.registry import METHODS, find_method, node_name
from ..ros.settings import LIVE_ONLY
from ..runs.settings import READING, SegmentationConfig, method_parameters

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
        help = help if declaration.help else argparse.SUPPRESS
        action: Any = argparse.BooleanOptionalAction if is_flag else 'store'
        for spelling in dict.fromkeys((name.replace('_', '-'), name)):
            group.add_argument(f'--{spelling}', dest=name, action=action, default=argparse.SUPPRESS, help=help)
            help = argparse.SUPPRESS


def add_segmentation(parser: argparse.ArgumentParser) -> None:
    """Add the options of reading and of the methods. Call this last, so that a user's method takes no name in use.

    Which options exist depends on the method, so the command line is read ahead for it, from the parser's `words`.
    """
    _add_method_choice(parser)
    add_parameters(parser, 'reading', READING)
    words = parser.get_default('words') or []
    try:
        method, from_file = _method_and_file_values(words)
        names = _add_method_options(parser, list(METHODS) if method in METHODS else [method])
        parser.set_defaults(method_choice=(method, from_file, {*READING, *names}))
    except ValueError as error:
        parser.set_defaults(method_choice=error)
        # The method's options are now unknown, but a complaint about them would hide the cause.
        for option in {word.partition('=')[0] for word in words if word.startswith('--')} - {'--'}:
            with contextlib.suppress(argparse.ArgumentError):
                parser.add_argument(option, nargs='?', dest='unknown', help=argparse.SUPPRESS)


def segmentation_config(arguments: argparse.Namespace) -> SegmentationConfig:
    """Options override the parameter file."""
    if isinstance(arguments.method_choice, ValueError):
        raise arguments.method_choice
    method, from_file, names = arguments.method_choice
    given = {name: value for name, value in vars(arguments).items() if name in names}
    return SegmentationConfig.of(method, from_file | given)


def add_inputs_and_out(parser: argparse.ArgumentParser, out_help: str) -> None:
    parser.usage = '%(prog)s INPUT [INPUT ...] --out DIR [options]'
    kinds = 'a video, a bag, an image folder, a folder to search for them, or demo'
    parser.add_argument('inputs', nargs='+', metavar='INPUT', help=kinds)
    parser.add_argument('--out', '-o', type=Path, required=True, metavar='DIR', help=out_help)


def add_jobs(parser: argparse.ArgumentParser) -> None:
    def count(text: str) -> int:
        if int(text) < 0:
            raise ValueError
        return int(text)

    parser.add_argument('--jobs', '-j', type=count, default=0, help='how many to run at once (default: one per core)')


def add_batch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--scheduler', default='', metavar='ADDRESS', help='run on a Dask cluster with shared storage')
    parser.add_argument('--overwrite', action='store_true', help='replace earlier results')


def _add_method_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--method',
        help=f'{", ".join(METHODS)}, or your own as module:Class. '
        'gsm (default) finds what moves, kmeans what is not water, network animals by their looks',
    )
    parser.add_argument('--params-file', type=Path, metavar='YAML', help='a ROS parameter file; options override it')


def _method_and_file_values(words: list[str]) -> tuple[str, dict[str, Any]]:
    ahead = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    _add_method_choice(ahead)
    try:
        choice, _ = ahead.parse_known_args(words)
    except argparse.ArgumentError as error:
        raise ValueError(error) from None
    if not choice.params_file:
        return choice.method or _DEFAULT_METHOD, {}
    from ..core.parameter_file import read_node_values

    found = read_node_values(choice.params_file, node_name(choice.method or _DEFAULT_METHOD))
    method = choice.method or str(found.values.get('method', _DEFAULT_METHOD))
    ours = {*method_parameters(method), *retired(find_method(method).settings), *READING} - set(LIVE_ONLY)
    # A vehicle's file also holds parameters for other nodes, and some that only a live node has.
    values = without_foreign([*ours, *LIVE_ONLY, 'method'], found.values, found.addressed)
    return method, {name: value for name, value in values.items() if name in ours}


def _add_method_options(parser: argparse.ArgumentParser, methods: list[str]) -> list[str]:
    """Group the parameters by the methods that have them. Returns their names."""
    by_name: dict[str, dict[str, Parameter]] = {}
    for method in methods:
        gone = retired(find_method(method).settings)
        hidden = {name: dataclasses.replace(declaration, help='') for name, declaration in gone.items()}
        for name, declaration in (hidden | method_parameters(method)).items():
            by_name.setdefault(name, {})[method] = declaration
    by_title: dict[str, dict[str, Parameter]] = {}
    for name, users in by_name.items():
        title = 'every method (with the defaults of gsm)' if len(users) == len(METHODS) else ', '.join(users)
        first = next(iter(users.values()))
        if len(users) < len(METHODS):
            others = [(method, own) for method, own in users.items() if own.help != first.help]
            meanings = [f'For {method}: {own.help} There the default is {own.default}.' for method, own in others]
            first = dataclasses.replace(first, help=' '.join([first.help, *meanings]))
        by_title.setdefault(title, {})[name] = first
    try:
        for title, parameters in by_title.items():
            add_parameters(parser, f'parameters of {title}', parameters)
    except argparse.ArgumentError as error:
        raise ValueError(f'The method {methods[0]} has a parameter whose name is taken: {error}.') from None
    return list(by_name)
