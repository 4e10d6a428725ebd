"""Keeps each animal's record from birth to loss. Its pixels in this frame go in; its speed, score and id come out."""

import math

from ..core.kernels import inlined, kernel
from .state import Animals, Record

CONFIRM_S = 0.2
"""A track is confirmed within this time of its first sight."""
# It is confirmed after this long, or earlier if the next frame would be too late.
_PROOF_S = 0.16
_SMALL_PROOF_S = 1.0
# It must have been in view for this share of its life.
_STEADY_SHARE = 0.7
# A score that takes this long to pass the limit, and passes it by less than this, must stay there for as long again.
_LATE_S, _NARROW_MARGIN = 0.3, 0.03
_ROUNDING_S = 1e-4
# An unconfirmed animal is dropped when it has been missing for this long.
_UNCONFIRMED_PATIENCE_S = 0.07

# To be seen, an animal needs this share of the least area of a track. If it is among others or was hidden, it also
# needs this share of its template's area; and among others, this fit.
_SEEN_SHARE, _VISIBLE_SHARE, _VISIBLE_FIT = 0.3, 0.12, 0.3
# A confirmed track is shown down to these shares of the area and the score that confirm one.
_SHOWN_AREA_SHARE, _SHOWN_SCORE_SHARE = 0.6, 0.9

# Time constants: of the velocity that predicts, of the one that is reported, of score, colour and growth, and of
# shrinking, which is slow because it mostly means that the animal is partly hidden.
_OWN_VELOCITY_S, _VELOCITY_S, _LOOKS_S, _SHRINKING_S = 0.12, 0.1, 0.3, 2.0
# A method that finds what moves is mostly wrong about what never has: a ghost, or a patch of light. That loses this
# share of its score.
_STILL_DOUBT = 0.18
# An animal has moved if it has averaged this many frame widths a second, or gone so many lengths and pixels. That
# holds for good once it has been seen for so long.
_LIVELY_SPEED, _LIVELY_LENGTHS, _LIVELY_PIXELS, _LIVELY_S = 0.04, 0.3, 3.0, 1.0
# A rock that stands out from the ground seems to go up to this share of the way that the ground does.
_PARALLAX_SHARE = 1.0
# At the frame's edge, an animal with this many times its template's area is coming into view.
_ENTERING_GROWTH = 1.1
_UNKNOWN_DEPTH = 0.5
_CUT_OFF_COMPLETENESS, _TOUCHING_COMPLETENESS = 0.5, 0.7

# A new animal is a hidden one that has come back if it is within so many of that one's lengths, plus so many for each
# second away; if its colour is this near; and if it is at most this many times as large.
_RETURN_REACH, _RETURN_REACH_PER_S, _RETURN_LEVELS, _RETURN_GROWTH = 0.8, 1.0, 50.0, 2.5
# One that left over the frame's edge is less likely to be back, and its colour must be this many times as near.
_LEFT_VIEW_DOUBT = 2.0
# It needs this share of the score that confirms a new one.
_RETURN_SCORE_SHARE = 0.8


@inlined
def _rate(dt: float, time_constant_s: float, so_far_s: float) -> float:
    """The weight of a new value in a running mean. While there are few values, it is their plain mean."""
    return max(1 - math.exp(-dt / time_constant_s), dt / so_far_s)


@inlined
def _learn_liveliness(animal: Record, width: int, dt: float) -> None:
    ground_x = animal.expected_x - animal.from_x - animal.own_vx * dt
    ground_y = animal.expected_y - animal.from_y - animal.own_vy * dt
    step_x, step_y = animal.window_x - animal.from_x, animal.window_y - animal.from_y
    if animal.cut_off and animal.area > _ENTERING_GROWTH * animal.mass and not animal.unseen_s:
        # A template fits anywhere within an animal that is coming into view, but its centroid moves.
        step_x, step_y = animal.x - animal.last_x, animal.y - animal.last_y
    animal.travel_x, animal.travel_y = animal.travel_x + step_x - ground_x, animal.travel_y + step_y - ground_y
    animal.ground_x, animal.ground_y = animal.ground_x + ground_x, animal.ground_y + ground_y
    if animal.liveliness < 1 or animal.seen_s < _LIVELY_S:
        parallax = _PARALLAX_SHARE * math.hypot(animal.ground_x, animal.ground_y)
        far = _LIVELY_LENGTHS * animal.usual_length + _LIVELY_PIXELS + parallax
        needed = min(_LIVELY_SPEED * width * animal.seen_s, far)
        animal.liveliness = min(math.hypot(animal.travel_x, animal.travel_y) / needed, 1.0)


