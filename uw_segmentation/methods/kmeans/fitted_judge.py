"""The fitted judge: a view and its grey levels go in, and each pixel's log-odds of foreground come out.

One network labels the tiles, in the light of the whole frame. Where a tile is uncertain, usually because an outline
crosses it, a second network labels each grey level within it.
"""

from dataclasses import dataclass

from ...core.kernels import kernel
from .level_cues import Indices, level_groups
from .network import Networks
from .quantizer import Levels
from .tile_cues import Floats, tile_cues
from .view import View

# The log-odds of 90%. Fitting also learns from surer tiles, but judging their levels hardly ever changes a label.
_SURE_ODDS = 2.2


@dataclass(frozen=True)
class ForegroundOdds:
    """Log-odds of foreground."""

    of_tiles: Floats
    of_pixels: Floats


def judge(networks: Networks, view: View, levels: Levels) -> ForegroundOdds:
    cues, tile_colors = tile_cues(view)
    tile_odds = networks.tile_odds(cues)
    groups = level_groups(view, levels, tile_colors, tile_odds, _SURE_ODDS)
    corrections = networks.level_corrections(groups.cues)
    _add_corrections(groups.pixel_odds.ravel(), groups.group_of_pixel.ravel(), corrections)
    return ForegroundOdds(tile_odds, groups.pixel_odds)


@kernel
def _add_corrections(pixel_odds: Floats, group_of_pixel: Indices, corrections: Floats) -> None:
    for pixel, group in enumerate(group_of_pixel):
        if group >= 0:
            pixel_odds[pixel] += corrections[group]
