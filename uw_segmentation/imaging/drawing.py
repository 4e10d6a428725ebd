"""Pictures for people to look at. An image and its mask or result go in; an overlay or a cut-out comes out."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.result import Result
from ..core.types import Image

# All are BGR, and unlike water. A track keeps its colour, and those born together differ.
_TRACK_COLORS = ((0, 255, 255), (255, 80, 255), (0, 150, 255), (90, 255, 90), (90, 90, 255), (200, 190, 255))
_MASK_COLOR, _UNTRACKED_COLOR, _TEXT_COLOR = (0, 255, 255), (200, 200, 200), (0, 0, 0)
# Lines get a pixel thicker for each this many along the longer side.
_SIDE_PER_LINE_PIXEL = 900
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SMALLEST_FONT_SCALE, _SIDE_PER_FONT_SCALE = 0.4, 2200
# A shrunk pixel is foreground if a quarter of it was, so that a small animal stays visible.
_QUARTER = 63


def as_bgr(image: Image) -> Image:
    """The image itself if it is BGR, or a BGR copy of a grey one."""
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def cut_out(image: Image, mask: Image) -> Image:
    """The image's foreground on black."""
    return cv2.copyTo(image, mask)


def overlay(image: Image, mask: Image | Result) -> Image:
    """A BGR copy of the image with the foreground outlined. The image may be a resized copy of the frame.

    Given a whole `Result`, each track has a colour and its id, and other foreground has a thin grey line.
    """
    picture = as_bgr(image).copy()
    if not isinstance(mask, Result):
        _outline_mask(picture, mask, _MASK_COLOR, _line_width(picture))
        return picture
    result = mask
    _outline_mask(picture, result.mask, _UNTRACKED_COLOR, 1)
    scale = np.divide(picture.shape[1::-1], result.mask.shape[::-1])
    for track in result.tracks:
        draw_track(picture, track.id, [(outline + 0.5) * scale for outline in result.outlines_of(track)])
    return picture


def draw_track(picture: Image, track_id: int, outlines: Sequence[NDArray[Any]]) -> None:
    """Draw polygons (N×2, in the pixels of the BGR `picture`) in a track's colour, with its id above the first."""
    if not outlines:
        return
    polygons = [np.asarray(outline).astype(np.int32) for outline in outlines]
    color, thickness = _TRACK_COLORS[(track_id - 1) % len(_TRACK_COLORS)], _line_width(picture)
    cv2.polylines(picture, polygons, True, color, thickness)

    text, font_scale = str(track_id), max(_SMALLEST_FONT_SCALE, max(picture.shape) / _SIDE_PER_FONT_SCALE)
    (text_width, text_height), _ = cv2.getTextSize(text, _FONT, font_scale, thickness)
    margin = thickness + 1
    width, height = text_width + 2 * margin, text_height + 2 * margin
    x, y = polygons[0][polygons[0][:, 1].argmin()].tolist()
    if y <= height:  # no room above the animal
        x, y = polygons[0][polygons[0][:, 1].argmax()].tolist()
        y += height + 2
    left, bottom = max(0, min(x - width // 2, picture.shape[1] - width)), min(y - 1, picture.shape[0] - 1)
    cv2.rectangle(picture, (left, bottom - height), (left + width, bottom), color, cv2.FILLED)
    cv2.putText(picture, text, (left + margin, bottom - margin), _FONT, font_scale, _TEXT_COLOR, thickness, cv2.LINE_AA)


def _line_width(picture: Image) -> int:
    return max(1, max(picture.shape) // _SIDE_PER_LINE_PIXEL)


def _outline_mask(picture: Image, mask: Image, color: tuple[int, int, int], thickness: int) -> None:
    if mask.shape != picture.shape[:2]:
        resized = cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_AREA)
        mask = cv2.threshold(resized, _QUARTER, 255, cv2.THRESH_BINARY)[1]
    x, y, width, height = cv2.boundingRect(mask)
    if width:
        box = np.s_[y : y + height, x : x + width]
        outlines, _ = cv2.findContours(mask[box], cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.polylines(picture[box], outlines, True, color, thickness)
