"""How networks are run: an ONNX model goes in, and a session of ONNX Runtime comes out.

Only this module imports ONNX Runtime, so that its telemetry is off before it starts.
"""

import ctypes
import os
import weakref
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

# Microsoft's builds send usage data over the network, and store a device ID, unless this is set when they load.
os.environ.setdefault('ORT_DISABLE_TELEMETRY', '1')

import onnxruntime

# Older builds for Windows ignore the variable, and it comes too late if the user's program loaded ONNX Runtime first.
onnxruntime.disable_telemetry_events()

Session: TypeAlias = onnxruntime.InferenceSession

_ERRORS_ONLY = 3
_sessions_with_threads: weakref.WeakSet[Session] = weakref.WeakSet()


def open_network(
    model: bytes,
    threads: int = 1,
    weights: Mapping[str, NDArray[np.float32]] | None = None,
    sizes: Mapping[str, int] | None = None,
) -> Session:
    """A session on the CPU that uses `threads` threads, counting its caller's.

    `weights` supplies, by name, the tensors that the model declares as external data. `sizes` fixes its named
    dimensions, so that what depends on them alone is worked out once.

    Threads can share a session. A forked child can use one too, though only on its own thread.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = _ERRORS_ONLY
    # Idle threads would otherwise burn a core between frames.
    options.add_session_config_entry('session.intra_op.allow_spinning', '0')
    for name, size in (sizes or {}).items():
        options.add_free_dimension_override_by_name(name, size)
    if weights:
        tensors = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), tensors)
    session = onnxruntime.InferenceSession(model, options, providers=['CPUExecutionProvider'])
    if threads != 1:
        _sessions_with_threads.add(session)
    return session


def _keep_inherited_sessions() -> None:
    """Freeing a session waits for its threads. A forked child has none of them, and would hang, even on exit."""
    for session in _sessions_with_threads:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, 'register_at_fork'):
    os.register_at_fork(after_in_child=_keep_inherited_sessions)
