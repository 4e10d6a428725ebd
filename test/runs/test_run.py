import json

import av
import cv2
import numpy as np
import pytest
import recorded
from mcap.reader import make_reader
from recorded import DIVE_NS, STEP_NS, messages, read, rows_of, swimming, uw_seg, write_images, write_mcap
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import uw_segmentation as uw
from uw_segmentation.core.parameters import Parameter
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.methods.registry import find_method

FRAMES, TRUTHS = swimming()


def masks_in(folder):
    return [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted((folder / 'masks').iterdir())]


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp('run')
    bag = write_mcap(root / '=dive é #1 50%.mcap', messages(FRAMES))
    words = '--method', 'mog2', '--color', 'auto', '--masks', '--overlay', '--mcap'
    assert uw_seg('run', bag, '--out', root / 'out', *words) == 0
    return root / 'out'


def test_masks_and_metrics_are_those_of_the_library(run):
    segmenter, rows = uw.create('mog2', color='auto'), rows_of(run / 'frames.csv')
    assert [int(row['stamp_ns']) for row in rows] == [DIVE_NS + index * STEP_NS for index in range(40)]
    objects, sightings = [], []
    for frame, row, mask in zip(FRAMES, rows, masks_in(run), strict=True):
        result = segmenter.process(frame, int(row['stamp_ns']))
        assert np.array_equal(mask, result.mask)
        assert all(float(row[name]) == value for name, value in result.metrics.items() if name != 'processing_ms')
        objects += [(row['frame'], str(one.area)) for one in result.objects]
        sightings += [(row['frame'], str(one.id), str(one.box[0])) for one in result.tracks]
    assert [(row['frame'], row['area']) for row in rows_of(run / 'objects.csv')] == objects != []
    assert [(row['frame'], row['track'], row['x']) for row in rows_of(run / 'sightings.csv')] == sightings != []
    assert rows[0]['source'] == "'=dive é #1 50%.mcap"


def test_the_event_says_where_and_when(run):
    (event,) = rows_of(run / 'events.csv')
    assert event['source_file'].endswith('=dive é #1 50%.mcap')
    assert 15 <= (frame := int(event['start_frame'])) == int(rows_of(run / 'sightings.csv')[0]['frame']) <= 18
    assert (event['source_offset_s'], event['clock_time']) == (
        f'{frame / 10}',
        f'2023-11-14T22:13:21.{frame - 9}23+00:00',
    )
    assert int(event['peak_count']) >= 1


def test_run_json_holds_every_parameter(run):
    record = json.loads((run / 'run.json').read_bytes())
    assert (record['format_version'], record['package_version'], record['method']) == (2, uw.__version__, 'mog2')
    assert vars(uw.create('mog2', color='auto').settings).items() <= record['parameters'].items()
    assert (record['input']['topic'], record['input']['stamps']) == ('/camera', 'header')


def test_the_bag_of_results_has_the_nodes_topics(run):
    store, topics = get_typestore(Stores.EMPTY), {}  # like Foxglove, it knows only the embedded definitions
    with (run / 'results.mcap').open('rb') as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            if channel.topic not in topics:
                store.register(get_types_from_msg(schema.data.decode(), schema.name))
            topics.setdefault(channel.topic, []).append(store.deserialize_cdr(message.data, schema.name))
    assert {topic: len(found) for topic, found in topics.items()} == {
        f'/mog2/{name}': 40 for name in ('mask', 'metrics', 'foreground_fraction')
    }
    values = {pair.key: float(pair.value) for pair in topics['/mog2/metrics'][20].status[0].values}
    assert values['foreground_fraction'] == topics['/mog2/foreground_fraction'][20].data > 0
    frames, _ = read(run / 'results.mcap')
    assert (frames[20].stamp_ns, frames[20].frame_id) == (DIVE_NS + 20 * STEP_NS, 'camera')
    assert np.array_equal([frame.image for frame in frames], masks_in(run))


def test_the_overlay_keeps_the_timing_and_shows_the_corrected_picture(run):
    frames, source = read(run / 'overlay.mp4')
    assert ([frame.stamp_ns for frame in frames], source.problems) == ([n * STEP_NS for n in range(40)], [])
    corrected = uw.ColorCorrector().process(FRAMES[12])
    assert np.abs(frames[12].image.astype(int) - corrected).mean() < 3 < cv2.absdiff(FRAMES[12], corrected).mean()


def test_the_overlay_takes_odd_and_changing_sizes(tmp_path):
    write_images(tmp_path / 'in', [FRAMES[20][:71, :95], FRAMES[21], FRAMES[22][:9, :40, 0]])
    assert uw_seg('run', tmp_path / 'in', '--method', 'otsu', '--overlay', '--out', tmp_path / 'out') == 0
    with av.open(str(tmp_path / 'out' / 'overlay.mp4')) as video:
        assert [(frame.width, frame.height) for frame in video.decode()] == [(96, 72)] * 3


