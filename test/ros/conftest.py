import contextlib
import itertools

import pytest

_NUMBERS = itertools.count()


@pytest.fixture(scope='session')
def ros():
    """This process's own node, in a private domain that the nodes under test inherit."""
    rclpy = pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')
    from rclpy.signals import SignalHandlerOptions

    from uw_segmentation.pipeline import warm_up
    from uw_segmentation.ros.environment import isolate, prepare_for_ros

    for method in ('gsm', 'kmeans', 'network', 'otsu'):
        warm_up(method)  # once here, and not in every process within a test's patience
    isolate()
    prepare_for_ros()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@contextlib.contextmanager
def _new_rig(folder):
    from rig import Rig

    with contextlib.ExitStack() as stack:
        yield Rig(f'/test{next(_NUMBERS)}', folder, stack)


@pytest.fixture
def rig(ros, tmp_path):
    with _new_rig(tmp_path) as made:
        yield made


@pytest.fixture(scope='module')
def module_rig(ros, tmp_path_factory):
    """For tests that share a node, since each start takes a second or two."""
    with _new_rig(tmp_path_factory.mktemp('rig')) as made:
        yield made
