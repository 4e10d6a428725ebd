import cv2
import numpy as np
import pytest


@pytest.fixture(scope='session')
def classed_photographs(tmp_path_factory):
    """Four drawn pictures of water above a reef, two of them with a fish, laid out as the simulator takes them."""
    folder, random = tmp_path_factory.mktemp('photographs'), np.random.default_rng(0)
    for number in range(4):
        image = cv2.resize(random.integers(256, size=(24, 32, 3), dtype=np.uint8), (320, 240))
        classes = np.full((240, 320), 5, np.uint8)
        image[:80], classes[:80] = (160, 110, 30), 0
        if number % 2:
            cv2.ellipse(classes, ((160, 150), (90, 40), 0), 6, cv2.FILLED)
        for name, picture in (('images', image), ('classes', classes)):
            (folder / name).mkdir(exist_ok=True)
            cv2.imwrite(str(folder / name / f'{number}.png'), picture)
    return folder
