import csv
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest

pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')

from diagnostic_msgs.msg import DiagnosticStatus
from recorded import rows_of, swimming, write_video
from rig import pixels, stamps
from sensor_msgs.msg import Image
from std_srvs.srv import SetBool, Trigger

from uw_segmentation.cli.main import main as uw_seg
from uw_segmentation.evaluation.scores import Confusion
from uw_segmentation.media.demo import DemoScene
from uw_segmentation.ros.messages import header_at, raw_message, values_of
from uw_segmentation.ros.nodes.score_table import read_counts
from uw_segmentation.ros.plans import Experiment

FRAMES, DAMAGED, LABELLED = 30, 7, (7, 20, 25, 29)


@pytest.fixture(scope='module')
def dive(tmp_path_factory):
    """A folder of frames, one of them damaged, with sparse truth."""
    folder, scene = tmp_path_factory.mktemp('dive'), DemoScene(320, 180)
    for name in ('frames', 'truth'):
        (folder / name).mkdir()
    for index in range(FRAMES):
        frame = scene.frame(index)
        content = cv2.imencode('.png', frame.image)[1].tobytes()
        (folder / 'frames' / f'{index}.png').write_bytes(content[:999] if index == DAMAGED else content)
        if index in LABELLED:
            cv2.imwrite(str(folder / 'truth' / f'{index}.png'), frame.moving)
    return folder


@pytest.mark.parametrize('method', [pytest.param('gsm', marks=pytest.mark.slow), 'kmeans'])
def test_an_experiment_loses_no_frame_and_gives_the_masks_of_the_command_line(rig, dive, tmp_path, method):
    arguments = {'input': str(dive / 'frames'), 'truth': str(dive / 'truth'), 'out': str(tmp_path / 'out')}
    experiment = Experiment(arguments | {'method': method, 'rotate': '180', 'max_rate': '50', 'use_sim_time': 'true'})
    masks, answers = rig.listen(f'{method}/mask', Image), rig.listen(f'{method}/metrics')
    rig.listen('image_raw', Image)  # a bystander, which must not set the replay off early
    replay, *_ = (
        rig.start(plan.name, plan.parameters, plan.remappings)
        for plan in (experiment.replay, experiment.segmenter, experiment.evaluation)
    )
    run = tmp_path / 'run'
    uw_seg(['run', arguments['input'], '--method', method, '--rotate', '180', '--masks', '--out', str(run)])
    assert rig.exit_status(replay) == 0
    rig.until(lambda: len(answers) == FRAMES and len(masks) == FRAMES - 1)

    with (run / 'frames.csv').open() as file:
        assert stamps(answers) == [int(row['stamp_ns']) for row in csv.DictReader(file)]
    assert [index for index, answer in enumerate(answers) if 'skipped' in values_of(answer)] == [DAMAGED]
    written = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted((run / 'masks').iterdir())]
    assert np.array_equal([pixels(mask) for mask in masks], written)

    truths = {index: cv2.imread(str(dive / 'truth' / f'{index}.png'), 0)[::-1, ::-1] for index in LABELLED[1:]}
    total = sum((Confusion.of(written[index - 1], truth) for index, truth in truths.items()), Confusion())
    summary = experiment.finish()
    assert summary['scored_frames'] == 3
    assert {name: summary['scores'][name] for name in total.scores()} == pytest.approx(total.scores())

    rows = rows_of(tmp_path / 'out' / 'scores.csv')
    assert [(row['frame'], row['file']) for row in rows] == [(str(index), f'{index}.png') for index in truths]
    assert summary['scores']['mean_validity'] == pytest.approx(np.mean([float(row['validity']) for row in rows]))
    times = [values_of(answer)['processing_ms'] for answer in answers if 'skipped' not in values_of(answer)]
    assert summary['scores']['time_per_pixel_ms'] == pytest.approx(np.median(times) / (320 * 180))
    assert {path.name for path in (tmp_path / 'out').iterdir()} == {'scores.csv', 'summary.json'}


def test_a_replay_finds_its_subscriber_and_waits_for_each_answer(rig):
    replay = rig.start('replay', {'end': 0.3, 'speed': 0})
    rig.until(lambda: rig.node.count_publishers('image_raw'))
    answers = rig.listen('kmeans/metrics')
    rig.start('kmeans', {'max_rate': 10})  # which would drop frames, were two ever in flight
    assert rig.exit_status(replay) == 0
    rig.until(lambda: len(answers) == 9)
    assert not any('skipped' in values_of(answer) for answer in answers)


def test_a_pause_is_skipped_and_starts_afresh_at_once(rig, tmp_path):
    times_ms = [100 * index + 3_600_000 * (index >= 8) for index in range(16)]
    video = write_video(tmp_path / 'paused.mkv', swimming(16, present=())[0], 'ffv1', times_ms)
    answers = rig.listen('gsm/metrics')
    rig.start('gsm', {'method': 'mog2'})
    assert rig.exit_status(rig.start('replay', {'input': str(video), 'speed': 4, 'wait_for': 'gsm'})) == 0
    rig.until(lambda: len(answers) == 16)
    assert [index for index, answer in enumerate(answers) if not values_of(answer)['valid']] == [0, 8]
    assert answers[8].status[0].message == 'Not valid: learning.'


