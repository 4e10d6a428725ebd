"""What `uw-seg fit --method network` trains. Labelled pictures go in; a model like the one in the package comes out."""

from collections.abc import Sequence
from pathlib import Path

from ...methods.network.feeding import free_size
from ...methods.network.model import SHIPPED, Model
from ...methods.network.settings import USUAL_SIZE, NetworkSettings
from ..examples import Example
from ..fitter import Fitter
from ..settings import FitSettings


class NetworkFitter(Fitter):
    PARAMETER = 'model'
    SHIPPED = SHIPPED
    FINDS_GROUND = False

    def __init__(self, settings: FitSettings) -> None:
        super().__init__(settings)
        if settings.start == 'random':
            raise ValueError(
                'network is too large to be fitted from random weights. Leave start unset, '
                'or distil a new model as docs/network.md describes.'
            )
        start = self.baseline
        if not Model(NetworkSettings(model=str(start), gpu=False)).is_own:
            raise ValueError(f'start accepts fitted or a model from uw-seg fit, but {start} is another kind of model.')
        self._start = start.read_bytes()

    def size(self, height: int, width: int) -> tuple[int, int]:
        return free_size(height, width, USUAL_SIZE)

    def fit(self, examples: Sequence[Example], out: Path) -> None:
        from .tuning import tuned  # PyTorch takes seconds to load, and bad input need not wait for it

        out.write_bytes(tuned(self._start, examples, self.settings))
