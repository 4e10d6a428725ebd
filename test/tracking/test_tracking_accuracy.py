"""Floors for `gsm`'s tracks on clips with exact truth, and counts on real footage."""

from collections import Counter, defaultdict

import lap
import numpy as np
import pytest

import uw_segmentation as uw

UNSCORED_FRAMES = 60
# A fish with fewer visible pixels may be found or not.
CLEAR_AREA = 200


def boxes_in(video):
    """Each frame's boxes, by id."""
    segmenter = uw.create('gsm', threads=1)
    results = (segmenter.process(frame.image, frame.stamp_ns) for frame in uw.read(video, threads=1))
    return [{track.id: track.box for track in result.tracks} for result in results]


def overlap(one, other):
    width, height = (max(0, min(one[i] + one[i + 2], other[i] + other[i + 2]) - max(one[i], other[i])) for i in (0, 1))
    return width * height / (one[2] * one[3] + other[2] * other[3] - width * height)


def scores(clip):
    """IDF1 at an overlap of 0.5, and MaxN's relative error."""
    clear, faint = defaultdict(dict), defaultdict(list)
    for frame, fish, *box, area in np.loadtxt(clip / 'tracks.csv', int, delimiter=',', skiprows=1).tolist():
        if area >= CLEAR_AREA:
            clear[frame][fish] = box
        else:
            faint[frame].append(box)
    hits, box_count, counts = Counter(), 0, []
    for frame, found in list(enumerate(boxes_in(clip / 'video.mp4')))[UNSCORED_FRAMES:]:
        counts.append((len(found), len(clear[frame]), len(clear[frame]) + len(faint[frame])))
        scored = {ours: box for ours, box in found.items() if all(overlap(box, each) <= 0.2 for each in faint[frame])}
        box_count += len(scored) + len(clear[frame])
        hits.update(
            (fish, ours)
            for fish, true_box in clear[frame].items()
            for ours, box in scored.items()
            if overlap(true_box, box) >= 0.5
        )
    gains = np.zeros(np.max(list(hits), axis=0) + 1)
    gains[tuple(zip(*hits, strict=True))] = list(hits.values())
    most, least_true, most_true = np.max(counts, axis=0)
    return -2 * lap.lapjv(-gains, extend_cost=True)[0] / box_count, max(
        least_true - most, most - most_true, 0
    ) / least_true


@pytest.mark.parametrize(('clips', 'least_idf1', 'most_error'), [('underwater', 0.85, 0.1), ('vehicle', 0.68, 0.2)])
def test_tracks_keep_their_animals_and_count_them(shared_data, clips, least_idf1, most_error):
    idf1, max_n_error = np.mean([scores(clip) for clip in (shared_data / clips).iterdir()], axis=0)
    assert idf1 >= least_idf1
    assert max_n_error <= most_error


def test_clips_without_an_animal_have_next_to_no_track(shared_data):
    films = [boxes_in(clip / 'video.mp4')[UNSCORED_FRAMES:] for clip in (shared_data / 'empty').iterdir()]
    assert np.mean([bool(boxes) for film in films for boxes in film]) <= 0.02


@pytest.mark.parametrize(('clip', 'expected'), [('near_fish', {1}), ('seabed_1080p', {6, 7, 8})])
def test_the_most_animals_in_real_footage(shared_data, clip, expected):
    assert max(map(len, boxes_in(shared_data / 'footage' / f'{clip}.mp4'))) in expected
