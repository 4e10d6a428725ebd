"""One recording goes in, and its finished run folder comes out."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..media.discovery import Input
from ..media.recording import Frame
from .batch_folder import Outcome
from .deriving import write_derived
from .exports import EXCERPTS, Export, chosen_exports
from .exports.writer import RunContext, Segmented
from .files import clock_time
from .jobs import JobContext
from .read_ahead import read_ahead
from .result_folder import Record
from .run_folder import RunFolder
from .segmenting import RecordingSegmenter
from .settings import RunConfig


def run_recording(input: Input, config: RunConfig, folder: RunFolder, header: Record, job: JobContext) -> Outcome:
    """`header` is the part of run.json that is known beforehand."""
    exports = chosen_exports(vars(config.outputs))
    with folder.staging() as staging:
        measured = _segment(input, config, [one for one in exports if one.writer], staging, job)
        versions = {'format_version': folder.FORMAT_VERSION, 'package_version': __version__}
        record: Record = versions | header | measured | {'input': header['input'] | measured['input']}
        excerpts = [export.name for export in exports if export.name in EXCERPTS]
        record, remarks = write_derived(folder, staging, record, excerpts, job)
        remarks += folder.publish(staging, record)
    return Outcome(record['input'], folder.path, record['result'], remarks=tuple(remarks))


def _segment(input: Input, config: RunConfig, exports: list[Export], staging: Path, job: JobContext) -> Record:
    """Write the `exports`, and return what was learned on the way, as parts of run.json."""
    started = time.perf_counter()
    segmenter = RecordingSegmenter(input, config.segmentation, job, sensors=config.outputs)
    recording, needs_color = segmenter.recording, any(export.needs_color for export in exports)
    context = RunContext(recording, config.segmentation, segmenter.segmenter.metric_names, segmenter.threads)

    def segment(frame: Frame) -> Segmented:
        result = segmenter.process(frame)
        if needs_color and frame.image is not None:
            return Segmented(frame, result, segmenter.segmenter.corrected(frame.image))
        return Segmented(frame, result)

    invalid_frames, clock_ns = 0, None
    with contextlib.ExitStack() as stack:
        writers = [stack.enter_context(export.load()(staging / export.name, context)) for export in exports]
        results: Iterator[Segmented] = map(
            segment, stack.enter_context(read_ahead(segmenter.prepared_frames(needs_color)))
        )
        if any(export.option for export in exports):  # encoding is worth a thread of its own
            results = stack.enter_context(read_ahead(results))
        for segmented in results:
            clock_ns = clock_ns or segmented.frame.clock_ns
            invalid_frames += bool(segmented.result and not segmented.result.validity)
            for writer in writers:
                writer.add(segmented)
        problems = segmenter.problems()
        for writer in writers:
            writer.finish()

    source = recording.source
    return {
        'input': {'topic': source.topic, 'stamps': source.stamps, 'independent': recording.independent},
        'result': {
            'status': 'incomplete' if problems else 'ok',
            'frames': segmenter.frames,
            'bad_frames': segmenter.bad_frames,
            'invalid_frames': invalid_frames,
            'clock_time': clock_time(clock_ns),
            'gaps': [gap._asdict() for gap in recording.gaps()],
            'problems': problems,
            'notes': source.notes,
        },
        'timing': {'wall_s': time.perf_counter() - started, 'stages': _stage_timings(segmenter)},
    }


def _stage_timings(segmenter: RecordingSegmenter) -> dict[str, dict[str, Any]]:
    return {
        stage: {'median_ms': float(np.median(spent)), 'p95_ms': float(np.percentile(spent, 95))}
        for stage, spent in segmenter.timings().items()
        if stage != 'pixels'
    }
