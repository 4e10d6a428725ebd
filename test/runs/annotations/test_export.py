import csv
import json

import cv2
import numpy as np
import pytest
import yaml
from recorded import messages, snapshot, uw_seg, write_images, write_mcap, write_video
from stored_runs import FISH, drawn, filmed, stored_run, swim

from uw_segmentation.runs.review.verdicts import read_verdicts

TRACKS = {1: swim(10, 39), 2: swim(20, 59, 100, 60, 0), 3: swim(72, 74, top=40), 4: swim(70, 95, speed=3)}
LABEL = '=Gadus: "morhua", årsyngel'


@pytest.fixture
def results(tmp_path):
    """Animal 1 is labelled, 2 is rejected, and the others have no verdict."""
    run = stored_run(tmp_path / 'results', TRACKS, recording=filmed(tmp_path / 'dive 1.mp4', TRACKS))
    read_verdicts(run).judge_animal(1, 'kept', LABEL)
    read_verdicts(run).judge_animal(2, 'rejected')
    return run.folder


def exported(results, format, *options):
    out = results.parent / 'export'
    assert uw_seg('export', results, '--format', format, '--out', out, *options) == 0
    return out


def true_boxes(frame, tracks=(1, 3, 4)):
    return sorted(TRACKS[track][frame] for track in tracks if frame in TRACKS[track])


