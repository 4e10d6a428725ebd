"""A sweep's ranking goes in, and a PNG of accuracy against speed comes out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from .evaluation import LOWER_IS_BETTER

_MOST_NAMED = 20
_WINNER_SIZE, _POINT_SIZE = 220, 45


def plot(path: Path, ranking: Sequence[Mapping[str, Any]], measure: str) -> None:
    """Points carry their rank, since names would overlap. The legend names the best."""
    figure = Figure(figsize=(7, 5), dpi=120)
    axes = figure.subplots()
    colors = {method: f'C{number}' for number, method in enumerate(dict.fromkeys(row['method'] for row in ranking))}
    for row in ranking[:_MOST_NAMED]:
        point, rank = (row['processing_ms'], row[measure]), row['rank']
        label = f'{rank}  {row["candidate"]}'.replace('$', r'\$')
        marker, size = ('*', _WINNER_SIZE) if rank == 1 else ('o', _POINT_SIZE)
        axes.scatter(*point, size, colors[row['method']], marker=marker, label=label, zorder=3)
        axes.annotate(str(rank), point, xytext=(6, 4), textcoords='offset points')
    if rest := [(row['processing_ms'], row[measure], colors[row['method']]) for row in ranking[_MOST_NAMED:]]:
        times, scores, point_colors = zip(*rest, strict=True)
        axes.scatter(times, scores, _POINT_SIZE, point_colors, zorder=2)
    better = 'lower' if measure in LOWER_IS_BETTER else 'higher'
    axes.set(xscale='log', xlabel='ms a frame (lower is better)', ylabel=f'{measure} ({better} is better)')
    axes.margins(0.12)
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 5 * low else range(1, 10)))
    axes.xaxis.set_major_formatter('{x:g}')
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend(loc='upper left', bbox_to_anchor=(1.02, 1), frameon=False)
    figure.savefig(path, bbox_inches='tight')
