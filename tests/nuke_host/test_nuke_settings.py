"""Settings files out of a node and into it."""

import math
import sys

import numpy as np
import pytest
from nuke_host.drawing import shown_by
from nuke_host.nuke_stand_in import RGBA
from nuke_host.plates import add_node, add_read
from ofx.plates import moving, v3_render, write_frames

from v3_plugin.motion.given import VECTOR_CHANNELS
from v3_plugin.settings import Settings
from v3_plugin.settings_file import load_settings, save_settings
from v3_plugin.timing import Curve


def press(nuke, node, button, path):
    """Returns what the artist is told."""
    nuke.chosen_file, nuke.messages = str(path), []
    nuke.press(node, button)
    return "".join(nuke.messages)


def assert_as_rendered(node, host, path, frames):
    """`frames` maps the node's to those of `v3 render`."""
    rendered = v3_render(moving(8), 1001, "--settings", path)
    assert len(rendered) == node["frames_last"].value() - node["frames_first"].value() + 1
    for ours, theirs in frames.items():
        shown = shown_by(node, host, ours)
        np.testing.assert_allclose(np.dstack([shown[name] for name in RGBA]), rendered[theirs], rtol=0, atol=1e-5)


def eased(start, before, after):
    return lambda frame: before + (after - before) * (1 - math.cos(math.pi * min(max(frame - start, 0) / 4, 1))) / 2


@pytest.mark.parametrize(
    ("timing", "curve", "start", "shape"),
    [
        ("Output Speed", "speed", None, eased(11, 1, 0.4)),
        ("Output Speed", "speed", 101, lambda frame: 1 if frame < 12 else 0.3),
        ("Input Speed", "input_speed", 101, eased(102, 1, 0.4)),
        ("Frame", "frame_curve", 101, eased(11, 102, 106.5)),
    ],
)
def test_an_exported_file_renders_the_nodes_pictures(nuke, host, tmp_path, timing, curve, start, shape):
    node, path, first = add_node(nuke, add_read(nuke, tmp_path, start=start)), tmp_path / "v3.json", start or 1001
    node[curve].animate((), shape)
    node["zoom"].animate((10, 14), eased(10, 1, 0.8))
    nuke.edit(node, timing=timing, use_first_output_frame=True, first_output_frame=10, center=[12, 20], shutter=0.5)
    nuke.edit(node, sizing="Size", size_width=40, size_height=20, cuts=str(first + 6), blend_over=str(first + 1))
    if timing == "Frame":
        nuke.edit(node, use_frames=True, frames_last=16)
    assert "frame 10 is frame 1001 of" in press(nuke, node, "export_settings", path)
    assert_as_rendered(node, host, path, {11: 1002, 13: 1004, 16: 1007})

    nuke.messages.clear()
    twin = add_node(nuke, node.input(0))
    nuke.edit(twin, use_first_output_frame=True, first_output_frame=10)
    assert press(nuke, twin, "import_settings", path) == ""
    assert_as_rendered(twin, host, path, {13: 1004})


@pytest.mark.parametrize(
    "values",
    [
        {"speed": "1003:1,1005:0.25", "zoom": "1001:1,1009:0.7", "center": "0.2,0.9", "scale": 0.5},
        {"input_speed": "1002:0.3,1004:1", "input_range": "1002-1007", "bad_frames": "1004", "method": "blend"},
        {"frame_curve": "1003:1002,1004:1002.5,1005:1004.25", "size": "32x32", "duplicates": "replace"},
        {"speed": "1/3", "fps": 30, "keep": "duration", "input_fps": 25, "frames": "1002-1006", "find_cuts": False},
        {"speed": "-0.5", "shutter": 1, "input_space": "ACEScct", "match": False},
    ],
)
def test_an_imported_file_replaces_the_nodes_settings_and_gives_its_pictures(nuke, host, tmp_path, values):
    node, path = add_node(nuke, add_read(nuke, tmp_path)), tmp_path / "v3.json"
    nuke.edit(node, speed={1001: 2, 1003: 0.1}, zoom={1001: 0.5, 1002: 1}, cuts="1002-1008", use_frames=True)
    save_settings(path, Settings(**values))
    told = press(nuke, node, "import_settings", path)
    assert ("25 to 30 frames a second" in told) if "fps" in values else not told
    assert_as_rendered(node, host, path, {1004: 1004, 1005: 1005})
    assert node["model_version"].value()
    nuke.Undo.undo()
    assert node["cuts"].value() == "1002-1008" and node["speed"].getValueAt(1001) == 2


