from fractions import Fraction

import numpy as np
import pytest
from panel.hands import read
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from v3_plugin.settings import Settings
from v3_plugin.timing import Curve


def test_a_drag_goes_through_continuous_time(hands, panel):
    hands.drag(panel.timeline, hands.on_timeline(2), hands.on_timeline(4.37))
    assert panel.player.frame == pytest.approx(4.37, abs=0.02)
    assert "4.3" in panel.transport.position.text()
    frames = []
    for key in ("Right", "Alt+Left", "Left", "Shift+Right", "Home", "Left", "End"):
        hands.keys(key)
        frames.append(panel.player.frame)
    assert frames == [5, 4.9, 4, 12, 1, 1, 12]


def test_in_and_out_are_the_output_range(hands, panel):
    hands.keys("Right", "Right", "I", "End", "Left", "O")
    assert panel.settings().frames == (3, 11)
    hands.drag(panel.timeline, *(hands.on_timeline(frame, 10) for frame in (3, 4, 5)))
    assert panel.settings().frames == (5, 11)
    hands.keys("Ctrl+Z")
    assert panel.settings().frames == (3, 11)
    hands.keys("Alt+X")
    assert panel.settings().frames is None


def test_playing_loops_between_in_and_out(hands, panel, shot):
    hands.open(shot, frames="3-6")
    seen = set()
    hands.keys("Space")
    hands.until(lambda: seen.add(panel.viewer.wish.frame) or len(seen) == 4)
    hands.keys("Space")
    assert seen == {3, 4, 5, 6}
    stopped = panel.player.frame
    hands.picture()
    assert panel.viewer.wish.frame == stopped


def test_j_k_and_l_shuttle(hands, panel):
    paces = []
    for key in "LLJJJK":
        hands.keys(key)
        paces.append(panel.player.pace)
    assert paces == [1, 2, -1, -2, -4, 0]
    hands.keys("Home")
    QTest.keyPress(panel.viewer, Qt.Key.Key_K)
    hands.keys("L", "L", "J")
    QTest.keyRelease(panel.viewer, Qt.Key.Key_K)
    assert (panel.player.frame, panel.player.pace) == (2, 0)


def test_typing_in_a_field_is_no_command(hands, panel):
    editor = panel.form.controls["speed"].editor
    hands.click(editor)
    hands.keys("1", "Space", "Left", "Up", "L")
    assert editor.text() == "1l "
    assert (panel.player.frame, panel.player.pace) == (1, 0)
    hands.keys("Return")


def test_the_cache_and_the_thumbnails_fill_while_idle(hands, panel):
    hands.until(lambda: panel.document.holdings.analysed == set(range(1, 13)) and panel.timeline.is_filled)
    image = panel.timeline.grab().toImage()
    green = image.pixelColor(hands.on_timeline(6, 70).toPoint())
    assert green.green() > green.red() + 40
    assert len({image.pixel(x, 45) for x in range(120, 160)}) > 20


def test_cuts_are_shown_and_can_be_changed(hands, panel, shot):
    hands.open(shot, speed="1/2")
    hands.until(lambda: panel.document.holdings.cuts == {9})
    ((place, frame),) = panel.timeline.cuts()
    assert (place, frame) == (pytest.approx(panel.timeline.x_of(17)), 9)
    hands.keys("1", "Down", "Left")
    assert np.array_equal(hands.picture(), read(shot, 8))
    hands.choose(panel.timeline, QPointF(place + 3, 40), "Remove the cut before source frame 9")
    assert (str(panel.settings().not_cuts), panel.timeline.cuts()) == ("9", [])
    assert np.abs(hands.picture() - read(shot, 8)).mean() > 3
    panel.seek(5)
    hands.keys("X", "Left")
    assert str(panel.settings().cuts) == "3"
    assert np.array_equal(hands.picture(), read(shot, 2))


def test_every_cut_of_a_run_is_shown(hands, panel, shot):
    hands.open(shot, cuts="3-6", find_cuts=False)
    assert [frame for _, frame in panel.timeline.cuts()] == [3, 4, 5, 6]


def test_the_wheel_zooms_the_timeline_and_its_curves_together(hands, panel):
    pointer = hands.on_timeline(6)
    hands.wheel(panel.timeline, pointer, 3)
    assert panel.timeline.axis.span < 7
    assert panel.zoom_lane.frame_at(pointer.x()) == pytest.approx(6)
    hands.wheel(panel.timeline, pointer, -9)
    assert panel.timeline.axis.span == 12


def test_keys_are_added_dragged_removed_and_undone(hands, panel):
    lane, reports = panel.speed_lane, []

    def note(settings):
        reports.append(settings)

    panel.settings_changed.connect(note)
    hands.double_click(lane, lane.point_of(5, 1))
    assert lane.keys == [(1, 1), (5, 1)]
    hands.drag(lane, lane.point_of(5, 1), lane.point_of(6, 0.8), lane.point_of(7, 0.5))
    (_, (frame, value)), dragged = lane.keys, panel.settings()
    assert (frame, value) == (7, pytest.approx(0.5, abs=0.03))
    assert panel.document.extent == dragged.time_map(1, 12).frames
    assert len(reports) == 2
    hands.keys("Delete")
    assert lane.keys == [(1, 1)]
    hands.keys("Ctrl+Z")
    assert panel.settings() == dragged
    hands.keys("Ctrl+Z", "Ctrl+Z")
    assert panel.settings() == Settings()
    hands.keys("Ctrl+Shift+Z", "Ctrl+Shift+Z")
    assert panel.settings() == dragged == reports[-1]
    panel.settings_changed.disconnect(note)


def test_a_key_stops_at_its_neighbour_and_keeps_its_exact_value(hands, panel, shot):
    hands.open(shot, zoom="2:1,5:4/3,8:2")
    lane = panel.zoom_lane
    hands.drag(lane, lane.point_of(5, 4 / 3), lane.point_of(11, 4 / 3))
    assert lane.keys == [(2, 1), (7, Fraction(4, 3)), (8, 2)]


def test_a_level_curve_is_dragged_as_a_whole(hands, panel):
    lane = panel.zoom_lane
    hands.drag(lane, lane.point_of(4, 1), lane.point_of(4, 2))
    assert panel.settings().zoom == Curve.constant(2)


def test_input_speed_is_keyed_on_source_frames(hands, panel, shot):
    hands.open(shot, input_speed="1/4")
    lane = panel.speed_lane
    assert (lane.axis.span, panel.timeline.axis.span) == (12, 48)
    hands.double_click(lane, lane.point_of(6, 1))
    assert panel.settings().input_speed == Curve([(1, "1/4"), (6, 1)])


def test_a_freeze_still_has_a_timeline(hands, panel, shot):
    hands.open(shot, speed="1:1,3:0")
    hands.keys("1", "End")
    assert panel.player.frame > 3
    assert np.array_equal(hands.picture(), read(shot, 2))
