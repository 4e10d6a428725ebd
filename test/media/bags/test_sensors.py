import dataclasses
import json
import math

import numpy as np
import pytest
from recorded import DIVE_NS, cut, messages, rows_of, swimming, uw_seg, write_mcap, write_ros1, write_sqlite
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from uw_segmentation.media.recording import Recording
from uw_segmentation.media.settings import SensorSettings
from uw_segmentation.runs.stored.sensors import readings_at
from uw_segmentation.runs.stored.tables import Readings

FRAMES, _ = swimming()
NUMBER, BAR30 = 'std_msgs/msg/Float32', 'rov_msgs/msg/Bar30'
STORES = {False: get_typestore(Stores.ROS2_JAZZY), True: get_typestore(Stores.ROS1_NOETIC)}
STORES[False].register(get_types_from_msg('std_msgs/Header header\nfloat64 pressure\nint32[2] depths_mm', BAR30))


def blank(store, kind):
    def value(node, detail):
        if node == Nodetype.NAME:
            return blank(store, detail)
        if node == Nodetype.BASE:
            return '' if detail[0] == 'string' else 0
        return np.zeros(detail[1], detail[0][1][0])

    return store.types[kind](*(value(*about) for _, about in store.fielddefs[kind][1]))


def sensor(topic, kind, ros1=False, **fields):
    """Rows at 20 Hz for the 4 s of the frames. Each field, with __ for a dot, is a value or a function of the time."""
    store, rows = STORES[ros1], []
    for step in range(80):
        message = blank(store, kind)
        for path, value in fields.items():
            *parents, name = path.split('__')
            owner = message
            for parent in parents:
                owner = getattr(owner, parent)
            assert name in [field.name for field in dataclasses.fields(owner)]
            setattr(owner, name, value(step / 20) if callable(value) else value)
        data = (store.serialize_ros1 if ros1 else store.serialize_cdr)(message, kind)
        rows.append((topic, kind, DIVE_NS + step * 50_000_000, bytes(data)))
    return rows


def with_camera(*sensors, ros1=False):
    return sorted([*messages(FRAMES, ros1=ros1), *(row for rows in sensors for row in rows)], key=lambda row: row[2])


def last_readings(bag, option=''):
    recording, found = Recording(bag, sensors=SensorSettings(sensors=option)), {}
    recording.on_reading = lambda _, quantity, value: found.update({quantity: value})
    assert (len(list(recording.frames())), recording.source.problems) == (40, [])
    return found


@pytest.mark.parametrize(('name', 'write'), [('a.mcap', write_mcap), ('a.db3', write_sqlite), ('a.bag', write_ros1)])
def test_readings_stand_beside_each_event_and_track(tmp_path, name, write):
    ros1, half_yaw = name == 'a.bag', math.radians(120) / 2
    rows = with_camera(
        sensor('/rov/depth', NUMBER, ros1, data=lambda time_s: 10 + time_s),
        sensor('/rov/depth_setpoint', NUMBER, ros1, data=99),
        sensor('/cpu/temperature', 'sensor_msgs/msg/Temperature', ros1, temperature=70),
        sensor('/rov/temperature', 'sensor_msgs/msg/Temperature', ros1, temperature=8.5),
        sensor('/fix', 'sensor_msgs/msg/NavSatFix', ros1, latitude=63.4412345, longitude=-10.4123456),
        sensor(
            '/imu', 'sensor_msgs/msg/Imu', ros1, orientation__z=math.sin(half_yaw), orientation__w=math.cos(half_yaw)
        ),
        sensor('/odom', 'nav_msgs/msg/Odometry', ros1, pose__pose__position__x=3),
        ros1=ros1,
    )
    assert (
        uw_seg('run', write(tmp_path / name, rows), '--method', 'mog2', '--start', 0.5, '--out', tmp_path / 'out') == 0
    )
    expected = {
        'temperature_c': 8.5,
        'latitude_deg': 63.4412345,
        'longitude_deg': -10.4123456,
        'heading_deg': 330,
        'x_m': 3,
    }
    for table, time in (('events.csv', 'start_s'), ('tracks.csv', 'first_s')):
        row = rows_of(tmp_path / 'out' / table)[0]
        assert float(row['depth_m']) == pytest.approx(10 + float(row[time]), abs=0.001)
        assert {name: float(row[name]) for name in expected} == expected
    assert [row['quantity'] for row in rows_of(tmp_path / 'out/sensors.csv')].count('depth_m') == 20


