"""Reads chosen frames of a finished run again. Frame numbers go in, and the frames come out as the run saw them."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ..core.parameters import declared
from ..media.discovery import Input
from ..media.recording import Frame, Recording
from ..media.selection import Selection
from ..media.settings import DecodeSettings
from .result_folder import Record

if TYPE_CHECKING:
    from .stored import Frames

# Passing a video's frame by, undecoded, is about this many times quicker than decoding it.
_SKIPPING_GAIN = 40
# Decoding begins at a keyframe, which may lie this many frames before the one that is wanted.
_KEYFRAME_DISTANCE = 250


def read_again(input: Input, record: Record, frames: 'Frames', numbers: Iterable[int]) -> Iterator[Frame]:
    """Only the wanted frames are converted, and long stretches of a video between them are not even decoded."""
    parameters = record['parameters']
    decoding = DecodeSettings(**{name: parameters[name] for name in declared(DecodeSettings)})
    for group in _groups(sorted(set(numbers)), can_skip=input.kind == 'video'):
        # A 16-bit stream's depth rests on the frames before, so only videos, which state theirs, begin late.
        start_s = max(0.0, frames.offset_s[max(0, frames.row_of(group[0]) - 1)]) if input.kind == 'video' else 0.0
        selection = Selection(
            topic=record['input']['topic'],
            start=float(start_s) if group[0] > frames.number[0] else parameters['start'],
            end=parameters['end'],
            sequence=not record['input'].get('independent', not parameters['sequence']),
        )
        recording = Recording(input, selection, decoding, parameters['frame_rate'], max_gap=parameters['max_gap'])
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
