import zlib

import numpy as np
import pytest

from uw_segmentation.methods.kmeans.view import View


@pytest.mark.parametrize(
    ('shape', 'checksum'), [((180, 320), 0x559DED8D), ((360, 640), 0x4FB5F187), ((700, 1000), 0xE7A2E343)]
)
def test_a_view_is_the_same_on_every_processor(shape, checksum):
    """The checksums hold on x86-64 and on aarch64."""
    y, x, channel = np.indices((*shape, 3))
    view = View.of(((x * x + 7 * x * y + 31 * channel * y) % 251).astype(np.uint8))
    assert zlib.crc32(view.bgr.tobytes() + view.grey.tobytes()) == checksum
