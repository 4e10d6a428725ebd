"""Tells one animal's fragments from separate animals. The animals and their claims go in, and come out regrouped.

Fragments lie close together and move as one. An animal lets go of a piece that stops doing so, and two animals that
keep doing so become one.
"""

import math

import numpy as np

from ..core.kernels import inlined, kernel
from .state import Animals, Cover, Drifts, Labels, Pieces, Record

# Fragments are no further apart than this share of the larger one's thickness, plus so many pixels.
_GAP_SHARE, _GAP_PIXELS = 0.5, 1.0
_THICKNESS_FACTOR = 4 / math.pi  # an ellipse's thickness is this times its area over its length
# An animal that has lost this share of its length is passing behind something, and its head may come out ahead of it.
_HIDDEN_SHARE, _AHEAD_COSINE = 0.15, 0.9
# A fragment with less than this share of the other's area may have any colour. A larger one must be this near.
_SMALL_SHARE, _ALIKE_LEVELS = 0.15, 60.0
# Two shapes are whole animals if their areas are within this ratio, and both are as slender as a fish: the square of
# the box's diagonal is this many times the area.
_PEER_SHARE, _SLENDER = 0.3, 3.3

# A piece with less than this share of its animal's area is never let go.
_LEAST_DEPARTING_SHARE = 0.1
# A piece is departing when it has moved by this share of the main one's side, and by so many pixels.
_SHIFT_SHARE, _SHIFT_PIXELS = 0.12, 1.5
# It is not confirmed until it is this share of the widest gap away, since the mask may only have torn.
_CLEAR_GAP = 0.4
# Pieces that are not moving apart may look unlike fragments for this long, as an animal does behind a post.
_PARTED_S = 1.5

# Two move as one while they drift apart by less than this share of the larger one's side, or so many pixels. Drift is
# forgotten with this time constant.
_DRIFT_SHARE, _DRIFT_PIXELS, _DRIFT_MEMORY_S = 0.12, 1.5, 1.0
# Two are known to be separate once they have drifted by this share of the larger one's side in all, or so many pixels.
_KNOWN_SHARE, _KNOWN_PIXELS = 0.35, 3.0
# These drifts mark such a pair, and one of which the first has let go of the second.
_KNOWN_DRIFT, _DEPARTED_DRIFT = 1e6, 2e6
# So are two that have been this many lengths apart.
_KNOWN_LENGTHS = 1.5
# Drift counts while an animal's area is within this share of its template's.
_STEADY_SHARE = 0.2
# The motion of a template that fits worse than this says nothing.
_DRIFT_FIT = 0.55
# A neighbour with less than this share of an animal's area is more likely its fin than another animal.
_TINY_SHARE = 0.06
# For how long two must move as one to be joined: if one is new, if nothing is known of them, and if they are
# known to be separate or do not look like fragments.
_JOIN_NEW_S, _JOIN_UNKNOWN_S, _JOIN_KNOWN_S = 0.09, 0.4, 1.5


@inlined
def _box_gap(one: Record, other: Record) -> float:
    return float(max(one.left - other.right, other.left - one.right, one.top - other.bottom, other.top - one.bottom))


@kernel
def _gap(part: Record, part_label: int, body: Record, body_label: int, labels: Labels, hidden_length: float) -> float:
    """The gap on the line between two centroids, as a share of the widest that fragments may have.

    That is wider by the length of the body that has lately gone out of sight, as behind a post.
    """
    diagonal = math.hypot(body.right - body.left, body.bottom - body.top)
    widest = _GAP_SHARE * _THICKNESS_FACTOR * body.area / diagonal + _GAP_PIXELS + hidden_length
    box_gap = _box_gap(part, body)
    if box_gap > 2 * widest:
        return float(box_gap / widest)
    steps = int(math.hypot(body.x - part.x, body.y - part.y)) + 1
    gap = left_part = 0
    for step in range(steps):
        along = step / steps
        label = labels[int(part.y + along * (body.y - part.y)), int(part.x + along * (body.x - part.x))]
        if label == body_label:
            break
        left_part = step if label == part_label else left_part
        gap = step - left_part
    return float(gap / widest)


@inlined
def _are_alike(one: Record, other: Record) -> bool:
    return bool(abs(one.blue - other.blue) + abs(one.green - other.green) + abs(one.red - other.red) < _ALIKE_LEVELS)


@inlined
def _is_slender(shape: Record) -> bool:
    width, height = shape.right - shape.left, shape.bottom - shape.top
    return bool(width * width + height * height > _SLENDER * shape.area)


