"""Reads chosen frames of a finished run again. Frame numbers go in, and the frames come out as the run saw them."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ..media.discovery import Input
from ..media.recording import Frame, Recording
from ..media.selection import Selection
from ..media.settings import DecodeSettings, SensorSettings
from .result_folder import Record
from .settings import pick

if TYPE_CHECKING:
    from .stored import Frames

# Passing a video's frame by, undecoded, is about this many times quicker than decoding it.
_SKIPPING_GAIN = 40
# Decoding begins at a keyframe, which may lie this many frames before the one that is wanted.
_KEYFRAME_DISTANCE = 250


def reopen(input: Input, record: Record, start_s: float, sensors: SensorSettings | None = None) -> Recording:
    """The recording as the run read it, but from `start_s` on and with no stride."""
    parameters = record['parameters']
    is_sequence = not record['input'].get('independent', not parameters['sequence'])
    selection = Selection(topic=record['input']['topic'], start=start_s, end=parameters['end'], sequence=is_sequence)
    decoding = DecodeSettings(**pick(DecodeSettings, parameters))
    frame_rate, max_gap = parameters['frame_rate'], parameters['max_gap']
    return Recording(input, selection, decoding, frame_rate, max_gap=max_gap, sensors=sensors)


def read_again(input: Input, record: Record, frames: 'Frames', numbers: Iterable[int]) -> Iterator[Frame]:
    """Only the wanted frames are converted, and long stretches of a video between them are not even decoded."""
    for group in _groups(sorted(set(numbers)), can_skip=input.kind == 'video'):
        row = frames.row_of(group[0])
        recording = reopen(input, record, float(frames.offset_s[row - 1]) if row else record['parameters']['start'])
        for frame in recording.frames(only=set(group)):
            yield frame
            if frame.index == group[-1]:
                break


def _groups(numbers: list[int], can_skip: bool) -> Iterator[list[int]]:
    """The numbers for each pass. A new pass begins where skipping to it is quicker than decoding on."""
    first = 0
    for place in range(1, len(numbers)):
        between = numbers[place] - numbers[place - 1]
        if can_skip and between > numbers[place] / _SKIPPING_GAIN + _KEYFRAME_DISTANCE:
            yield numbers[first:place]
            first = place
    if numbers:
        yield numbers[first:]
