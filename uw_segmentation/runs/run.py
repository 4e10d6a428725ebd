"""One recording goes in, and its finished run folder comes out."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import __version__
from ..core.result import Result
from ..media.discovery import Input
from ..media.recording import Frame
from .batch_folder import Outcome
from .events import Event, EventFinder
from .exports import chosen_exports
from .exports.writer import RunContext, Writer
from .files import clock_time
from .jobs import JobContext
from .read_ahead import read_ahead
from .result_folder import Record
from .run_folder import RunFolder
from .segmenting import RecordingSegmenter
from .settings import RunConfig


def run_recording(input: Input, config: RunConfig, folder: RunFolder, header: Record, job: JobContext) -> Outcome:
    """`header` is the part of run.json that is known beforehand."""
    started = time.perf_counter()
    segmenter = RecordingSegmenter(input, config.segmentation, job)
    source, settings = segmenter.recording.source, segmenter.segmenter.settings
    context = RunContext(input, config.segmentation, segmenter.segmenter.metric_names, settings.threads)
    finder, totals = EventFinder(config.events, settings.frame_rate, segmenter.independent), _Totals()
    exports = chosen_exports(vars(config.outputs))

    with folder.staging() as staging:
        with contextlib.ExitStack() as stack:
            writers = [stack.enter_context(export.load()(staging / export.name, context)) for export in exports]
            frames = stack.enter_context(read_ahead(segmenter.recording.frames()))
            results: Iterator[tuple[Frame, Result | None]] = ((frame, segmenter.process(frame)) for frame in frames)
            if any(export.option for export in exports):  # encoding is worth a thread of its own
                results = stack.enter_context(read_ahead(results))
            for frame, result in results:
                ended = finder.add(frame, result)
                totals.add_frame(frame, result, finder.frame_s)
                for writer in writers:
                    writer.add_frame(frame, result, finder.frame_s)
                _announce(ended, totals, *writers)
            _announce(finder.finish(), totals, *writers)

            problems = segmenter.problems()
            record: Record = header | {
                'package_version': __version__,
                'input': header['input'] | {'topic': source.topic, 'stamps': source.stamps},
                'result': {
                    'status': 'incomplete' if problems else 'ok',
                    'frames': segmenter.frames,
                    'bad_frames': segmenter.bad_frames,
                    **totals.figures(),
                    'problems': problems,
                    'notes': source.notes,
                },
                'timing': {'wall_s': time.perf_counter() - started, 'stages': _stage_timings(segmenter)},
            }
            for writer in writers:
                writer.finish(record)
        remarks = folder.publish(staging, record)
    return Outcome(record['input'], folder.path, record['result'], remarks=tuple(remarks))


def _announce(event: Event | None, *writers: '_Totals | Writer') -> None:
    if event:
        for writer in writers:
            writer.add_event(event)


class _Totals:
    """Sums frames and events up for the `result` of run.json."""

    def __init__(self) -> None:
        self._clock_ns: int | None = None
        self._start_s: float | None = None
        self._invalid_frames = self._events = self._peak_count = 0
        self._end_s = self._active_s = 0.0

    def add_frame(self, frame: Frame, result: Result | None, duration_s: float) -> None:
        self._clock_ns = self._clock_ns or frame.clock_ns
        self._invalid_frames += bool(result and not result.metrics['valid'])
        if self._start_s is None:
            self._start_s = frame.offset_s
        self._end_s = frame.offset_s + duration_s

    def add_event(self, event: Event) -> None:
        self._events += 1
        self._active_s += event.duration_s
        self._peak_count = max(self._peak_count, event.peak_count)

    def figures(self) -> dict[str, Any]:
        return {
            'invalid_frames': self._invalid_frames,
            'clock_time': clock_time(self._clock_ns),
            'duration_s': round(self._end_s - (self._start_s or 0), 3),
            'events': self._events,
            'active_s': round(self._active_s, 3),
            'peak_count': self._peak_count,
        }


def _stage_timings(segmenter: RecordingSegmenter) -> dict[str, dict[str, float]]:
    return {
        stage: {'median_ms': float(np.median(spent)), 'p95_ms': float(np.percentile(spent, 95))}
        for stage, spent in segmenter.timings().items()
        if stage != 'pixels'
    }
