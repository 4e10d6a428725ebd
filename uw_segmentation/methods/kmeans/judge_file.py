"""A fitted judge on disk: a NumPy .npz archive of plain arrays."""

import functools
import io
import zipfile
import zlib
from pathlib import Path

import numpy as np

from .network import Weights, layer_shapes

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name('judge.npz')


def save_judge(path: Path, weights: Weights, notes: str) -> None:
    """Write half-precision weights. `notes` say, for people, where they came from."""
    archive = io.BytesIO()
    layers = {name: matrix.astype(np.float16) for name, matrix in weights.items()}
    np.savez_compressed(archive, format_version=FORMAT_VERSION, notes=notes, **layers)  # type: ignore[arg-type]
    path.write_bytes(archive.getvalue())


def load_judge(judge: str) -> Weights:
    """The weights that the `judge` parameter names. They are shared: copy them before changing them."""
    path = SHIPPED if judge == 'fitted' else Path(judge).expanduser()
    try:
        return _parsed(path.read_bytes())
    except OSError as error:
        problem = f'cannot be read: {error.strerror}'
    except ValueError as error:
        problem = str(error)
    raise ValueError(f'judge accepts fitted, paper or a file from uw-seg fit, but {path} {problem}.')


@functools.lru_cache(maxsize=8)
def _parsed(content: bytes) -> Weights:
    try:
        arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False))
        version = int(arrays['format_version'])
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
        raise ValueError('is not one') from error
    if version != FORMAT_VERSION:
        raise ValueError(f'has format version {version}, and this release reads {FORMAT_VERSION}')
    for name, shape in layer_shapes().items():
        matrix = np.asarray(arrays.get(name))
        if matrix.shape != shape or matrix.dtype.kind != 'f' or not np.isfinite(matrix).all():
            raise ValueError(f'has no sound layer {name!r}')
    return {name: np.ascontiguousarray(arrays[name], np.float32) for name in layer_shapes()}
