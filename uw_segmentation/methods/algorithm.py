"""What every method implements, ours and users' own. A `WorkingFrame` goes in; a `Segmentation` comes out."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic

from ..core.parameters import SettingsT
from ..core.types import Image, Segmentation, WorkingFrame
from .settings import PipelineSettings


class Algorithm(ABC, Generic[SettingsT]):
    """A segmentation method. Between resets its frames all have one size.

    The pipeline may replace `settings` between frames.
    """

    # The registry states these three for the package's own methods, so that it need not import them.
    SETTINGS: ClassVar[type[PipelineSettings]] = PipelineSettings
    """The method's parameters."""
    NEEDS_VIDEO: ClassVar[bool] = False
    """Whether it finds what moves. If not, it is reset between separate photographs."""
    FINDS_ANIMALS: ClassVar[bool] = False
    """Whether it finds animals by their looks. The seabed is then no part of a built-in scene's truth."""

    METRICS: ClassVar[tuple[str, ...]] = ()
    """The keys of every `Segmentation.metrics`, in order."""
    FOLLOWS_CAMERA: ClassVar[bool] = False
    """Whether every `Segmentation` has a `camera_motion`."""
    RELEARN: ClassVar[tuple[str, ...]] = ()
    """The parameters that cannot change in a running method. The pipeline builds a new one instead."""

    least_shape: tuple[int, int] = 1, 1
    """Frames shrink no further than this height and width, whatever `working_size` is."""

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings
        self.reset()

    def reset(self) -> None:
        """Forget the stream so far."""

    @abstractmethod
    def segment(self, frame: WorkingFrame) -> Segmentation:
        """Label one frame."""

    def learn(self) -> None:
        """Finish with the frame just segmented. Its mask need not wait for this."""

    def background(self) -> Image | None:
        """The learned background as BGR, for a method that has one."""
        return None
