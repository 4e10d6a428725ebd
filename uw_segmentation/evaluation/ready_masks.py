"""Scores masks that another program made. A folder of them and a case go in; the measures of `evaluate` come out."""

from pathlib import Path
from typing import Any

import cv2

from ..core.types import Image
from ..media.recording import Frame, Recording
from ..methods.registry import find_method
from ..runs.jobs import JobContext
from ..runs.settings import SegmentationConfig
from .cases import Case
from .labels import read_labels
from .tally import Tally
from .truth import masks_by_frame, with_truth

# Masks are read as truth is, but nothing in them is unscored: a grey level counts for the nearer of black and white.
_LAST_BACKGROUND_LEVEL = 127


def evaluate_masks(case: Case, folder: Path, config: SegmentationConfig, job: JobContext) -> dict[str, Any]:
    """Every frame that has truth must have a mask. `folder` may be the case's own input.

    `config` selects and turns the frames, and its method chooses the demo's truth.
    """
    recording = Recording(
        case.input, config.selection, config.decoding, config.settings.frame_rate, job.threads, case.truth
    )
    recording.on_progress = job.report
    own_input = case.input.kind == 'images' and case.input.path.resolve() == folder.resolve()
    files = {} if own_input else _files_by_frame(recording, folder)
    tally, frames, bad_frames = Tally(boundary=True), 0, 0
    for frame, truth in with_truth(recording, case.truth, find_method(config.method).ignores_ground, case.truth_topic):
        frames += 1
        if frame.image is None:
            bad_frames += 1
        elif truth is not None:
            tally.add(_mask(frame.file if own_input else files.get(frame.index), frame, truth, folder), truth)
    problems = [*recording.source.problems, *([f'Bad frames: {bad_frames} of {frames}.'] if bad_frames else [])]
    return {'frames': frames, **tally.measures(case.name), 'problems': problems}


def _files_by_frame(recording: Recording, folder: Path) -> dict[int, Path]:
    try:
        files = masks_by_frame(recording, folder) if folder.is_dir() else {}
    except ValueError as error:
        raise ValueError(str(error).replace('The truth does', 'The masks do', 1)) from error
    if not files:
        raise ValueError(f'--masks accepts a folder of images, but {folder} is not one.')
    return files


def _mask(file: Path | None, frame: Frame, truth: Image, folder: Path) -> Image:
    if file is None:
        raise ValueError(f'Frame {frame.index} ({frame.file.name}) has truth, but no mask in {folder}.')
    labels = read_labels(file)
    if labels.shape != truth.shape:
        sizes = [f'{width}×{height}' for height, width in (labels.shape, truth.shape)]
        raise ValueError(f'The mask {file} is {sizes[0]}, but its truth is {sizes[1]}.')
    mask: Image = cv2.threshold(labels, _LAST_BACKGROUND_LEVEL, 255, cv2.THRESH_BINARY)[1]
    return mask