def shows_fish(image, box):
    """Whether the box fits a fish to the pixel, which it would not in the frame before or after."""
    left, top, width, height = box
    is_fish = abs(image[top + height // 2, left - 1 : left + width + 1].astype(int).sum(axis=1) - sum(FISH)) < 120
    return is_fish.tolist() == [False, *[True] * width, False]


def viame_rows(path):
    with path.open(encoding='utf-8', newline='') as file:
        header, metadata, *rows = csv.reader(file)
    assert (header[0], metadata[0]) == ('# 1: Detection or Track-id', '# metadata')
    return metadata, rows


def test_pycocotools_reads_coco_and_scores_it_as_perfect(results):
    reason = 'needs pycocotools'
    out = exported(results, 'coco')
    coco = pytest.importorskip('pycocotools.coco', reason=reason).COCO(out / 'annotations.json')
    for entry in coco.imgs.values():
        image = cv2.imread(str(out / 'images' / entry['file_name']))
        boxes = sorted(tuple(one['bbox']) for one in coco.imgToAnns[entry['id']])
        assert (boxes, image.shape[:2]) == (true_boxes(entry['frame']), (entry['height'], entry['width']))
        assert all(shows_fish(image, box) for box in boxes)
    labels = {one['track_id']: coco.cats[one['category_id']]['name'] for one in coco.anns.values()}
    assert labels == {1: LABEL, 3: 'animal', 4: 'animal'}
    assert [entry['frame'] for entry in coco.imgs.values()] == [15, 25, 35, 72, 75, 85, 95]

    found = coco.loadRes([one | {'score': 1} for one in coco.anns.values()])
    scores = pytest.importorskip('pycocotools.cocoeval', reason=reason).COCOeval(coco, found, 'bbox')
    for step in (scores.evaluate, scores.accumulate, scores.summarize):
        step()
    assert scores.stats[0] == pytest.approx(1)


def test_an_outside_library_reads_yolo(results):
    globox = pytest.importorskip('globox', reason='needs globox')
    out = exported(results, 'yolo')
    description, frames = yaml.safe_load((out / 'data.yaml').read_bytes()), {}
    for split in ('train', 'val'):
        images = out / description[split]
        for picture in globox.AnnotationSet.from_yolo_v5(out / 'labels' / split, image_folder=images):
            frame = int(picture.image_id.removesuffix('.jpg').rpartition('_')[2])
            frames.setdefault(split, set()).add(frame)
            boxes = sorted(tuple(map(round, box.ltwh)) for box in picture.boxes)
            assert boxes == true_boxes(frame)
            assert all(shows_fish(cv2.imread(str(images / picture.image_id)), box) for box in boxes)
            assert {description['names'][int(box.label)] for box in picture.boxes} == {
                LABEL if frame < 40 else 'animal'
            }
    assert frames == {'train': {15, 25, 35, 72, 75, 85}, 'val': {95}}


def test_viame_has_whole_tracks_and_needs_no_recording(results):
    (results.parent / 'dive 1.mp4').unlink()
    metadata, rows = viame_rows(exported(results, 'viame') / 'annotations/dive_1.csv')
    assert 'fps: 10' in metadata
    assert len(rows) == sum(len(TRACKS[track]) for track in (1, 3, 4))
    assert rows[0] == ['1', 'dive 1.mp4', '10', '10', '10', '30', '22', '1.0', '-1', f"'{LABEL}", '1.0']
    assert rows[-1] == ['4', 'dive 1.mp4', '95', '85', '10', '105', '22', '0.9', '-1', 'animal', '0.9']


def test_viame_counts_frames_within_each_chapter_also_after_a_start_and_a_stride(tmp_path):
    chapters = {0: 'GH01.MP4', 3000: 'GH02.MP4'}
    track = swim(2990, 3010)
    run = stored_run(tmp_path / 'results', {1: track}, range(2900, 3100, 5), files=chapters, step_s=1001 / 30000)
    tables = [viame_rows(path) for path in sorted(exported(run.folder, 'viame').glob('annotations/*'))]
    assert [[row[2] for row in rows] for _, rows in tables] == [['2990', '2995'], ['0', '5', '10']]
    assert 'fps: 29.97' in tables[0][0]


def test_viame_brings_the_frames_of_a_bag_and_names_photographs(tmp_path):
    frames = [drawn(TRACKS, frame) for frame in range(20)]
    bag = stored_run(tmp_path / 'bag', {1: TRACKS[1]}, 20, recording=write_mcap(tmp_path / 'a.mcap', messages(frames)))
    out = exported(bag.folder, 'viame', '--every', 0)
    images, (_, rows) = sorted(out.glob('images/a/*')), viame_rows(out / 'annotations/a.csv')
    assert [(row[1], int(row[2])) for row in rows] == [(image.name, place) for place, image in enumerate(images)]
    assert len(images) == 10 and shows_fish(cv2.imread(str(images[-1])), TRACKS[1][19])

    names = {number: f'{number}.png' for number in range(11)}
    folder = write_images(tmp_path / 'stills', frames[:11])
    stills = stored_run(tmp_path / 'photographs', {1: TRACKS[1]}, 11, recording=folder, files=names, independent=True)
    assert [row[1:3] for row in viame_rows(exported(stills.folder, 'viame') / 'annotations/stills.csv')[1]] == [
        ['10.png', '10']
    ]


def frames_and_boxes(out):
    content = json.loads((out / 'annotations.json').read_bytes())
    boxes = [one['image_id'] for one in content['annotations']]
    return {image['frame']: boxes.count(image['id']) for image in content['images']}


def test_options_choose_the_frames(results):
    assert frames_and_boxes(exported(results, 'coco', '--reviewed-only')) == {15: 1, 25: 1, 35: 1}
    with_negatives = frames_and_boxes(exported(results, 'coco', '--reviewed-only', '--negatives'))
    assert with_negatives == {15: 1, 25: 1, 35: 1, 45: 0, 55: 0}
    assert len(frames_and_boxes(exported(results, 'coco', '--every', 0))) == 30 + 26


def test_no_frame_leaves_an_animal_without_its_box(tmp_path):
    tracks = {1: swim(10, 29), 2: {frame: box for frame, box in swim(10, 29, top=50).items() if not 13 < frame < 19}}
    run = stored_run(tmp_path / 'results', tracks, 30, recording=filmed(tmp_path / 'dive.mp4', tracks, 30))
    assert frames_and_boxes(exported(run.folder, 'coco')) == {13: 2, 25: 2}
    read_verdicts(run).judge_animal(1, 'kept')
    assert 25 not in frames_and_boxes(exported(run.folder, 'coco', '--reviewed-only'))


def test_a_batch_validates_on_whole_recordings_and_leaves_out_copies(tmp_path, capsys):
    for number, name in enumerate(('a b', 'a_b', 'c', 'd', 'e')):
        track = {1: swim(0, 19, top=10 + min(number, 3))}
        frames = [drawn(track, frame) for frame in range(20)]
        stored_run(tmp_path / 'results' / name, track, 20, recording=write_video(tmp_path / f'{name}.mp4', frames))
    out = exported(tmp_path / 'results', 'yolo')
    names = [{path.name.rpartition('_')[0] for path in out.glob(f'images/{split}/*')} for split in ('train', 'val')]
    assert names == [{'a_b', 'a_b-2', 'c'}, {'d'}]
    assert 'is a copy of' in capsys.readouterr().out


def test_a_new_export_replaces_only_what_is_ours_and_unchanged(results, capsys):
    out = exported(results, 'yolo')
    corrected = next(out.glob('labels/train/*'))
    corrected.write_text('0 0.5 0.5 0.1 0.1\n')
    (out / 'notes.txt').write_text('mine')
    exported(results, 'coco')
    assert {path.name for path in out.iterdir()} == {'annotations.json', 'images', 'export.json', 'kept-1', 'notes.txt'}
    assert (out / 'kept-1' / corrected.relative_to(out)).read_text() == '0 0.5 0.5 0.1 0.1\n'

    mine = write_images(results.parent / 'mine/images', [np.zeros((8, 8), np.uint8)]).parent
    before = snapshot(mine)
    assert uw_seg('export', results, '--format', 'coco', '--out', mine) == 1
    assert snapshot(mine) == before


def test_a_recording_that_has_changed_stops_the_export_and_spares_the_last(results, capsys):
    out = exported(results, 'coco')
    before = snapshot(out)
    filmed(results.parent / 'dive 1.mp4', {})
    assert uw_seg('export', results, '--format', 'yolo', '--out', out) == 1
    assert 'is gone or has changed' in capsys.readouterr().err
    assert snapshot(out) == before


@pytest.mark.parametrize(('options', 'message'), [((), 'no animal to export'), (('--every', 'nan'), '--every accepts')])
def test_a_mistake_gets_one_line(tmp_path, capsys, options, message):
    run = stored_run(tmp_path / 'results', {})
    assert uw_seg('export', run.folder, '--format', 'yolo', '--out', tmp_path / 'out', *options) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / 'out').exists()
