"""Real processes, stopped midway."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import pytest
from recorded import rows_of, snapshot, swimming, uw_seg, write_video

pytestmark = pytest.mark.skipif(os.name != 'posix', reason='stops processes with POSIX signals')

# Slow enough at full resolution that a job can be caught while it runs.
OPTIONS = ['--method', 'knn', '--masks']


@pytest.fixture(scope='module')
def dives(tmp_path_factory):
    folder = tmp_path_factory.mktemp('dives')
    for name in range(4):
        frames, _ = swimming(100, range(20 + name, 60), (240, 320))
        write_video(folder / f'{name}.mp4', frames, options={'preset': 'ultrafast'})
    return folder


@pytest.fixture(scope='module')
def expected(dives, tmp_path_factory):
    out = tmp_path_factory.mktemp('local')
    assert uw_seg('run', dives, '--out', out, *OPTIONS) == 0
    return results_in(out)


def results_in(out):
    """All but the timings."""
    files = {str(path.relative_to(out)): content for path, (content, _) in snapshot(out).items()}
    tables = {name: [row | {'processing_ms': ''} for row in rows_of(out / name)] for name in files if '.csv' in name}
    return {name: '' if name.endswith(('.json', '.html')) else content for name, content in files.items()} | tables


@contextlib.contextmanager
def started(*words, **options):
    command = [sys.executable, '-m', *map(str, words)]
    # A shell starts its background jobs with SIGINT ignored. A child inherits that, but not a handler.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        process = subprocess.Popen(command, text=True, start_new_session=True, **options)
    finally:
        signal.signal(signal.SIGINT, inherited)
    with process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(condition):
    deadline = time.monotonic() + 180
    while True:
        with contextlib.suppress(OSError, ValueError):  # files come and go while they are looked at
            if found := condition():
                return found
        assert time.monotonic() < deadline
        time.sleep(0.01)


def at_work(out):
    return list(out.glob('*/unfinished-*/masks/000001.png'))


@pytest.mark.parametrize('stop', ['ctrl-c', 'kill'])
def test_a_stopped_batch_resumes(dives, expected, tmp_path, stop):
    words = ['run', dives, '--out', tmp_path, '--jobs', 1, *OPTIONS]
    with started('uw_segmentation.cli', *words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        (first, *_) = wait_for(lambda: at_work(tmp_path) and list(tmp_path.glob('*/run.json')))
        if stop == 'kill':
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=120)[1]  # the pipes close only when the workers are gone too
    assert 'Traceback' not in errors
    assert process.returncode == (130 if stop == 'ctrl-c' else -signal.SIGKILL)
    assert not (tmp_path / 'summary.csv').exists()
    assert all(len(rows_of(table)) == 100 for table in tmp_path.glob('*/frames.csv'))
    done = snapshot(first.parent)
    assert uw_seg(*words) == 0
    assert snapshot(first.parent) == done
    assert results_in(tmp_path) == expected


@pytest.mark.slow
def test_a_second_run_is_refused_and_the_first_is_unharmed(dives, expected, tmp_path, capsys):
    words = ['run', dives, '--out', tmp_path, '--jobs', 1, *OPTIONS]
    with started('uw_segmentation.cli', *words) as first:
        wait_for(lambda: at_work(tmp_path))
        os.killpg(first.pid, signal.SIGSTOP)  # however slow this test is, the first is still at work
        assert uw_seg(*words, '--overwrite') == 1
        assert 'Another uw-seg is writing' in capsys.readouterr().err
        os.killpg(first.pid, signal.SIGCONT)
        assert first.wait(180) == 0
    assert results_in(tmp_path) == expected


def test_a_cluster_that_loses_a_worker_gives_the_local_results(dives, expected, tmp_path):
    pytest.importorskip('distributed', reason='needs Dask: pip install distributed')
    out, contact = tmp_path / 'out', tmp_path / 'scheduler.json'
    loopback = [
        '--host',
        '127.0.0.1',
        '--no-dashboard',
        '--dashboard-address',
        '127.0.0.1:0',
        '--scheduler-file',
        contact,
    ]
    with contextlib.ExitStack() as stack:
        stack.enter_context(started('dask', 'scheduler', '--port', 0, *loopback))
        address = wait_for(lambda: json.loads(contact.read_text()))['address']
        alone = ['--nthreads', 1, '--no-nanny', '--local-directory', tmp_path]
        doomed = stack.enter_context(started('dask', 'worker', *alone, *loopback))
        words = ['run', dives, '--out', out, '--scheduler', address, *OPTIONS]
        client = stack.enter_context(started('uw_segmentation.cli', *words))
        wait_for(lambda: at_work(out))
        stack.enter_context(started('dask', 'worker', *alone, *loopback))
        doomed.kill()
        assert client.wait(180) == 0
        assert results_in(out) == expected

        (tmp_path / 'sweep.yaml').write_text('inputs: [{input: demo, end: 0.2}]\nmethods: [otsu]')
        tables = []
        for name, where in (('here', []), ('there', ['--scheduler', address])):
            assert uw_seg('sweep', tmp_path / 'sweep.yaml', '--out', tmp_path / name, *where) == 0
            tables.append([(row['f1'], row['wrong_pixels']) for row in rows_of(tmp_path / name / 'results.csv')])
        assert tables[0] == tables[1]
