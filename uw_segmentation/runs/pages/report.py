"""A run and its findings go in, and its report.html comes out, to be stored or to be served for review."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..batch_folder import BatchFolder
from ..files import write_json
from ..findings import Findings
from ..review.verdicts import read_verdicts
from ..stored import StoredRun
from .axis import Axis
from .cards import Cards
from .counts import Counts, count_run
from .overview import OVERVIEW, make_overview
from .players import playable_videos, recorded_files
from .rendering import render, render_page
from .timeline import LARGE, draw_timeline
from .wording import clock_text

REPORT = 'report.html'
_VERSION_1 = (
    'This run has no tracks, since it is of version 1. It counts objects, and one animal may be several. '
    'Run it again with --overwrite to get animals and MaxN.'
)
_HOW_TO_PLAY = 'Repeat the uw-seg run command with --clips, which does not segment again.'


def write_pages(staging: Path, run: StoredRun, findings: Findings) -> None:
    """Write report.html and overview.json into `staging`. Their links lead from the run's own folder."""
    axis = Axis(run)
    counts = count_run(run, axis, findings)
    (staging / REPORT).write_bytes(_page(run, axis, findings, counts, read_verdicts(run).remarks(), None))
    write_json(staging / OVERVIEW, make_overview(run, axis, findings, counts))


def review_page(run: StoredRun, findings: Findings, remarks: Sequence[str], review: dict[str, Any]) -> bytes:
    """`review` is what review.js needs."""
    axis = Axis(run)
    return _page(run, axis, findings, count_run(run, axis, findings), remarks, review)


def counts_part(run: StoredRun, findings: Findings) -> bytes:
    """The part of a report that verdicts change."""
    axis = Axis(run)
    return render('counts.html', counts=count_run(run, axis, findings), chart=draw_timeline(axis, findings, LARGE))


def _page(
    run: StoredRun,
    axis: Axis,
    findings: Findings,
    counts: Counts,
    remarks: Sequence[str],
    review: dict[str, Any] | None,
) -> bytes:
    cards = Cards(run, axis, findings, is_review=bool(review))
    # The review server gives out nothing from outside the results.
    videos = playable_videos(run, axis, with_recording=not review)
    is_film = axis.is_time and (run.kind != 'images' or bool(videos))
    no_video = f'No video that this browser can play shows this moment. {_HOW_TO_PLAY * run.has_tracks}'
    return render_page(
        'report.html',
        ['report.js', *(['review.js'] if review else [])],
        name=run.name,
        record=run.record,
        origin=_origin(run),
        in_batch=review['inBatch'] if review else (run.folder.parent / BatchFolder.RECORD).exists(),
        notices=[*filter(None, [counts.warning]), *([] if run.has_tracks else [_VERSION_1]), *remarks],
        counts=counts,
        chart=draw_timeline(axis, findings, LARGE),
        events=cards.events(),
        animals=cards.animals(),
        data={
            'hasTimes': axis.is_time,
            'isFilm': is_film,
            'videos': videos,
            'files': recorded_files(run, axis),
            'noVideo': no_video if is_film else '',
            'review': review,
        },
    )


def _origin(run: StoredRun) -> list[str]:
    source, parameters = run.record['input'], run.record['parameters']
    parts = [source['path'], source['topic']]
    if clock_time := run.record['result']['clock_time']:
        zone = 'UTC' if run.kind == 'bag' else "UTC, or the camera's own time"
        parts.append(f'from {clock_text(clock_time)} {zone}')
    parts.append(' '.join(f'--{name} {parameters[name]:g}' for name in ('start', 'end') if parameters[name]))
    return list(filter(None, parts))
