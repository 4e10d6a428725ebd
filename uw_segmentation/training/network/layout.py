"""The student network as a table of steps, which PyTorch trains and the exporter writes out.

The encoder is MobileNetV4-small (Qin et al., ECCV 2024) without its classifier. The decoder returns to a quarter of the
picture's size.
"""

from dataclasses import dataclass

from ...methods.network.levels import PLANES

CLASS_NAMES = 'water', 'ground', 'animal'
INPUT = 'picture'
FEATURE_STRIDE = 16


@dataclass(frozen=True)
class Convolution:
    name: str
    source: str
    inputs: int
    outputs: int
    size: int
    stride: int
    groups: int
    rectified: bool


@dataclass(frozen=True)
class Sum:
    name: str
    source: str
    other: str


@dataclass(frozen=True)
class Doubling:
    """Repeats each row and column."""

    name: str
    source: str


Step = Convolution | Sum | Doubling


class _Table:
    """Each method appends steps after the last one, or after `source`, and returns the name of their result."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.widths, self._last = {INPUT: PLANES}, INPUT

    def convolve(
        self, outputs: int = 0, size: int = 1, stride: int = 1, rectified: bool = True, source: str = ''
    ) -> str:
        """Without `outputs`, each channel is filtered alone."""
        source = source or self._last
        inputs = self.widths[source]
        shape = inputs, outputs or inputs, size, stride, 1 if outputs else inputs
        return self._append(Convolution(self._name(), source, *shape, rectified), outputs or inputs)

    def bottleneck(self, inner: int, outputs: int, first_size: int, middle_size: int, stride: int = 1) -> str:
        source = self._last
        if first_size:
            self.convolve(size=first_size, rectified=False)
        self.convolve(inner)
        if middle_size:
            self.convolve(size=middle_size, stride=stride)
        result = self.convolve(outputs, rectified=False)
        return self._append(Sum(self._name(), result, source), outputs) if stride == 1 else result

    def rise(self, outputs: int, finer: str) -> str:
        """Double the size, and add the encoder's planes of that size."""
        coarse = self.convolve(outputs, rectified=False)
        doubled = self._append(Doubling(self._name(), coarse), outputs)
        detail = self.convolve(outputs, rectified=False, source=finer)
        return self._append(Sum(self._name(), doubled, detail), outputs)

    def _name(self) -> str:
        return f'step{len(self.steps)}'

    def _append(self, step: Step, width: int) -> str:
        self.steps.append(step)
        self.widths[step.name], self._last = width, step.name
        return step.name


def _lay_out() -> tuple[_Table, int, str]:
    table = _Table()
    table.convolve(32, 3, 2)
    table.convolve(32, 3, 2)
    quarter = table.convolve(32)
    table.convolve(96, 3, 2)
    eighth = table.convolve(64)
    table.bottleneck(192, 96, 5, 5, stride=2)
    for _ in range(4):
        table.bottleneck(192, 96, 0, 3)
    sixteenth = table.bottleneck(384, 96, 3, 0)
    table.bottleneck(576, 128, 3, 3, stride=2)
    for inner, first_size, middle_size in ((512, 5, 5), (512, 0, 5), (384, 0, 5), (512, 0, 3), (512, 0, 3)):
        table.bottleneck(inner, 128, first_size, middle_size)
    encoder_steps = len(table.steps) + 1  # its widest layer opens the next block

    table.bottleneck(960, 128, 0, 3)
    table.rise(128, sixteenth)
    for _ in range(2):
        features = table.bottleneck(256, 128, 0, 3)
    table.rise(64, eighth)
    table.bottleneck(128, 64, 0, 3)
    table.rise(32, quarter)
    table.convolve(16, 3)
    table.convolve(len(CLASS_NAMES), rectified=False)
    return table, encoder_steps, features


_TABLE, _ENCODER_STEPS, FEATURES = _lay_out()
"""`FEATURES` names the planes, one value for each `FEATURE_STRIDE` pixels, that learn to describe the picture
as the teacher does."""
STEPS, WIDTHS = tuple(_TABLE.steps), _TABLE.widths
ENCODER, OUTPUT = STEPS[:_ENCODER_STEPS], STEPS[-1].name
