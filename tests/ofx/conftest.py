"""The host and the plug-in are built with AddressSanitizer, so every test here also checks memory and leaks."""

import shutil
import sys
from contextlib import ExitStack

import pytest
from ofx.stand_in import Host, build, library_in

SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -g1"


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cmake") or not shutil.which("c++"):
        pytest.skip("the stand-in host needs Linux, cmake and a C++ compiler")
    return build(tmp_path_factory.mktemp("build"), "-DWITH_PLUGIN=ON", f"-DCMAKE_CXX_FLAGS={SANITIZERS}")


@pytest.fixture(scope="session")
def bundle(program):
    return program.parent / "plugin" / "V3.ofx.bundle"


@pytest.fixture
def start_host(program, bundle, tmp_path_factory):
    """Starts a host of the test's own, with an engine of its own."""

    def start(mode, bundle=bundle, **options):
        return Host(program, library_in(bundle), mode, tmp_path_factory.mktemp(mode), **options)

    return start


@pytest.fixture(scope="session")
def running_hosts():
    with ExitStack() as stack:
        yield stack, {}


@pytest.fixture
def node_in(running_hosts, program, bundle, tmp_path_factory):
    """Makes a new node in a host that tests share, since starting an engine is most of a test's time."""
    stack, hosts = running_hosts

    def make(mode):
        if mode not in hosts:
            hosts[mode] = stack.enter_context(Host(program, library_in(bundle), mode, tmp_path_factory.mktemp(mode)))
        host = hosts[mode]
        for command in (("aspect", 1), ("render_scale", 1), ("draft", 0), ("depth", "OfxBitDepthFloat"), ("node",)):
            host.do(*command)
        if mode != "nuke":
            host.set(encoding="linear")  # As EXR files are.
        return host

    return make


@pytest.fixture(params=["nuke", "resolve", "fusion"])
def host(request, node_in):
    return node_in(request.param)


@pytest.fixture
def nuke(node_in):
    return node_in("nuke")
