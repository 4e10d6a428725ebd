"""Times the decoder on a frame in each encoding, beside a copy of the frame or OpenCV's decoding alone."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from uw_segmentation.core.types import Image
from uw_segmentation.media.images import ENCODINGS, Decoder
from uw_segmentation.media.settings import DecodeSettings

from .harness import Options, Row, footage, race, sizes

# The others differ from one of these only in name or in the order of their bytes.
_RAW = (
    *('bgr8', 'rgb8', 'rgba8', 'mono8', 'bayer_rggb8', 'yuyv', 'nv12', 'nv24'),
    *('bgr16', 'rgb16', 'rgba16', 'mono16', 'bayer_rggb16'),
)
# For each row of the picture, in the encodings whose chroma follows the luma.
_ROWS_WITH_CHROMA = {'nv12': 1.5, 'nv24': 3}
# Each case is repeated until it has decoded about this much.
_BYTES_TO_DECODE, _FEWEST_REPEATS = 20_000_000, 5


def run(options: Options) -> Iterator[Row]:
    for label, size in sizes(options):
        [frame] = footage(options, size, 1)
        repeats = max(_FEWEST_REPEATS, options.pick(0, _BYTES_TO_DECODE) // frame.size)
        for case, ours, peer_name, peer in _cases(frame):
            spent = race([lambda _, f=ours: f(), lambda _, f=peer: f()], range(repeats), warm_up=2)
            yield Row(case, spent[0] * 1e3, peer_name, spent[1] * 1e3, 'µs', label)


def _cases(frame: Image) -> Iterator[tuple[str, Callable[[], object], str, Callable[[], object]]]:
    """The name and the call of our side, then those of the peer."""
    height, width = frame.shape[:2]
    variations = [(encoding, '', 0, 0) for encoding in _RAW]
    variations += [('rgb8', ', padded', 2, 0), ('mono16', ', big-endian', 0, 1)]
    for encoding, note, padding, big_endian in variations:
        channels, _, sample_bytes = ENCODINGS[encoding]
        rows = int(height * _ROWS_WITH_CHROMA.get(encoding, 1))
        samples = np.resize(frame, (rows, width * channels + padding))
        if sample_bytes == 2:  # 12 bits, for which the decoder must look at every frame's highest
            samples = (samples.astype(np.uint16) << 4).astype('>u2' if big_endian else '<u2')
        fields = (samples.tobytes(), encoding, width, height, samples.strides[0], big_endian)
        larger = max(samples, frame, key=lambda array: array.nbytes)
        yield encoding + note, partial(Decoder(DecodeSettings()).raw, *fields), 'a copy of the frame', larger.copy
    for codec in ('jpeg', 'png'):
        content = cv2.imencode(f'.{codec}', frame)[1]
        ours = partial(Decoder(DecodeSettings()).compressed, content.tobytes(), codec)
        yield codec, ours, 'cv2.imdecode', partial(cv2.imdecode, content, cv2.IMREAD_COLOR)
    yield 'rotate 180', partial(Decoder(DecodeSettings(rotate=180)).rotated, frame), 'a copy of the frame', frame.copy
