"""A timeline, events and a run's record go in. One offline page comes out, no larger for a longer recording."""

import base64
import heapq
import itertools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from ....core.types import Image
from ...events import Event
from ...pictures import fitted, outlined
from .timeline import Column, Timeline

_MOST_EVENTS = 400
# With more events than this, their pictures are small.
_MOST_LARGE = 60
_JPEG_QUALITY = 65
_LARGE_PX, _SMALL_PX = 400, 160
_TICKS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)
_MOST_TICKS = 7
# The chart's box, as in the template.
_WIDTH, _HEIGHT = 1000, 150
# The axis reaches at least this foreground fraction, so that a few specks do not fill the chart.
_LOWEST_TOP = 0.001


class Report:
    def __init__(self) -> None:
        self.timeline = Timeline()
        self._strongest: list[tuple[float, int, dict[str, object], bytes]] = []
        """A heap of the events to show, weakest first: each one's strength, number, row and JPEG."""

    def add_event(self, event: Event) -> None:
        self.timeline.mark_event(event.first.offset_s, event.end_s)
        strength = event.duration_s * event.peak_fraction
        if len(self._strongest) == _MOST_EVENTS:
            if strength <= self._strongest[0][0]:
                return
            heapq.heappop(self._strongest)
        assert event.peak.image is not None
        drawn = outlined(event.peak.image, event.peak_result.mask, _LARGE_PX)
        picture = _jpeg(_with_square_pixels(drawn, float(event.peak.pixel_aspect)))
        facts = event.row() | {'file_name': event.first.file.name}
        heapq.heappush(self._strongest, (strength, event.number, facts, picture))

    def write(self, path: Path, name: str, record: dict[str, Any]) -> None:
        small = len(self._strongest) > _MOST_LARGE
        events = []
        for _, _, facts, picture in sorted(self._strongest, key=lambda kept: kept[1]):
            if small:
                picture = _jpeg(fitted(cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR), _SMALL_PX))
            events.append(facts | {'picture': base64.b64encode(picture).decode()})
        pages = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        pages.filters['time'] = _time
        page = pages.get_template('report.html').render(
            name=name, run=record, result=record['result'], events=events, small=small, chart=_chart(self.timeline)
        )
        path.write_text(page, 'utf-8', 'backslashreplace')


def _with_square_pixels(image: Image, pixel_aspect: float) -> Image:
    """A JPEG cannot state a pixel shape that browsers obey, so one side shrinks."""
    height, width = image.shape[:2]
    size = (min(width, math.ceil(width * pixel_aspect)), min(height, math.ceil(height / pixel_aspect)))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _jpeg(image: Image) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode('.jpg', image, options)[1].tobytes()


def _time(seconds: float, decimals: int = 1) -> str:
    minutes, seconds = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    rest = f'{seconds:0{3 + decimals if decimals else 2}.{decimals}f}'
    return f'{hours}:{minutes:02}:{rest}' if hours else f'{minutes}:{rest}'


def _chart(timeline: Timeline) -> dict[str, Any]:
    """Shapes in a box of `_WIDTH` by `_HEIGHT`. Height goes by the square root, so that a small fish still shows."""
    columns, span_s = timeline.columns, timeline.end_s - timeline.start_s
    width = _WIDTH * timeline.column_s / span_s
    top = max(_LOWEST_TOP, *(column.peak for column in columns))

    def bands(condition: Callable[[Column], bool]) -> str:
        runs = [list(run) for met, run in itertools.groupby(enumerate(columns), lambda c: condition(c[1])) if met]
        return ''.join(f'M{run[0][0] * width:.1f} 0h{len(run) * width:.1f}v1H{run[0][0] * width:.1f}z' for run in runs)

    steps = (f'V{_HEIGHT * (1 - math.sqrt(c.peak / top)):.1f}H{(x + 1) * width:.1f}' for x, c in enumerate(columns))
    tick_s = next((tick for tick in _TICKS_S if span_s / tick <= _MOST_TICKS), span_s / _MOST_TICKS)
    ticks = np.arange(math.ceil(timeline.start_s / tick_s), timeline.end_s / tick_s) * tick_s
    return {
        'start_s': timeline.start_s,
        'span_s': span_s,
        'top': top,
        'activity': f'M0 {_HEIGHT}{"".join(steps)}V{_HEIGHT}z',
        'events': bands(lambda column: column.in_event),
        'blind': bands(lambda column: not column.seen),
        'partly_blind': bands(lambda column: column.unseen or not column.seen),
        'ticks': [((tick - timeline.start_s) / span_s, _time(tick, int(tick_s < 1))) for tick in ticks.tolist()],
    }
