"""A suite's rows go in, and Markdown tables come out."""

from collections.abc import Iterable, Iterator, Sequence

from .harness import Row


def markdown(rows: Sequence[Row]) -> str:
    """Rows that name a column share one table, with a line for each case. The others get a table of their own."""
    tables = [_by_column([row for row in rows if row.column]), _plain([row for row in rows if not row.column])]
    return '\n\n'.join(filter(None, tables))


def _by_column(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(row.column for row in rows))
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for row in rows:
        cell = _figure(row.ours, row.unit) + (f' ({speed_up})' if (speed_up := _speed_up(row)) else '')
        cells.setdefault((row.case, row.peer_name), {})[row.column] = cell
    lines = [(case, *(line.get(column, '') for column in columns), peer) for (case, peer), line in cells.items()]
    header = 'case', *columns, 'in brackets, the speed-up over'
    end = None if any(row.peer_name for row in rows) else -1
    return _table(header[:end], [line[:end] for line in lines])


def _plain(rows: Sequence[Row]) -> str:
    lines = [
        (row.case, _figure(row.ours, row.unit), row.peer_name, _figure(row.peer, row.unit), _speed_up(row))
        for row in rows
    ]
    return _table(('case', 'ours', 'peer or floor', 'theirs', 'speed-up'), lines)


def _table(header: Sequence[str], lines: Sequence[Iterable[str]]) -> str:
    def texts() -> Iterator[str]:
        yield f'| {" | ".join(header)} |'
        yield '|---' * len(header) + '|'
        yield from (f'| {" | ".join(line)} |' for line in lines)

    return '\n'.join(texts()) if lines else ''


def _speed_up(row: Row) -> str:
    return f'{_number(row.peer / row.ours)}x' if row.peer is not None and row.ours > 0 else ''


def _figure(value: float | None, unit: str) -> str:
    return '' if value is None else f'{_number(value)} {unit}'


def _number(value: float) -> str:
    """No more digits than a second run would repeat."""
    decimals = 0 if isinstance(value, int) or abs(value) >= 20 else 1 if abs(value) >= 2 else 2
    return f'{value:,.{decimals}f}'
