"""Puts files in the order that the numbers in their names mean."""

import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

_DOTTED_NUMBERS = re.compile(r'(\d+(?:\.\d+)*)')
_DATE_FIELDS = 3
# Seconds since 1970 have at least nine digits. A float leaves seven for their fraction, so more are nanoseconds.
_EPOCH_DIGITS, _FLOAT_DECIMALS = 9, 7

# Where numbers stand in names of one pattern: the text before them, and how many the dots join.
_Column = tuple[tuple[str, ...], int]


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """`frame2` comes before `Frame10`, `0.12` before `0.2`, and `dive1.2` before `dive1.10`.

    Whether the digits after a dot are a fraction or a count is settled for all names of one pattern together.
    """
    parsed = {path: _parse(path.name) for path in paths}
    columns: dict[_Column, list[list[str]]] = defaultdict(list)
    for numbers, _ in parsed.values():
        for column, fields in numbers:
            columns[column].append(fields)
    fractional = {column for column, rows in columns.items() if _end_in_fractions(rows)}

    def key(path: Path) -> tuple[list[tuple[str, list[Decimal]]], str]:
        numbers, rest = parsed[path]
        parts = []
        for column, fields in numbers:
            values = [*fields[:-2], '.'.join(fields[-2:])] if column in fractional else fields
            parts.append((column[0][-1], [Decimal(value) for value in values]))
        return [*parts, (rest, [])], path.name

    return sorted(parsed, key=key)


def _parse(name: str) -> tuple[list[tuple[_Column, list[str]]], str]:
    """Each run of numbers that dots join, with its column, and the text after the last."""
    pieces = _DOTTED_NUMBERS.split(name.casefold())
    texts, runs = pieces[::2], [run.split('.') for run in pieces[1::2]]
    return [((tuple(texts[: place + 1]), len(fields)), fields) for place, fields in enumerate(runs)], texts[-1]


def _end_in_fractions(rows: list[list[str]]) -> bool:
    """Whether the last fields are decimals, rather than counts, parts of a date, or unpadded nanoseconds."""
    field_count, last_fields = len(rows[0]), [fields[-1] for fields in rows if fields[-1] != '0']
    if field_count in (1, _DATE_FIELDS):
        return False
    if any(digits.startswith('0') for digits in last_fields):
        return True
    # A fraction of varying length is written without a last zero, but every tenth count has one.
    if field_count > _DATE_FIELDS or any(digits.endswith('0') for digits in last_fields):
        return False
    return not any(len(whole) >= _EPOCH_DIGITS and len(digits) > _FLOAT_DECIMALS for whole, digits in rows)
