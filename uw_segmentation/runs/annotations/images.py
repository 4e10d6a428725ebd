"""Samples go in, and their frames come out as JPEG files, read again from the recording at its full resolution."""

from collections.abc import Mapping
from pathlib import Path

import cv2

from ..stored import StoredRun
from .samples import Sample

_JPEG_QUALITY = 95


def image_name(sample: Sample) -> str:
    """Such names sort in the order of the frames."""
    return f'{sample.recording}_{sample.frame:08}.jpg'


def write_images(run: StoredRun, paths: Mapping[int, Path]) -> None:
    """`paths` has a file for each frame's number."""
    unwritten = dict(paths)
    for frame in run.read_frames(paths):
        if frame.image is not None:
            path = unwritten.pop(frame.index)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(cv2.imencode('.jpg', frame.image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes())
    if unwritten:
        raise ValueError(f'Frame {min(unwritten)} of {run.record["input"]["path"]} can no longer be read.')