@kernel
def _look_like_fragments(part: Record, body: Record) -> bool:
    if part.area < _SMALL_SHARE * body.area:
        return True
    peers = part.area > _PEER_SHARE * body.area and _is_slender(part) and _is_slender(body)
    return bool(_are_alike(part, body) and not peers)


@inlined
def _has_shifted(animal: Record, piece: Record, body: Record) -> bool:
    """Whether the piece has moved against the main one since they parted.

    Opposite edges must have moved the same way, which they do not when a piece only grows or shrinks.
    """
    left, right = piece.left - body.left, piece.right - body.right
    top, bottom = piece.top - body.top, piece.bottom - body.bottom
    if not animal.parted_s:
        animal.parted_left, animal.parted_right, animal.parted_top, animal.parted_bottom = left, right, top, bottom
    # The two may have changed roles since, which turns all signs.
    agreement = left * animal.parted_left + right * animal.parted_right
    sign = 1 if agreement + top * animal.parted_top + bottom * animal.parted_bottom >= 0 else -1
    left, right = sign * left - animal.parted_left, sign * right - animal.parted_right
    top, bottom = sign * top - animal.parted_top, sign * bottom - animal.parted_bottom
    shift = max(min(left, right), -max(left, right), min(top, bottom), -max(top, bottom))
    return bool(shift > max(_SHIFT_PIXELS, _SHIFT_SHARE * math.sqrt(body.area)))


@kernel
def let_go(animals: Animals, pieces: Pieces, cover: Cover, labels: Labels, least_area: float, dt: float) -> None:
    """Take away each animal's claim to a second piece that proves to be another animal."""
    for slot in range(len(cover)):
        animal = animals[slot]
        if not animal.alive or animal.piece < 0:
            continue
        body, parted = pieces[animal.piece], False
        for index in range(len(pieces)):
            piece = pieces[index]
            if index == animal.piece or not cover[slot, index]:
                continue
            if piece.area < least_area and _gap(piece, index + 1, body, animal.piece + 1, labels, 0.0) > 1:
                cover[slot, index] = 0
            if piece.area < max(least_area, _LEAST_DEPARTING_SHARE * animal.mass) or piece.area > animal.mass:
                continue
            departing = not parted and _has_shifted(animal, piece, body)
            unlike = animal.parted_s > _PARTED_S and (
                _gap(piece, index + 1, body, animal.piece + 1, labels, 0.0) > 1 or not _look_like_fragments(piece, body)
            )
            parted = True
            if departing or unlike:
                cover[slot, index], animal.renew, piece.departed = 0, 1, departing * (slot + 1)
        animal.parted_s = animal.parted_s + dt if parted and not animal.renew else 0


@inlined
def _keep_company(part: Record, body: Record, body_slot: int, dt: float) -> None:
    """Count the time for which `part` has moved with `body`."""
    if part.seen_s and body.seen_s and part.fit > _DRIFT_FIT:
        remembered = math.exp(-dt / _DRIFT_MEMORY_S)
        part.drift_x = remembered * part.drift_x + (part.window_x - part.from_x) - (body.window_x - body.from_x)
        part.drift_y = remembered * part.drift_y + (part.window_y - part.from_y) - (body.window_y - body.from_y)
    part.together_s += dt
    drifted = math.hypot(part.drift_x, part.drift_y) > max(_DRIFT_PIXELS, _DRIFT_SHARE * math.sqrt(body.usual_area))
    if drifted or body_slot != part.companion:
        part.companion, part.together_s, part.drift_x, part.drift_y = body_slot, 0, 0, 0


@inlined
def _merge(part: Record, part_slot: int, body: Record, body_slot: int, owners: Labels) -> None:
    for y in range(int(part.top), int(part.bottom)):
        for x in range(int(part.left), int(part.right)):
            if owners[y, x] == part_slot + 1:
                owners[y, x] = body_slot + 1
    body.left, body.top = min(body.left, part.left), min(body.top, part.top)
    body.right, body.bottom = max(body.right, part.right), max(body.bottom, part.bottom)
    if part.id and (not body.id or (part.id < body.id and part.area > _SMALL_SHARE * body.area)):
        body.id, body.age_s = part.id, part.age_s
    body.area += part.area
    body.usual_area += part.area
    body.renew = 1
    part.alive = part.seen = 0


@kernel
def _hidden_towards(body: Record, part: Record) -> float:
    """The length that `body` has lately lost, if `part` is new, has its colour and lies ahead of it. Otherwise 0."""
    if part.id or part.cut_off or body.cut_off or body.touching:
        return 0.0
    lost = body.usual_length - max(body.right - body.left, body.bottom - body.top)
    x, y = part.x - body.x, part.y - body.y
    ahead = x * body.own_vx + y * body.own_vy > _AHEAD_COSINE * math.hypot(x, y) * math.hypot(body.own_vx, body.own_vy)
    return float(lost) if ahead and lost > _HIDDEN_SHARE * body.usual_length and _are_alike(part, body) else 0.0


