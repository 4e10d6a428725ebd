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

# Prints how many threads, and how many open files or sockets, loading and running a network has added.
PROGRAM = """
import numpy, psutil
process = psutil.Process()
threads, files = process.num_threads(), process.num_fds()
from uw_segmentation.core.networks import open_network
weights = {name: numpy.ones(shape, 'float32') for name, shape in %r.items()}
session = open_network(open(%r, 'rb').read(), weights=weights)
session.run(None, {'cues': numpy.ones((9, 16), 'float32')})
print(process.num_threads() - threads, process.num_fds() - files)
"""


def test_a_session_starts_no_thread_opens_nothing_and_stores_no_device_id(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not re.match('ORT_|XDG_|CI$', name)}
    command = [sys.executable, '-c', PROGRAM % (LEVEL_LAYERS, str(LEVEL_GRAPH))]
    output = subprocess.check_output(command, env=environment | {'HOME': str(tmp_path)}, text=True)
    assert output.split() == ['0', '0']
    assert not list(tmp_path.iterdir())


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
