import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import uw_segmentation
from uw_segmentation.core.networks import open_network
from uw_segmentation.methods.kmeans.network import LEVEL_GRAPH, LEVEL_LAYERS

OPEN_AND_RUN = f"""
import numpy

def open_and_run(threads):
    from uw_segmentation.core.networks import open_network
    weights = {{name: numpy.ones(shape, 'float32') for name, shape in {LEVEL_LAYERS}.items()}}
    with open({str(LEVEL_GRAPH)!r}, 'rb') as graph:
        session = open_network(graph.read(), threads, weights)
    run(session)
    return session

def run(session):
    return session.run(None, {{'cues': numpy.ones((9999, 16), 'float32')}})[0][-1]
"""


def output_of(program, **options):
    return subprocess.check_output([sys.executable, '-c', OPEN_AND_RUN + program], text=True, **options).split()


def test_telemetry_is_off_from_the_start_and_a_session_leaves_no_thread_socket_or_file(tmp_path):
    program = """
import os, sys, psutil

def refuse_telemetry(event, arguments):
    if event == 'import' and arguments[0] == 'onnxruntime':
        print(os.environ['ORT_DISABLE_TELEMETRY'])

sys.addaudithook(refuse_telemetry)
process = psutil.Process()
threads, descriptors = process.num_threads(), process.num_fds()
session = open_and_run(threads=1)
print(process.num_threads() - threads, process.num_fds() - descriptors)
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(('ORT_', 'XDG_'))}
    assert output_of(program, env=environment | {'HOME': str(tmp_path)}) == ['1', '0', '0']
    assert not list(tmp_path.iterdir())


def test_a_forked_child_can_use_a_session_that_has_threads_and_then_exit():
    program = """
import os, signal

session = open_and_run(threads=2)
if child := os.fork():
    print(os.waitpid(child, 0)[1])
else:
    signal.alarm(30)
    print(run(session))
    del session
"""
    assert output_of(program) == ['545.0', '0']


def test_no_other_module_loads_onnx_runtime_with_its_telemetry_on():
    package = Path(uw_segmentation.__file__).parent
    pattern = re.compile(r'^\s*(import|from) onnxruntime', re.MULTILINE)
    importers = [path for path in package.rglob('*.py') if pattern.search(path.read_text('utf-8'))]
    assert importers == [package / 'core/networks.py']


@pytest.mark.parametrize('threads', [1, 2])
def test_a_session_computes_with_its_own_copy_of_the_weights(threads):
    weights = {name: np.ones(shape, np.float32) for name, shape in LEVEL_LAYERS.items()}
    session = open_network(LEVEL_GRAPH.read_bytes(), threads, weights)
    for matrix in weights.values():
        matrix[:] = 0
    [output] = session.run(None, {'cues': np.ones((3, 16), np.float32)})
    assert output.tolist() == [32 * (16 + 1) + 1] * 3
    options = session.get_session_options()
    assert options.intra_op_num_threads == threads
    assert options.get_session_config_entry('session.intra_op.allow_spinning') == '0'