@inlined
def _is_steady(animal: Record) -> bool:
    """A fragment that is growing or shrinking seems to move."""
    return bool(abs(animal.area - animal.mass) < _STEADY_SHARE * animal.mass)


@inlined
def _is_due(part: Record, body: Record, drift: float, at_once: bool) -> bool:
    """Whether to join two neighbours now. If not, `part` may have to wait for its confirmation."""
    attached, fragments = part.piece == body.piece, _look_like_fragments(part, body)
    known, tiny = drift >= _KNOWN_DRIFT, part.area < _TINY_SHARE * body.area
    if attached and drift >= _DEPARTED_DRIFT and not (part.id and body.id):
        return True  # it is back before it was confirmed, so the mask had only torn
    part.waiting |= (attached and not known) or (tiny and (attached or not known))
    if not (attached or (fragments and not known)):
        return False
    if part.id and body.id:
        unsure = tiny and part.fit < _DRIFT_FIT
        needed_s = _JOIN_NEW_S if unsure else _JOIN_UNKNOWN_S if fragments and not known else _JOIN_KNOWN_S
    elif known:
        needed_s = _JOIN_UNKNOWN_S if tiny else _JOIN_KNOWN_S
    else:  # what is entering the frame looks like a fragment, whatever it is
        needed_s = _JOIN_UNKNOWN_S if part.cut_off and not attached else _JOIN_NEW_S
    return bool(part.together_s >= needed_s or (not known and (at_once or _hidden_towards(body, part) > 0)))


@inlined
def _add_up_drifts(animals: Animals, pieces: Pieces, drifts: Drifts) -> None:
    for slot in range(len(animals)):
        one = animals[slot]
        for other_slot in range(slot if one.alive else 0):
            other = animals[other_slot]
            x, y = drifts[slot, other_slot, 0], drifts[slot, other_slot, 1]
            if not (one.mass and other.mass):  # one was born in this frame
                departed = not one.mass and pieces[one.piece].departed == other_slot + 1
                departed |= other.alive and not other.mass and pieces[other.piece].departed == slot + 1
                x, y = np.float32(_DEPARTED_DRIFT * departed), np.float32(0)
            elif one.seen and other.seen and x < _KNOWN_DRIFT:
                if _is_steady(one) and _is_steady(other):
                    x += (one.window_x - one.from_x) - (other.window_x - other.from_x)
                    y += (one.window_y - one.from_y) - (other.window_y - other.from_y)
                far = _box_gap(one, other) > _KNOWN_LENGTHS * max(one.usual_length, other.usual_length)
                limit = max(_KNOWN_PIXELS, _KNOWN_SHARE * math.sqrt(max(one.usual_area, other.usual_area)))
                x = np.float32(_KNOWN_DRIFT) if far or x * x + y * y > limit * limit else x
            drifts[slot, other_slot, 0], drifts[slot, other_slot, 1] = x, y


@kernel
def join(
    animals: Animals, pieces: Pieces, drifts: Drifts, owners: Labels, least_area: float, at_once: bool, dt: float
) -> None:
    """Merge each animal that proves to be a fragment into its neighbour. `at_once`, looks alone decide."""
    _add_up_drifts(animals, pieces, drifts)
    for slot in range(len(animals)):
        animals[slot].waiting = 0
    for slot in range(len(animals) - 1, -1, -1):  # those born together lie largest first
        part = animals[slot]
        if not part.seen:
            continue
        nearest, least_gap = -1, 1.0
        for other in range(len(animals)):
            body = animals[other]
            larger = body.usual_area > part.usual_area or (body.usual_area == part.usual_area and other < slot)
            if body.seen and larger and body.usual_area >= least_area:
                gap = _gap(part, slot + 1, body, other + 1, owners, _hidden_towards(body, part))
                if part.piece == body.piece and not (part.id and body.id):
                    gap = min(gap, _CLEAR_GAP)  # they touch, though perhaps not on the line between them
                if gap < least_gap:
                    nearest, least_gap = other, gap
        if nearest < 0:
            part.companion = -1
            continue
        body = animals[nearest]
        _keep_company(part, body, nearest, dt)
        drift = drifts[max(slot, nearest), min(slot, nearest), 0]
        if drift >= _DEPARTED_DRIFT and least_gap < _CLEAR_GAP:
            part.waiting = body.waiting = 1
        if _is_due(part, body, drift, at_once):
            _merge(part, slot, body, nearest, owners)
