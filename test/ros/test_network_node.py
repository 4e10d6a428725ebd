import numpy as np
import pytest

pytest.importorskip('rclpy', reason='needs ROS 2: pip install ".[ros]"')

from onnx_models import color_model, red_disc
from rig import Camera

import uw_segmentation as uw
from uw_segmentation.media.demo import DemoScene


def test_the_node_runs_the_shipped_model_and_takes_a_users_while_it_runs(rig, tmp_path):
    camera, frame = (
        Camera(rig, 'network', rig.start('network', {'steadiness': 0})).connect(),
        DemoScene(320, 180).frame(9),
    )
    mask, _ = camera.show(frame.image)
    assert mask.any()
    assert np.array_equal(mask, uw.create('network').process(frame.image).mask)

    assert 'no file' in camera.set(model=str(tmp_path / 'mine.onnx')).reason
    assert camera.set(model=str(color_model(tmp_path / 'mine.onnx'))).successful
    assert camera.set(classes=[1]).successful
    assert 'classes 0 to 2' in camera.set(classes=7).reason
    picture, disc = red_disc()
    assert np.mean(camera.show(picture)[0] == disc) > 0.995