@inlined
def _learn_motion(animal: Record, visible: float, dt: float) -> None:
    elapsed_s = animal.unseen_s + dt
    excess_vx = (animal.window_x - animal.expected_x) / elapsed_s
    excess_vy = (animal.window_y - animal.expected_y) / elapsed_s
    rate = _rate(elapsed_s, _OWN_VELOCITY_S, animal.seen_s + animal.unseen_s) * visible * visible
    animal.own_vx += rate * excess_vx
    animal.own_vy += rate * excess_vy
    rate = _rate(dt, _VELOCITY_S, animal.seen_s)
    animal.vx += rate * ((animal.expected_x - animal.from_x) / dt + excess_vx - animal.vx)
    animal.vy += rate * ((animal.expected_y - animal.from_y) / dt + excess_vy - animal.vy)


@inlined
def _learn_looks(animal: Record, visible: float, dt: float) -> None:
    rate = _rate(dt, _LOOKS_S, animal.seen_s + dt)
    # Pixels that it has just gained count in full: an animal's first few are the least sure.
    gained = 1 - animal.usual_area / animal.area
    animal.usual_confidence += max(rate, gained) * (animal.confidence - animal.usual_confidence)
    animal.in_front += rate * ((visible * visible if animal.touching else _UNKNOWN_DEPTH) - animal.in_front)
    shrinking = 1.0 if animal.renew else 1 - math.exp(-dt / _SHRINKING_S)
    rate = 1.0 if animal.renew else rate * visible
    animal.usual_blue += rate * (animal.blue - animal.usual_blue)
    animal.usual_green += rate * (animal.green - animal.usual_green)
    animal.usual_red += rate * (animal.red - animal.usual_red)
    length = max(animal.right - animal.left, animal.bottom - animal.top)
    animal.usual_area += (rate if animal.area > animal.usual_area else shrinking) * (animal.area - animal.usual_area)
    animal.usual_length += (rate if length > animal.usual_length else shrinking) * (length - animal.usual_length)


@kernel
def follow(animals: Animals, least_area: float, width: int, must_move: bool, dt: float) -> None:
    """Decide which animals this frame shows, and learn from those. The others keep to their expected course."""
    for slot in range(len(animals)):
        animal = animals[slot]
        if not animal.alive:
            continue
        visible = 1.0
        if animal.mass:  # it was not born in this frame
            visible = min(animal.area / animal.mass, 1.0)
            doubtful = (animal.touching or animal.unseen_s > 0) and visible < _VISIBLE_SHARE
            doubtful |= animal.touching and animal.fit < _VISIBLE_FIT and visible < 1
            animal.age_s += dt
            if doubtful or animal.area < _SEEN_SHARE * least_area:
                animal.window_x, animal.window_y = animal.expected_x, animal.expected_y
                animal.seen, animal.renew, animal.unseen_s = 0, 0, animal.unseen_s + dt
                continue
            animal.seen_s += dt
            _learn_liveliness(animal, width, dt)
            _learn_motion(animal, min(visible, animal.area / animal.usual_area), dt)
        else:
            animal.companion = -1
        animal.seen, animal.unseen_s, animal.last_x, animal.last_y = 1, 0, animal.x, animal.y
        _learn_looks(animal, visible, dt)
        animal.score = animal.usual_confidence * (1 - must_move * _STILL_DOUBT * (1 - animal.liveliness))


