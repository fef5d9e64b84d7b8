import pytest
from hypothesis import settings

from v3_plugin.errors import DeviceError
from v3_plugin.kernels import device as devices
from v3_plugin.kernels.cpu import Cpu, instruction_sets
from v3_plugin.kernels.cuda import Cuda

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

STAND_IN = "stand-in"


def pytest_configure(config):
    config.addinivalue_line("markers", "stand_in: `device` and `device_name` also take the stand-in for a GPU")


def pytest_generate_tests(metafunc):
    extra = [STAND_IN] if metafunc.definition.get_closest_marker("stand_in") else []
    for fixture, names in {"device_name": ["cpu"], "device": instruction_sets()}.items():
        if fixture in metafunc.fixturenames:
            metafunc.parametrize(fixture, [*names, "cuda", *extra], indirect=True, scope="session")


def present(name):
    try:
        return devices.open_device(name)
    except DeviceError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def device_name(request):
    """Each device that is present."""
    return "cuda" if request.param == STAND_IN else present(request.param).name


@pytest.fixture(scope="session")
def device(request):
    """Every build of the kernels that can run here."""
    if request.param == STAND_IN:
        return request.getfixturevalue("stand_in_gpu")[1]
    return present("cuda") if request.param == "cuda" else Cpu(request.param)


@pytest.fixture(scope="session")
def stand_in_gpu(pytestconfig):
    from gpu_stand_in import Card, cupy_on, torch_on

    card = Card()
    return card, Cuda(cupy_on(card, pytestconfig.cache.mkdir("gpu_stand_in")), torch_on(card))


@pytest.fixture
def stand_in(stand_in_gpu, monkeypatch):
    """The stand-in's `Card`. During the test, it is the GPU that `cuda` and `auto` open."""
    card, gpu = stand_in_gpu
    monkeypatch.setattr(devices, "_gpu_or_why_not", lambda: gpu)
    monkeypatch.setattr(card, "limit", card.limit)
    card.traffic.clear()
    return card


@pytest.fixture(autouse=True)
def stand_in_where_chosen(request):
    chosen = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    if STAND_IN in (chosen.get("device"), chosen.get("device_name")):
        request.getfixturevalue("stand_in")
