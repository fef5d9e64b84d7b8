import pytest

from v3_plugin.errors import DeviceError
from v3_plugin.kernels import open_device
from v3_plugin.kernels.cpu import Cpu, instruction_sets


@pytest.fixture(scope="session", params=[*instruction_sets(), "cuda"])
def device(request):
    """Every build of the kernels that can run here."""
    try:
        return open_device("cuda") if request.param == "cuda" else Cpu(request.param)
    except DeviceError as error:
        pytest.skip(str(error))
