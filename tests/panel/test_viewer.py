import shutil
import threading
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
from panel.hands import HEIGHT, PAN, WIDTH, read, write_shot
from PySide6.QtCore import QPointF

from v3_plugin.engine.viewing import ARROW_SPACING, Viewing
from v3_plugin.render.job import render_files
from v3_plugin.transfer import from_linear, to_linear


def test_pixel_for_pixel_the_screen_shows_the_file(hands, panel, shot):
    hands.keys("1", "Right")
    assert np.array_equal(hands.picture(), read(shot, 2))
    screen = hands.screen()
    top, left = np.argwhere((screen != screen[0, 0]).any(axis=2)).min(axis=0)
    assert np.array_equal(screen[top : top + HEIGHT, left : left + WIDTH], read(shot, 2))


@pytest.mark.parametrize("settings", [{"speed": "1/4", "zoom": "1:1,20:2"}, {"speed": "1/2", "shutter": 0.5}])
def test_the_finished_picture_is_the_renders(hands, panel, shot, tmp_path, settings):
    hands.open(shot, frames="6-6", **settings)
    hands.keys("1")
    render_files(shot, tmp_path / "out.####.png", panel.settings())
    assert np.abs(hands.picture() - read(tmp_path / "out.####.png", 6)).max() <= 1


def test_a_magnified_viewer_shows_what_that_scale_renders(hands, panel, shot, tmp_path):
    hands.keys("1")
    hands.wheel(panel.viewer, QPointF(panel.viewer.rect().center()), 4)
    render_files(shot, tmp_path / "out.####.png", panel.settings().overridden({"scale": 2, "frames": "1"}))
    assert np.abs(hands.picture() - read(tmp_path / "out.####.png", 1)).max() <= 1


def test_the_wheel_zooms_about_the_pointer_and_a_drag_pans(hands, panel):
    viewer, pointer = panel.viewer, QPointF(200, 150)
    under, fitted = viewer.output_point(pointer), viewer.magnification
    hands.wheel(viewer, pointer, 8)
    assert viewer.magnification == pytest.approx(4 * fitted)
    assert viewer.output_point(pointer) == pytest.approx(under, abs=0.5 / fitted)
    before = hands.picture()
    hands.drag(viewer, pointer, pointer + QPointF(30, 20))
    assert np.abs(hands.picture()[20:, 30:] - before[:-20, :-30]).max() <= 1
    hands.keys("F")
    assert viewer.magnification == fitted


def test_the_newest_request_wins_and_a_draft_comes_first(hands, panel):
    seen = []

    def note():
        seen.append((panel.viewer.wish.frame, panel.viewer.shown.stage))

    panel.viewer.painted.connect(note)
    hands.drag(panel.timeline, *map(hands.on_timeline, np.linspace(1, 6.5, 200)))
    hands.picture()
    hands.qtbot.wait(20)
    panel.viewer.painted.disconnect(note)
    assert seen[-1] == (panel.player.frame, "sharp")
    assert {(panel.player.frame, "draft"), (panel.player.frame, "cold")} & set(seen)
    assert len(set(seen)) < 100


def test_a_slow_jump_shows_a_thumbnail_in_its_place_meanwhile(hands, panel, shot, monkeypatch):
    hands.open(shot, zoom=2, center="0.2,0.9", detail=0)
    hands.until(lambda: panel.timeline.is_filled)
    read_at_last, show = threading.Event(), Viewing.show
    monkeypatch.setattr(Viewing, "show", lambda *arguments: read_at_last.wait(60) and show(*arguments))
    hands.keys("End")
    hands.until(lambda: panel.viewer.stand_in)
    message, panel.viewer.message = panel.viewer.message, ""
    meanwhile = hands.screen()
    read_at_last.set()
    hands.picture()
    assert message == "Thumbnail of source frame 12" and not panel.viewer.stand_in
    assert np.abs(meanwhile - hands.screen()).mean() < 3


def test_a_draft_from_reduced_frames_lines_up_with_the_finished_picture(hands, panel, tmp_path):
    hands.open(write_shot(tmp_path, (1281, 721), count=4), speed="1/2", detail=0, shutter=0.01)
    hands.until(lambda: len(panel.document.holdings.drafted) == 4)
    hands.keys("Right")
    hands.until(lambda: panel.viewer.wish.frame == 2)
    draft = panel.viewer.shown
    assert draft.stage == "draft"
    pixels = np.frombuffer(draft.pixels, np.uint8).reshape(draft.height, draft.width, 4)[..., :3]
    assert np.abs(hands.picture() - pixels).mean() < 1.5


