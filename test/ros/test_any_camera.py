"""One node meets camera after camera, and says what is wrong in between."""

import array
import itertools
import signal
from fractions import Fraction

import av
import cv2
import pytest

pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')

from diagnostic_msgs.msg import DiagnosticStatus
from rig import Camera, picture, stamps
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String

from uw_segmentation import ColorCorrector
from uw_segmentation.ros.messages import raw_message, stamp_ns, values_of


@pytest.fixture(scope='module')
def corrector(module_rig):
    """With colour correction off, its output is what it decoded. Simulated time stands still throughout."""
    process = module_rig.start('color_correction', {'color': 'none', 'use_sim_time': True}, {'image_raw': 'front'})
    camera = Camera(module_rig, 'color_correction', process, image_topic='image')
    module_rig.node.destroy_publisher(camera.publisher)
    return camera


@pytest.fixture
def plug_in(corrector):
    """Replaces the camera by one of another kind."""

    def unplug():
        corrector.rig.node.destroy_publisher(corrector.publisher)

    def plug(kind=Image, reliable=True, topic='front'):
        unplug()
        corrector.publisher = corrector.rig.publisher(topic, kind, reliable)
        if reliable:  # a best-effort subscription would hear it too, and lose a frame when it is replaced
            corrector.rig.until(lambda: followed(corrector) == ['RELIABLE'])
        return corrector

    yield plug
    unplug()


def followed(camera):
    infos = camera.rig.node.get_subscriptions_info_by_topic('front')
    return [info.qos_profile.reliability.name for info in infos]


def test_reliability_follows_a_publisher_that_restarts(plug_in):
    for reliable, expected in [(False, 'BEST_EFFORT'), (True, 'RELIABLE'), (False, 'BEST_EFFORT')]:
        camera = plug_in(reliable=reliable)
        camera.rig.until(lambda: followed(camera) == [expected])  # noqa: B023
        assert (camera.connect().show(picture(left=5))[0] == picture(left=5)).all()


@pytest.mark.parametrize('codec', ['jpeg', 'png'])
def test_compressed_images_are_chosen_by_type_and_not_swapped(plug_in, codec):
    camera = plug_in(CompressedImage)

    def compressed(image):
        data = array.array('B', cv2.imencode(f'.{codec}', image)[1].tobytes())
        return CompressedImage(header=camera.message(image).header, format=f'rgb8; {codec} compressed bgr8', data=data)

    camera.connect(message=compressed)
    assert camera.show(compressed(picture(left=60)))[0][35, 75] == pytest.approx((20, 200, 250), abs=6)


def test_a_preset_leaves_a_chosen_colour_mode_alone(plug_in):
    camera = plug_in().connect()
    assert camera.set(color='auto').successful
    assert camera.set(preset='paper').successful
    image, _ = camera.connect().show(picture(left=5))
    assert camera.set(preset='default', color='none').successful
    assert (image == ColorCorrector().process(picture(left=5))).all()


def test_a_bluerov2_driver_with_zero_stamps(plug_in):
    camera = plug_in(reliable=False).connect()
    frame = picture(left=900, size=(1080, 1920))
    message = raw_message(frame, Header())
    message.encoding = '8UC3'
    camera.images.clear()
    camera.rig.until(lambda: len(camera.images) >= 3, meanwhile=lambda: camera.publisher.publish(message))
    assert camera.images[-1].header == Header()
    assert camera.images[-1].data.tobytes() == frame.tobytes()


def test_it_says_why_nothing_arrives(plug_in):
    def explained(camera, *phrases):
        status, _ = camera.diagnosis(lambda text, _: all(phrase in text for phrase in phrases))
        assert status.level == DiagnosticStatus.ERROR
        camera.rig.until(lambda: phrases[0] in camera.rig.log(camera.process))

    camera = plug_in(topic='rear')
    explained(camera, f'No publisher on {camera.rig.namespace}/front', f'{camera.rig.namespace}/rear')
    explained(plug_in(String), 'Wrong type', 'std_msgs/msg/String')
    explained(plug_in(), 'matched but silent', 'DEFAULT_PROFILES_FILE=', 'fastdds_localhost.xml')
    assert camera.set(reliability='reliable').successful
    explained(plug_in(reliable=False), 'is best effort, but reliability is reliable')
    assert camera.set(reliability='auto').successful

    camera.connect()
    status, _ = camera.diagnosis(lambda text, _: text == 'Running.', meanwhile=lambda: camera.show(picture()))
    assert status.level == DiagnosticStatus.OK
    camera.diagnosis(
        lambda _, values: min(values['input_rate_hz'], values['output_rate_hz'], values.get('latency_ms', 0)) > 0,
        meanwhile=lambda: camera.show(picture()),
    )


def test_a_node_that_cannot_keep_up_takes_the_newest_frame_and_answers_all(plug_in):
    camera = plug_in().connect()
    _, before = camera.diagnosis(lambda *_: True)
    assert camera.set(max_rate=0.001).successful
    burst = [camera.message(picture()) for _ in range(8)]
    camera.answers.clear()
    camera.images.clear()
    for message in burst:
        camera.publisher.publish(message)
    camera.rig.until(lambda: len(camera.answers) == 7)
    assert camera.set(max_rate=0).successful
    camera.rig.until(lambda: len(camera.answers) == 8 and camera.images)

    assert stamps(camera.answers) == stamps(burst)
    assert ['skipped' in values_of(answer) for answer in camera.answers] == [True] * 7 + [False]
    assert stamps(camera.images) == [stamp_ns(burst[-1].header)]
    camera.diagnosis(lambda _, values: values['dropped_frames'] == before['dropped_frames'] + 7)


