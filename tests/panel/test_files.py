from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from panel.hands import Hands, read
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from v3_plugin.cli.main import main
from v3_plugin.panel.form import texts_of
from v3_plugin.panel.widget import Panel
from v3_plugin.settings import SETTINGS, Settings
from v3_plugin.settings_file import load_settings, save_settings


def test_every_setting_has_a_control_that_reads_what_it_writes(panel):
    assert list(panel.form.controls) == [setting.name for setting in SETTINGS]
    settings = Settings(speed="1:1,9:1/3", size="64x48", fps="23.976", keep="frames", cuts="3,5-6", resume=True)
    assert Settings(**texts_of(settings)) == settings


def test_each_kind_of_control_edits(hands, panel):
    controls = panel.form.controls
    hands.enter("speed", "25%")
    hands.enter("center", "0.25, 0.75")
    hands.click(controls["match"].editor, QPointF(6, controls["match"].editor.height() / 2))
    QTest.keyClick(controls["method"].editor, Qt.Key.Key_Up)
    slider = controls["detail"].slider
    hands.drag(slider, *(QPointF(x, slider.height() / 2) for x in (slider.width() / 2, slider.width() / 4, 1)))
    assert panel.settings() == Settings(speed="1/4", center=(0.25, 0.75), match=False, method="blend", detail=0)
    assert len(panel.document.extent) == 48
    hands.keys("Ctrl+Z")
    assert controls["detail"].editor.text() == "1"
    hands.enter("speed", "")
    assert panel.settings().speed is None


def test_a_wrong_value_is_refused_with_its_reason(hands, panel):
    hands.enter("zoom", "twice")
    assert panel.status.text().startswith("Zoom: ")
    assert panel.settings() == Settings()
    assert panel.form.controls["zoom"].editor.text() == "1"


def test_a_value_that_needs_another_waits_for_it(hands, panel):
    hands.enter("fps", "25")
    assert "needs a choice" in panel.status.text()
    keep = panel.form.controls["keep"].editor
    QTest.keyClick(keep, Qt.Key.Key_End)
    assert (panel.settings().fps, panel.settings().keep) == (Fraction(25), "frames")


def test_scrolling_the_form_changes_no_setting(hands, panel):
    for widget in (panel.form.controls["method"].editor, panel.form.controls["detail"].slider):
        hands.wheel(widget, QPointF(5, 5), 1)
    assert panel.settings() == Settings()


def test_a_host_sets_settings_without_an_echo(hands, panel, shot):
    with hands.qtbot.assertNotEmitted(panel.settings_changed):
        panel.open(shot, caption="V3_1")
        panel.set_settings(Settings(speed=2))
        hands.picture()
    assert panel.files.title.text().split() == ["V3_1", shot]
    assert len(panel.document.extent) == 6
    hands.enter("zoom", "2")
    panel.set_settings(replace(panel.settings()))
    assert panel.document.can_undo


def test_saved_settings_render_as_the_panel_does(hands, panel, shot, tmp_path):
    hands.enter("speed", "1:1,4:1/3")
    hands.enter("frames", "4-6")
    hands.through_dialog(panel.files.save_button, tmp_path / "ramp")
    assert load_settings(tmp_path / "ramp.json") == panel.settings()
    assert main(["render", shot, str(tmp_path / "cli.####.png"), "--settings", str(tmp_path / "ramp.json")]) == 0
    hands.through_dialog(panel.files.render_button, tmp_path / "panel.####.png")
    assert panel.render_bar.isVisible()
    hands.until(lambda: not panel.render_bar.running)
    assert panel.status.text().startswith("Wrote")
    assert (panel.render_bar.bar.value(), panel.render_bar.bar.maximum()) == (3, 3)
    for frame in (4, 5, 6):
        assert np.array_equal(read(tmp_path / "panel.####.png", frame), read(tmp_path / "cli.####.png", frame))


def test_loading_settings_can_be_undone_and_a_wrong_file_is_refused(hands, panel, tmp_path):
    save_settings(tmp_path / "slow.json", Settings(speed="1/2"))
    hands.through_dialog(panel.files.load_button, tmp_path / "slow.json")
    assert panel.settings() == Settings(speed="1/2")
    (tmp_path / "other.json").write_text("{}")
    hands.drop(tmp_path / "other.json")
    assert "not V3 settings" in panel.status.text()
    hands.click(panel.files.undo_button)
    assert panel.settings() == Settings()


@pytest.mark.parametrize("frames_first", [0, 2])
def test_a_cancelled_render_leaves_nothing(hands, panel, shot, tmp_path, frames_first):
    hands.open(shot, speed="0.0001")
    panel.render_to(str(tmp_path / "long.mov"))
    hands.until(lambda: not frames_first or panel.render_bar.bar.value() >= frames_first)
    hands.click(panel.render_bar.cancel_button)
    hands.until(lambda: not panel.render_bar.running)
    assert "cancelled" in panel.status.text()
    assert not list(tmp_path.iterdir())


def test_a_render_never_replaces_its_source(hands, panel, shot):
    before = read(shot, 2)
    hands.enter("speed", "2")
    panel.render_to(shot)
    hands.until(lambda: not panel.render_bar.running)
    assert "source" in panel.status.text()
    assert np.array_equal(read(shot, 2), before)


@pytest.mark.parametrize("how", ["dialog", "drop"])
def test_one_frame_opens_its_sequence(hands, panel, shot, tmp_path, how):
    for frame in (1, 2, 3):
        (tmp_path / f"été <b>.{100 + frame}.png").write_bytes(Path(shot.replace("####", f"{frame:04}")).read_bytes())
    hands.open(shot, speed="1/2", bad_frames="4")
    if how == "drop":
        assert hands.drop(tmp_path / "été <b>.102.png") == Qt.DropAction.CopyAction
    else:
        hands.through_dialog(panel.files.open_button, tmp_path / "été <b>.102.png")
    hands.picture()
    assert panel.files.title.text() == str(tmp_path / "été <b>.###.png")
    assert (panel.document.extent, panel.player.frame) == (range(101, 107), 101)
    assert panel.settings() == Settings(speed="1/2")


def test_a_hosted_panel_shows_only_what_its_host_opens(qtbot, shot):
    qtbot.addWidget(panel := Panel(hosted=True))
    try:
        panel.clear("Select a V3 node.")
        Hands(qtbot, panel).drop(shot.replace("####", "0001"))
        assert (panel.path, panel.viewer.message) == ("", "Select a V3 node.")
        assert panel.files.open_button.isHidden()
    finally:
        panel.shutdown()


def test_shutting_down_ends_the_engine(qtbot, shot):
    qtbot.addWidget(panel := Panel())
    Hands(qtbot, panel).open(shot, detail=0)
    process, _ = panel._link._engine._running
    panel.shutdown()
    assert process.poll() is not None
