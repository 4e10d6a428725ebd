"""A decoded video picture goes in, and a `PlanarFrame` on the same memory comes out, if it is of the common kind."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..imaging.planar import Gains, PlanarFrame

if TYPE_CHECKING:
    import av

# By the codes of ITU-T H.273: BT.709, and BT.601, which FFmpeg also takes for a picture that names none.
_RED_AND_BLUE_SHARES = {1: (0.2126, 0.0722)} | dict.fromkeys((2, 5, 6), (0.299, 0.114))
_FULL_RANGE = 2
_GAINS = {
    (code, full_range): Gains.of(*shares, full_range)
    for code, shares in _RED_AND_BLUE_SHARES.items()
    for full_range in (False, True)
}
# A smaller frame is converted whole in no time, which also spares compiling the kernels.
_LEAST_PIXELS = 640 * 360


def planes_of(picture: 'av.VideoFrame') -> PlanarFrame | None:
    """None unless it is progressive, upright, 8-bit 4:2:0 of an even size, with the matrix of BT.601 or BT.709."""
    format, width, height = picture.format.name, picture.width, picture.height
    if format not in ('yuv420p', 'yuvj420p') or width % 2 or height % 2 or width * height < _LEAST_PIXELS:
        return None
    gains = _GAINS.get((picture.colorspace, picture.color_range == _FULL_RANGE or format == 'yuvj420p'))
    planes: Any = picture.planes
    if gains is None or picture.interlaced_frame or picture.rotation or planes[0].line_size % 2:
        return None
    y, u, v = (np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size) for plane in planes)
    return PlanarFrame(y, u, v, width, gains)
