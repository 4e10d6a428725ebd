"""A camera node under a lifecycle manager, and among other nodes' parameters and clocks."""

import time

import psutil
import pytest

pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import ListParameters
from rig import Camera, picture
from rosgraph_msgs.msg import Clock

from uw_segmentation.ros.installation import executable
from uw_segmentation.ros.messages import header_at, raw_message
from uw_segmentation.ros.nodes.overrides import addressed_names, typed_texts

BRING_UP = """
/**:
  ros__parameters:
    robot_name: blue
    framerate: 15
    beta: 3
    thrusters: {count: 8, gains: [1.0, 0.5]}
    qos_overrides:
      /tf: {publisher: {depth: 5}}
      NAMESPACE/kmeans/overlay/compressed: {publisher: {reliability: best_effort}}
/**/kmeans:
  ros__parameters:
    min_area: 40
"""


def change(camera, transition):
    request = Transition(id=getattr(Transition, f'TRANSITION_{transition.upper()}'))
    return camera.rig.call(f'{camera.name}/change_state', ChangeState, transition=request).success


def state(camera):
    return camera.rig.call(f'{camera.name}/get_state', GetState).current_state.label


@pytest.mark.parametrize(('name', 'output'), [('gsm', 'mask'), ('color_correction', 'image')])
def test_a_manager_takes_a_node_through_its_life_twice(rig, name, output):
    camera = Camera(rig, name, rig.start(name, {'autostart': False}), image_topic=output)
    process, node = psutil.Process(camera.process.pid), rig.node
    assert state(camera) == 'unconfigured'
    assert not change(camera, 'activate')
    assert camera.set(color='none').successful
    unconfigured_threads = process.num_threads()

    for _ in range(2):
        assert not node.count_subscribers('image_raw')
        assert change(camera, 'configure')
        assert change(camera, 'activate')
        camera.connect()
        for left in (10, 20):
            camera.show(picture(left, size=(1080, 1920)))
        active_bytes = process.memory_info().rss
        assert process.num_threads() > unconfigured_threads

        camera.diagnosis(lambda text, _: text == 'Inactive.', meanwhile=lambda: change(camera, 'deactivate'))
        rig.until(lambda: not node.count_subscribers('image_raw') + node.count_subscribers('camera_info'))
        assert camera.set(max_rate=0).successful
        assert change(camera, 'activate')
        assert camera.connect().show(picture())[0].shape[:2] == (120, 160)

        assert change(camera, 'deactivate')
        assert change(camera, 'cleanup')
        rig.until(lambda: not node.count_publishers(f'{name}/{output}') + node.count_subscribers('image_raw'))
        rig.until(lambda: process.num_threads() <= unconfigured_threads)
        assert process.memory_info().rss < active_bytes - 10e6

    assert change(camera, 'unconfigured_shutdown')
    assert state(camera) == 'finalized'
    assert 'Traceback' not in rig.log(camera.process)


def test_a_failed_configuration_is_named_and_can_be_mended(rig):
    camera = Camera(rig, 'kmeans', rig.start('kmeans', {'autostart': False, 'ignore_mask': '/no/such.png'}))
    assert not change(camera, 'configure')
    assert state(camera) == 'unconfigured'
    assert '/no/such.png' in rig.log(camera.process)
    assert camera.set(ignore_mask='').successful
    assert change(camera, 'configure')
    assert change(camera, 'activate')
    camera.connect()
    assert change(camera, 'active_shutdown')
    rig.until(lambda: not rig.node.count_subscribers('image_raw'))


def test_a_node_that_cannot_start_by_itself_ends(rig):
    process = rig.start('kmeans', {'ignore_mask': '/no/such.png'})
    assert rig.exit_status(process) == 1
    assert '/no/such.png' in rig.log(process)


def test_a_fast_clock_costs_less_than_waking_for_each_tick_and_still_dates_frames(rig):
    remappings = {'/clock': f'{rig.namespace}/clock'}
    process = rig.start('color_correction', {'use_sim_time': True}, remappings)
    camera, clock = Camera(rig, 'color_correction', image_topic='image').connect(), rig.publisher('clock', Clock)
    rig.until(clock.get_subscription_count)

    def main_thread_wakings():
        return psutil.Process(process.pid).num_ctx_switches().voluntary

    before, start, ticks = main_thread_wakings(), time.monotonic(), 1000
    for tick in range(1, ticks + 1):
        clock.publish(now := Clock(clock=header_at(tick * 10**6, '').stamp))
        time.sleep(0.001)
    assert main_thread_wakings() - before < 50 * (time.monotonic() - start) + ticks / 10

    def show_an_old_frame():
        clock.publish(now)
        camera.show(raw_message(picture(), header_at(750 * 10**6, '')))

    camera.diagnosis(lambda _, values: values.get('stamp_age_ms') == 250, meanwhile=show_an_old_frame)


def start_with(rig, tmp_path, content, *arguments):
    (file := tmp_path / 'bring_up.yaml').write_text(content.replace('NAMESPACE', rig.namespace))
    return rig.run(
        [executable('kmeans_node'), '--ros-args', '-r', f'__ns:={rig.namespace}', '--params-file', file, *arguments]
    )


def test_parameters_for_other_nodes_are_left_alone_and_qos_overrides_apply(rig, tmp_path):
    process = start_with(rig, tmp_path, BRING_UP, '-p', 'vehicle_mass:=11.5', '-p', 'sonar:min_arae:=1')
    camera = Camera(rig, 'kmeans').connect()
    assert camera.get('min_area') == 40
    names = rig.call('kmeans/list_parameters', ListParameters).result.names
    assert not {'robot_name', 'framerate', 'beta', 'thrusters.count', 'vehicle_mass'} & set(names)
    assert 'framerate' in rig.log(process)
    [overlay] = rig.until(lambda: rig.node.get_publishers_info_by_topic(f'{rig.namespace}/kmeans/overlay/compressed'))
    assert overlay.qos_profile.reliability.name == 'BEST_EFFORT'


@pytest.mark.parametrize(
    ('more', 'arguments', 'name'), [('    smallest: 3\n', [], 'smallest'), ('', ['-p', 'min_arae:=3'], 'min_arae')]
)
def test_an_unknown_name_that_is_meant_for_us_is_an_error(rig, tmp_path, more, arguments, name):
    process = start_with(rig, tmp_path, BRING_UP + more, *arguments)
    assert rig.exit_status(process) == 1
    assert f"Unknown parameter '{name}'" in rig.log(process)


def test_the_command_line_tells_whom_a_value_is_for_and_how_it_was_typed():
    arguments = ['-p', 'input:=008', '--param', 'replay:truth:=a:=b', '-p', 'other:end:=1e3', '-r', 'x:=y']
    assert addressed_names(arguments, 'replay', '/') == {'truth'}
    assert typed_texts(arguments, 'replay') == {'input': '008', 'truth': 'a:=b'}
