"""A run's findings go in, and the shapes of its timeline come out. They are no larger for a longer recording."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..findings import Findings
from .axis import Axis
from .wording import time_text

_TIME_TICKS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
_DAY_S, _HOUR_S = 86400, 3600
_MOST_POSITION_TICKS, _MOST_COUNT_TICKS = 8, 4
# The share of the width that stands for a loss of unknown length.
_MARK_SHARE = 0.012
# Columns are counted in floating point, and a frame that ends on a column's edge must not spill into the next.
_EDGE = 1e-6


@dataclass(frozen=True)
class Layout:
    columns: int
    height: int
    """Of the count. The strip of events lies below it."""
    gap: int
    strip: int
    has_axes: bool


LARGE = Layout(columns=1000, height=160, gap=4, strip=10, has_axes=True)
SMALL = Layout(columns=150, height=24, gap=2, strip=4, has_axes=False)


@dataclass(frozen=True)
class Timeline:
    """Its shapes are SVG paths within `box`."""

    start: float
    end: float
    box: str
    grid: str
    count: str
    events: str
    unjudged: str
    missing: str
    count_ticks: list[tuple[float, str]] = field(default_factory=list)
    """Each one's share of the height from the top, and its text."""
    position_ticks: list[tuple[float, str]] = field(default_factory=list)
    position_title: str = ''
    count_remark: str = ''


def draw_timeline(axis: Axis, findings: Findings, layout: Layout) -> Timeline:
    """A column shows the highest count in it, so that no peak is lost, and how much of it was not judged."""
    spans = [(axis.position_of(s.start_s), axis.position_of(s.end_s), s.frames) for s in findings.unjudged]
    start, recorded_end = float(axis.starts[0]), float(axis.ends[-1])
    mark = _MARK_SHARE * (recorded_end - start)
    marks = [(at, at + mark) for at, until, frames in spans if not frames and until <= at]
    missing = [(at, until) for at, until, frames in spans if not frames and until > at]
    end = max([recorded_end, *(until for _, until in missing + marks)])
    columns = _Columns(start, end, layout.columns)

    counts = columns.highest(axis.starts, axis.ends, findings.counts)
    events = columns.touched([(axis.starts[event.first.row], axis.ends[event.last.row]) for event in findings.events])
    lost = np.maximum(columns.shares(missing), columns.touched(marks))
    unjudged = np.minimum(columns.shares([(at, until) for at, until, frames in spans if frames]), 1 - lost)
    # An event may go on across a missing chapter, but nothing was seen in it. Only the peak must not be covered.
    is_cut = lost > 1 - _EDGE
    is_cut[counts.argmax()] &= (counts[~is_cut] == counts.max()).any()
    counts[is_cut], events[is_cut] = 0, False

    step = _round_step(max(1, findings.maxn) / _MOST_COUNT_TICKS)
    top = step * math.ceil(max(1, findings.maxn) / step) if layout.has_axes else max(1, findings.maxn)
    levels = range(0, top + 1, step) if layout.has_axes else [0]
    floor, bottom = layout.height, layout.height + layout.gap + layout.strip
    return Timeline(
        start=start,
        end=end,
        box=f'0 0 {layout.columns} {bottom}',
        grid=''.join(f'M0 {floor * (1 - level / top):.4g}H{layout.columns}' for level in levels),
        count=_bars(np.ceil(floor * counts / top), floor),
        events=_bars(layout.strip * events, bottom),
        unjudged=_bars(np.round(floor * unjudged), floor),
        missing=_bars(np.round(bottom * lost), bottom),
        **_axes(axis, start, end, [(floor * (1 - n / top) / bottom, str(n)) for n in levels])
        if layout.has_axes
        else {},
    )


class _Columns:
    """Equal stretches of the axis."""

    def __init__(self, start: float, end: float, count: int) -> None:
        self._start, self._count, self._width = start, count, (end - start) / count

    def highest(self, starts: NDArray[Any], ends: NDArray[Any], values: NDArray[Any]) -> NDArray[np.int64]:
        """For each column, the highest value among the spans that touch it."""
        firsts = np.floor((starts - self._start) / self._width + _EDGE).astype(int).clip(0, self._count - 1)
        stops = np.ceil((ends - self._start) / self._width - _EDGE).astype(int)
        highest, shown = np.zeros(self._count, np.int64), values > 0
        np.maximum.at(highest, firsts[shown], values[shown])
        for wide in np.flatnonzero(shown & (stops > firsts + 1)):
            covered = highest[firsts[wide] : stops[wide]]
            np.maximum(covered, values[wide], out=covered)
        return highest

    def touched(self, spans: list[tuple[float, float]]) -> NDArray[np.bool_]:
        starts, ends = np.reshape(spans, (-1, 2)).T
        return self.highest(starts, ends, np.ones(len(spans), np.int64)) > 0

    def shares(self, spans: list[tuple[float, float]]) -> NDArray[np.float64]:
        """How much of each column the spans cover. They are in order, and do not overlap."""
        if not spans:
            return np.zeros(self._count)
        lengths = np.diff(spans)[:, 0]
        covered_so_far = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
        edges = self._start + self._width * np.arange(self._count + 1)
        return (np.diff(np.interp(edges, np.ravel(spans), covered_so_far.ravel())) / self._width).clip(0, 1)


def _bars(heights: NDArray[Any], floor: int) -> str:
    """The outline of the columns, with a step wherever their height changes, and broken where they have none."""
    if not heights.any():
        return ''
    runs = ((height, len(list(run))) for height, run in itertools.groupby(heights.astype(int).tolist()))
    steps = (f'V{floor - height}h{width}' if height else f'V{floor}m{width} 0' for height, width in runs)
    return f'M0 {floor}{"".join(steps)}V{floor}'


def _round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20 and so on that reaches `least`."""
    return next(step for power in itertools.count() for digit in (1, 2, 5) if (step := digit * 10**power) >= least)


def _axes(axis: Axis, start: float, end: float, count_ticks: list[tuple[float, str]]) -> dict[str, Any]:
    column = (end - start) / LARGE.columns
    remark = f', the most in each {axis.length_text(column)}' if column > 1 else ''
    least = (end - start) / _MOST_POSITION_TICKS
    if axis.is_time:
        step = next((tick for tick in _TIME_TICKS_S if tick >= least), _DAY_S * _round_step(least / _DAY_S))
        title = f'Time since the recording began, in {"hours:" * (end >= _HOUR_S)}minutes:seconds'
    else:
        step, title = _round_step(least), 'Photographs in their order, by number'
    ticks = []
    for tick in (step * np.arange(math.ceil(start / step - _EDGE), end / step)).tolist():
        # A photograph's number stands under its middle.
        position, text = (tick, time_text(tick, int(step < 1))) if axis.is_time else (tick + 0.5, f'{tick:.0f}')
        ticks.append(((position - start) / (end - start), text))
    return {'count_ticks': count_ticks, 'position_ticks': ticks, 'position_title': title, 'count_remark': remark}
