import json
import subprocess
import sys

import pytest

from uw_segmentation.core.parameter_file import read_node_values

VEHICLE = """
/**: {ros__parameters: {threads: 1, max_gap: 1e-3}}
/**/gsm: {ros__parameters: {rotate: 90, threads: 2}}
/left/gsm: {ros__parameters: {rotate: 180}}
right:
  kmeans: {ros__parameters: {rotate: 270}}
thrusters: {ros__parameters: {gain: 3}}
"""

# Each file as its sections in order, and what rclpy gives the node /gsm.
DISAGREEMENTS = [
    ([('/gsm', 'a: 1'), ('/**', 'a: 2')], {'a': 2}),
    ([('/**', 'a: 2'), ('/gsm', 'a: 1')], {'a': 1}),
    ([('/**/gsm', 'a: 1, b: 1'), ('/*', 'a: 2'), ('/other', 'b: 3')], {'a': 2, 'b': 1}),
    ([('/**', 'a: 1, b: 1'), ('/gsm', 'a: 2'), ('/**', 'a: 3, c: 3')], {'a': 2, 'b': 1, 'c': 3}),
    ([('gsm', 'a: 1, b: 1'), ('/**', 'a: 2, b: 2'), ('/gsm', 'a: 3')], {'a': 3, 'b': 2}),
    ([('/gsm', 'a: 1, a: 4')], {'a': 4}),
]
ASK_RCLPY = """
import json, sys, rclpy
from uw_segmentation.ros.environment import isolate, prepare_for_ros
isolate()
prepare_for_ros()
rclpy.init(args=[])
answers = []
for file in sys.argv[1:]:
    words = ['--ros-args', '--params-file', file]
    node = rclpy.create_node('gsm', cli_args=words, automatically_declare_parameters_from_overrides=True)
    answers.append({name: node.get_parameter(name).value for name in 'abc' if node.has_parameter(name)})
    node.destroy_node()
rclpy.shutdown()
print(json.dumps(answers))
"""


def as_yaml(sections):
    return ''.join(f'{name}:\n  ros__parameters: {{{values}}}\n' for name, values in sections)


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, *node, encoding='utf-8'):
        (tmp_path / 'file.yaml').write_bytes(text.encode(encoding))
        return read_node_values(tmp_path / 'file.yaml', *node).values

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
def test_a_node_takes_the_sections_that_match_it(read, node, expected):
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


@pytest.mark.parametrize(('sections', 'expected'), DISAGREEMENTS)
def test_the_later_section_wins(read, sections, expected):
    assert read(as_yaml(sections), 'gsm', '/') == read(as_yaml(sections), 'gsm') == expected


def test_rclpy_agrees(tmp_path):
    pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')
    files = [tmp_path / f'{number}.yaml' for number in range(len(DISAGREEMENTS))]
    for file, (sections, _) in zip(files, DISAGREEMENTS, strict=True):
        file.write_text(as_yaml(sections))
    answer = subprocess.run([sys.executable, '-c', ASK_RCLPY, *files], capture_output=True, text=True, check=True)
    assert json.loads(answer.stdout.splitlines()[-1]) == [expected for _, expected in DISAGREEMENTS]


def test_nested_names_are_dotted_and_only_a_section_that_names_the_node_addresses_it(tmp_path):
    (tmp_path / 'file.yaml').write_text(
        '/**: {ros__parameters: {camera: {gain: 2}}}\n'
        '/bow/*: {ros__parameters: {depth: 3}}\n'
        '/**/gsm: {ros__parameters: {rotate: 90, qos_overrides: {/tf: {publisher: {depth: 1}}}}}'
    )
    found = read_node_values(tmp_path / 'file.yaml', 'gsm', '/bow')
    assert found.values == {'camera.gain': 2, 'depth': 3, 'rotate': 90, 'qos_overrides./tf.publisher.depth': 1}
    assert found.addressed == {'rotate'}
