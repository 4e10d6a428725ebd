import itertools
import os
from operator import attrgetter

import pytest

from uw_segmentation.runs.jobs import Workers, explain, run_jobs
from uw_segmentation.runs.read_ahead import read_ahead


def crash(_ticket):
    os._exit(1)


def test_a_crash_costs_only_its_own_job():
    outcomes = dict(run_jobs([crash, attrgetter('threads'), attrgetter('absent')], [3, 2, 1], Workers(jobs=1), None))
    assert 'died' in explain(outcomes[0])
    assert outcomes[1] >= 1
    assert explain(outcomes[2]).startswith('AttributeError')


def test_reading_ahead_passes_on_items_then_the_error():
    with read_ahead(1 / number for number in (1, 2, 0)) as ahead:
        assert [next(ahead), next(ahead)] == [1, 0.5]
        with pytest.raises(ZeroDivisionError):
            next(ahead)


def test_reading_ahead_is_bounded_and_stops_when_closed():
    endless = itertools.count()
    with read_ahead(endless) as ahead:
        next(ahead)
    assert next(endless) < 10
