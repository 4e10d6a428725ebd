"""Pairs a recording's frames with their truth.

A recording and the place of its truth go in. Out comes each frame with its labels, or None where it has no truth.
Truth that does not line up raises `ValueError`.
"""

import math
from collections.abc import Iterator
from pathlib import Path

from ..core.types import Image
from ..media.discovery import DRAWN, IMAGE_SUFFIXES, WALLFLOWER_TRUTH, Input, visible_entries
from ..media.images import Decoder
from ..media.recording import Frame, Recording
from ..media.selection import Selection
from ..media.source import SECOND_NS
from ..media.stills import BoardSource, DemoSource, ImageFiles
from .labels import read_labels, to_labels
from .mask_names import pair_with_frame_numbers, pair_with_images

Pairs = Iterator[tuple[Frame, Image | None]]

# A video method cannot know the background before it has seen some. All that are compared with one start as late.
_DEMO_LEARNING_S = 1.0


def with_truth(recording: Recording, truth: str, fish_only: bool, truth_topic: str = '') -> Pairs:
    """Each selected frame, with its truth in CDnet's labels where it has one.

    `truth` is a mask folder, a mask video, a bag, or a topic of the recording's own bag; a drawn input needs none.
    For a topic, open the recording with `other_topic=truth`.
    `fish_only` leaves the seabed out of a built-in scene's truth.
    """
    scored = 0
    for frame, labels in _pairs(recording, truth, fish_only, truth_topic):
        if labels is not None and frame.image is not None:
            scored += 1
            if labels.shape != frame.image.shape[:2]:
                sizes = [f'{picture.shape[1]}×{picture.shape[0]}' for picture in (frame.image, labels)]
                raise ValueError(
                    f'The truth does not line up: frame {frame.index} ({frame.file.name}) is {sizes[0]}, '
                    f'but its mask is {sizes[1]}.'
                )
        yield frame, labels
    if not scored:
        raise ValueError(f'The truth does not line up: no selected frame of {recording.input.path} has any.')


def masks_by_frame(recording: Recording, folder: Path) -> dict[int, Path]:
    """The mask files of a folder, by the index of the frame that each belongs to. Empty if it holds no images."""
    masks = _mask_files(folder)
    return _by_frame(recording, masks) if masks else {}


def _pairs(recording: Recording, truth: str, fish_only: bool, truth_topic: str) -> Pairs:
    if isinstance(recording.source, DemoSource) and truth in ('', *DRAWN):
        return _from_scene(recording, recording.source, fish_only)
    if isinstance(source := recording.source, BoardSource) and truth in ('', *DRAWN):
        rotated = Decoder(recording.decoding).rotated
        return ((frame, rotated(source.board(frame.index)[1])) for frame in recording.frames())
    if not truth:
        raise ValueError(f'{recording.input.path} needs truth: a mask folder, a mask video or a bag topic.')
    path = Path(truth).expanduser()
    if recording.input.kind == 'bag' and not path.exists():
        return _from_stream(recording, _open_truth(recording, recording.input, truth))
    if path.is_dir() and (files := _mask_files(path)):
        return _from_files(recording, files)
    if path.is_file() and path.suffix.lower() in IMAGE_SUFFIXES:
        return _from_files(recording, [path])
    return _from_stream(recording, _open_truth(recording, path, truth_topic))


def _from_scene(recording: Recording, source: DemoSource, fish_only: bool) -> Pairs:
    rotated = Decoder(recording.decoding).rotated
    for frame in recording.frames():
        drawn = source.scene_frame(frame.index)
        if fish_only:
            yield frame, rotated(drawn.moving) if frame.offset_s >= _DEMO_LEARNING_S else None
        else:
            yield frame, rotated(drawn.not_water)


def _mask_files(folder: Path) -> list[Path]:
    """The folder's images, or only the mask if it is a Wallflower sequence."""
    files = [entry for entry in visible_entries(folder) if entry.suffix.lower() in IMAGE_SUFFIXES]
    return [file for file in files if file.name.lower().startswith(WALLFLOWER_TRUTH)] or files


def _by_frame(recording: Recording, masks: list[Path]) -> dict[int, Path]:
    if isinstance(recording.source, ImageFiles):
        return pair_with_images(masks, recording.source.files)
    return pair_with_frame_numbers(masks)


def _from_files(recording: Recording, masks: list[Path]) -> Pairs:
    by_index = _by_frame(recording, masks)
    rotated = Decoder(recording.decoding).rotated
    for frame in recording.frames():
        yield frame, rotated(read_labels(by_index[frame.index])) if frame.index in by_index else None
    if max(by_index) >= recording.frames_passed and not recording.selection.end:
        raise ValueError(
            f'The truth does not line up: {by_index[max(by_index)].name} lies beyond the '
            f'{recording.frames_passed} frames of {recording.input.path}.'
        )


def _open_truth(recording: Recording, input: Input | Path, topic: str) -> Recording:
    return Recording(input, Selection(topic=topic), recording.decoding, recording.frame_rate)


def _from_stream(recording: Recording, truth: Recording) -> Pairs:
    """A topic pairs by its header stamps and may be sparse. Anything else pairs frame by frame."""
    masks = truth.frames()
    mask = next(masks, None)
    by_stamp = truth.source.stamps == 'header'
    skips_frames = recording.selection.start or recording.selection.stride > 1

    # A stray stamp is mended in each topic by itself, so frame and mask may then share only the recorded one.
    # Where frames are skipped, that could also be the stamp of a skipped frame that this one repeats.
    tolerance_ns = SECOND_NS / recording.frame_rate / 2 if skips_frames else math.inf

    def lead(mask: Frame, frame: Frame) -> int:
        """Negative if the mask comes before the frame, and 0 if it is the frame's own."""
        if not by_stamp:
            return mask.index - frame.index
        lead_ns = mask.stamp_ns - frame.stamp_ns
        return 0 if mask.recorded_ns == frame.recorded_ns and abs(lead_ns) < tolerance_ns else lead_ns

    for frame in recording.frames():
        while mask is not None and skips_frames and lead(mask, frame) < 0:
            mask = next(masks, None)
        if mask is None or lead(mask, frame):
            yield frame, None
            continue
        if mask.image is None:
            raise ValueError(f'Mask {mask.index} of {truth.input.path} cannot be read. {mask.problem}')
        yield frame, to_labels(mask.image, truth.source.lossy)
        mask = next(masks, None)
    if by_stamp and mask is not None and not (skips_frames or recording.selection.end):
        raise ValueError(f'The truth does not line up: no frame has the stamp of mask {mask.index}, {mask.stamp_ns}.')
    for _ in masks:  # its length and its problems are known only at its end
        pass
    if truth.source.problems:
        raise ValueError(f'The truth is incomplete. {" ".join(truth.source.problems)}')
    frames, count = recording.frames_passed, truth.frames_passed
    if not by_stamp and (count < frames or (count > frames and not recording.selection.end)):
        raise ValueError(f'The truth does not line up: {count} masks for {frames} frames of {recording.input.path}.')
