import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.core.clock import Clock
from uw_segmentation.core.settings import StreamSettings


@pytest.mark.parametrize(
    ('name', 'given', 'expected'),
    [
        ('beta', 3, 3.0),
        ('beta', '1e1', 10.0),
        ('threads', 2.0, 2),
        ('threads', np.int64(2), 2),
        ('lighting', 'No', False),
    ],
)
def test_values_are_coerced(name, given, expected):
    value = getattr(uw.create('gsm', **{name: given}).settings, name)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ('name', 'given', 'accepts'),
    [
        ('alpha', 1.5, 'a number from 0 to 1'),
        ('alpha', float('nan'), 'a number'),
        ('alpha', True, 'a number'),
        ('threads', 1.5, 'a whole number of at least 0'),
        ('spatial', 'median', 'one of none, n2cut, mrf'),
        ('preset', None, 'one of'),
        ('lighting', 'maybe', 'true or false'),
    ],
)
def test_a_wrong_value_is_named_with_what_is_accepted(name, given, accepts):
    with pytest.raises(ValueError, match=f'{name} accepts {accepts}'):
        uw.create('gsm', **{name: given})


def test_a_wrong_name_is_answered_with_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'spatial'"):
        uw.create('gsm', spacial='mrf')
    with pytest.raises(ValueError, match="Did you mean 'kmeans'"):
        uw.create('k-means')


def test_an_argument_overrides_the_preset():
    settings = uw.create('gsm', preset='paper', beta=9).settings
    assert (settings.beta, settings.spatial, settings.color, settings.working_size) == (9, 'n2cut', 'none', 0)
    assert uw.create('kmeans', preset='paper').settings.color == 'paper'


def test_only_differences_of_stamps_matter():
    clock, settings = Clock(), StreamSettings(frame_rate=10)
    steps = [clock.advance(None if s is None else int(s * 1e9), settings) for s in (5, 5, 5.5, None, 7, 6, 66, 126)]
    nominal, broken = (0.1, False), (0.1, True)
    assert steps == [nominal, nominal, (0.5, False), nominal, nominal, broken, broken, (60, False)]
