"""The default model of one scene: align, relight, compare, weigh, learn. A frame goes in; its evidence comes out."""

import cv2
import numpy as np

from ...core.kernels import kernel
from ...core.motion import CameraMotion
from ...core.types import Image, WorkingFrame
from .background import COMPARISON_PLANES, DISTANCE, Background
from .calm import Calm
from .camera_motion import NOT_ALIGNED, Alignment, align, moves
from .dense_motion import DenseMotion
from .history import CHANGE, History
from .learning_period import LearningPeriod
from .network import APPEARANCE_PLANES, EvidenceNetwork
from .resting import RestTimer
from .settings import GsmSettings
from .spatial.labelling import SUREST, Evidence
from .warping import Floats, Warp
from .whole_view import review

# Shares of the view. With more foreground than the first, a change of the rest is that foreground's advance, and no
# cut. The ground under more than the second is worth keeping when it is given up.
_LARGE_FOREGROUND, _LARGE_COVER = 0.1, 0.3
# A camera that moves less than this in a frame keeps its background sharp.
_SLOW_PX = 1.0
# Two views are as bright as each other within this many grey levels.
_SAME_LEVEL = 4.0
# They have detail in common from this correlation on.
_SAME_DETAIL = 0.2
_NEIGHBOURS, _RIM = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)


