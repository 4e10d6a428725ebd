"""One recording into one run folder."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..media.discovery import Input
from ..media.recording import Frame
from ..pipeline import Result, Segmenter
from . import events
from .exports import writers
from .files import as_text, clock_time, table
from .jobs import JobContext
from .pages.report import Report
from .read_ahead import read_ahead
from .run_folder import ON_REQUEST, RunConfig, RunFolder
from .segmenting import RecordingSegmenter

_FRAME_COLUMNS = ('frame', 'stamp_ns', 'offset_s', 'source')


def analyse(input: Input, request: RunConfig, folder: RunFolder, ticket: JobContext) -> dict[str, Any]:
    """Fill the folder, and return its run.json."""
    started = time.perf_counter()
    record = request.describe(input)
    segmenting = RecordingSegmenter(input, request.recipe, ticket)
    recording, report = segmenting.recording, Report()
    with folder.staging() as staging:
        with contextlib.ExitStack() as stack:
            frames = stack.enter_context(read_ahead(recording.frames()))
            results: Iterator[tuple[Frame, Result | None]] = ((frame, segmenting.process(frame)) for frame in frames)
            outputs = [stack.enter_context(output) for output in _outputs(staging, request, ticket.threads)]
            if len(outputs) > 1:  # encoding is worth a thread of its own
                results = stack.enter_context(read_ahead(results))
            tally = _Tally(stack, staging, request, segmenting, report)
            for frame, result in results:
                tally.add(frame, result)
                if result:
                    for write in outputs:
                        write(frame, result)
            figures = tally.finish()
        problems = segmenting.problems()
        record['input'] |= {'topic': recording.source.topic, 'stamps': recording.source.stamps}
        record['result'] = {
            'status': 'incomplete' if problems else 'ok',
            'frames': segmenting.frames,
            'bad_frames': segmenting.bad_frames,
            **figures,
            'problems': problems,
            'notes': recording.source.notes,
        }
        record['timing'] = {'wall_s': time.perf_counter() - started, 'stages': _stage_timings(segmenting)}
        report.write(staging / 'report.html', input.name, record)
        folder.publish(staging, record)
    return record


def _outputs(
    staging: Path, request: RunConfig, threads: int
) -> Iterator['contextlib.AbstractContextManager[writers.Write]']:
    recipe, paths = request.recipe, {option: staging / name for option, name in ON_REQUEST.items()}
    yield writers.objects_table(staging / 'objects.csv')
    if request.outputs.masks:
        yield writers.mask_files(paths['masks'])
    if request.outputs.overlay:
        yield writers.overlay_video(paths['overlay'], recipe.settings.frame_rate, recipe.settings.threads or threads)
    if request.outputs.mcap:
        yield writers.mcap_bag(paths['mcap'], recipe.method)


class _Tally:
    """Enters every frame, good or bad, in frames.csv, events.csv and the report."""

    def __init__(
        self,
        stack: contextlib.ExitStack,
        staging: Path,
        request: RunConfig,
        segmenting: RecordingSegmenter,
        report: Report,
    ) -> None:
        recipe = request.recipe
        # The first frame may be a bad one, which has no metrics to name the columns after.
        self._metrics = list(Segmenter(recipe.method, recipe.settings).process(np.zeros((9, 9, 3), np.uint8)).metrics)
        self._frames = stack.enter_context(table(staging / 'frames.csv', [*_FRAME_COLUMNS, *self._metrics, 'problem']))
        self._events = stack.enter_context(table(staging / 'events.csv', events.COLUMNS))
        self._finder = events.EventFinder(request.events, recipe.settings.frame_rate, segmenting.independent)
        self._report = report
        self._clock_ns: int | None = None
        self._invalid = self._peak_count = 0
        self._active_s = 0.0

    def add(self, frame: Frame, result: Result | None) -> None:
        metrics = result.metrics if result else {'valid': 0}
        place = (frame.index, frame.stamp_ns, round(frame.offset_s, 6), as_text(frame.file.name))
        self._frames([(*place, *map(metrics.get, self._metrics), as_text(frame.problem))])
        self._clock_ns = self._clock_ns or frame.clock_ns
        self._invalid += bool(result and not metrics['valid'])
        self._enter(self._finder.add(frame, result))
        fraction = metrics['foreground_fraction'] if metrics['valid'] else None
        self._report.timeline.add(frame.offset_s, self._finder.frame_s, fraction)

    def finish(self) -> dict[str, Any]:
        self._enter(self._finder.finish())
        timeline = self._report.timeline
        return {
            'invalid_frames': self._invalid,
            'clock_time': clock_time(self._clock_ns),
            'duration_s': round(timeline.end_s - timeline.start_s, 3),
            'events': self._finder.count,
            'active_s': round(self._active_s, 3),
            'peak_count': self._peak_count,
        }

    def _enter(self, event: events.Event | None) -> None:
        if event:
            self._events([event.row().values()])
            self._report.add_event(event)
            self._active_s += event.duration_s
            self._peak_count = max(self._peak_count, event.peak_count)


def _stage_timings(segmenting: RecordingSegmenter) -> dict[str, dict[str, float]]:
    return {
        stage: {'median_ms': float(np.median(spent)), 'p95_ms': float(np.percentile(spent, 95))}
        for stage, spent in segmenting.timings().items()
        if stage != 'pixels'
    }
