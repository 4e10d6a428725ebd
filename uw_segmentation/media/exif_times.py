"""When photographs were taken: files go in by order of name, and come out by order of time, each with a stamp."""

import itertools
import re
import statistics
import struct
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from .images import read_header
from .source import EARLIEST_CLOCK_NS, SECOND_NS

_EXIF_DIRECTORY = 0x8769
# The tags of the date, its fraction of a second and its zone: DateTimeOriginal, then DateTimeDigitized.
# The plain DateTime tag is left out, since editors set it to when they saved the file.
_TIME_TAGS = ((0x9003, 0x9291, 0x9011), (0x9004, 0x9292, 0x9012))
_DATE = re.compile(r'(\d{4})\D(\d\d)\D(\d\d)\D+(\d\d?)\D(\d\d)\D(\d\d)(?:\.(\d+))?')
_ZONE = re.compile(r'([+-])(\d\d):?(\d\d)')
_COUNTER = re.compile(r'(\d+)\D*$')
_NANOSECOND_DIGITS = 9
_LATEST_ROS_STAMP_S = 2**31 - 1
_LARGEST_BURST = 60
# A camera's clock is seldom set back. Times that fall more often than this mean that the names are in no order.
_MOST_CLOCK_CHANGES = 3
# A step within this many usual ones keeps the rhythm of a series.
_RHYTHM_RATIO = 2


class Shot(NamedTuple):
    file: Path
    stamp_ns: int | None = None
    clock_ns: int | None = None
    """The stamp, unless that is a rough guess or comes from a clock that was never set."""


class _ExifTime(NamedTuple):
    local_ns: int
    zone_ns: int | None
    """How far the camera's clock is ahead of UTC."""


def in_order_taken(files: Sequence[Path], notes: list[str]) -> list[Shot]:
    """All shots have stamps, or none has. Appends to `notes` whatever had to be assumed."""
    found = {place: time for place, file in enumerate(files) if (time := _read_time(file))}
    times = _in_utc(found)
    # Frames that were exported from videos may all carry their video's one date.
    repeats = Counter(times.values()).values()
    if 2 * len(times) < len(files) or len(repeats) < min(2, len(files)) or max(repeats) > _LARGEST_BURST:
        if times:
            notes.append('Too few of the photographs have EXIF times that differ, so frame_rate gives their times.')
        return [Shot(file) for file in files]
    if all(time.zone_ns is None for time in found.values()):
        notes.append("The photographs name no time zone, so their clock times are the camera's, written as UTC.")
    if len(times) < len(files):
        notes.append(f'{len(files) - len(times)} of the photographs have no EXIF time, and were placed by their names.')

    order = _order(files, times)
    if order != list(times):
        notes.append('The photographs were read in order of their EXIF times, which is not that of their names.')
    stamps = dict(zip(order, _spread_bursts([times[place] for place in order]), strict=True))
    return _with_untimed(files, stamps)


def _read_time(file: Path) -> _ExifTime | None:
    """None also for a file that cannot be read, which becomes a bad frame when it is loaded."""
    try:
        with read_header(file) as image:
            if image.format != 'TIFF' and 'exif' not in image.info:  # or Pillow decodes a whole PNG in search of it
                return None
            exif = image.getexif()
            tags = {**exif, **exif.get_ifd(_EXIF_DIRECTORY)}
    except (OSError, ValueError, SyntaxError, struct.error):
        return None
    for tag_numbers in _TIME_TAGS:
        date, fraction, zone = (_text(tags.get(number, '')) for number in tag_numbers)
        if time := _parse_time(date, fraction, zone):
            return time
    return None


def _text(value: object) -> str:
    return (value.decode('latin-1') if isinstance(value, bytes) else str(value)).strip(' \0')


def _parse_time(date: str, fraction: str, zone: str) -> _ExifTime | None:
    if not (fields := _DATE.match(date)):
        return None
    year, month, day, hour, minute, second = map(int, fields.groups()[:6])
    try:
        seconds = int(datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc).timestamp())
    except ValueError:  # cameras write zeros for a date that they do not know
        return None
    if not 0 <= seconds <= _LATEST_ROS_STAMP_S:
        return None
    digits = fraction if fraction.isdecimal() else fields[7] or ''
    local_ns = seconds * SECOND_NS + int(digits[:_NANOSECOND_DIGITS].ljust(_NANOSECOND_DIGITS, '0'))
    if not (offset := _ZONE.match(zone or date[fields.end() :])):
        return _ExifTime(local_ns, None)
    return _ExifTime(local_ns, int(f'{offset[1]}1') * (int(offset[2]) * 60 + int(offset[3])) * 60 * SECOND_NS)