class Scene:
    def __init__(self, height: int, width: int, network: EvidenceNetwork) -> None:
        self._network = network
        self._size = width, height
        self._dense = DenseMotion(height, width)
        self._appearance = np.empty((APPEARANCE_PLANES, height * width), np.uint8)
        self._former: Background | None = None
        self._colors = np.zeros((3, height, width), np.float32)
        self._start(Background(height, width), known=False)

    def _start(self, background: Background, known: bool) -> None:
        self.background = background
        self._alignment, self.motion = NOT_ALIGNED, CameraMotion.still(self._size)
        self.foreground_share, self._calm = 0.0, Calm()
        self._history = History(self._colors[1])
        self._rests = RestTimer(*self._size[::-1])
        self.learning = LearningPeriod(over=known)

    def weigh(self, frame: WorkingFrame, image: Image, settings: GsmSettings) -> Evidence:
        """The evidence for `image`, which is the frame as the model is to see it."""
        self._colors = colors = _to_planes(image)
        ignored = frame.ignored if settings.ignore_mask else None
        calm = self._calm.lasts(colors, self.background.means, self._hidden(ignored), frame.dt)
        if not calm:
            self._follow(frame.is_cut, ignored, settings)
        self._move(frame.dt, ignored)
        self.background.seed_unseen(colors, settings.initial_variance)
        if not calm and settings.lighting:
            self.background.relight(colors, self._hidden(ignored))
        if not (calm or self._camera_moves or self.learning.running or self.foreground_share > _LARGE_COVER):
            self._calm.begin(colors, self.background.means, self._hidden(ignored))
        self.background.compare(colors, settings.beta, self._appearance)
        self._history.describe(colors[1], frame.dt, self._appearance[COMPARISON_PLANES:])
        planes = self._appearance.reshape(-1, *image.shape[:2])
        evidence = self._network.weigh(planes, self._dense.planes, settings.beta)
        if self.foreground_share <= _LARGE_FOREGROUND:  # what is large may be near, and must never be argued away
            self._dense.doubt_parallax(evidence)
        review(planes[DISTANCE], planes[COMPARISON_PLANES + CHANGE], evidence)
        if ignored is not None:
            evidence[ignored > 0] = -SUREST
        return evidence

    def learn(self, probability: Floats, dt: float, settings: GsmSettings) -> None:
        """Learn from the frame last weighed, given each of its pixels' probability of foreground."""
        history = self._history
        history.remember(self._colors[1], probability, dt)
        self.foreground_share = cv2.mean(probability)[0]
        held = cv2.dilate(probability, _NEIGHBOURS)
        self.background.learn(self._colors, held, history.lasting_probability, dt, settings)
        if (
            rested := self._rests.overdue(probability, self._colors, self.background.means, dt, settings.rest_time)
        ) is not None:
            if cv2.countNonZero(rested) > _LARGE_COVER * rested.size:
                self._former = self.background.copy()
            self.background.absorb(rested)
            history.forget_foreground(rested)
        self.learning.advance(dt)

    @property
    def _camera_moves(self) -> bool:
        return self.motion.lost or moves(self.motion.flow)

    def _hidden(self, ignored: Image | None) -> Floats:
        """Near 1 where the last frame did not show the ground."""
        probability = self._history.probability
        return probability if ignored is None else np.maximum(probability, ignored > 0)

    def _follow(self, changed_at_once: bool, ignored: Image | None, settings: GsmSettings) -> None:
        """Find the camera's motion, and notice a cut to another scene or the return of the former one."""
        green = self._colors[1]
        if not self.learning.frames:
            self._history = History(green)
            return
        before, self._alignment = self._alignment, NOT_ALIGNED
        if settings.camera_motion or changed_at_once:
            # From the last frame, a school that fills the view would be followed in place of the ground.
            last_frame = None if self.foreground_share > _LARGE_COVER else self._history.green
            self._alignment = align(self.background.green, last_frame, self._hidden(ignored), green, self.motion.flow)
        crowded = self.foreground_share > _LARGE_FOREGROUND
        mostly_gone = before.confident and self._alignment.agreeing < before.agreeing / 2
        if settings.relearn and (crowded or mostly_gone or not self._alignment.supported):
            ground_replaced = mostly_gone and not crowded and self._ground_is_replaced()
            is_new = changed_at_once and not self._alignment.supported
            self._change_scene(is_cut=ground_replaced or (is_new and not crowded), crowded=crowded)
        self.motion = (self._alignment if settings.camera_motion else NOT_ALIGNED).motion(self._size)

    def _ground_is_replaced(self) -> bool:
        """Between two scenes under the same water, the picture keeps its level and none of its detail."""
        greens = self._colors[1], self._history.green
        camera_moved = self._alignment.supported and moves(self._alignment.flow)
        if camera_moved or abs(cv2.mean(greens[0])[0] - cv2.mean(greens[1])[0]) >= _SAME_LEVEL:
            return False
        now, before = (cv2.Laplacian(green, -1, ksize=3) for green in greens)
        return cv2.matchTemplate(now, before, cv2.TM_CCORR_NORMED).item() < _SAME_DETAIL

    def _change_scene(self, is_cut: bool, crowded: bool) -> None:
        if (is_cut or crowded) and self._former and (found := self._recognised(self._former)):
            self._former, returned = self.background, self._former
            self._start(returned, known=True)
            self._alignment = found
        elif is_cut:
            self._former = self._former if self.learning.running else self.background
            self._start(Background(*self._size[::-1]), known=False)

    def _recognised(self, former: Background) -> Alignment | None:
        """Where the former background lies in the frame, if it explains the frame better than the present one."""
        green, nothing = self._colors[1], np.zeros_like(self._colors[1])
        gap, present_gap = (cv2.norm(each.green, green, cv2.NORM_L1) / green.size for each in (former, self.background))
        if gap >= present_gap:
            return None
        found = align(former.green, former.green, nothing, green)
        return found if found.confident or gap < _SAME_LEVEL else None

    def _move(self, dt: float, ignored: Image | None) -> None:
        """Bring all that is remembered to the frame's place."""
        if ignored is not None:
            self.background.forget(ignored)  # what the camera's motion draws out from behind a gripper is new ground
        if not self._camera_moves:
            self._dense.rest(dt)
            return
        warp = Warp(self.motion)
        self.background.move(warp)
        self._rests.move(warp)
        self._history.move_frame(warp)
        if ignored is not None:
            self.background.forget(cv2.dilate(ignored, _RIM))
        if self.foreground_share > _LARGE_COVER and np.abs(self.motion.flow).max() < _SLOW_PX and not self.motion.lost:
            # Most of the flow would be the cover's own, and would pass for the ground's. The background still tells.
            self._dense.rest(dt)
        elif self._dense.possible:
            greens = self._colors[1], self._history.aligned_green
            self._history.move_foreground(self._dense.measure(*greens, warp.offsets, self._hidden(ignored), dt))


@kernel
def _to_planes(image: Image) -> Floats:
    height, width, _ = image.shape
    planes, pixels = np.empty((3, height * width), np.float32), image.reshape(-1)
    blues, greens, reds = planes[0], planes[1], planes[2]
    for i in range(height * width):
        blues[i], greens[i], reds[i] = pixels[3 * i], pixels[3 * i + 1], pixels[3 * i + 2]
    return planes.reshape(3, height, width)
