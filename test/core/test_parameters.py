from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import uw_segmentation as uw
from uw_segmentation.core.parameters import Parameter, declared, named_paths, without_foreign
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.methods.kmeans.settings import KmeansSettings
from uw_segmentation.methods.registry import METHODS
from uw_segmentation.ros.plans import plan_segmentation
from uw_segmentation.ros.settings import ReplaySettings, segmenter_settings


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
        ('working_size', 1.5, 'a whole number of at least 0'),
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


@pytest.mark.parametrize('method', METHODS)
def test_no_whole_number_can_overflow(method):
    for name, declaration in (declared(segmenter_settings(method)) | declared(ReplaySettings)).items():
        if type(declaration.default) is int:
            for huge in (1e19, -1e19, '1e19', 2**32, 10**400):
                with pytest.raises(ValueError, match=f'^{name} accepts .{{,120}}$'):
                    declaration.coerce(huge)


def test_the_largest_whole_number_works_and_the_next_is_told_the_limit():
    largest = dict.fromkeys(('min_area', 'working_size'), 2**31 - 1)
    assert uw.create('otsu', **largest).process(np.eye(9, dtype=np.uint8) * 255).objects == []
    with pytest.raises(ValueError, match='working_size accepts a whole number from 0 to 2147483647, not 2147483648'):
        uw.create('otsu', working_size=2**31)


def test_only_path_parameters_name_files_and_keywords_do_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv('HOME', str(tmp_path))
    Path('paper').touch()
    assert named_paths(KmeansSettings(preset='paper', judge='paper', color='paper')) == {}
    paths = named_paths(KmeansSettings(judge=Path('paper'), ignore_mask='~/arm.png'))
    assert paths == {'judge': Path('paper'), 'ignore_mask': tmp_path / 'arm.png'}


@pytest.mark.parametrize('make', [partial(uw.create, 'gsm'), partial(uw.create, 'kmeans'), uw.ColorCorrector])
def test_configure_applies_a_new_preset_and_keeps_what_the_user_chose(make):
    changed = make(max_gap=9, threads=2)
    for preset in ('paper', 'pi', 'default'):
        changed.configure(replace(changed.settings, preset=preset))
        assert changed.settings == make(max_gap=9, threads=2, preset=preset).settings
    changed.configure(preset='paper', color='auto')
    assert changed.settings == make(max_gap=9, threads=2, preset='paper', color='auto').settings


def test_a_new_preset_gives_that_presets_masks():
    frame, changed = DemoScene(160, 90).frame(0).image, uw.create('kmeans')
    before = changed.process(frame).mask
    changed.configure(preset='paper')
    assert np.array_equal(changed.process(frame).mask, uw.create('kmeans', preset='paper').process(frame).mask)
    assert not np.array_equal(changed.process(frame).mask, before)


def test_retired_names_are_ignored_with_one_warning(monkeypatch, tmp_path):
    advice = 'It is always on now.'
    monkeypatch.setattr(KmeansSettings, 'RETIRED', {'old': Parameter(True, advice), 'older': Parameter(3, advice)})
    (tmp_path / 'old.yaml').write_text('old: false')
    arguments = {'method': 'kmeans', 'params_file': str(tmp_path / 'old.yaml'), 'older': '4'}
    with pytest.warns(FutureWarning) as caught:
        assert uw.create('kmeans', old=False, older=4).settings == KmeansSettings()
        assert plan_segmentation(arguments)[0].parameters == {'method': 'kmeans'}
    assert [str(each.message) for each in caught] == [f'Retired, and ignored: old, older. {advice}'] * 2
    with pytest.raises(ValueError, match="Unknown parameter 'old'"):
        uw.create('otsu', old=False)


KNOWN = ('threads', 'working_size', 'frame_rate', 'max_rate', 'min_area', 'beta')


@pytest.mark.parametrize('name', ['treads', 'thread', 'threadss', 'working_sise', 'min_aera', 'Threads'])
def test_a_slip_of_the_keyboard_is_no_other_nodes_parameter(name):
    with pytest.raises(ValueError, match=f"Unknown parameter '{name}'. Did you mean"):
        without_foreign(KNOWN, {name: 1})


@pytest.mark.parametrize('name', ['framerate', 'frame_id', 'max_range', 'max_area', 'zeta', 'camera.threads', ''])
def test_another_nodes_parameter_is_dropped_unless_it_is_addressed_to_us(name):
    assert without_foreign(KNOWN, {name: 1, 'threads': 2}) == {'threads': 2}
    with pytest.raises(ValueError, match='Unknown parameter'):
        without_foreign(KNOWN, {name: 1}, addressed={name})
