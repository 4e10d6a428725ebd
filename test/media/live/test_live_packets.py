"""What real senders sent is played again without a network, with packets lost, swapped, repeated and mixed."""

import random
import struct

import pytest
from live_senders import COUNT, KEYFRAME_INTERVAL, make_clip, recorded

from uw_segmentation.media.live.activity import Activity
from uw_segmentation.media.live.decoding import decode
from uw_segmentation.media.live.diagnosis import diagnose
from uw_segmentation.media.live.rtp import parse_packet
from uw_segmentation.media.live.senders import Senders

PACKET_NS = 10_000_000
ALL = list(range(COUNT))
STREAMS = [(codec, sender) for codec in ('h264', 'h265') for sender in ('blueos', 'mpegts')]


@pytest.fixture(scope='module')
def sent(tmp_path_factory):
    folder = tmp_path_factory.mktemp('clips')

    def clip_and_datagrams(codec='h264', sender='blueos', **options):
        clip = make_clip(folder, codec, **options)
        return clip, list(recorded(clip.path, codec, sender))

    return clip_and_datagrams


class Receiver:
    def __init__(self, datagrams=()):
        self.frames, self.activity, self.now_ns = [], Activity(), 10**12
        self._senders = Senders(self._take, self.activity, lambda: None)
        self.feed(datagrams)

    def _take(self, frame):
        self.activity.count('frame')
        self.frames.append(frame)

    def feed(self, datagrams, origin='camera'):
        """None stands for a datagram that is lost."""
        for datagram in datagrams:
            self.now_ns += PACKET_NS
            if datagram is not None:
                self._senders.feed(datagram, origin, self.now_ns)
        return self

    def pictures(self, threads=1):
        return list(decode(self.frames, threads, self.activity, lambda: False))

    def places(self, *clips, threads=1):
        """Also checks that every picture is exactly one of the clips'."""
        known = {image: place for clip in clips for image, place in clip.places.items()}
        places = [known.get(picture.image.tobytes()) for picture in self.pictures(threads)]
        assert None not in places
        return places


def renumbered(datagrams, first):
    """RTP packets under one SSRC, whose sequence numbers start at `first`."""
    return [
        each[:2] + struct.pack('>H', number % 65536) + each[4:8] + b'SSRC' + each[12:]
        for number, each in enumerate(datagrams, first)
    ]


@pytest.mark.parametrize(('codec', 'sender'), STREAMS)
def test_each_frame_after_the_first_goes_out_with_its_last_packet(sent, codec, sender):
    clip, datagrams = sent(codec, sender)
    receiver, waits = Receiver(), []
    for datagram in datagrams:
        before = len(receiver.frames)
        if len(receiver.feed([datagram]).frames) > before:
            waits.append(not datagram.endswith(receiver.frames[-1].data[-1:]))
    assert sum(waits[1:]) <= (sender == 'mpegts')  # there, a frame that fills its last packet shows no end
    fed = []
    for picture in decode((fed.append(frame) or frame for frame in receiver.frames), 1, Activity(), lambda: False):
        assert clip.place_of(picture.image) == len(fed) - 1
    assert len(fed) >= COUNT - (sender == 'mpegts')


