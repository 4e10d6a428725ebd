"""Reads the headers of H.264 and H.265: a packet goes in, and what it says about the pictures around it comes out.

FFmpeg paints over a missing reference picture without a word, so losses have to be found here. Section numbers are
those of ITU-T H.264 and H.265. Fields that are read only to be skipped are named in comments.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_START_CODE = b'\0\0\1'
_RECOVERY_POINT = 6
_CHROMA_444 = 3
# Every field that is needed lies within so many bytes of the start of its unit.
_HEADER_BYTES = 1024
_MOST_LIST_ENTRIES = 256


@dataclass
class PacketHeaders:
    only_parameters: bool = False
    """The packet holds parameter sets or other side data, and no picture."""
    is_keyframe: bool = False
    is_reference: bool = True
    after_loss: bool = False
    """The picture counter shows that a picture is missing before this one."""
    maybe_after_loss: bool = False
    """The counter is out of step in a way that an encoder may also intend."""
    counter_period: int = 0
    """The counter wraps, and so hides a loss of this many pictures; 0 if it could not be read."""
    recovery_frames: int | None = None
    """Set where an intra-refresh begins: the picture is whole after so many more reference frames."""


class _Bits:
    """Reads the fields of one unit. Running past its end raises `ValueError`."""

    def __init__(self, payload: bytes) -> None:
        self._value, self._left = int.from_bytes(payload, 'big'), 8 * len(payload)

    def fixed(self, count: int) -> int:
        self._left -= count
        field, self._value = self._value >> self._left, self._value & (1 << self._left) - 1
        return field

    def unsigned(self) -> int:
        """An Exp-Golomb code."""
        zeros = self._left - self._value.bit_length()
        return self.fixed(2 * zeros + 1) - 1

    def signed(self) -> int:
        code = self.unsigned()
        return (code + 1) // 2 if code % 2 else -code // 2

    def small(self) -> int:
        """A length, which damage must not turn into an endless loop."""
        if (number := self.unsigned()) > _MOST_LIST_ENTRIES:
            raise ValueError
        return number

    def skip_codes(self, count: int) -> None:
        for _ in range(count):
            self.unsigned()


class HeaderReader(ABC):
    """Follows one stream. `extradata` is the container's, if any. Headers that cannot be read say nothing."""

    _UNIT_HEADER_BYTES: int
    _SLICES: range
    _SIDE_DATA: range

    def __init__(self, extradata: bytes) -> None:
        self._length_bytes = 0
        """MP4 and Matroska put a length of this size before each unit, in place of a start code."""
        with contextlib.suppress(IndexError):
            has_start_codes = not extradata or extradata.startswith((_START_CODE, b'\0' + _START_CODE))
            for unit in list(self._units(extradata) if has_start_codes else self._configured_units(extradata)):
                self._read_unit(unit, PacketHeaders())

    def read(self, packet: bytes) -> PacketHeaders:
        headers, side_data = PacketHeaders(), []
        for unit in self._units(packet):
            side_data.append(self._read_unit(unit, headers) and self._kind(unit) in self._SIDE_DATA)
            if self._kind(unit) in self._SLICES:
                break
        headers.only_parameters = bool(side_data) and all(side_data)
        return headers

    def _units(self, data: bytes) -> Iterator[bytes]:
        """The start of each network abstraction layer unit."""
        position = 0
        while position < len(data):
            if self._length_bytes:
                start = position + self._length_bytes
                position = start + int.from_bytes(data[position:start], 'big')
            elif (start := data.find(_START_CODE, position) + len(_START_CODE)) < len(_START_CODE):
                return
            else:
                # A slice is long and is the last unit that is read, so its end is not searched for.
                end = data.find(_START_CODE, start, start + _HEADER_BYTES)
                position = end if end >= 0 else start + _HEADER_BYTES
            unit = data[start : min(position, start + _HEADER_BYTES)]
            if len(unit) >= self._UNIT_HEADER_BYTES:
                yield unit
            elif self._length_bytes:
                return

    def _read_unit(self, unit: bytes, headers: PacketHeaders) -> bool:
        """Return whether it could be read."""
        try:
            self._parse(unit, unit[self._UNIT_HEADER_BYTES :].replace(b'\0\0\3', b'\0\0'), headers)
        except (ValueError, LookupError):
            return False
        return True

    @abstractmethod
    def _configured_units(self, record: bytes) -> Iterator[bytes]:
        """The parameter sets in a container's decoder configuration record (ISO 14496-15)."""

    @abstractmethod
    def _kind(self, unit: bytes) -> int: ...

    @abstractmethod
    def _parse(self, unit: bytes, payload: bytes, headers: PacketHeaders) -> None: ...