def test_straight_keys_and_exact_speeds_come_back_as_they_were(nuke, tmp_path):
    node, path = add_node(nuke, add_read(nuke, tmp_path)), tmp_path / "v3.json"
    nuke.edit(node, speed=0.3333333333, zoom={990: 1, 1004: 1.7, 1100: 2})
    assert press(nuke, node, "export_settings", path) == ""
    saved = load_settings(path)
    assert saved.speed == Curve.constant("1/3") and saved.zoom == Settings(zoom="990:1,1004:1.7,1100:2").zoom
    assert saved.frames is None and saved.model_version == node["model_version"].value()


@pytest.mark.parametrize("command", ["V3", "V3 Render"])
def test_a_matte_and_vectors_become_reads_and_are_exported_as_their_files(nuke, host, tmp_path, command):
    matte = write_frames(tmp_path, "matte", (moving(8, seed=3) > 0.5).astype(np.float32), 1001)
    vectors = np.ones_like(moving(8)) * np.float32([-3, 1, 3, -1])
    given = {
        "matte": matte,
        "matte_channel": "G",
        "vectors": write_frames(tmp_path, "v", vectors, 1001, VECTOR_CHANNELS),
    }
    node, path = add_node(nuke, add_read(nuke, tmp_path, start=1), command), tmp_path / "v3.json"
    save_settings(path, Settings(speed=0.5, **given))
    assert press(nuke, node, "import_settings", path) == "" and not node["notice"].value()
    if command == "V3":
        assert_as_rendered(node, host, path, {6: 1006})
    else:
        nuke.edit(node, folder=str(tmp_path))
        made = sys.modules["v3_nuke.node"].render(node).pixels(6)
        expected = v3_render(moving(8), 1001, "--settings", path)[1006]
        np.testing.assert_allclose(np.dstack([made[name] for name in RGBA]), expected, rtol=0, atol=1e-5)
    press(nuke, node, "export_settings", path)
    assert {name: getattr(load_settings(path), name) for name in given} == given


@pytest.mark.parametrize("name", ["mask.R", "mask.red", "mask.a"])
def test_a_matte_channel_is_exported_as_its_file_spells_it(nuke, tmp_path, name):
    matte = write_frames(tmp_path, "matte", moving(8)[..., :2], 1001, [name, "depth.Z"])
    node, path = add_node(nuke, add_read(nuke, tmp_path)), tmp_path / "v3.json"
    save_settings(path, Settings(matte=matte, matte_channel=name))
    press(nuke, node, "import_settings", path)
    assert node["matte_channel"].value() == ("mask.alpha" if name == "mask.a" else "mask.red")
    press(nuke, node, "export_settings", path)
    assert load_settings(path).matte_channel == name


def test_a_movie_is_counted_from_0(nuke, tmp_path, monkeypatch):
    node, path = add_node(nuke, add_read(nuke, tmp_path, start=1)), tmp_path / "v3.json"
    node.input(0)["frame"].setValue("")
    monkeypatch.setattr(nuke, "filename", lambda _: "/shots/A001.MOV")
    monkeypatch.setattr(node.input(0), "firstFrame", lambda: 1)
    nuke.edit(node, bad_frames="3", speed={2: 1, 4: 0.5})
    press(nuke, node, "export_settings", path)
    saved = load_settings(path)
    assert (saved.input_range, str(saved.bad_frames), saved.speed.frames) == ((0, 7), "2", (1, 3))


def test_what_cannot_be_carried_over_is_named(nuke, tmp_path):
    grade, path = nuke.nodes.Grade(name="Grade1"), tmp_path / "v3.json"
    grade.setInput(0, add_read(nuke, tmp_path, raw=False))
    node = add_node(nuke, grade)
    for index in (1, 2):
        node.setInput(index, grade)
    nuke.edit(node, detail={1001: 0, 1004: 1}, input_space="ACEScct")
    told = press(nuke, node, "export_settings", path)
    for part in ("out Grade1", "Motion input is left", "Matte input is left", "Detail is animated", "is raw"):
        assert part in told
    assert load_settings(path).input_space is None

    save_settings(path, Settings(codec="h264", sound="none", output_space="ACEScg", input_space="sRGB - Display"))
    told = press(nuke, node, "import_settings", path)
    assert "no place for: Output Space, Sound, Codec." in told and "Input Space is left out" in told
    assert node.input(2) is grade and node["input_space"].value() == "ACEScct"


def test_a_file_that_is_not_settings_changes_nothing_and_is_never_replaced(nuke, tmp_path):
    node, path = add_node(nuke, add_read(nuke, tmp_path)), tmp_path / "notes.json"
    path.write_text("{}")
    nuke.edit(node, speed=0.5)
    assert "not V3 settings" in press(nuke, node, "import_settings", path) and node["speed"].value() == 0.5
    assert "another kind of file" in press(nuke, node, "export_settings", path) and path.read_text() == "{}"
    assert press(nuke, node, "import_settings", "") == "" and node["speed"].value() == 0.5
