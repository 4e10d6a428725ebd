import os
import shutil

import pytest

from uw_segmentation.media.discovery import Input
from uw_segmentation.runs.identity import WHOLE_BYTES, describe_input, is_same_recording


def content_of(*files):
    return describe_input(Input('bag', files[0], files))['content']


def sparse(path, size, mark_at=None, mark=b'x'):
    with path.open('wb') as file:
        file.truncate(size)
        if mark_at is not None:
            file.seek(mark_at)
            file.write(mark)
    os.utime(path, (1, 1))
    return path


def test_one_byte_tells_small_recordings_apart_but_names_and_dates_do_not(tmp_path):
    plain = content_of(sparse(tmp_path / 'a', WHOLE_BYTES))
    assert content_of(shutil.copyfile(tmp_path / 'a', tmp_path / 'b').resolve()) == plain
    assert content_of(sparse(tmp_path / 'a', WHOLE_BYTES, 1_234_567)) != plain


@pytest.mark.skipif(os.name != 'posix', reason='needs sparse files')
def test_a_large_recording_is_sampled_from_end_to_end(tmp_path):
    size = 40 << 30  # reading it whole would take minutes
    assert len({content_of(sparse(tmp_path / 'a', size, place)) for place in (None, 0, size - 1)}) == 3
    plain, size = content_of(sparse(tmp_path / 'a', 63 << 20)), 63 << 20
    assert content_of(sparse(tmp_path / 'a', size, 20_000_000, b'x' * (1 << 20))) != plain


def test_each_file_of_a_large_recording_counts(tmp_path):
    files = [sparse(tmp_path / str(number), 100_000) for number in range(200)]
    plain = content_of(*files)
    sparse(files[77], 100_000, 50_000)
    assert content_of(*files) != plain


def test_a_missing_recording_is_like_no_other(tmp_path):
    input = Input('images', tmp_path / 'absent')
    assert not is_same_recording(describe_input(input), input, describe_input(input))
