"""How networks are run: an ONNX model goes in, and a session of ONNX Runtime comes out."""

import onnxruntime

_ERRORS_ONLY = 3


def open_network(model: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    """A session on the CPU, with `threads` threads of its own."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = _ERRORS_ONLY
    # Idle threads would otherwise burn a core between frames.
    options.add_session_config_entry('session.intra_op.allow_spinning', '0')
    return onnxruntime.InferenceSession(model, options, providers=['CPUExecutionProvider'])