def test_a_bad_frame_has_a_row_and_shows_in_the_exit_status(tmp_path, capsys):
    write_images(tmp_path / 'in', FRAMES[:4])
    (tmp_path / 'in' / '0.png').write_bytes(b'broken')
    assert uw_seg('run', tmp_path / 'in', '--method', 'otsu', '--masks', '--out', tmp_path / 'out') == 1
    rows = rows_of(tmp_path / 'out' / 'frames.csv')
    assert [(row['valid'], row['foreground_fraction'] == '', bool(row['problem'])) for row in rows[:2]] == [
        ('0', True, True),
        ('1', False, False),
    ]
    assert 'Frame 0 (0.png)' in capsys.readouterr().err
    assert len(masks_in(tmp_path / 'out')) == 3


@pytest.mark.parametrize('sequence', [False, True])
def test_photographs_are_independent_unless_they_are_a_sequence(tmp_path, sequence):
    scene = DemoScene(160, 90)
    photographs = [scene.frame(2 * index).image for index in range(6)]
    write_images(tmp_path / 'in', photographs)
    words = ['--method', 'kmeans', '--masks', '--out', tmp_path / 'out', *['--sequence'] * sequence]
    assert uw_seg('run', tmp_path / 'in', *words) == 0
    stream = uw.create('kmeans')
    steadied = [stream.process(photograph).mask for photograph in photographs]
    alone = [uw.create('kmeans').process(photograph).mask for photograph in photographs]
    assert not np.array_equal(steadied, alone)
    assert np.array_equal(masks_in(tmp_path / 'out'), steadied if sequence else alone)


def test_default_then_preset_then_file_then_option(tmp_path):
    (tmp_path / 'p.yaml').write_text('/**:\n  ros__parameters: {preset: paper, min_area: 5, max_gap: 9, max_rate: 2}')
    video = recorded.write_video(tmp_path / 'a.mp4', FRAMES[:2])
    words = ['--method', 'otsu', '--params-file', tmp_path / 'p.yaml', '--min_area', 7, '--out', tmp_path / 'out']
    assert uw_seg('run', video, *words) == 0
    parameters = json.loads((tmp_path / 'out' / 'run.json').read_bytes())['parameters']
    assert [parameters[name] for name in ('frame_rate', 'preset', 'max_gap', 'min_area')] == [30, 'paper', 9, 7]


def test_a_file_named_like_a_preset_is_not_taken_for_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'paper').touch()
    video = recorded.write_video(tmp_path / 'a.mp4', FRAMES[:2])
    assert uw_seg('run', video, '--method', 'kmeans', '--preset', 'paper', '--out', 'out') == 0
    record = json.loads((tmp_path / 'out' / 'run.json').read_bytes())
    assert (record['parameters']['preset'], record['parameters']['judge']) == ('paper', 'paper')
    assert record['parameter_files'] == {}


def test_a_retired_parameter_is_ignored_as_an_option_and_in_a_file(tmp_path, monkeypatch, recwarn):
    gone = {'old_switch': Parameter(True, 'Drop it.'), 'old_size': Parameter(1, 'Drop it.')}
    monkeypatch.setattr(find_method('otsu').settings, 'RETIRED', gone)
    (tmp_path / 'p.yaml').write_text('{method: otsu, old_size: 2}')
    video = recorded.write_video(tmp_path / 'a.mp4', FRAMES[:2])
    assert uw_seg('run', video, '--params-file', tmp_path / 'p.yaml', '--no-old-switch', '--out', tmp_path / 'out') == 0
    assert not gone.keys() & json.loads((tmp_path / 'out' / 'run.json').read_bytes())['parameters']


@pytest.mark.parametrize(('max_gap', 'starts_afresh'), [(3, True), (100, False)])
def test_the_scene_is_learned_anew_from_the_first_frame_after_a_pause(tmp_path, max_gap, starts_afresh):
    stamps = [DIVE_NS + index * STEP_NS + (index >= 10) * 60 * 10**9 for index in range(20)]
    rows = messages([FRAMES[0]] * 20, stamps=stamps)
    bag = write_mcap(tmp_path / 'a.mcap', [(*row[:2], at, row[3]) for row, at in zip(rows, stamps, strict=True)])
    assert uw_seg('run', bag, '--method', 'mog2', '--max-gap', max_gap, '--out', tmp_path / 'out') == 0
    valid = [row['valid'] for row in rows_of(tmp_path / 'out' / 'frames.csv')]
    assert valid[0] == '0'
    assert valid[10:] == (valid[:10] if starts_afresh else ['1'] * 10)


def test_a_vehicles_parameter_file_serves_but_a_misspelling_does_not(tmp_path, capsys):
    video, file = recorded.write_video(tmp_path / 'a.mp4', FRAMES[:2]), tmp_path / 'p.yaml'
    for name, status in (('min_aera', 1), ('min_area', 0)):
        file.write_text(f'/**:\n  ros__parameters: {{thruster_count: 8, {name}: 5}}')
        assert uw_seg('run', video, '--method', 'otsu', '--params-file', file, '--out', tmp_path / 'out') == status
    assert 'min_aera' in capsys.readouterr().err


def test_a_live_address_is_refused_without_its_password(tmp_path, capsys):
    assert uw_seg('run', 'rtsp://pilot:hunter2@127.0.0.1/video', '--method', 'otsu', '--out', tmp_path / 'out') == 1
    error = capsys.readouterr().err
    assert ('stream_node' in error, 'hunter2' in error, (tmp_path / 'out').exists()) == (True, False, False)