@pytest.mark.parametrize('settings', ['', 'slices=3', 'bframes=2', 'intra-refresh=1'])
@pytest.mark.parametrize(('codec', 'sender'), STREAMS)
def test_no_loss_gives_a_smeared_picture(sent, codec, sender, settings):
    if (codec, settings) == ('h265', 'slices=3'):
        settings += ':ctu=16:wpp=1:pools=1'
    clip, datagrams = sent(codec, sender, settings=settings)
    chance = random.Random(0)
    for _ in range(12):
        first, count = chance.randrange(len(datagrams) // 3), chance.choice([1, 1, 1, 2, 5, 16])
        received = datagrams[:first] + [None] * count + datagrams[first + count :]
        places = Receiver(received).places(clip, threads=chance.choice([1, 1, 2]))
        assert places == sorted(set(places))
        assert settings == 'intra-refresh=1' or COUNT - KEYFRAME_INTERVAL in places


@pytest.mark.parametrize(('codec', 'sender'), STREAMS)
def test_pictures_return_with_the_keyframe_after_a_loss_and_diagnostics_tell(sent, codec, sender):
    clip, datagrams = sent(codec, sender)
    del datagrams[len(datagrams) * 3 // 8]
    receiver = Receiver(datagrams)
    places = receiver.places(clip)
    whole = places.index(20)
    assert 10 <= whole < 20
    assert places[: whole + 19] == [*range(whole), *range(20, 39)]
    level, text = diagnose(receiver.activity, 'camera')
    assert (level, 'lost' in text, receiver.activity.totals['lost_packet']) == ('warn', True, sender == 'blueos')


@pytest.mark.parametrize('codec', ['h264', 'h265'])
def test_swapped_repeated_and_wrapping_packets_cost_nothing(sent, codec):
    clip, datagrams = sent(codec)
    datagrams, chance = renumbered(datagrams, 65500), random.Random(0)
    for place in range(1, len(datagrams) - 2, 3):
        datagrams[place : place + 3] = chance.sample(datagrams[place : place + 3], 3)
    for place in range(len(datagrams) - 1, 5, -7):
        datagrams.insert(place, datagrams[place - 5])
    receiver = Receiver(datagrams)
    assert receiver.places(clip) == ALL
    assert diagnose(receiver.activity, 'camera') == ('ok', 'Running.')


def test_header_extensions_contributors_and_padding_are_skipped(sent):
    clip, datagrams = sent()
    extras = b'from' + b'\xbe\xde\0\1' + b'data'
    assert Receiver(bytes([0xB1]) + d[1:12] + extras + d[12:] + b'\0\0\3' for d in datagrams).places(clip) == ALL


@pytest.mark.parametrize('marked', [False, True])
def test_a_sender_that_marks_no_packet_or_every_one_still_gives_whole_pictures(sent, marked):
    clip, datagrams = sent('h264', settings='slices=3')
    changed = [d[:1] + bytes([d[1] & 0x7F | marked << 7]) + d[2:] for d in datagrams]
    assert Receiver(changed).places(clip) == ALL[:-1]


@pytest.mark.parametrize('second', STREAMS)
@pytest.mark.parametrize('first', [('h264', 'blueos'), ('h265', 'mpegts')])
@pytest.mark.parametrize('origin', ['camera', 'another port'])
def test_a_sender_that_restarts_at_once_with_another_size_or_codec_loses_nothing(sent, first, second, origin):
    (old, before), (new, after) = sent(*first), sent(*second, size=(96, 64), settings='crf=4')
    receiver = Receiver(before[: len(before) // 2]).feed(after, origin)
    places = receiver.places(old, new)
    assert places[places.index(0, 1) :][: COUNT - 1] == ALL[:-1]
    stamps = [picture.stamp_ns for picture in receiver.pictures()]
    assert stamps == sorted(set(stamps))


@pytest.mark.parametrize('codec', ['h264', 'h265'])
@pytest.mark.parametrize('restart_at', [0, 1000, 1200, 40000])
def test_a_restart_under_the_same_ssrc_is_followed(sent, codec, restart_at):
    (old, before), (new, after) = sent(), sent(codec, size=(96, 64), settings='crf=4')
    assert Receiver(renumbered(before, 1000) + renumbered(after, restart_at)).places(old, new) == ALL + ALL


def test_a_second_sender_is_ignored_and_named(sent):
    (first, ours), (_, theirs) = sent(), sent('h265')
    receiver = Receiver(ours[:20])
    for place, datagram in enumerate(ours[20:]):
        receiver.feed([*theirs[place : place + 1], datagram])
    assert receiver.places(first) == ALL
    assert 'second sender' in diagnose(receiver.activity, 'camera')[1]


@pytest.mark.parametrize(('codec', 'sender'), STREAMS)
def test_noise_and_mangled_packets_stop_nothing(sent, codec, sender):
    (clip, datagrams), chance = sent(codec, sender), random.Random(0)
    receiver = Receiver(chance.randbytes(chance.randrange(400)) for _ in range(500))
    for datagram in datagrams * 4:
        mangled = bytearray(datagram[: chance.choice([None, None, chance.randrange(30)])])
        for _ in range(min(2, len(mangled))):
            mangled[chance.randrange(min(len(mangled), chance.choice([30, 400])))] = chance.randrange(256)
        receiver.feed([bytes(mangled)])
    pictures = receiver.feed(renumbered(datagrams, 0) if sender == 'blueos' else datagrams, 'mended').pictures()
    assert {clip.place_of(picture.image) for picture in pictures[-COUNT:]} >= set(ALL[:-1])


def test_joining_between_keyframes_is_no_fault(sent):
    clip, datagrams = sent('h264', 'mpegts')
    receiver = Receiver(datagrams[5:])
    assert receiver.places(clip)[:20] == ALL[KEYFRAME_INTERVAL:][:20]
    assert diagnose(receiver.activity, 'camera') == ('ok', 'Running.')


def test_diagnostics_say_why_packets_give_no_picture(sent):
    _, datagrams = sent()
    first_keyframe_ends = next(place for place, each in enumerate(datagrams) if parse_packet(each, 0).is_marked)
    after_keyframe = datagrams[first_keyframe_ends + 1 :][:10]
    cases = {
        'neither RTP nor MPEG-TS': [b'hello'],
        'no parameter sets': after_keyframe,
        'waiting for a keyframe': renumbered(datagrams[:1] + after_keyframe, 0),
        'No packets': [],
    }
    for words, received in cases.items():
        receiver = Receiver(received)
        assert not receiver.pictures()
        level, text = diagnose(receiver.activity, 'camera')
        assert (level, words in text) == ('error', True), text
