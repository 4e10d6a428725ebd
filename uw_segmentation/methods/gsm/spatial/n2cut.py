"""Radolko's N²Cut: Cut / nAssoc(foreground) + Cut / nAssoc(background), lowered by flipping outline pixels.

Neighbours are joined by the similarity exp(−d / 2·mean d) of their Manhattan colour distance d.
"""

import numpy as np
from numpy.typing import NDArray

from ....core.kernels import inlined, kernel
from ....core.types import Image

_LARGEST_DISTANCE = 3 * 255
# Smaller powers would become denormals, which are slow.
_LEAST_SIMILARITY = 1e-22


@inlined
def _distance(colors: Image, first: int, second: int) -> np.int32:
    i, j = np.uint64(first), np.uint64(second)
    return (
        abs(np.int32(colors[i, 0]) - np.int32(colors[j, 0]))
        + abs(np.int32(colors[i, 1]) - np.int32(colors[j, 1]))
        + abs(np.int32(colors[i, 2]) - np.int32(colors[j, 2]))
    )


@inlined
def _neighbour(pixel: int, x: int, side: int, width: int, size: int) -> int:
    """The flat index of the pixel on one of four sides, or −1 beyond the border."""
    if side < 2:
        return (pixel - 1 if x > 0 else -1) if side == 0 else (pixel + 1 if x < width - 1 else -1)
    return max(pixel - width, -1) if side == 2 else (pixel + width if pixel + width < size else -1)


@inlined
def _energy(cut: float, assoc_in: float, edges_in: float, assoc_out: float, edges_out: float) -> float:
    inside = (max(edges_in, 0.0) + 1) / (max(assoc_in, 0.0) + 1)
    return cut * (inside + (max(edges_out, 0.0) + 1) / (max(assoc_out, 0.0) + 1))


@kernel
def _survey(labels: Image, colors: Image, width: int, samples: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The similarity of each distance, and the association and edge count of background and foreground."""
    height = len(labels) // width
    stride = max(1, min(len(labels) // samples, height))
    counts = np.zeros((2, _LARGEST_DISTANCE + 1), np.int32)
    for y in range(stride // 2, height, stride):
        for x in range(width):
            pixel = y * width + x
            for side in (1, 3):
                other = _neighbour(pixel, x, side, width, len(labels))
                if other >= 0:
                    apart = _distance(colors, pixel, other)
                    counts[labels[pixel] & 1, apart] += 1
                    counts[labels[other] & 1, apart] += 1
    edges = total = 0
    for distance in range(_LARGEST_DISTANCE + 1):
        edges += counts[0, distance] + counts[1, distance]
        total += distance * (counts[0, distance] + counts[1, distance])
    similarity, sums = np.empty(_LARGEST_DISTANCE + 1), np.zeros((2, 2))
    power, decay = 1.0, np.exp(-min(edges / (2 * max(total, 1)), 50.0))
    for distance in range(_LARGEST_DISTANCE + 1):
        similarity[distance], power = power, max(power * decay, _LEAST_SIMILARITY)
        for side in range(2):
            sums[side, 0] += stride * counts[side, distance] * similarity[distance]
            sums[side, 1] += stride * counts[side, distance]
    return similarity, sums


@kernel
def _outline(labels: Image, width: int) -> Image:
    """Non-zero for every pixel with a neighbour of the other label (and a few that meet across a row's end)."""
    marks = np.zeros(-(-len(labels) // 8) * 8, np.uint8)
    for step in (1, width):
        later, later_marks = labels[step:], marks[step:]
        for i in range(len(later)):
            marks[i] |= labels[i] ^ later[i]
        for i in range(len(later)):
            later_marks[i] |= labels[i] ^ later[i]
    return marks


@kernel
def refine_n2cut(
    mask: Image, image: Image, sweeps: int, evidence: NDArray[np.int8], firm_beyond: int, samples: int
) -> float:
    """Refine a 0/255 mask in place, and return its energy. Sweeps are bounded, as the empty mask is the minimum.

    A pixel whose evidence is stronger than `firm_beyond` keeps its label. Means over the whole image come from about
    `samples` pixels, in whole rows.
    """
    width, size = mask.shape[1], mask.size
    labels, colors, strengths = mask.reshape(-1), image.reshape(-1, 3), evidence.reshape(-1)
    similarity, sums = _survey(labels, colors, width, samples)
    assoc_out, edges_out, assoc_in, edges_in = sums[0, 0], sums[0, 1], sums[1, 0], sums[1, 1]
    waiting = _outline(labels, width)
    waiting_words = waiting.view(np.uint64)
    due = np.empty(size, np.int32)
    cut = energy = 0.0
    # Sweep 0 only adds up the cut. The next visits the outline, and later ones the neighbours of flipped pixels.
    count = 0
    for sweep in range(sweeps + 1):
        if sweep != 1:
            count = 0
            for word in range(len(waiting_words)):
                if waiting_words[word]:
                    for pixel in range(8 * word, min(8 * word + 8, size)):
                        due[count] = pixel
                        count += waiting[pixel] != 0
                    waiting_words[word] = 0
        row_start = 0
        for number in range(count):
            pixel = due[number]
            while pixel >= row_start + width:
                row_start += width
            own = labels[pixel]
            if abs(strengths[pixel]) > firm_beyond if sweep else not own:
                continue
            alike = unlike = edges = 0.0
            for side in range(4):
                other = _neighbour(pixel, pixel - row_start, side, width, size)
                if other >= 0:
                    weight = similarity[np.uint64(_distance(colors, pixel, other))]
                    differs = labels[np.uint64(other)] != own
                    alike, unlike, edges = alike + weight * (not differs), unlike + weight * differs, edges + 1
            if sweep == 0:
                cut += unlike
            elif unlike > 0:
                sign = -1.0 if own else 1.0
                new_cut, assoc, edges = max(cut + alike - unlike, 0.0), sign * (alike + unlike), sign * edges
                flipped = _energy(new_cut, assoc_in + assoc, edges_in + edges, assoc_out - assoc, edges_out - edges)
                if flipped < energy - 1e-9:
                    labels[pixel] = 255 - own
                    energy, cut = flipped, new_cut
                    assoc_in, edges_in = assoc_in + assoc, edges_in + edges
                    assoc_out, edges_out = assoc_out - assoc, edges_out - edges
                    for side in range(4):
                        other = _neighbour(pixel, pixel - row_start, side, width, size)
                        if other >= 0:
                            waiting[other] = 1
        if sweep == 0:
            energy = _energy(cut, assoc_in, edges_in, assoc_out, edges_out)
    return energy
