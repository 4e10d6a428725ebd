"""Lines and tables go in, and text that is safe for any terminal comes out."""

import sys
from collections.abc import Mapping, Sequence
from typing import TextIO

# Below this, four decimals would show too few digits.
_SMALL = 0.001


def say(line: str, stream: TextIO | None = None) -> None:
    """Print a line that may hold a user's text: control characters, and what the terminal lacks, are spelled out."""
    stream = stream or sys.stdout
    encoding = stream.encoding or 'utf-8'
    plain = ''.join(ascii(letter)[1:-1] if letter < ' ' or '\x7f' <= letter < '\xa0' else letter for letter in line)
    print(plain.encode(encoding, 'backslashreplace').decode(encoding), file=stream, flush=True)


def say_table(columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> None:
    lines = [list(columns), *([cell(row.get(column)) for column in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say('  '.join(map(str.ljust, line, widths)).rstrip())


def cell(value: object) -> str:
    if isinstance(value, float):
        return f'{value:.3g}' if 0 < abs(value) < _SMALL else f'{value:.4f}'
    return '-' if value is None else str(value)
