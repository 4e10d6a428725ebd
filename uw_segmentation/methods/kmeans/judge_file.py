"""A fitted judge on disk, as a NumPy .npz archive of plain arrays: a path goes in, and a judge comes out."""

import functools
import io
import zipfile
import zlib
from pathlib import Path

import numpy as np

from .fitted_judge import Judge
from .network import LAYERS, Networks, Weights

FORMAT_VERSION = 2
SHIPPED = Path(__file__).with_name('judge.npz')
# Opening a judge costs as much as many frames, so the latest few stay open, known by the content of their files.
_OPEN_JUDGES = 8


def save_judge(path: Path, weights: Weights, notes: str) -> None:
    """Write half-precision weights. `notes` say, for people, where they came from."""
    archive = io.BytesIO()
    layers = {name: matrix.astype(np.float16) for name, matrix in weights.items()}
    np.savez_compressed(archive, format_version=FORMAT_VERSION, notes=notes, **layers)  # type: ignore[arg-type]
    path.write_bytes(archive.getvalue())


def load_judge(judge: str, accepted: str = 'judge accepts fitted, paper') -> Judge:
    """The judge in that file, or `fitted` for the shipped one. It is shared: copy its weights before changing them.

    `accepted` begins the error message, with the parameter's name and its keywords.
    """
    path = SHIPPED if judge == 'fitted' else Path(judge).expanduser()
    try:
        return _opened(path.read_bytes())
    except OSError as error:
        problem = f'cannot be read: {error.strerror}'
    except ValueError as error:
        problem = str(error)
    raise ValueError(f'{accepted} or a file from uw-seg fit, but {path} {problem}.')


@functools.lru_cache(maxsize=_OPEN_JUDGES)
def _opened(content: bytes) -> Judge:
    try:
        arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False))
        version = int(arrays['format_version'])
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
        raise ValueError('is not one') from error
    if version not in (1, FORMAT_VERSION):
        raise ValueError(f'has format version {version}, and this release reads up to {FORMAT_VERSION}')
    for name, shape in LAYERS.items():
        matrix = np.asarray(arrays.get(name))
        if matrix.shape != shape or matrix.dtype.kind != 'f' or not np.isfinite(matrix).all():
            raise ValueError(f'has no sound layer {name!r}')
    networks = Networks({name: np.ascontiguousarray(arrays[name], np.float32) for name in LAYERS})
    # Version 1 has the same layers, fitted to judge flat tiles too, and keeps every speck.
    if version == 1:
        return Judge(networks, least_gradient=0.0, least_evidence=0.0, least_water_share=0.01)
    return Judge(networks)