def header_reader(codec: str, extradata: bytes | None) -> HeaderReader | None:
    """None for other codecs."""
    return _H264(extradata or b'') if codec == 'h264' else _H265(extradata or b'') if codec == 'hevc' else None


def _sized_unit(record: bytes, position: int) -> tuple[bytes, int]:
    """A unit that follows its 16-bit length, and where it ends."""
    end = position + 2 + (record[position] << 8 | record[position + 1])
    return record[position + 2 : end], end


def _recovery_point(payload: bytes) -> _Bits | None:
    """That message among those of a supplemental enhancement information unit."""
    position = 0

    def number() -> int:
        nonlocal position
        start = position
        while payload[position] == 0xFF:
            position += 1
        position += 1
        return sum(payload[start:position])

    with contextlib.suppress(IndexError):
        while True:
            kind, size = number(), number()
            if kind == _RECOVERY_POINT:
                return _Bits(payload[position : position + size])
            position += size
    return None


class _H264Sequence(NamedTuple):
    plane_bits: int
    counter_bits: int
    reference_frames: int
    gaps_allowed: bool


class _H264(HeaderReader):
    """Finds losses by `frame_num`, which rises by one after each reference picture."""

    _UNIT_HEADER_BYTES = 1
    _SLICES, _SIDE_DATA = range(1, 6), range(6, 13)
    _IDR, _SEI, _SPS, _PPS = 5, 6, 7, 8
    _PROFILES_WITH_CHROMA_FORMAT = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
    _ALL_SLICES_INTRA = 7

    def __init__(self, extradata: bytes) -> None:
        self._sequences: dict[int, _H264Sequence] = {}
        self._sequence_ids: dict[int, int] = {}
        self._last_reference: int | None = None
        super().__init__(extradata)

    def _configured_units(self, record: bytes) -> Iterator[bytes]:
        self._length_bytes, position = (record[4] & 3) + 1, 5
        for count_mask in (0x1F, 0xFF):  # sequence parameter sets, then picture parameter sets
            count, position = record[position] & count_mask, position + 1
            for _ in range(count):
                unit, position = _sized_unit(record, position)
                yield unit

    def _kind(self, unit: bytes) -> int:
        return unit[0] & 0x1F

    def _parse(self, unit: bytes, payload: bytes, headers: PacketHeaders) -> None:
        kind, bits = self._kind(unit), _Bits(payload)
        if kind == self._SPS:
            self._parse_sequence(bits)
        elif kind == self._PPS:
            picture_set_id = bits.unsigned()
            self._sequence_ids[picture_set_id] = bits.unsigned()
        elif kind == self._SEI and (recovery := _recovery_point(payload)):
            # An immediate recovery comes out of FFmpeg as a keyframe, and does not heal the pictures shown before it.
            headers.recovery_frames = recovery.unsigned() or None
        elif kind in self._SLICES:
            headers.is_keyframe, headers.is_reference = kind == self._IDR, bool(unit[0] & 0x60)
            self._parse_slice(bits, headers)

    def _parse_sequence(self, bits: _Bits) -> None:
        """Section 7.3.2.1.1."""
        profile, _constraints_and_level, sequence_id, plane_bits = bits.fixed(8), bits.fixed(16), bits.unsigned(), 0
        if profile in self._PROFILES_WITH_CHROMA_FORMAT:
            is_444 = bits.unsigned() == _CHROMA_444
            plane_bits = 2 * bits.fixed(is_444)
            bits.skip_codes(2)  # bit depths
            bits.fixed(1)  # transform bypass
            for matrix in range((12 if is_444 else 8) * bits.fixed(1)):  # scaling matrices, which a zero ends
                scale = 8
                for _ in range((16 if matrix < 6 else 64) * bits.fixed(1)):
                    if not (scale := (scale + bits.signed()) % 256):
                        break
        counter_bits, order_type = bits.small() + 4, bits.unsigned()
        if order_type == 0:
            bits.skip_codes(1)  # the size of the picture order count
        elif order_type == 1:  # the cycle of picture order offsets
            bits.fixed(1)
            bits.skip_codes(2)
            bits.skip_codes(bits.small())
        self._sequences[sequence_id] = _H264Sequence(plane_bits, counter_bits, bits.unsigned(), bool(bits.fixed(1)))

    def _parse_slice(self, bits: _Bits, headers: PacketHeaders) -> None:
        """Section 7.3.3."""
        _first_macroblock, slice_type = bits.unsigned(), bits.unsigned()
        sequence = self._sequences[self._sequence_ids[bits.unsigned()]]
        bits.fixed(sequence.plane_bits)
        counter, period = bits.fixed(sequence.counter_bits), 1 << sequence.counter_bits
        headers.counter_period = period
        if self._last_reference is not None and not headers.is_keyframe:
            step = (counter - self._last_reference) % period
            headers.maybe_after_loss = step != 1  # a second field repeats the counter
            headers.after_loss = step > 1 and not sequence.gaps_allowed
        self._last_reference = counter if headers.is_reference else counter - 1
        if slice_type == self._ALL_SLICES_INTRA and sequence.reference_frames <= 1 and headers.is_reference:
            headers.recovery_frames = 0  # nothing can refer past this picture