def test_a_frozen_subscriber_does_not_hold_the_node_up(plug_in):
    camera = plug_in().connect()
    frozen = camera.rig.start('evaluation', remappings={'mask': 'color_correction/image'})
    camera.rig.until(lambda: camera.rig.node.count_subscribers('color_correction/image') == 2)
    frame = picture(size=(1080, 1920))
    camera.show(frame)
    frozen.send_signal(signal.SIGSTOP)
    try:
        # More than fits into the publisher's history, the shared memory or the frozen process's queue.
        assert all(camera.show(frame)[0].shape == frame.shape for _ in range(60))
    finally:
        frozen.send_signal(signal.SIGCONT)


def test_it_names_a_black_camera_a_frozen_one_silt_and_a_second_publisher(plug_in):
    def says(phrase, level, frames):
        status, _ = camera.diagnosis(lambda text, _: phrase in text, meanwhile=lambda: camera.show(next(frames)))
        assert status.level == level

    def moving():
        return (picture(left) for left in itertools.cycle(range(100)))

    camera = plug_in().connect()
    says('the camera is black', DiagnosticStatus.ERROR, itertools.repeat(picture() // 20))
    says('frozen', DiagnosticStatus.WARN, itertools.repeat(picture()))
    says('Running.', DiagnosticStatus.OK, moving())
    rival = camera.rig.publisher('front')
    says(f'2 publishers on {camera.rig.namespace}/front', DiagnosticStatus.WARN, moving())
    camera.rig.node.destroy_publisher(rival)

    camera.connect()
    ground = cv2.resize(picture(size=(24, 32)), (160, 120))
    for clarity in [1] * 5 + [0.9**step for step in range(40)]:
        camera.show(silt := cv2.convertScaleAbs(ground, alpha=clarity, beta=85 * (1 - clarity)))
    says('visibility is lost', DiagnosticStatus.WARN, itertools.repeat(silt))


def video_type(name):
    """The message's class, and how it is made."""
    if name == 'CompressedImage':
        return CompressedImage, lambda header, format, data: CompressedImage(header=header, format=format, data=data)
    package = {'CompressedVideo': 'foxglove_msgs', 'FFMPEGPacket': 'ffmpeg_image_transport_msgs'}[name]
    kind = getattr(pytest.importorskip(f'{package}.msg', reason=f'needs {package}'), name)
    if name == 'FFMPEGPacket':
        return kind, lambda header, format, data: kind(header=header, encoding=f'libx{format[1:]}', data=data)
    return kind, lambda header, format, data: kind(
        timestamp=header.stamp, frame_id=header.frame_id, format=format, data=data
    )


def encode(format, count):
    """Each packet of a camera that pans, with a keyframe in every ten, and its picture as FFmpeg decodes it."""
    encoder = av.CodecContext.create(f'libx{format[1:]}', 'w')
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 128, 64, 'yuv420p', Fraction(1, 25)
    settings = 'keyint=10:scenecut=0:open-gop=0:repeat-headers=1' + ':log-level=none' * (format == 'h265')
    encoder.options = {'preset': 'ultrafast', 'tune': 'zerolatency', f'x{format[1:]}-params': settings}
    decoder, ground = av.CodecContext.create({'h265': 'hevc'}.get(format, format), 'r'), picture(size=(8, 40))
    decoder.thread_count = 1
    ground = cv2.resize(ground, (320, 64)) * 2
    for index in range(count):
        frame = av.VideoFrame.from_ndarray(ground[:, 4 * index : 4 * index + 128].copy(), 'bgr24')
        frame.pts = index
        [packet] = encoder.encode(frame)
        yield array.array('B', bytes(packet)), decoder.decode(packet)[0].to_ndarray(format='bgr24').astype(int)


@pytest.mark.parametrize('format', ['h264', 'h265'])
@pytest.mark.parametrize('type_name', ['CompressedImage', 'CompressedVideo', 'FFMPEGPacket'])
def test_video_is_decoded_whole_and_a_smeared_picture_is_never_passed_on(plug_in, type_name, format):
    kind, make = video_type(type_name)
    camera, (packets, pictures) = plug_in(kind), zip(*encode(format, 40), strict=True)
    camera.connect(message=lambda image: make(camera.message(image).header, format, packets[0]))
    messages = [make(camera.message(picture()).header, format, packet) for packet in packets]

    def comes_right(index):
        return abs(camera.show(messages[index])[0] - pictures[index]).max() <= 3

    assert all(map(comes_right, range(13)))
    for message in messages[14:20]:
        status = camera.send(message)
        assert (status.level, status.values[0].key) == (DiagnosticStatus.ERROR, 'skipped')
    assert all(map(comes_right, range(20, 23)))

    # Pictures are dropped for newer ones, but their packets still reach the decoder.
    assert camera.set(max_rate=0.001).successful
    camera.answers.clear()
    for message in messages[23:38]:
        camera.publisher.publish(message)
    camera.rig.until(lambda: len(camera.answers) == 14)
    assert camera.set(max_rate=0).successful
    assert all(map(comes_right, (38, 39)))


def test_a_node_that_joins_a_video_midway_says_what_it_waits_for(plug_in):
    camera, (packets, _) = plug_in(CompressedImage), zip(*encode('h264', 10), strict=True)
    without_keyframe = itertools.cycle(packets[2:])

    def send():
        header = camera.message(picture()).header
        camera.publisher.publish(CompressedImage(header=header, format='h264', data=next(without_keyframe)))

    status, _ = camera.diagnosis(lambda text, _: 'Waiting for a keyframe' in text, meanwhile=send)
    assert status.level != DiagnosticStatus.OK
