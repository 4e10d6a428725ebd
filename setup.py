import re
from pathlib import Path

from setuptools import Distribution, find_packages, setup

PACKAGE = 'uw_segmentation'
# With `version = attr:` in setup.cfg, setuptools prints a line that breaks colcon's reading of this file.
VERSION = re.findall('<version>(.*)</version>', Path('package.xml').read_text('utf-8'))[0]
NODES = sorted(path.name for path in Path('libexec').iterdir())


class WithData(Distribution):
    # An editable installation asks by this name, and would otherwise leave out the nodes and the launch files.
    has_data = Distribution.has_data_files


def shared(pattern: str) -> tuple[str, list[str]]:
    return f'share/{PACKAGE}/{Path(pattern).parent}', sorted(map(str, filter(Path.is_file, Path().glob(pattern))))


setup(
    name=PACKAGE,
    version=VERSION,
    description='Separates foreground from water in underwater camera streams, with ROS 2 or without',
    license='Apache-2.0',
    # ROS 2 Humble has Python 3.10. ONNX Runtime and the ROS wheels have no builds for 3.15.
    python_requires='>=3.10,<3.15',
    packages=find_packages(include=[f'{PACKAGE}*']),
    package_data={'': ['py.typed', '*.npz', '*.onnx', '*.html', '*.css', '*.js']},
    data_files=[
        ('share/ament_index/resource_index/packages', [f'resource/{PACKAGE}']),
        (f'lib/{PACKAGE}', [f'libexec/{node}' for node in NODES]),
        (f'share/{PACKAGE}', ['package.xml']),
        shared('launch/*.launch.py'),
        shared('config/*'),
        shared('config/sweeps/*'),
    ],
    entry_points={
        'console_scripts': [
            f'uw-seg = {PACKAGE}.cli.main:main',
            *(f'{node} = {PACKAGE}.ros.nodes.main:{node}' for node in NODES),
        ]
    },
    install_requires=[
        'av>=14.1',
        'filelock',
        'flask>=2.0',
        'jinja2',
        'lap>=0.5.12',
        'lz4',
        'matplotlib',
        'mcap>=1.2',
        # core/compiler.py uses Numba's internals, which any minor release may change. Raise this once the tests pass.
        'numba>=0.55,<0.69',
        'numpy>=1.21',
        'onnxruntime>=1.16',
        'opencv-python-headless>=4.5.4',
        'pillow',
        'pyyaml',
        'rosbags>=0.10.11',
        'tqdm',
        'zstandard',
    ],
    extras_require={
        'ros': ['ros-rclpy[fastrtps]', 'ros-diagnostic-msgs', 'ros-geometry-msgs', 'ros-sensor-msgs', 'ros-std-srvs'],
        # PyTorch has had the Muon optimiser since 2.9, and its ONNX exporter needs the other two.
        'train': ['torch>=2.9', 'onnx', 'onnxscript'],
        'distil': ['timm'],
        'cluster': ['distributed'],
        'test': ['onnx', 'pytest', 'psutil', 'pycocotools', 'selenium', 'setuptools'],
    },
    distclass=WithData,
    zip_safe=False,
)
