"""Tells from the index at the end of an AVI file which frame lies at a byte.

AVI frames have no times, and FFmpeg only counts them, so after a hole it numbers every frame too low.
"""

import struct
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

_RIFF_HEADER_BYTES = 12
_CHUNK_HEADER = struct.Struct('<4sI4s')  # its code, its size and, for a list, its kind
_CODE_AND_SIZE_BYTES = 8
_ENTRY = np.dtype([('track', 'S2'), ('kind', 'S2'), ('flags', '<u4'), ('offset', '<u4'), ('size', '<u4')])


class AviIndex:
    def __init__(self, file: BinaryIO, track: int) -> None:
        self._starts, self._ends = _frame_spans(file, track)

    def frame_at(self, position: int) -> int | None:
        """The number of the frame whose chunk holds that byte, or None if the index does not tell."""
        frame = int(np.searchsorted(self._starts, position, 'right')) - 1
        return frame if frame >= 0 and position < self._ends[frame] else None


def _frame_spans(file: BinaryIO, track: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    position, frames_start, file_size = _RIFF_HEADER_BYTES, 0, file.seek(0, 2)
    while position + _CHUNK_HEADER.size <= file_size:
        file.seek(position)
        code, size, kind = _CHUNK_HEADER.unpack(file.read(_CHUNK_HEADER.size))
        position += _CODE_AND_SIZE_BYTES
        if code == b'LIST' and kind == b'movi':
            frames_start = position
        elif code == b'idx1' and _ENTRY.itemsize <= size <= file_size - position:
            file.seek(position)
            entries = np.frombuffer(file.read(size), _ENTRY, size // _ENTRY.itemsize)
            # Offsets count from the list of frames, or with some writers from the start of the file.
            base = frames_start if entries['offset'][0] < frames_start else 0
            entries = entries[entries['track'] == b'%02d' % track]
            starts = base + entries['offset'].astype(np.int64)
            return starts, starts + _CODE_AND_SIZE_BYTES + entries['size']
        elif not size:
            break
        position += size + size % 2
    return np.empty(0, np.int64), np.empty(0, np.int64)
