import os

import pytest
from panel.hands import Hands, write_shot

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(scope="session")
def shot(tmp_path_factory):
    """Frames 1-12 of a pan, with a cut before frame 9."""
    return write_shot(tmp_path_factory.mktemp("shot"))


@pytest.fixture(scope="session")
def shared_panel(qapp):
    """One panel, and so one engine, for every test that can share it."""
    from v3_plugin.panel.widget import Panel

    panel = Panel()
    panel.resize(1000, 720)
    panel.show()
    yield panel
    panel.shutdown()
    panel.close()


@pytest.fixture
def hands(qtbot, shared_panel, shot):
    hands = Hands(qtbot, shared_panel)
    bar = shared_panel.view_bar
    bar.exposure.setValue(0)
    for button in (bar.wipe, bar.motion, bar.confidence):
        if button.isChecked():
            button.click()
    shared_panel.activateWindow()
    shared_panel.setFocus()
    hands.open(shot)
    return hands


@pytest.fixture
def panel(hands):
    return hands.panel
