from array import array

import numpy as np
import pytest
from ofx.plates import moving

from v3_plugin.engine.client import Engine, Image


@pytest.fixture(scope="session")
def engine():
    with Engine() as shared:
        yield shared


@pytest.fixture
def make_clip():
    """Gives frames from 1, both as arrays and as the client takes them."""

    def make(count=6, **options):
        plate = moving(count, **options)
        images = [Image(*frame.shape[1::-1], 4, array("f", frame.tobytes())) for frame in plate]
        return plate, dict(enumerate(images, 1))

    return make


@pytest.fixture
def pixels():
    return lambda image: np.array(image.pixels).reshape(image.height, image.width, image.channels)
