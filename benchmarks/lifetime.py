"""The first start with an empty kernel cache, and the default video model after very many frames."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np
import psutil

import uw_segmentation as uw

from .harness import MAIN_METHODS, SIZES, Options, Row, footage, race


def run(options: Options) -> Iterator[Row]:
    for method in options.pick(('otsu',), MAIN_METHODS):
        command = [sys.executable, '-m', 'uw_segmentation.cli', 'warmup', method]
        environment = os.environ | options.pick({}, {'NUMBA_CACHE_DIR': str(options.scratch / method)})
        for cache in options.pick(('full',), ('empty', 'full')):
            start = time.perf_counter()
            subprocess.run(command, env=environment, check=True, capture_output=True)
            yield Row(f'`uw-seg warmup`, {cache} cache', time.perf_counter() - start, unit='s', column=f'`{method}`')

    [still], count = footage(options, SIZES['320×240'], 1), options.pick(10, 3000, 100_000)
    timed = options.pick(25, 200)
    for label, frame in (('a still scene', still), ('black', np.zeros_like(still))):
        old, young = uw.create('gsm', threads=1), uw.create('gsm', threads=1)
        race([old.process], [frame] * timed, warm_up=0)
        before = psutil.Process().memory_info().rss
        for _ in range(count):
            old.process(frame)
        growth_mb = (psutil.Process().memory_info().rss - before) / 1e6
        yield Row(f'growth over {count:,} frames of {label}', growth_mb, unit='MB')
        ours, theirs = race([old.process, young.process], [frame] * timed, warm_up=20)
        yield Row(f'a frame of {label} after those', ours, 'a new segmenter', theirs)