@inlined
def _former_self(animals: Animals, new: Record) -> int:
    """The slot of the hidden animal that `new` most likely is, or −1."""
    found, least_cost = -1, 1.0
    for slot in range(len(animals)):
        lost = animals[slot]
        if lost.alive and lost.id and not lost.seen and lost.unseen_s >= new.age_s - CONFIRM_S:
            distance = math.hypot(lost.window_x + lost.mass_x - new.x, lost.window_y + lost.mass_y - new.y)
            reach = lost.usual_length * (_RETURN_REACH + _RETURN_REACH_PER_S * lost.unseen_s)
            levels = abs(lost.usual_blue - new.usual_blue) + abs(lost.usual_green - new.usual_green)
            levels += abs(lost.usual_red - new.usual_red)
            levels *= _LEFT_VIEW_DOUBT if lost.cut_off else 1.0
            cost = max(distance / reach, levels / _RETURN_LEVELS, new.area / (_RETURN_GROWTH * lost.usual_area))
            if cost < least_cost:
                found, least_cost = slot, cost
    return found


@inlined
def _inherit(new: Record, lost: Record) -> None:
    new.id, new.age_s, new.seen_s = lost.id, lost.age_s, lost.seen_s
    new.usual_confidence, new.score, new.liveliness = lost.usual_confidence, lost.score, lost.liveliness
    lost.alive = 0


@kernel
def confirm(
    animals: Animals, last_id: int, least_area: float, prompt_area: float, least_score: float, at_once: bool, dt: float
) -> int:
    """Give an id to each animal that has earned one, and return the last id that is used up.

    One with less than `prompt_area` may be a speck, and must last longer.
    """
    for slot in range(len(animals)):
        animal = animals[slot]
        due = at_once or animal.seen_s >= _PROOF_S or animal.seen_s + dt > CONFIRM_S + _ROUNDING_S
        needed_area = least_area if animal.seen_s >= _SMALL_PROOF_S else max(least_area, prompt_area)
        worthy = animal.score >= least_score and min(animal.area, animal.usual_area) >= needed_area
        animal.worthy_s = animal.worthy_s + dt if worthy and animal.seen else 0
        flickers = animal.seen_s < _STEADY_SHARE * animal.age_s
        if not animal.seen or animal.id or animal.waiting or flickers:
            continue
        if animal.seen_s > _LATE_S and animal.score < least_score + _NARROW_MARGIN:
            worthy &= animal.worthy_s >= _LATE_S
        # What comes out from behind a rock is small, faint and seems to stand still, so a return needs less proof.
        plausible = animal.usual_confidence >= _RETURN_SCORE_SHARE * least_score and animal.area >= least_area
        former = _former_self(animals, animal) if plausible and (at_once or animal.seen_s) else -1
        if former >= 0:
            _inherit(animal, animals[former])
        elif due and worthy:
            animal.id = last_id = last_id + 1
    return last_id


@kernel
def show_and_forget(animals: Animals, blank: Animals, least_area: float, least_score: float, patience_s: float) -> int:
    """Choose the frame's tracks, and free the slots of the lost. Return how many slots are in use, with gaps."""
    used = 0
    for slot in range(len(animals)):
        animal = animals[slot]
        if not animal.alive or animal.unseen_s > (patience_s if animal.id else _UNCONFIRMED_PATIENCE_S):
            animals[slot] = blank[0]
            continue
        used = slot + 1
        worthy = animal.score >= _SHOWN_SCORE_SHARE * least_score and animal.area >= _SHOWN_AREA_SHARE * least_area
        animal.shown = animal.seen and animal.id > 0 and worthy
        animal.completeness = min(animal.area / animal.usual_area, 1.0)
        animal.completeness *= _CUT_OFF_COMPLETENESS if animal.cut_off else 1.0
        animal.completeness *= _TOUCHING_COMPLETENESS if animal.touching else 1.0
    return used
