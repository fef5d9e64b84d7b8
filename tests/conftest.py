import pytest
from hypothesis import settings

from v3_plugin.errors import DeviceError
from v3_plugin.kernels import open_device

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device_name(request):
    """Each device that is present."""
    try:
        return open_device(request.param).name
    except DeviceError as error:
        pytest.skip(str(error))
