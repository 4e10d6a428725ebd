"""Says how a live stream is doing. Its `Activity` goes in; a level and a sentence for the user come out."""

from typing import Literal

from .activity import Activity, Event

Level = Literal['ok', 'warn', 'error']

RECENT_S = 2.0
_OVERLOADED = (
    'Overloaded: dropping frames to stay on the newest. Raise decoder_threads, or lower the size or rate of the video.'
)
_KEYFRAME_ADVICE = 'If this lasts, have the sender make one every second or two.'


def diagnose(activity: Activity, name: str) -> tuple[Level, str]:
    """`name` is that of the input, without its password."""

    def recently(event: Event) -> bool:
        return activity.seconds_since(event) < RECENT_S

    if activity.failure:
        return 'error', activity.failure
    if not recently('packet'):
        if not activity.totals['packet']:
            return 'error', f'No packets from {name} yet. Is the sender running, and sending to this computer?'
        return 'error', f'The packets from {name} have stopped. Waiting for the sender to return.'
    if recently('unusable') and not recently('frame'):
        return 'error', activity.why_unusable
    level: Level = 'warn' if recently('picture') else 'error'
    if recently('dropped'):
        return level, _OVERLOADED
    # A loss shows for as long as the picture has not come back.
    if recently('loss') or activity.seconds_since('loss') < activity.seconds_since('picture'):
        return level, f'Packets were lost: pictures are held back until they are whole again.{activity.buffer_advice}'
    if not recently('frame'):
        return 'error', 'Packets arrive, but they hold no video.'
    if not recently('picture'):
        return 'error', f'Video arrives, but no whole picture: waiting for a keyframe. {_KEYFRAME_ADVICE}'
    if recently('second_sender'):
        return 'warn', f'A second sender reaches {name}, and is ignored. Give each camera a port of its own.'
    if recently('damage'):
        return 'warn', 'Some frames are damaged: pictures are held back until they are whole again.'
    return 'ok', 'Running.'
