"""A run folder of version 2, written in /tmp/survey from the bag in `dives`. Never edit it.

uw-seg run dives --method mog2 --clips --crops --out single
then, in a review, track 1 was kept as a cod and track 2 rejected
"""

import shutil
from pathlib import Path

from recorded import rows_of, uw_seg

STORED = Path(__file__).parent / 'version_2'


def test_it_resumes_elsewhere_with_its_counts_verdicts_and_excerpts(tmp_path, capsys):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    as_stored = '--method', 'mog2', '--track-score', 0.7
    assert uw_seg('run', tmp_path / 'dives', *as_stored, '--out', tmp_path / 'single') == 0
    assert 'skipped' in capsys.readouterr().out
    for table in ('events.csv', 'tracks.csv'):
        for old, new in zip(rows_of(STORED / 'single' / table), rows_of(tmp_path / 'single' / table), strict=True):
            assert {name: new[name].replace(str(tmp_path), '/tmp/survey') for name in old} == old
    (event,) = rows_of(tmp_path / 'single/events.csv')
    assert (event['maxn'], event['label'], event['depth_m']) == ('1', 'cod', '12.5')
    assert event['source_file'] == str(tmp_path / 'dives/wall.mcap')
    assert (tmp_path / 'single' / event['clip']).is_file()
