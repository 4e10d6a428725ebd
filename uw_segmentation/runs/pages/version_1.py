"""A run folder of version 1 goes in, and its events' pictures come out, which only its first report.html holds."""

import contextlib
import re
from pathlib import Path

import numpy as np

from ..stored.columns import read_columns

_PICTURE = re.compile(rb'<figure id="event-(\d+)"><img src="(data:image/jpeg;base64,[A-Za-z0-9+/=]+)"')


def embedded_pictures(folder: Path) -> dict[int, str]:
    """Each one's data URL by its frame. Once that page has been replaced, it lies in a folder `kept-N`."""
    for page in (folder / 'report.html', *sorted(folder.glob('kept-*/report.html'))):
        with contextlib.suppress(OSError, ValueError):
            if pictures := {int(event): url.decode() for event, url in _PICTURE.findall(page.read_bytes())}:
                events = read_columns(page.with_name('events.csv'), dict.fromkeys(('event', 'peak_frame'), np.int64))
                peaks = dict(zip(events['event'].tolist(), events['peak_frame'].tolist(), strict=True))
                return {peaks[event]: url for event, url in pictures.items() if event in peaks}
    return {}
