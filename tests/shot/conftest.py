from functools import partial

import pytest

from v3_plugin import Shot
from v3_plugin.settings import QUALITIES


@pytest.fixture(scope="session", params=QUALITIES)
def shot_of(request, device_name):
    """`Shot.from_arrays` at each quality, on each device."""
    return partial(Shot.from_arrays, quality=request.param, device=device_name)
