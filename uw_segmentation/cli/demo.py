"""`uw-seg demo`. Nothing goes in; the scores of each method on the built-in scene, and a picture, come out."""

import argparse
from pathlib import Path

from ..core.parameters import Parameter

_SECONDS = Parameter(6.0, 'how much of the scene to play', minimum=2, name='--seconds')
_FINDS = {'gsm': 'what moves', 'network': 'animals by their looks', 'kmeans': 'what is not open water'}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--out', type=Path, default=Path('demo.png'), help='the picture to write (default: demo.png)')
    parser.add_argument('--seconds', default=_SECONDS.default, help=f'{_SECONDS.help} (default: %(default)g)')


def main(arguments: argparse.Namespace) -> int:
    seconds = _SECONDS.coerce(arguments.seconds)
    try:
        from ..ros.demo import run_demo
    except ImportError as error:
        raise ValueError(
            f'{error}. The demo runs ROS 2 nodes: source a ROS 2 installation, or run pip install ".[ros]". '
            'Without ROS, try: uw-seg evaluate demo'
        ) from error
    import cv2

    picture = arguments.out if arguments.out.suffix.lower() in ('.png', '.jpg') else arguments.out / 'demo.png'
    picture.parent.mkdir(parents=True, exist_ok=True)
    print('Starting the nodes. The first time, their kernels must be compiled.', flush=True)
    rows = []
    for outcome in run_demo(tuple(_FINDS), seconds):
        rows.append(outcome.picture)
        print(
            f'{outcome.method} finds {_FINDS[outcome.method]}: F1 {outcome.scores["f1"]:.3f}, '
            f'IoU {outcome.scores["iou"]:.3f}; {outcome.frames} frames at {outcome.frame_rate:.0f} frames/s '
            f'through DDS, {outcome.processing_ms:.1f} ms each to segment',
            flush=True,
        )
    picture.write_bytes(cv2.imencode(picture.suffix, cv2.vconcat(rows))[1])
    print(f'Input, mask, and overlay with tracks: {picture.absolute()}')
    return 0
