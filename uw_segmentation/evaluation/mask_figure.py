"""The papers' side-by-side figure. Ranked candidates go in, and a PNG with a row for each picture comes out.

A sweep keeps no masks, so the few candidates that are shown run once more.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from textwrap import fill

import cv2
import numpy as np

from ..core.types import Image
from ..imaging.drawing import as_bgr
from ..runs.jobs import JobContext, Workers, explain, run_jobs
from ..runs.segmenting import RecordingSegmenter
from ..runs.views import fitted
from .scores import Confusion, checked_labels
from .sweep_jobs import Job
from .truth import with_truth

MOST_CANDIDATES = 8
_PANEL_SIDE_PX, _DOTS_PER_INCH = 320, 120
# The room above the first row, and below each.
_HEADING_PX, _CAPTION_PX, _GAP_PX = 64, 28, 8
_LINE_LENGTH = 34
_WHOLE_SCORES = ('validity', 'wrong_pixels')


@dataclass(frozen=True)
class Column:
    """A candidate."""

    title: str
    jobs: Sequence[Job]
    """One for each input."""


@dataclass(frozen=True)
class _Shot:
    """What one candidate made of one frame, at the size of a panel."""

    file: str
    picture: Image
    truth: Image | None
    mask: Image
    scores: dict[str, float]


def draw_masks(
    path: Path,
    columns: Sequence[Column],
    inputs: Sequence[tuple[str, int]],
    count: int,
    measure: str,
    workers: Workers,
) -> None:
    """`inputs` has each input's name and number of frames that the first candidate was scored on."""

    def run(work: list[Callable[[JobContext], dict[int, _Shot]]]) -> list[dict[int, _Shot]]:
        shots = []
        for _, result in sorted(run_jobs(work, [1] * len(work), workers, path.parent), key=lambda one: one[0]):
            if isinstance(result, BaseException):
                raise ValueError(f'The figure cannot be drawn. {explain(result)}') from result
            shots.append(result)
        return shots

    first, *others = columns
    places = spread_places([scored for _, scored in inputs], count)
    leading = dict(zip(places, run([partial(_shots, first.jobs[at], places[at], ()) for at in places]), strict=True))
    rest = run([partial(_shots, one.jobs[at], (), list(leading[at])) for at in places for one in others])
    # Only some measures are defined for one picture.
    score = 'validity' if 'validity' in measure else measure
    rows = []
    for number, (at, shots) in enumerate(leading.items()):
        for index, shot in shots.items():
            own = [shot, *(one.get(index) for one in rest[number * len(others) : (number + 1) * len(others)])]
            name = f'{inputs[at][0]}: {shot.file}'
            rows.append([(shot.picture, name), (shot.truth, ''), *(_panel(one, score) for one in own)])
    _draw(path, ['picture', 'truth', *(one.title for one in columns)], rows)


def spread_places(lengths: Sequence[int], count: int) -> dict[int, set[int]]:
    """Up to `count` places, evenly spread over sequences of those lengths, each of which weighs the same."""
    places = defaultdict(set)
    for row in range(count):
        at, part = divmod((2 * row + 1) * len(lengths), 2 * count)
        places[at].add(part * lengths[at] // (2 * count))
    return dict(places)


def _shots(job: Job, places: Collection[int], indices: Collection[int], context: JobContext) -> dict[int, _Shot]:
    """By the frame's index: the frames at those `places` among the scored ones, or those with these `indices`."""
    case, shots, place = job.case, {}, -1
    segmenter = RecordingSegmenter(case.input, job.config, context, case.truth)
    for frame, truth in with_truth(segmenter.recording, case.truth, segmenter.ignores_ground, case.truth_topic):
        # The truth is its own mask here, only to learn whether any of it is scored.
        is_scored = frame.image is not None and truth is not None and bool(Confusion.of(truth, truth).scores())
        place += is_scored
        is_wanted = frame.index in indices or (is_scored and place in places)
        result = segmenter.process(frame) if is_wanted or not segmenter.independent else None
        if is_wanted and result and frame.image is not None:
            is_own_file = case.input.kind == 'images'
            shots[frame.index] = _Shot(
                frame.file.name if is_own_file else f'frame {frame.index}',
                fitted(frame.image, _PANEL_SIDE_PX),
                None if truth is None else fitted(checked_labels(result.mask, truth), _PANEL_SIDE_PX),
                fitted(result.mask, _PANEL_SIDE_PX),
                {} if truth is None else Confusion.of(result.mask, truth).scores(),
            )
        if len(shots) == len(places) + len(indices):
            break
    return shots


def _panel(shot: _Shot | None, score: str) -> tuple[Image | None, str]:
    if shot is None:
        return None, 'skips this frame'
    score = score if score in shot.scores else 'f1'
    value = shot.scores.get(score)
    return shot.mask, '' if value is None else f'{score} {value:.{0 if score in _WHOLE_SCORES else 3}f}'


def _draw(path: Path, titles: Sequence[str], rows: Sequence[Sequence[tuple[Image | None, str]]]) -> None:
    """Panels are placed by the pixel, so that no mask is resampled twice."""
    from matplotlib.figure import Figure

    heights = [max(len(image) for image, _ in row if image is not None) + _CAPTION_PX for row in rows]
    step = _PANEL_SIDE_PX + _GAP_PX
    sheet = np.full((_HEADING_PX + sum(heights), len(titles) * step + _GAP_PX, 3), 255, np.uint8)
    height, width, _ = sheet.shape
    figure = Figure(figsize=(width / _DOTS_PER_INCH, height / _DOTS_PER_INCH), dpi=_DOTS_PER_INCH)

    def write(text: str, column: int, bottom: int) -> None:
        middle = _GAP_PX + column * step + _PANEL_SIDE_PX / 2
        figure.text(middle / width, 1 - bottom / height, text.replace('$', r'\$'), ha='center', va='bottom', size=9)

    for column, title in enumerate(titles):
        write(fill(title, _LINE_LENGTH, max_lines=3), column, _HEADING_PX - _GAP_PX)
    top = _HEADING_PX
    for row, row_height in zip(rows, heights, strict=True):
        for column, (image, caption) in enumerate(row):
            if image is not None:
                left = _GAP_PX + column * step + (_PANEL_SIDE_PX - image.shape[1]) // 2
                panel = sheet[top : top + len(image), left : left + image.shape[1]]
                panel[:] = as_bgr(image)[..., ::-1]
                corners = (left - 1, top - 1), (left + image.shape[1], top + len(image))
                cv2.rectangle(sheet, *corners, (128, 128, 128))  # a full mask is as white as the page
            caption = caption if len(caption) <= _LINE_LENGTH else f'…{caption[-_LINE_LENGTH:]}'
            write(caption, column, top + row_height - _GAP_PX)
        top += row_height
    figure.figimage(sheet, zorder=-1)
    figure.savefig(path)