def test_a_replay_that_nobody_answers_fails(rig):
    replay = rig.start('replay', {'wait_for': 'absent', 'timeout': 0.2})
    assert rig.exit_status(replay) == 1
    assert f'{rig.namespace}/absent' in rig.log(replay)


def answer_with_masks(rig, topic, seconds=0.0, answers=lambda count: True, restamp=False):
    """Make the rig a node of someone else's, with the shortest queue and no metrics. Return the frames that it got."""
    publisher, frames = rig.publisher(topic), []

    def on_frame(message):
        frames.append(message)
        time.sleep(seconds)
        if answers(len(frames)):
            header = header_at(0, '') if restamp else message.header
            publisher.publish(raw_message(cv2.inRange(pixels(message)[..., 2], 100, 255), header))

    rig.node.create_subscription(Image, 'image_raw', on_frame, 1)
    return frames


def start_scoring(rig, topic, **replay):
    evaluation = rig.start('evaluation', {'csv': str(rig.folder / 'scores.csv')}, {'mask': topic})
    rig.until(lambda: rig.node.count_subscribers(topic) and evaluation.poll() is None)
    return rig.start('replay', {'end': 0.4, 'speed': 0, 'method': 'kmeans'} | replay)


@pytest.mark.parametrize('wait_for', ['', 'rig,evaluation'])
def test_a_slow_node_that_publishes_only_masks_is_scored_on_every_frame(rig, wait_for):
    answer_with_masks(rig, 'some/output', seconds=0.15)
    replay = start_scoring(rig, 'some/output', wait_for=wait_for)
    assert rig.exit_status(replay) == 0, rig.log(replay)
    assert len(read_counts(rig.folder / 'scores.csv')) == 12


def test_an_unscored_node_is_found_by_the_name_of_its_mask_and_spared_bad_frames(rig, dive):
    rig.publisher('a_debug_picture')
    frames = answer_with_masks(rig, 'fish_mask', seconds=0.05)
    replay = rig.start('replay', {'input': str(dive / 'frames'), 'speed': 0})
    assert rig.exit_status(replay) == 0, rig.log(replay)
    assert len(frames) == FRAMES - 1


@pytest.mark.parametrize(
    ('behaviour', 'cause'),
    [
        ({'answers': lambda count: count != 5}, 'mask lost 1 of 12 frames'),
        ({'restamp': True}, "under that frame's stamp"),
    ],
    ids=['one lost', 'wrong stamps'],
)
def test_an_experiment_that_loses_frames_says_so_and_fails(rig, behaviour, cause):
    answer_with_masks(rig, 'mask', **behaviour)
    replay = start_scoring(rig, 'mask')
    assert rig.exit_status(replay) == 1
    assert cause in rig.log(replay)


def test_an_experiment_on_a_disabled_node_fails(rig):
    rig.start('kmeans')
    assert rig.call('kmeans/enable', SetBool, data=False).success
    replay = rig.start('replay', {'end': 0.1, 'wait_for': 'kmeans'})
    assert rig.exit_status(replay) == 1
    assert 'kmeans lost 3 of 3 frames' in rig.log(replay)


def test_evaluation_pairs_by_stamp_in_any_order(rig):
    rig.start('evaluation')
    masks, truths, scores = (
        rig.publisher('mask'),
        rig.publisher('truth', reliable=False),
        rig.listen('evaluation/metrics'),
    )

    def publish(publisher, stamp, *row):
        publisher.publish(raw_message(np.array([row], np.uint8), header_at(stamp, '')))

    def scored(stamp):
        return rig.until(lambda: [each for each in scores if stamps([each]) == [stamp]])[0]

    warming = iter(range(100, 10**6))
    rig.until(lambda: scores, meanwhile=lambda: [publish(p, s, 0) for s in [next(warming)] for p in (masks, truths)])
    publish(masks, 1, 0, 0)
    publish(truths, 1, 0, 0, 0)
    assert scored(1).status[0].level == DiagnosticStatus.ERROR
    assert rig.call('evaluation/reset', Trigger).success

    publish(masks, 2, 255, 255, 0, 255)
    publish(masks, 3, 255, 255, 255, 255)  # has no truth
    publish(truths, 2, 255, 50, 255, 170)
    publish(truths, 4, 0, 0, 0, 0)
    first = values_of(scored(2))
    publish(masks, 4, 0, 0, 0, 0)
    second = values_of(scored(4))
    assert (first['precision'], first['recall'], first['wrong_pixels']) == (0.5, 0.5, 2)
    assert 'f1' not in second
    assert (second['running_f1'], second['scored_frames']) == (0.5, 2)
    publish(masks, 5, 255, 0)
    publish(truths, 5, 170, 85)
    assert values_of(scored(5))['scored_frames'] == 2


def test_the_demo_scores_each_method_and_leaves_a_picture(ros, tmp_path):
    command = [sys.executable, '-m', 'uw_segmentation.cli', 'demo']
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=180)
    assert (printed.returncode, printed.stderr) == (0, '')
    for method in ('gsm', 'network', 'kmeans'):
        line = next(line for line in printed.stdout.splitlines() if line.startswith(method))
        assert float(line.split('F1 ')[1][:5]) > 0.5
        assert '180 frames at' in line
    assert cv2.imread(str(tmp_path / 'demo.png')).shape == (3 * 360, 3 * 640, 3)
