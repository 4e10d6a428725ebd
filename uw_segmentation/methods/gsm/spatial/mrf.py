"""Radolko's higher-order Markov random field, solved by loopy min-sum belief propagation.

A labelling costs the |evidence| of each pixel labelled against its evidence, plus `penalty` for each
square window whose labels are not all equal. Beliefs and messages are differences of cost, positive
for foreground. A window then tells a pixel min(P, penalty) − min(N, penalty), where P and N are the
sums of the positive and of the negative beliefs that its other pixels send it.
"""

import numpy as np
from numpy.typing import NDArray

from ....core.kernels import kernel
from ....core.types import Image

# Windows are updated this many at a time: enough to vectorise, few enough to stay in the first cache.
_CHUNK = 1024


@kernel
def solve_mrf(evidence: NDArray[np.int8], window: int, penalty: int, iterations: int) -> Image:
    """The 0/255 labelling. `penalty` is at most 127 and `window` at most 9, so that sums fit 16 bits."""
    height, width = evidence.shape
    belief = evidence.reshape(-1).astype(np.int16)
    # A window is named by the flat index of its top left pixel. Those that would wrap around cost nothing.
    windows = (height - window + 1) * width - window + 1 if min(height, width) >= window else 0
    offsets = np.empty(window * window, np.int64)
    for i in range(len(offsets)):
        offsets[i] = i // window * width + i % window
    costs = np.empty(width + _CHUNK, np.int16)
    for i in range(len(costs)):
        costs[i] = penalty if i % width <= width - window else 0
    chunks = -(-windows // _CHUNK)
    messages = np.empty((chunks, len(offsets), _CHUNK), np.int8)
    sent = np.empty((len(offsets), _CHUNK), np.int16)
    positive, negative = np.empty(_CHUNK, np.int16), np.empty(_CHUNK, np.int16)
    zero = np.int16(0)
    for iteration in range(iterations):
        for step in range(chunks):
            chunk = chunks - 1 - step if iteration & 1 else step
            first = chunk * _CHUNK
            count = min(_CHUNK, windows - first)
            cost = costs[first % width :]
            if iteration == 0:
                messages[chunk].reshape(-1)[:] = 0
            positive[:] = 0
            negative[:] = 0
            for member in range(len(offsets)):
                beliefs, message, said = belief[first + offsets[member] :], messages[chunk, member], sent[member]
                for i in range(count):
                    value = min(max(np.int16(beliefs[i] - message[i]), np.int16(-penalty)), np.int16(penalty))
                    said[i] = value
                    positive[i] += max(value, zero)
                    negative[i] -= min(value, zero)
            for member in range(len(offsets)):
                beliefs, message, said = belief[first + offsets[member] :], messages[chunk, member], sent[member]
                for i in range(count):
                    toward = min(np.int16(positive[i] - max(said[i], zero)), cost[i])
                    against = min(np.int16(negative[i] + min(said[i], zero)), cost[i])
                    news = np.int16(toward - against)
                    beliefs[i] += np.int16(news - message[i])
                    message[i] = news
    mask = np.empty(belief.size, np.uint8)
    for i in range(belief.size):
        mask[i] = 255 if belief[i] > 0 else 0
    return mask.reshape(height, width)
