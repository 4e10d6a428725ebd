"""How networks are run: an ONNX model goes in, and a session of ONNX Runtime comes out.

Only this module imports ONNX Runtime, so that its telemetry is off before it starts.
"""

import ctypes
import enum
import os
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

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


class Accelerator(enum.Enum):
    """The GPU libraries, by their names in ONNX Runtime."""

    CUDA = 'CUDAExecutionProvider'
    TENSORRT = 'TensorrtExecutionProvider'


def open_network(
    model: bytes | Path,
    threads: int = 1,
    weights: Mapping[str, NDArray[np.float32]] | None = None,
    sizes: Mapping[str, int] | None = None,
    accelerator: Accelerator | None = None,
) -> Session:
    """A session that uses `threads` threads, counting its caller's.

    `weights` supplies, by name, the tensors that the model declares as external data. `sizes` fixes its named
    dimensions, so that what depends on them alone is worked out once. The session is on the CPU unless
    `accelerator` is given, and both ONNX Runtime and the computer have it.

    Threads can share a session. A forked child can use one too, though only on its own thread.
    """
    providers = _gpu_providers(accelerator)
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
    if providers and providers[0][0] == Accelerator.CUDA.value:
        # CUDA has no 8-bit convolutions. This turns such weights into floats once, and not for every frame.
        options.add_session_config_entry('session.disable_quant_qdq', '1')
    source = model if isinstance(model, bytes) else str(model)
    session = onnxruntime.InferenceSession(source, options, providers=[*providers, 'CPUExecutionProvider'])
    if providers and accelerator_of(session) is None:
        return open_network(model, threads, weights, sizes)
    if threads != 1:
        _sessions_with_threads.add(session)
    return session


def accelerator_of(session: Session) -> Accelerator | None:
    return next((each for each in reversed(Accelerator) if each.value in session.get_providers()), None)


def _gpu_providers(accelerator: Accelerator | None) -> list[tuple[str, dict[str, Any]]]:
    """In order of preference: CUDA takes the layers that TensorRT lacks."""
    available = onnxruntime.get_available_providers()
    if accelerator is None or Accelerator.CUDA.value not in available:
        return []
    if hasattr(onnxruntime, 'preload_dlls'):  # since 1.21, it finds the CUDA libraries that pip installed
        onnxruntime.preload_dlls()
    # The default search times every algorithm for every layer, which stalls the first frame for seconds.
    providers = [(Accelerator.CUDA.value, {'cudnn_conv_algo_search': 'HEURISTIC'})]
    if accelerator is Accelerator.TENSORRT and accelerator.value in available:
        providers.insert(0, (accelerator.value, {}))
    return providers


def _keep_inherited_sessions() -> None:
    """Freeing a session waits for its threads. A forked child has none of them, and would hang, even on exit."""
    for session in _sessions_with_threads:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, 'register_at_fork'):
    os.register_at_fork(after_in_child=_keep_inherited_sessions)
