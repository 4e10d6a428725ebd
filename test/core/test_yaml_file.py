import tracemalloc

import pytest

from uw_segmentation.core.yaml_file import RosLoader, TextLoader, read_yaml


def multiplying(template):
    """Nine lines that stand for a billion values."""
    lines = [f'n{level}: &n{level} {template % ", ".join([f"*n{level - 1}"] * 10)}' for level in range(1, 10)]
    return '\n'.join(['n0: &n0 {a: 1}', *lines])


OVERSIZED = {
    'brackets': ('a: ' + '[' * 100_000, 'nested deeper'),
    'indents': (''.join(f'{" " * level}a:\n' for level in range(1000)), 'nested deeper'),
    'chained aliases': ('- &n0 1\n' + ''.join(f'- &n{n + 1} [*n{n}]\n' for n in range(2000)), 'nested deeper'),
    'multiplying aliases': (multiplying('[%s]'), '50,000 values'),
    'multiplying merges': (multiplying('{<<: [%s]}'), '50,000 values'),
    'a loop': ('a: &a {b: *a}', 'contains itself'),
    'a long file': ('#' * 2_000_000, '1 MiB'),
    'a long number': ('a: !!int ' + '1:' * 1000 + '1', 'digits'),
}


@pytest.mark.parametrize('loader', [RosLoader, TextLoader])
@pytest.mark.parametrize('kind', OVERSIZED)
def test_an_oversized_file_is_refused_in_one_line_and_little_memory(tmp_path, kind, loader):
    text, cause = OVERSIZED[kind]
    (tmp_path / 'a.yaml').write_text(text)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=rf'\AThe test file .*a\.yaml .*{cause}.*\Z'):
            read_yaml(tmp_path / 'a.yaml', 'test file', loader)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_ordinary_aliases_work(tmp_path):
    (tmp_path / 'a.yaml').write_text('left: &same {a: 1, b: 2}\nright: {<<: *same, b: 3}\nrear: *same')
    assert read_yaml(tmp_path / 'a.yaml', 'file') == {
        'left': {'a': 1, 'b': 2},
        'right': {'a': 1, 'b': 3},
        'rear': {'a': 1, 'b': 2},
    }


def test_a_no_break_space_is_named(tmp_path):
    (tmp_path / 'pasted.yaml').write_text('a: 1\nb:\N{NO-BREAK SPACE}2\nc: 3\n', 'utf-8')
    with pytest.raises(ValueError, match='Line 2 has a no-break space'):
        read_yaml(tmp_path / 'pasted.yaml', 'sweep file')