@pytest.mark.parametrize(
    ('topic', 'kind', 'fields', 'expected'),
    [
        ('/bar30', 'sensor_msgs/msg/FluidPressure', {'fluid_pressure': 201_843}, {'depth_m': 10}),
        ('/bar30', 'sensor_msgs/msg/FluidPressure', {'fluid_pressure': 201.8}, {}),
        ('/mavros/imu/static_pressure', 'sensor_msgs/msg/FluidPressure', {'fluid_pressure': 101_000}, {}),
        ('/rov/currentDepth_cm', 'std_msgs/msg/Int32', {'data': 250}, {'depth_m': 2.5}),
        ('/camera/bit_depth', 'std_msgs/msg/Int32', {'data': 12}, {}),
        ('/depth', NUMBER, {'data': math.nan}, {}),
        ('/depth_sensor_temp', NUMBER, {'data': 8}, {'temperature_c': 8}),
        ('/depth_status', 'std_msgs/msg/Int32', {'data': 1}, {}),
        ('/heading_accuracy', NUMBER, {'data': 2}, {}),
        ('/compass_temp', NUMBER, {'data': 40}, {}),
        ('/depth/pose', 'geometry_msgs/msg/PoseStamped', {'pose__position__z': -4}, {'depth_m': 4}),
        ('/mavros/global_position/compass_hdg', NUMBER, {'data': 45}, {'heading_deg': 45}),
        ('/fix', 'sensor_msgs/msg/NavSatFix', {'status__status': -1}, {}),
        ('/imu', 'sensor_msgs/msg/Imu', {'orientation__w': 1, 'header__frame_id': 'imu_ned'}, {'heading_deg': 0}),
        ('/imu', 'sensor_msgs/msg/Imu', {'orientation__w': 1, 'orientation_covariance': np.full(9, -1.0)}, {}),
    ],
)
def test_what_a_topic_is_taken_for(tmp_path, topic, kind, fields, expected):
    bag = write_mcap(tmp_path / 'a.mcap', with_camera(sensor(topic, kind, **fields)))
    assert last_readings(bag) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize('plugin', list(StoragePlugin))
def test_a_vehicles_own_type_is_added_by_an_option_without_segmenting(tmp_path, capsys, plugin):
    rows = with_camera(sensor('/bar30', BAR30, depths_mm=np.array([0, -7500], np.int32)))
    with Writer(tmp_path / 'dive', version=8, storage_plugin=plugin) as bag:
        kinds = dict(row[:2] for row in rows)
        connections = {topic: bag.add_connection(topic, kind, typestore=STORES[False]) for topic, kind in kinds.items()}
        for topic, _, received_ns, data in rows:
            bag.write(connections[topic], received_ns, data)
    command, out = ['run', tmp_path / 'dive', '--method', 'mog2', '--out', tmp_path / 'out'], tmp_path / 'out'
    assert uw_seg(*command) == 0
    assert not (out / 'sensors.csv').exists()
    frames = (out / 'frames.csv').read_bytes()
    for wrong, said in (('depth=/bar3', 'only on /bar30'), ('depth=/bar30', 'name a field'), ('depth', 'NAME=TOPIC')):
        assert uw_seg(*command, '--sensors', wrong) == 1
        assert said in capsys.readouterr().err
    assert uw_seg(*command, '--sensors', 'depth=/bar30:nothing') == 1
    assert uw_seg(*command, '--sensors', 'depth=bar30:depths_mm.1*-0.001, label=/bar30:pressure') == 0
    event = rows_of(out / 'events.csv')[0]
    assert (event['depth_m'], event['sensor_label'], event['label']) == ('7.5', '0.0', '')
    assert (out / 'frames.csv').read_bytes() == frames


def test_damaged_readings_cost_no_frame(tmp_path):
    rows = [(*row[:3], row[3][:5]) for row in sensor('/depth', NUMBER, data=1)]
    assert last_readings(write_mcap(tmp_path / 'a.mcap', with_camera(rows))) == {}


def test_angles_wrap_and_stale_readings_say_nothing():
    sensors = {'heading_deg': Readings(np.array([0.0, 2, 60]), np.array([358.0, 2, 90]))}
    found = [readings_at(sensors, offset_s).get('heading_deg') for offset_s in (1.5, 4, 30, 58)]
    assert found == [1, 2, None, 90]


def test_a_missing_split_and_a_cut_one_are_gaps(tmp_path):
    rows = messages(FRAMES)
    write_mcap(tmp_path / 'dive/dive_0.mcap', rows[:10])
    cut(write_mcap(tmp_path / 'dive/dive_2.mcap', rows[30:]), 0.6)
    assert uw_seg('run', tmp_path / 'dive', '--method', 'mog2', '--out', tmp_path / 'out') == 1
    unjudged = json.loads((tmp_path / 'out/run.json').read_bytes())['result']['unjudged']
    assert (unjudged['missing split'], unjudged['lost ending']) == (2, 0)
