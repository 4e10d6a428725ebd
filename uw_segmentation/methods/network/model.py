"""A segmentation model, opened and checked. A picture goes in; the log-odds that each pixel is foreground come out."""

import functools
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...core.kernels import core_count
from ...core.networks import Accelerator, Session, accelerator_of, open_network
from ...core.parameters import list_items, named_paths
from ...core.types import Image
from .feeding import Feed, UsersFeed, resized
from .metadata import CLASS_NAMES_KEY, FORMAT, FORMAT_KEY
from .reading import Floats, Reader
from .settings import USUAL_SIZE, NetworkSettings

SHIPPED = Path(__file__).with_name('animals.onnx')

_OWN_CLASSES = 'animal'
# Its sides differ, so that the layout of an output shows in its shape.
_SAMPLE_SHAPE = 224, 320, 3


class Model:
    """A file that is no usable model, or parameters that do not suit it, raise `ValueError`."""

    def __init__(self, settings: NetworkSettings) -> None:
        self._path = named_paths(settings).get('model', SHIPPED)
        if not self._path.is_file():
            raise ValueError(f'model accepts an ONNX file, but there is no file {self._path}.')
        try:
            self._open(settings)
        except ValueError as error:  # whose text is the rest of this sentence
            raise ValueError(f'The model {self._path} {error}') from None

    def log_odds(self, picture: Image, longer_side: int) -> Floats:
        """At the picture's size. A model that takes any size is shown about `longer_side` pixels."""
        try:
            output = self._run(resized(picture, self.feed.size(picture.shape[0], picture.shape[1], longer_side)))
        except ValueError as error:
            raise ValueError(f'The model {self._path} {error}') from None
        return cv2.resize(self._reader.log_odds(output), picture.shape[1::-1])

    def _open(self, settings: NetworkSettings) -> None:
        self._session = _session(self._path, settings)
        self.accelerator = accelerator_of(self._session)
        if settings.tensorrt and self.accelerator is not Accelerator.TENSORRT:
            raise ValueError(
                "cannot run through TensorRT. That needs a model of your own, gpu=true, and ONNX Runtime's GPU build "
                'with TensorRT installed.'
            )
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.is_own = FORMAT_KEY in metadata
        if metadata.get(FORMAT_KEY, FORMAT) != FORMAT:
            raise ValueError('was fitted by a newer version of uw_segmentation. Upgrade, or fit it again.')
        inputs, outputs = self._session.get_inputs(), [output.name for output in self._session.get_outputs()]
        if len(inputs) != 1:
            raise ValueError(f'must take one picture, but has {len(inputs)} inputs: {[one.name for one in inputs]}.')
        self._input, self._output = inputs[0].name, settings.output_name or outputs[0]
        if self._output not in outputs:
            raise ValueError(f'has no output {self._output!r}. output_name accepts {", ".join(outputs)}.')
        self.feed = Feed() if self.is_own else UsersFeed(inputs[0], settings)
        size = self.feed.size(*_SAMPLE_SHAPE[:2], USUAL_SIZE)
        sample = self._run(resized(_sample_picture(), size))
        classes = settings.classes or (_OWN_CLASSES if self.is_own else '')
        names = list_items(metadata.get(CLASS_NAMES_KEY, ''))
        kind = 'logits' if self.is_own else settings.output_kind
        try:
            self._reader = Reader(sample, size, self.feed.channels_last, kind, classes, names)
        except ValueError as error:
            others = f' Its outputs are {", ".join(outputs)}; output_name chooses one.' if len(outputs) > 1 else ''
            raise ValueError(f'{error}{others}') from None

    def _run(self, picture: Image) -> Any:
        tensor = self.feed.tensor(picture)
        try:
            return self._session.run([self._output], {self._input: tensor})[0]
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            advice = '' if self.feed.height and self.feed.width else ' If it needs one size, export it with that size.'
            height, width = picture.shape[:2]
            raise ValueError(f'fails on a picture {width} wide and {height} high.{advice} {_said(error)}') from None


def _session(path: Path, settings: NetworkSettings) -> Session:
    if path == SHIPPED:
        return _shipped_session(settings.gpu)
    accelerator = Accelerator.TENSORRT if settings.tensorrt else Accelerator.CUDA
    threads = min(settings.threads or core_count(), core_count())
    try:
        session = open_network(path, threads, accelerator=accelerator if settings.gpu else None)
    except Exception as error:
        raise ValueError(f'cannot be opened as ONNX. {_said(error)}') from None
    return _own_session(path, settings.gpu) if FORMAT_KEY in session.get_modelmeta().custom_metadata_map else session


def _own_session(path: Path, gpu: bool) -> Session:
    """Its layers are so small that a second thread would gain nothing, and TensorRT lacks its unsigned bytes."""
    return open_network(path, accelerator=Accelerator.CUDA if gpu else None)


@functools.cache
def _shipped_session(gpu: bool) -> Session:
    """Every stream shares it."""
    return _own_session(SHIPPED, gpu)


def _said(error: Exception) -> str:
    return 'ONNX Runtime says: ' + ' '.join(str(error).split())


@functools.cache
def _sample_picture() -> Image:
    """Patches of all colours, from which a model's answers should span their range."""
    patches = np.random.default_rng(0).integers(256, size=(14, 20, 3), dtype=np.uint8)
    return cv2.resize(patches, _SAMPLE_SHAPE[1::-1])
