"""Knows a recording by its content. An `Input` goes in, and the `input` section of run.json comes out.

A small recording is read whole. Of a large one, blocks from all over each file are read, so that 40 GB take no longer
than a few megabytes.
"""

import contextlib
import hashlib
import math
from pathlib import Path
from typing import Any

from ..media.discovery import DEMO, Input

WHOLE_BYTES = 16 << 20
"""A recording up to this size is read whole."""
_SAMPLE_BYTES = 2 << 20
_BLOCKS = 64
# The beginning, the middle and the end, also of each photograph among thousands.
_FEWEST_BLOCKS_IN_A_FILE = 3
_SMALLEST_BLOCK_BYTES = 512
_OPENING_BYTES = 4096
_OPENING_DIGITS = 16


def describe_input(input: Input) -> dict[str, Any]:
    """`content` is empty for a recording that is missing or cannot be read."""
    content, openings = input.name if input.kind == DEMO else '', []
    if input.files:
        with contextlib.suppress(OSError):
            first_middle_and_last = dict.fromkeys(input.files[place] for place in (0, len(input.files) // 2, -1))
            content, openings = _content_digest(input.files), list(map(_opening_digest, first_middle_and_last))
    return {'path': str(input.path), 'kind': input.kind, **listing(input), 'content': content, 'openings': openings}


def listing(input: Input, name: str = '') -> dict[str, Any]:
    """The files' number and size, and a `fingerprint` of their names, sizes and dates, or of those under `name`."""
    files = [file for file in input.files if file.exists()]
    facts = [(name or file.name, file.stat().st_size, int(file.stat().st_mtime)) for file in files]
    return {
        'file_count': len(input.files),
        'bytes': sum(size for _, size, _ in facts),
        'fingerprint': hashlib.sha256(ascii(facts).encode()).hexdigest(),
    }


def is_same_recording(stored: dict[str, Any], input: Input, described: dict[str, Any]) -> bool:
    """Whether a run's `stored` input is `input`, which `describe_input` gave `described` for."""
    if not described['content'] or any(stored[key] != described[key] for key in ('kind', 'file_count', 'bytes')):
        return False
    if 'content' in stored:
        return bool(stored['content'] == described['content'])
    # Version 0.1.0 stored only the listing. That survives a move, and the old name restores it after a renaming.
    old_name = Path(stored['path']).name
    if stored['fingerprint'] in (described['fingerprint'], listing(input, old_name)['fingerprint']):
        return True
    # A copy may lose its dates. Two compressed videos never agree in name and size to the byte, but raw frames can.
    return input.kind == 'video' and old_name == input.path.name


def is_revision(stored: dict[str, Any], input: Input) -> bool:
    """Whether `input` may be the `stored` recording after it grew or was edited: one of its files begins as before."""
    if 'openings' not in stored:
        return True
    with contextlib.suppress(OSError):
        return any(_opening_digest(file) in stored['openings'] for file in input.files)
    return False


def _content_digest(files: tuple[Path, ...]) -> str:
    sizes = [file.stat().st_size for file in files]
    total = sum(sizes)
    counts = [max(_FEWEST_BLOCKS_IN_A_FILE, math.ceil(_BLOCKS * size / max(total, 1))) for size in sizes]
    block_bytes = max(_SMALLEST_BLOCK_BYTES, _SAMPLE_BYTES // sum(counts))
    digest = hashlib.sha256(ascii(sizes).encode())
    for file, size, count in zip(files, sizes, counts, strict=True):
        with file.open('rb') as content:
            if total <= WHOLE_BYTES or size <= count * block_bytes:
                digest.update(content.read(size))
                continue
            for block in range(count):
                content.seek(block * (size - block_bytes) // (count - 1))
                digest.update(content.read(block_bytes))
    return digest.hexdigest()


def _opening_digest(file: Path) -> str:
    with file.open('rb') as content:
        return hashlib.sha256(content.read(_OPENING_BYTES)).hexdigest()[:_OPENING_DIGITS]
