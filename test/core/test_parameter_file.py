import pytest

from uw_segmentation.core.parameter_file import read_parameter_file

VEHICLE = """
/left/gsm: {ros__parameters: {rotate: 180}}
/**/gsm: {ros__parameters: {rotate: 90, threads: 2}}
/**: {ros__parameters: {threads: 1, max_gap: 1e-3}}
right:
  kmeans: {ros__parameters: {rotate: 270}}
thrusters: {ros__parameters: {gain: 3}}
"""


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, *node, encoding='utf-8'):
        (tmp_path / 'file.yaml').write_bytes(text.encode(encoding))
        return read_parameter_file(tmp_path / 'file.yaml', *node)

    return write_and_read


@pytest.mark.parametrize(
    ('node', 'expected'),
    [
        (('gsm', 'left'), {'rotate': 180, 'threads': 2}),
        (('gsm', '/'), {'rotate': 90, 'threads': 2}),
        (('gsm',), {'rotate': 90, 'threads': 2}),
        (('kmeans', '/right'), {'rotate': 270, 'threads': 1}),
        (('kmeans', ''), {'threads': 1}),
        (('kmeans',), {'rotate': 270, 'threads': 1}),
    ],
)
def test_the_most_specific_section_wins(read, node, expected):
    assert read(VEHICLE, *node) == expected | {'max_gap': '1e-3'}


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16'])
def test_files_from_windows(read, encoding):
    text = '# 180°\r\ngsm:\r\n  ros__parameters:\r\n    rotate: 180\r\n'
    assert read(text, 'gsm', encoding=encoding) == {'rotate': 180}


@pytest.mark.parametrize(('text', 'expected'), [('', {}), ('gsm:\n  ros__parameters:', {}), ('a: 1', {'a': 1})])
def test_empty_and_bare_files(read, text, expected):
    assert read(text, 'gsm') == expected


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('gsm_node: {ros__parameters: {a: 1}}', 'nothing for the node /gsm, only for /gsm_node'),
        ('gsm: {ros_parameters: {a: 1}}', 'two underscores'),
        ('gsm:\n  ros__parameters:\n  a: 1', "'a' must be .* indented"),
        ('{/a/gsm: {ros__parameters: {}}, /b/gsm: {ros__parameters: {}}}', 'several cameras'),
        ('gsm:\n\tros__parameters:', 'not YAML.*line 2'),
        ('a:1', 'space after the colon'),
    ],
)
def test_what_ros_would_silently_ignore_is_an_error(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, 'gsm')
