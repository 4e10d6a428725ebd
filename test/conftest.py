import os
from pathlib import Path

import pytest


@pytest.fixture(scope='session')
def shared_data():
    """The evaluation data, which is not part of the repository."""
    folder = Path(os.environ.get('UW_SEG_DATA', Path(__file__).resolve().parents[2] / 'shared' / 'data'))
    if not folder.is_dir():
        pytest.skip('needs the evaluation data, which is not part of the repository: set UW_SEG_DATA')
    return folder


def pytest_addoption(parser):
    parser.addoption(
        '--expected-skip',
        action='append',
        default=[],
        metavar='REASON',
        help='a skip whose reason starts like this is expected; once one is given, any other skip fails the run',
    )


def _unexpected_skips(config):
    """Each skipped test or module that was not expected, with its reason."""
    expected = tuple(config.getoption('expected_skip'))
    reports = config.pluginmanager.get_plugin('terminalreporter').stats.get('skipped', []) if expected else []
    for report in reports:
        _file, _line, message = report.longrepr
        reason = message.removeprefix('Skipped: ')
        if not reason.startswith(expected):
            yield f'{report.nodeid}: {reason}'


def pytest_sessionfinish(session):
    if session.exitstatus == pytest.ExitCode.OK and any(_unexpected_skips(session.config)):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    for skip in _unexpected_skips(config):
        terminalreporter.write_line(f'UNEXPECTED SKIP {skip}', red=True)
