"""The local judge: weighs each tile in the light of the whole frame, then each grey level in the doubtful tiles."""

from dataclasses import dataclass

import cv2
import numpy as np

from .cues import Indices, View, level_cues, tile_cues
from .network import Floats, Network
from .quantizer import Levels

SURE = 3.0
"""Log-odds beyond which a tile is all water or all foreground."""


@dataclass(frozen=True)
class Verdict:
    """Log-odds of foreground."""

    tile_odds: Floats
    pixel_odds: Floats
    row_of_pixel: Indices
    """Which of the judged levels each pixel belongs to, or -1 in a sure tile."""


def judge(network: Network, view: View, levels: Levels, doubt: float = SURE) -> Verdict:
    """Levels are judged in the tiles whose log-odds are within `doubt` of even."""
    cues, colors = tile_cues(view)
    tile_odds = network.judge_tiles(cues)
    bounded = tile_odds.clip(-SURE - 1, SURE + 1)
    pixel_odds = cv2.resize(bounded, view.grey.shape[::-1])
    cues, row_of_pixel = level_cues(view, levels, colors, bounded, pixel_odds, np.abs(tile_odds) < doubt)
    pixel_odds += np.append(network.judge_levels(cues), np.float32(0)).take(row_of_pixel)
    return Verdict(tile_odds, pixel_odds, row_of_pixel)
