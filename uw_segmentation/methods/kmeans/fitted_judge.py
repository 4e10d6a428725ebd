"""The fitted judge: a view and its grey levels go in, and each pixel's log-odds of foreground come out.

One network labels the tiles, in the light of the whole frame. Where a tile is uncertain, usually because an outline
crosses it, a second network labels each grey level within it.
"""

from dataclasses import dataclass

import cv2

from ...core.types import Image
from .level_cues import LevelGroups, level_groups
from .network import Networks
from .quantizer import Levels
from .tile_cues import Floats, Tiles, describe_tiles
from .view import View

SMOOTHING_SIDE = 5
"""The pixels across the Gaussian blur of the log-odds, which removes single stray pixels from the mask."""


@dataclass(frozen=True)
class Verdict:
    """What a judge makes of a view. The odds are log-odds of foreground."""

    tile_colors: Image
    tile_odds: Floats
    pixel_odds: Floats


@dataclass(frozen=True)
class Judge:
    """The defaults are the rules under which judges are fitted today."""

    networks: Networks
    least_gradient: float = 4.0
    """A flatter tile holds no outline. Its levels divide smooth or noisy water at random, so they are not judged."""
    least_evidence: float = 85.0
    """What a region of the mask needs to stay: the sum of its margins, in log-odds × pixels of the view."""
    least_water_share: float = 0.02
    """If fewer tiles look like water, they are taken for plain spots on a frame full of foreground."""

    def groups(self, view: View, levels: Levels) -> tuple[Tiles, Floats, LevelGroups]:
        """The first half of the work: the tiles, their log-odds, and the groups that are left to the level network."""
        tiles = describe_tiles(view)
        tile_odds = self.networks.tile_odds(tiles.cues)
        return tiles, tile_odds, level_groups(view, levels, tiles, tile_odds, self.least_gradient)

    def verdict(self, view: View, levels: Levels) -> Verdict:
        tiles, tile_odds, groups = self.groups(view, levels)
        groups.add(self.networks.level_corrections(groups.cues), groups.pixel_odds)
        smoothed = cv2.GaussianBlur(groups.pixel_odds, (SMOOTHING_SIDE, SMOOTHING_SIDE), 0)
        return Verdict(tiles.colors, tile_odds, smoothed)
