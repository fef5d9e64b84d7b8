import pytest

from v3_plugin.install import folders


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A home folder and system folders of the test's own."""
    home = tmp_path / "été 50% [home]"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    for name in ("OFX_PLUGIN_PATH", "NUKE_PATH", "V3_ENGINE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(folders, "system_ofx", lambda: tmp_path / "usr/OFX/Plugins")
    own_scripts = folders.searched_by_resolve()[:1]
    monkeypatch.setattr(folders, "searched_by_resolve", lambda: own_scripts)
    return home
