"""A CSV file goes in, and the columns that were asked for come out as arrays. Its text is never held whole."""

import csv
import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_ROWS_AT_ONCE = 4096


class Words(NamedTuple):
    """A column of text in which few values differ."""

    values: tuple[str, ...]
    codes: NDArray[np.int32]
    """Each row's place in `values`."""

    def at(self, row: int) -> str:
        return self.values[self.codes[row]]

    def equals(self, value: str) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = self.codes == (self.values.index(value) if value in self.values else -1)
        return found


def read_columns(path: Path, types: Mapping[str, type], optional: Sequence[str] = ()) -> dict[str, Any]:
    """An array of the given type for each column, or `Words` for `str`. An empty number is 0.

    An `optional` column that the file lacks is left out. Any other fault raises `ValueError`.
    """
    try:
        with path.open(encoding='utf-8-sig', newline='') as file:
            rows = filter(None, csv.reader(file))
            header = next(rows, [])
            if missing := [name for name in types if name not in header and name not in optional]:
                raise ValueError(f'it has no column {missing[0]}')
            present = {name: kind for name, kind in types.items() if name in header}
            return _converted(map(operator.itemgetter(*map(header.index, present)), rows), present)
    except FileNotFoundError:
        raise ValueError(f'{path} is missing. Run the recording again with --overwrite.') from None
    except (ValueError, IndexError, OverflowError, csv.Error) as error:
        reason = 'a row is cut short' if isinstance(error, IndexError) else error
        raise ValueError(f'{path} cannot be read: {reason}. Run the recording again with --overwrite.') from None


def _converted(rows: Iterator[Sequence[str]], types: Mapping[str, type]) -> dict[str, Any]:
    words: dict[str, dict[str, int]] = {name: {} for name, kind in types.items() if kind is str}
    pieces: dict[str, list[NDArray[Any]]] = {
        name: [np.empty(0, np.int32 if kind is str else kind)] for name, kind in types.items()
    }
    while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        for (name, kind), cells in zip(types.items(), zip(*batch, strict=True), strict=True):
            if kind is str:
                codes = words[name]
                pieces[name].append(np.array([codes.setdefault(cell, len(codes)) for cell in cells], np.int32))
            else:
                number = int if issubclass(kind, np.integer) else float
                pieces[name].append(np.array([number(cell or 0) for cell in cells], kind))
    columns = {name: np.concatenate(pieces.pop(name)) for name in types}
    return columns | {name: Words(tuple(codes), columns[name]) for name, codes in words.items()}
