"""The timeline panel in a pane of the stand-in Nuke."""

import math
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from nuke_host.nuke_stand_in import Plate
from nuke_host.plates import add_node, add_read

PySide6 = pytest.importorskip("PySide6")

from panel.hands import Hands  # noqa: E402

from v3_plugin.settings import Settings  # noqa: E402


@pytest.fixture
def dock(nuke, qtbot):
    dock = nuke.panes["V3 Timeline"]()
    dock.resize(1000, 720)
    dock.show()
    yield dock
    dock.panel.shutdown()
    dock.close()


def test_the_panel_shows_the_selected_nodes_file_and_edits_go_both_ways(nuke, dock, qtbot, tmp_path):
    panel, hands = dock.panel, Hands(qtbot, dock.panel)
    node = add_node(nuke, add_read(nuke, tmp_path, start=1))
    node["zoom"].animate((1, 5), ease := lambda frame: 1 - math.sin(min(max(frame, 1), 5) / 10) / 2)
    nuke.edit(node, speed=0.5)
    nuke.frame = lambda: 5
    with qtbot.waitSignal(panel.settled, timeout=120_000) as settled:
        pass
    assert settled.args == [""] and panel.player.frame == 1005 and not dock.notes.text()
    assert "V3_1" in panel.files.title.text() and "plate.####.exr" in panel.files.title.text()
    assert panel.settings().speed == Settings(speed="1/2").speed and not nuke.Undo.steps

    dock.activateWindow()
    panel.setFocus()
    hands.keys("O")
    assert [node[name].value() for name in ("use_frames", "frames_first", "frames_last")] == [True, 1, 5]
    panel.document.edit({"speed": "1002:1,1004:0.25", "cuts": "1004", "codec": "h264"})
    assert node["speed"].getKeyList() == [2, 4] and node.node("Picture")["cuts"].value() == "4"
    dock.look()
    assert node["zoom"].curve is ease and len(nuke.Undo.steps) == 2 and panel.document.can_undo

    nuke.Undo.undo()
    hands.until(lambda: panel.settings().speed == Settings(speed="1/2").speed)
    assert not panel.settings().cuts.spans and panel.settings().codec == "h264" and len(nuke.Undo.steps) == 1
    nuke.edit(node, method="blend")
    hands.until(lambda: panel.settings().method == "blend")


def test_nodes_in_between_are_named_and_another_node_takes_the_panel_over(nuke, dock, tmp_path):
    read, grade, dot = add_read(nuke, tmp_path), nuke.nodes.Grade(name="Grade1"), nuke.nodes.Dot()
    grade.setInput(0, read)
    dot.setInput(0, grade)
    first = add_node(nuke, dot)
    dock.look()
    assert dock.notes.text() == "V3 reads the file itself, so this leaves out Grade1."
    second = add_node(nuke, read)
    dock.look()
    nuke.selected = grade
    dock.look()
    dock.panel.document.edit({"speed": 2})
    assert (first["speed"].value(), second["speed"].value(), dock.notes.text()) == (1, 2, "")


def test_an_edit_waits_for_no_other_python(nuke, dock, tmp_path, monkeypatch):
    node = add_node(nuke, add_read(nuke, tmp_path))
    monkeypatch.setattr(sys.modules["v3_nuke.outside"], "start", None)
    dock.look()
    dock.panel.document.edit({"speed": "1002:0.37,1004:0.21"})
    assert node["speed"].getKeyList() == [1002, 1004] and node["frames_last"].value() > 1030


def test_with_no_node_or_no_read_it_says_so_and_changes_nothing(nuke, dock, tmp_path):
    panel = dock.panel
    assert panel.viewer.message == "Select a V3 node."
    panel.document.edit({"speed": 2})
    read = add_read(nuke, tmp_path)
    node = add_node(nuke, Plate(nuke, {1: read.pixels(1001)}))
    dock.look()
    assert "V3_1 has no Read upstream" in panel.viewer.message
    panel.document.edit({"speed": 3})
    node.setInput(0, read)
    nuke.edit(node, cuts="x")
    dock.look()
    assert "Cuts: 'x' is not a frame" in panel.viewer.message
    nuke.edit(node, cuts="")
    dock.look()
    nuke.delete(node)
    panel.document.edit({"speed": 4})
    dock.look()
    assert panel.viewer.message == "Select a V3 node." and node["speed"].value() == 1 and not nuke.Undo.steps


def test_a_pane_that_nuke_deletes_stops_its_engine(nuke, qtbot):
    before = set(threading.enumerate())
    dock = nuke.panes["V3 Timeline"]()
    (link,) = set(threading.enumerate()) - before
    dock.deleteLater()
    qtbot.waitUntil(lambda: not link.is_alive())


def test_a_nuke_without_pyside6_gets_the_nodes_and_no_pane(nuke, monkeypatch):
    monkeypatch.setitem(sys.modules, "PySide6", None)
    nuke.panes, nuke.commands = {}, {}
    nuke.start()
    assert not nuke.panes and list(nuke.commands) == ["V3", "V3 Render"]


def test_the_installed_pane_opens_in_a_python_that_has_only_pyside6(installed, tmp_path):
    for name in ("PySide6", "shiboken6"):
        (tmp_path / name).symlink_to(Path(PySide6.__file__).parents[1] / name)
    (tmp_path / "nuke.py").write_text("selectedNodes = list")
    script = f"""
import sys
sys.path += [{str(tmp_path)!r}, {str(installed)!r}]
from PySide6.QtWidgets import QApplication
from v3_nuke.dock import Dock
application = QApplication()
print(Dock().panel.viewer.message, "numpy" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-I", "-S", "-B", "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "Select a V3 node. False\n"), done.stderr
