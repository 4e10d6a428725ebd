"""What every method implements."""

from abc import ABC, abstractmethod
from typing import Generic

from ..core.parameters import SettingsT
from ..core.types import Image, Segmentation, WorkingFrame


class Algorithm(ABC, Generic[SettingsT]):
    """A segmentation method. Between resets its frames all have one size.

    The pipeline may replace `settings` between frames. Where one named in `RELEARN` changes, it
    builds a new algorithm instead.
    """

    RELEARN: tuple[str, ...] = ()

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
