"""What ROS forgets about a node's parameters. Its command line goes in; whom they were for, and how typed, come out.

rclpy merges all sources into one set of values, in which a name for every node looks like a name for this one.
"""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence

from ...core.parameter_file import is_for_ros, read_node_values

_RULE = re.compile(r'(?:(?P<node>[^:]+):(?!=))?(?P<name>[^:]+):=(?P<text>.*)', re.DOTALL)


def addressed_names(arguments: Sequence[str], node_name: str, namespace: str) -> set[str]:
    """The parameters that a file's section, or `-p NODE:NAME:=VALUE`, gives to this node by its name."""
    names = {rule['name'] for rule in _rules(arguments, node_name) if rule['node']}
    for option, path in itertools.pairwise(arguments):
        if option == '--params-file':
            with contextlib.suppress(ValueError):  # ROS has accepted the file, which may be for other nodes alone
                names |= read_node_values(path, node_name, namespace).addressed
    return {name for name in names if not is_for_ros(name)}


def typed_texts(arguments: Sequence[str], node_name: str) -> dict[str, str]:
    """Each `-p` value as it was typed. ROS reads a folder named 008 or 1e3 as a number."""
    return {rule['name']: rule['text'] for rule in _rules(arguments, node_name)}


def _rules(arguments: Sequence[str], node_name: str) -> Iterator[re.Match[str]]:
    for option, value in itertools.pairwise(arguments):
        if option in ('-p', '--param') and (rule := _RULE.fullmatch(value)) and rule['node'] in (None, node_name):
            yield rule