_ReferenceSet = list[tuple[int, bool]]
"""The distance of each kept picture in order of display, and whether the present one is predicted from it."""


class _H265Sequence(NamedTuple):
    plane_bits: int
    counter_bits: int
    reference_sets: list[_ReferenceSet]


class _H265(HeaderReader):
    """Finds losses by each picture's list of the pictures that it refers to."""

    _UNIT_HEADER_BYTES = 2
    _KEYFRAMES, _IDR = range(16, 24), (19, 20)
    _SLICES, _SIDE_DATA = range(32), range(32, 41)
    _SPS, _PPS, _SEI = 33, 34, 39
    _PROFILE_BITS, _LEVEL_BITS = 88, 8

    def __init__(self, extradata: bytes) -> None:
        self._sequences: dict[int, _H265Sequence] = {}
        self._picture_sets: dict[int, tuple[int, int, int]] = {}
        self._kept: set[int] | None = None
        """The counters of the pictures that the decoder holds."""
        super().__init__(extradata)

    def _configured_units(self, record: bytes) -> Iterator[bytes]:
        self._length_bytes, position = (record[21] & 3) + 1, 23
        for _ in range(record[22]):
            count, position = record[position + 1] << 8 | record[position + 2], position + 3
            for _ in range(count):
                unit, position = _sized_unit(record, position)
                yield unit

    def _kind(self, unit: bytes) -> int:
        return unit[0] >> 1

    def _parse(self, unit: bytes, payload: bytes, headers: PacketHeaders) -> None:
        kind, bits = self._kind(unit), _Bits(payload)
        if (unit[0] & 1) or unit[1] >> 3:  # a further layer, such as alpha or a second view
            return
        if kind == self._SPS:
            self._parse_sequence(bits)
        elif kind == self._PPS:
            picture_set_id, sequence_id, _dependent_slices = bits.unsigned(), bits.unsigned(), bits.fixed(1)
            self._picture_sets[picture_set_id] = sequence_id, bits.fixed(1), bits.fixed(3)
        elif kind == self._SEI and (recovery := _recovery_point(payload)):
            headers.recovery_frames = max(0, recovery.signed())
        elif kind in self._SLICES and bits.fixed(1):  # only a picture's first slice
            headers.is_keyframe = kind in self._KEYFRAMES
            self._parse_slice(bits, kind, headers)

    def _parse_sequence(self, bits: _Bits) -> None:
        """Section 7.3.2.2."""
        _video_set_id, more_layers, _nesting = bits.fixed(4), bits.fixed(3), bits.fixed(1)
        bits.fixed(self._PROFILE_BITS + self._LEVEL_BITS)
        present = [(bits.fixed(1), bits.fixed(1)) for _ in range(8 if more_layers else 0)][:more_layers]
        bits.fixed(sum(profile * self._PROFILE_BITS + level * self._LEVEL_BITS for profile, level in present))
        sequence_id = bits.unsigned()
        plane_bits = 2 * bits.fixed(bits.unsigned() == _CHROMA_444)
        bits.skip_codes(2)  # width and height
        bits.skip_codes(4 * bits.fixed(1))  # cropping
        bits.skip_codes(2)  # bit depths
        counter_bits = bits.small() + 4
        bits.skip_codes(3 * (more_layers + 1 if bits.fixed(1) else 1))  # buffer sizes
        bits.skip_codes(6)  # block sizes
        if bits.fixed(1) and bits.fixed(1):  # scaling matrices, section 7.3.4
            for matrix_count, coefficients in ((6, 16), (6, 64), (6, 65), (2, 65)):
                for _ in range(matrix_count):
                    bits.skip_codes(coefficients if bits.fixed(1) else 1)
        bits.fixed(2)  # asymmetric partitions and adaptive offsets
        if bits.fixed(1):  # uncompressed blocks
            bits.fixed(8)
            bits.skip_codes(2)
            bits.fixed(1)
        sets: list[_ReferenceSet] = []
        for _ in range(bits.small()):
            sets.append(_reference_set(bits, sets, in_slice=False))
        self._sequences[sequence_id] = _H265Sequence(plane_bits, counter_bits, sets)

    def _parse_slice(self, bits: _Bits, kind: int, headers: PacketHeaders) -> None:
        """Section 7.3.6.1."""
        kept, self._kept = self._kept, None
        bits.fixed(headers.is_keyframe)  # whether to drop earlier pictures
        sequence_id, output_bits, extra_bits = self._picture_sets[bits.unsigned()]
        plane_bits, counter_bits, sets = self._sequences[sequence_id]
        period = headers.counter_period = 1 << counter_bits
        if kind in self._IDR:
            self._kept = {0}
            return
        bits.fixed(extra_bits)
        bits.skip_codes(1)  # the slice's type
        bits.fixed(output_bits + plane_bits)
        counter = bits.fixed(counter_bits)
        if bits.fixed(1):
            references = sets[bits.fixed((len(sets) - 1).bit_length())]
        else:
            references = _reference_set(bits, sets, in_slice=True)
        listed = {(counter + distance) % period for distance, _ in references}
        # A keyframe lists pictures for the sake of those that are shown before it.
        needed = {(counter + distance) % period for distance, used in references if used or headers.is_keyframe}
        headers.after_loss = kept is not None and not needed <= kept
        self._kept = (listed if kept is None else listed & kept) | needed | {counter}


def _reference_set(bits: _Bits, earlier: list[_ReferenceSet], in_slice: bool) -> _ReferenceSet:
    """H.265 section 7.3.7: earlier pictures and then later ones, each nearest first."""
    references = []
    if earlier and bits.fixed(1):  # derived from another set
        base = earlier[-1 - (bits.unsigned() if in_slice else 0)]
        shift = (1 - 2 * bits.fixed(1)) * (bits.unsigned() + 1)
        for distance, _ in [*base, (0, False)]:
            used = bool(bits.fixed(1))
            if (used or bits.fixed(1)) and distance + shift:
                references.append((distance + shift, used))
        return sorted(references, key=lambda reference: (reference[0] > 0, abs(reference[0])))
    for direction, count in ((-1, bits.small()), (1, bits.small())):
        distance = 0
        for _ in range(count):
            distance += direction * (bits.unsigned() + 1)
            references.append((distance, bool(bits.fixed(1))))
    return references
