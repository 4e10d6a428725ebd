"""Numbers go in, and the short texts in which the pages state them come out."""

from collections.abc import Mapping

_MINUTE_S, _HOUR_S = 60, 3600
_READINGS = {'depth_m': '{:.1f} m deep', 'temperature_c': '{:.1f} °C', 'heading_deg': 'heading {:.0f}°'}
_POSITION = ('latitude_deg', 'longitude_deg')


def time_text(seconds: float, decimals: int = 1) -> str:
    """A moment, as a player shows it: 1:05.0 or 2:01:05.0."""
    minutes, seconds = divmod(round(seconds, decimals), _MINUTE_S)
    hours, minutes = divmod(int(minutes), _MINUTE_S)
    rest = f'{seconds:0{3 + decimals if decimals else 2}.{decimals}f}'
    return f'{hours}:{minutes:02}:{rest}' if hours else f'{minutes}:{rest}'


def duration_text(seconds: float) -> str:
    """A length of time. It has units, so that nobody takes it for a moment."""
    if round(seconds, 1) < _MINUTE_S:
        return 'under 0.1 s' if seconds and not round(seconds, 1) else f'{round(seconds, 1):g} s'
    if round(seconds) < _HOUR_S:
        return '{} min {} s'.format(*divmod(round(seconds), _MINUTE_S)).removesuffix(' 0 s')
    return '{} h {} min'.format(*divmod(round(seconds / _MINUTE_S), _MINUTE_S)).removesuffix(' 0 min')


def percent_text(share: float) -> str:
    """Only all is 100%, and only nothing is 0%."""
    percent = round(100 * share)
    return '>99%' if percent == 100 and share < 1 else '<1%' if percent == 0 and share > 0 else f'{percent}%'


def counted(count: int, noun: str) -> str:
    return f'{count:,} {noun}{"" if count == 1 else "s"}'


def clock_text(clock_time: str) -> str:
    """The date and the whole seconds of an ISO 8601 time."""
    return clock_time[: len('2024-01-31T23:59:59')].replace('T', ' ')


def readings_text(readings: Mapping[str, float]) -> str:
    """A bag's sensor readings at one moment."""
    texts = [form.format(readings[name]) for name, form in _READINGS.items() if name in readings]
    if all(name in readings for name in _POSITION):
        texts.append(', '.join(f'{readings[name]:.5f}°' for name in _POSITION))
    texts += [f'{name} {value:.4g}' for name, value in readings.items() if name not in (*_READINGS, *_POSITION)]
    return ' · '.join(texts)