def test_exposure_is_a_gain_on_light(hands, panel, shot):
    hands.keys("1", *"----")
    expected = 255 * from_linear(to_linear(read(shot, 1).astype(np.float32) / 255) / 2)
    assert np.abs(hands.picture() - expected).max() <= 1.5


def test_the_wipe_shows_a_dissolve_on_its_left(hands, panel, shot):
    hands.open(shot, speed="1/2")
    hands.keys("1", "Right")
    made, viewer = hands.picture(), panel.viewer
    hands.keys("W")
    middle = QPointF(viewer.rect().center())
    hands.drag(viewer, middle, middle + QPointF(20, 0))
    wiped, edge = hands.picture(), viewer.wiped_columns()
    assert edge == pytest.approx(WIDTH / 2 + 20, abs=1)
    assert np.abs(wiped - (read(shot, 1) + read(shot, 2)) / 2)[:, :edge].max() <= 1
    assert np.array_equal(wiped[:, edge:], made[:, edge:])


def test_the_motion_overlay_measures_the_pan(hands, panel):
    hands.keys("Right", "M")
    height, width, _ = hands.picture().shape
    arrows = np.reshape(panel.viewer.shown.arrows, (-(-height // ARROW_SPACING), -(-width // ARROW_SPACING), 2))
    assert np.median(arrows, axis=(0, 1)) / panel.viewer.magnification == pytest.approx((-PAN, 0), abs=0.2)


def test_confidence_tints_a_morph_across_a_cut_and_no_real_frame(hands, panel, shot):
    hands.open(shot, find_cuts=False)
    tints = []
    for frame in (8, 8.5):
        panel.seek(frame)
        plain = hands.picture()
        hands.keys("C")
        tints.append((hands.picture() - plain)[..., 2].mean())
        hands.keys("C")
    assert tints[0] == 0
    assert tints[1] > 10


def test_pixel_aspect_and_many_channels(hands, panel, tmp_path):
    spec = oiio.ImageSpec(40, 40, 6, oiio.HALF)
    spec.channelnames = ("R", "G", "B", "A", "depth.Z", "N.x")
    spec.attribute("PixelAspectRatio", 2.0)
    image = oiio.ImageBuf(spec)
    oiio.ImageBufAlgo.fill(image, (0.5, 0.0, 0.0, 1.0, 900.0, 1.0))
    assert image.write(str(tmp_path / "wide.exr"))
    hands.open(tmp_path / "wide.exr", detail=0)
    hands.keys("1")
    picture = hands.picture()
    assert picture.shape == (40, 80, 3)
    assert (picture[..., 2] > 100).all()
    assert (picture[..., :2] < 60).all()


def test_an_unreadable_frame_is_a_message_and_the_rest_still_shows(hands, panel, shot, tmp_path):
    folder = shutil.copytree(Path(shot).parent, tmp_path / "copy")
    damaged = folder / "pan.0011.png"
    damaged.write_bytes(damaged.read_bytes()[:200])
    hands.open(folder)
    hands.keys("1", "Shift+Right")
    hands.until(lambda: "pan.0011.png" in panel.viewer.message and panel.document.holdings.unreadable == {11})
    assert panel.viewer.shown is None and "rebuild it with Bad Frames 11" in panel.viewer.message
    hands.keys("Home")
    assert np.array_equal(hands.picture(), read(shot, 1))
    hands.enter("bad_frames", "11")
    hands.keys("Shift+Right")
    assert np.abs(hands.picture() - read(shot, 11))[:, 8:-8].mean() < 2


def test_a_missing_shot_is_a_message(hands, panel, tmp_path):
    hands.open(tmp_path / "nothing.mov")
    assert "nothing.mov" in panel.viewer.message
    hands.keys("Space", "I", "Right", "Down", "W", "X")
    assert not panel.files.render_button.isEnabled()
    assert not panel.document.can_undo


def test_the_panel_outlives_its_engine(hands, panel, shot):
    hands.keys("1")
    hands.picture()
    panel._link._engine.interrupt()
    hands.qtbot.wait(200)
    hands.keys("Right")
    assert np.array_equal(hands.picture(), read(shot, 2))


def test_center_goes_on_what_the_pointer_is_over(hands, panel, shot):
    hands.open(shot, zoom=2, detail=0)
    hands.keys("1")
    hands.picture()
    corner = QPointF(panel.viewer.width() - WIDTH, panel.viewer.height() - HEIGHT) / 2
    hands.choose(panel.viewer, corner, "Put Center here")
    assert panel.settings().center == pytest.approx((0.25, 0.75), abs=0.01)
