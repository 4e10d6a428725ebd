"""A stored run and its findings go in, and the figures for the `result` of run.json and the summary come out."""

from typing import Any

from .exports.cells import place, rounded
from .findings import REJECTED, Findings
from .stored import StoredRun


def figures(run: StoredRun, findings: Findings) -> dict[str, Any]:
    """Those that rest on tracks are None in version 1, and lengths of time for photographs that state none."""
    frames, events = run.frames, findings.events
    unjudged_s = {cause: rounded(seconds) for cause, seconds in findings.unjudged_s().items()}
    of_tracks = {
        'tracks': sum(animal.verdict != REJECTED for animal in findings.animals),
        'maxn': findings.maxn,
        **place('maxn', findings.maxn_at),
        **place('first_arrival', findings.first_arrival),
    }
    return {
        'duration_s': rounded(frames.offset_s[-1] + frames.duration_s[-1] - frames.offset_s[0]),
        'events': len(events),
        'active_s': rounded(sum(event.duration_s for event in events)),
        'peak_count': max((event.peak_count for event in events), default=0),
        **(of_tracks if run.has_tracks else dict.fromkeys(of_tracks)),
        'unjudged_s': rounded(sum(span.duration_s for span in findings.unjudged)) if run.has_times else None,
        'unjudged': unjudged_s if run.has_times else dict.fromkeys(unjudged_s),
    }
