import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from install.packaged_plugin import start_host
from nuke_host.nuke_stand_in import Nuke

from v3_plugin.install import hosts

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The folder that `v3 install nuke` makes, but from the checkout, as the package's copy can be older."""
    base = tmp_path_factory.mktemp("dot nuke")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hosts, "built_file", Path(__file__).parents[2].joinpath)
        patch.setenv("HOME", str(base))
        hosts.HOSTS["nuke"].install(base)
    return base / "V3"


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    with start_host("nuke", tmp_path_factory) as host:
        yield host


@pytest.fixture
def nuke(installed, monkeypatch, tmp_path):
    """A Nuke that has just started."""
    nuke = Nuke(installed)
    monkeypatch.setitem(sys.modules, "nuke", nuke)
    monkeypatch.setitem(sys.modules, "nukescripts", SimpleNamespace(panels=nuke))
    monkeypatch.syspath_prepend(installed)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OFX_PLUGIN_PATH", "/studio/ofx")
    monkeypatch.setenv("PYTHONHOME", "/nuke/python")  # As in Nuke. It would stop V3's Python from starting.
    nuke.start = lambda: [runpy.run_path(str(installed / name)) for name in ("init.py", "menu.py")]
    nuke.start()
    yield nuke
    # `outside` holds no reference to Nuke, and its remembered answers save the tests a process each.
    for name in [name for name in sys.modules if name.startswith("v3_nuke.") and name != "v3_nuke.outside"]:
        del sys.modules[name]
        vars(sys.modules["v3_nuke"]).pop(name.removeprefix("v3_nuke."))
