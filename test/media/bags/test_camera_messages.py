import base64
import json
import struct

import cv2
import numpy as np
import pytest
import recorded
from mcap.writer import Writer
from recorded import DIVE_NS, STEP_NS, messages, number_of, numbered, read, write_mcap

FRAMES = numbered(12)
STAMPS = [DIVE_NS + index * STEP_NS for index in range(12)]
# In the order of the .msg files, with the numbers of the .proto files.
FIELDS = {
    'CompressedVideo': {'frame_id': 2, 'data': 3, 'format': 4},
    'CompressedImage': {'frame_id': 4, 'data': 2, 'format': 3},
    'RawImage': {'frame_id': 7, 'width': 2, 'height': 3, 'encoding': 4, 'step': 5, 'data': 6},
}


def contents(kind, tmp_path):
    if kind == 'RawImage':
        return [{'width': 64, 'height': 48, 'encoding': 'bgr8', 'step': 192, 'data': f.tobytes()} for f in FRAMES]
    if kind == 'CompressedImage':
        return [{'data': cv2.imencode('.png', frame)[1].tobytes(), 'format': 'png'} for frame in FRAMES]
    with recorded.av.open(str(recorded.write_video(tmp_path / 'a.h264', FRAMES, options={'bf': '0'}))) as video:
        return [{'data': bytes(packet), 'format': 'h264'} for packet in video.demux() if packet.size]


def as_cdr(stamp_ns, fields, _numbers):
    body = struct.pack('<II', *divmod(stamp_ns, 10**9))
    for value in fields.values():
        content = value.encode() + b'\0' if isinstance(value, str) else value
        body += bytes(-len(body) % 4)
        body += struct.pack('<I', value) if isinstance(value, int) else struct.pack('<I', len(content)) + content
    return b'\0\1\0\0' + body


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def as_protobuf(stamp_ns, fields, numbers):
    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3 | 5) + struct.pack('<I', value)
        content = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(content)) + content

    stamp = field(1, b'\x08' + varint(stamp_ns // 10**9) + b'\x10' + varint(stamp_ns % 10**9))
    return stamp + b''.join(field(numbers[name], value) for name, value in fields.items()) + field(100, 'a later field')


def as_json(stamp_ns, fields, _numbers):
    stamp = {'sec': stamp_ns // 10**9, 'nsec': stamp_ns % 10**9}
    return json.dumps(fields | {'timestamp': stamp, 'data': base64.b64encode(fields['data']).decode()}).encode()


def write(path, schema, serialization, payloads):
    with path.open('wb') as file:
        writer = Writer(file)
        writer.start()
        channel = writer.register_channel('video/Bow/stream', serialization, writer.register_schema(schema, '', b''))
        telemetry = writer.register_channel('mavlink/out', 'json', writer.register_schema('mavlink.out', '', b''))
        for stamp_ns, payload in zip(STAMPS, payloads, strict=True):
            writer.add_message(channel, stamp_ns + 7, payload, stamp_ns)
            writer.add_message(telemetry, stamp_ns, b'{}', stamp_ns)
        writer.finish()
    return path


@pytest.mark.parametrize('kind', FIELDS)
@pytest.mark.parametrize(
    ('prefix', 'serialization', 'serialize'),
    [
        ('foxglove.', 'cdr', as_cdr),  # BlueOS
        ('foxglove_msgs/msg/', 'cdr', as_cdr),
        ('foxglove.', 'protobuf', as_protobuf),
        ('foxglove.', 'json', as_json),
    ],
)
def test_foxgloves_messages_are_read(tmp_path, kind, prefix, serialization, serialize):
    payloads = [
        serialize(stamp_ns, {'frame_id': 'vehicle'} | fields, FIELDS[kind])
        for stamp_ns, fields in zip(STAMPS, contents(kind, tmp_path), strict=True)
    ]
    payloads[-1] = payloads[-1][:-40]
    frames, source = read(write(tmp_path / 'a.mcap', prefix + kind, serialization, payloads))
    assert [frame.problem != '' or number_of(frame.image) for frame in frames] == [*range(11), True]
    assert [frame.stamp_ns for frame in frames] == STAMPS
    assert (source.topic, frames[0].frame_id, source.problems, source.notes) == ('video/Bow/stream', 'vehicle', [], [])


def test_a_ros1_bag_converted_to_mcap_is_read(tmp_path):
    payloads = [row[3] for row in messages(FRAMES, ros1=True)]
    frames, _ = read(write(tmp_path / 'a.mcap', 'sensor_msgs/Image', 'ros1', payloads))
    assert np.array_equal([frame.image for frame in frames], FRAMES)


def test_an_unknown_serialisation_is_named(tmp_path):
    with pytest.raises(ValueError, match='video/Bow/stream is serialised as flatbuffer'):
        read(write(tmp_path / 'a.mcap', 'foxglove.CompressedVideo', 'flatbuffer', [b'x'] * 12))


def test_a_camera_is_chosen_by_its_encoding_and_not_its_name(tmp_path):
    depth = messages([np.ones((4, 4), np.float32)] * 20, '/camera/aligned/image_raw')
    packed = messages(FRAMES, '/camera/range', recorded.COMPRESSED, format='png')
    packed = [
        (*row[:3], row[3].replace(b'\4\0\0\0png\0', b'\x18\0\0\0' + b'16UC1; compressedDepth \0')) for row in packed
    ]
    colour = messages(FRAMES, '/depth_camera/image_raw')
    assert read(write_mcap(tmp_path / 'a.mcap', depth + packed + colour))[1].topic == '/depth_camera/image_raw'
    sonar = messages([frame[..., 0].copy() for frame in FRAMES], '/sonar/image')
    with pytest.raises(ValueError, match=r'choose a topic: /depth_camera/image_raw, /sonar/image\.'):
        read(write_mcap(tmp_path / 'b.mcap', depth + colour + sonar))