def _in_utc(found: dict[int, _ExifTime]) -> dict[int, int]:
    """A photograph that names no zone takes that of the one before it."""
    zone_ns = next((time.zone_ns for time in found.values() if time.zone_ns is not None), 0)
    times = {}
    for place, time in found.items():
        zone_ns = zone_ns if time.zone_ns is None else time.zone_ns
        times[place] = time.local_ns - zone_ns
    return times


def _order(files: Sequence[Path], times: dict[int, int]) -> list[int]:
    """The places of the timed photographs in order of time, unless the names show that the clock was set back."""
    places = list(times)
    falls = [(before, after) for before, after in itertools.pairwise(places) if times[after] < times[before]]
    if not falls:
        return places
    longest_step_ns = _RHYTHM_RATIO * max(_usual_step(list(times.values())), SECOND_NS)
    counter_wrapped = len(falls) == 1 and 0 <= times[places[0]] - times[places[-1]] <= longest_step_ns
    counts_on = all(_counter(files[after]) - _counter(files[before]) == after - before for before, after in falls)
    seldom = len(falls) <= min(_MOST_CLOCK_CHANGES, len(places) // 4)
    if counts_on and seldom and not counter_wrapped:
        return places
    # Counting from the deepest fall keeps a burst in order even if the counter wraps within it.
    _, start = max(falls, key=lambda fall: times[fall[0]] - times[fall[1]])
    return sorted(places, key=lambda place: (times[place], place < start, place))


def _counter(file: Path) -> int:
    return int(number[1]) if (number := _COUNTER.search(file.stem)) else 0


def _usual_step(times: Sequence[int]) -> int:
    steps = [later - earlier for earlier, later in itertools.pairwise(times) if later > earlier]
    return statistics.median_low(steps) if steps else SECOND_NS


def _spread_bursts(times: Sequence[int]) -> list[int]:
    """Spreads photographs with equal times over their second, at the pace of the seconds beside it."""
    bursts = [(time, len(list(equal))) for time, equal in itertools.groupby(times)]
    counts, stamps = dict(bursts), []
    for (time, count), (next_time, _) in itertools.zip_longest(bursts, bursts[1:], fillvalue=(0, 0)):
        before, after = counts.get(time - SECOND_NS, 0), counts.get(time + SECOND_NS, 0)
        # A burst fills only the end of its first second, and only the start of its last.
        slots = count if before and after else max(count, before, after)
        first_slot = slots - count if after else 0
        span_ns = next_time - time if 0 < next_time - time < SECOND_NS else SECOND_NS
        stamps += [time + (first_slot + slot) * span_ns // slots for slot in range(count)]
    return stamps


def _with_untimed(files: Sequence[Path], stamps: dict[int, int]) -> list[Shot]:
    """Puts each photograph with no time after the one that its name follows. `stamps` is in order of reading."""
    usual_ns, first_place = _usual_step(list(stamps.values())), min(stamps)
    shots: list[Shot] = []

    def add(place: int, stamp_ns: int, is_sure: bool) -> None:
        shots.append(Shot(files[place], stamp_ns, stamp_ns if is_sure and stamp_ns >= EARLIEST_CLOCK_NS else None))

    for (place, stamp_ns), next_ns in itertools.zip_longest(stamps.items(), list(stamps.values())[1:]):
        if place == first_place:
            room_ns = stamp_ns - (shots[-1].stamp_ns or 0) if shots else stamp_ns
            for earlier in range(place):
                add(earlier, stamp_ns - (place - earlier) * min(usual_ns, room_ns // (place + 1)), is_sure=False)
        add(place, stamp_ns, is_sure=True)
        untimed = list(itertools.takewhile(lambda later: later not in stamps, range(place + 1, len(files))))
        step_ns = (next_ns - stamp_ns) // (len(untimed) + 1) if next_ns is not None else 0
        in_rhythm = 0 < step_ns <= _RHYTHM_RATIO * usual_ns
        for later in untimed:
            add(later, stamp_ns + (later - place) * (step_ns if in_rhythm else usual_ns), is_sure=in_rhythm)
    return shots
