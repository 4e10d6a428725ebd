"""What the tracker knows, as record arrays that its kernels share.

Lengths are in the pixels of the tracker's own small picture, where pixel n reaches from n to n + 1. A box's right and
bottom lie just outside it. Colours are BGR, and the distance between two is the sum of their channels' differences.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_WHOLE, _REAL = np.int32, np.float32


def _fields(kind: type, *names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names]


# Some pixels of the present frame: their box, centroid and number, and their mean colour and confidence.
_PIXELS = _fields(_REAL, 'left', 'top', 'right', 'bottom', 'x', 'y', 'area', 'blue', 'green', 'red', 'confidence')

PIECE = np.dtype(
    [
        *_PIXELS,
        ('owner', _WHOLE),  # the slot of the animal that covers most of it, or −1
        ('wanted', _WHOLE),  # whether it is some animal's cheapest match
        ('claims', _WHOLE),  # how many animals have a part of it
        ('departed', _WHOLE),  # if it has just swum away from an animal of which it seemed a part: that slot plus 1
    ]
)
"""A connected region of the mask."""

ANIMAL = np.dtype(
    [
        ('id', np.int64),  # 0 until it is confirmed
        ('alive', _WHOLE),  # 0 in a free slot, whose other fields are 0 too
        # The present frame.
        *_PIXELS,
        ('seen', _WHOLE),
        ('shown', _WHOLE),  # whether it is among the frame's tracks
        ('piece', _WHOLE),  # the index of its main piece, or −1
        ('touching', _WHOLE),  # whether it shares a piece with another animal
        ('cut_off', _WHOLE),  # whether it reaches the frame's edge
        ('fit', _REAL),  # from 0 to 1: how well the frame agrees with its template
        ('completeness', _REAL),
        # Its template is a square window of cells. This is where the window's top left corner is, where it was in the
        # last frame, and where it was expected in this one.
        *_fields(_REAL, 'window_x', 'window_y', 'from_x', 'from_y', 'expected_x', 'expected_y'),
        ('cell', _REAL),  # a cell's side
        *_fields(_WHOLE, 'first_column', 'first_row', 'end_column', 'end_row'),  # the cells that hold the animal
        *_fields(_REAL, 'mass', 'mass_x', 'mass_y'),  # the template's area, and its centroid within the window
        ('renew', _WHOLE),  # whether the template is to be taken afresh from this frame
        ('unlearned_s', _REAL),  # the time in view since the template last learned
        # Its past.
        *_fields(_REAL, 'vx', 'vy', 'own_vx', 'own_vy'),  # a second: in the picture, and against the ground
        *_fields(_REAL, 'usual_area', 'usual_length', 'usual_blue', 'usual_green', 'usual_red'),
        *_fields(_REAL, 'last_x', 'last_y'),  # its centroid when it was last seen
        *_fields(_REAL, 'travel_x', 'travel_y'),  # against the ground, since the first sight
        *_fields(_REAL, 'ground_x', 'ground_y'),  # how far the ground under it has moved in that time
        ('liveliness', _REAL),  # from 0 to 1: how clearly it has ever moved against the ground
        ('usual_confidence', _REAL),
        ('score', _REAL),
        ('worthy_s', _REAL),  # for how long its score and size have been enough for a track
        ('in_front', _REAL),  # from 0 to 1: how much of it has lately stayed in view where it met others
        ('age_s', np.float64),
        *_fields(_REAL, 'seen_s', 'unseen_s'),  # the time in view since the first sight, and the time since the last
        # For how long it has been in several pieces, and how far the second's edges were from the main one's at first.
        *_fields(_REAL, 'parted_s', 'parted_left', 'parted_top', 'parted_right', 'parted_bottom'),
        # The slot of a larger animal beside it, for how long they have moved as one, and how far they have drifted.
        ('companion', _WHOLE),
        ('waiting', _WHOLE),  # whether it is too likely a part of a neighbour to be confirmed
        *_fields(_REAL, 'together_s', 'drift_x', 'drift_y'),
    ],
    align=True,
)
"""An animal, or what may prove to be one. It keeps its slot in the array for life."""

Pieces = NDArray[Any]
Animals = NDArray[Any]
Record = Any
"""One piece or animal, whose fields a kernel reads as attributes."""
Templates = NDArray[np.float32]
"""Slots × rows × columns × 5: each cell's blue, green and red; its presence, which is how surely the animal is there,
from 0 to 1; and its spread, which is how far the colour there usually is from the cell's."""
Cover = NDArray[np.float32]
"""Slots × pieces: the area of each piece that lies under each animal's template."""
Drifts = NDArray[np.float32]
"""Slots × slots × 2, for the higher slot first: how far one has moved against the other, in x and y, since both were
first seen. It stops growing once it has shown them to be two animals."""
Labels = NDArray[np.uint8]
"""For each pixel, a piece's index or an animal's slot, plus 1. The background is 0."""
