"""The nodes' executables. ROS arguments go in; the exit status comes out, with one line for a user's mistake."""

import faulthandler
import os
import signal
import sys
import traceback
from functools import partial
from importlib import import_module
from typing import NoReturn

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_FRAME_SENDERS = ('color_correction', 'replay', 'stream')
_LONGEST_CLEANUP_S = 20


def _main(name: str, module: str, class_name: str) -> NoReturn:
    # Loading takes a second, in which there is nothing to clean up.
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: os._exit(0))
    os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')  # its idle threads would spin beyond the `threads` parameter
    status = 1
    try:
        _run(name, module, class_name)
        status = 0
    except (ValueError, OSError) as error:
        print(f'{name}_node: {error}', file=sys.stderr)
    except Exception:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    # A thread may still be compiling kernels, and would crash an interpreter that shuts down around it.
    os._exit(status)


def _run(name: str, module: str, class_name: str) -> None:
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions
    except ImportError as error:
        raise ValueError(f'{error}. Source a ROS 2 installation, or run: pip install ".[ros]"') from error

    from ..environment import prepare_for_ros
    from ..transport import taking_turns
    from .base import BaseNode, Stopped

    node_class = getattr(import_module(module, __package__), class_name)
    # rclpy's own handler would pull the context away from under a frame that is being published.
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: BaseNode.request_stop())
    with taking_turns():
        prepare_for_ros(sends_frames=name in _FRAME_SENDERS)
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = node_class(name)
    try:
        node.run()
    except Stopped:
        pass
    finally:
        # Fast DDS 3.2 can deadlock when another participant leaves, and would then keep this process for ever.
        # Unlike a Python thread, this watchdog needs no GIL. It prints where each thread is, and exits with status 1.
        faulthandler.dump_traceback_later(_LONGEST_CLEANUP_S, exit=True)
        node.destroy_node()  # frees its shared memory
        rclpy.shutdown()


color_correction_node = partial(_main, 'color_correction', '.color_correction', 'ColorCorrectionNode')
kmeans_node = partial(_main, 'kmeans', '.segmentation', 'SegmentationNode')
network_node = partial(_main, 'network', '.segmentation', 'SegmentationNode')
gsm_node = partial(_main, 'gsm', '.segmentation', 'SegmentationNode')
evaluation_node = partial(_main, 'evaluation', '.evaluation', 'EvaluationNode')
stream_node = partial(_main, 'stream', '.stream', 'StreamNode')
replay_node = partial(_main, 'replay', '.replay', 'ReplayNode')
