import ast
import math
import os
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import OpenImageIO as oiio
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from install.packaged_plugin import described
from nuke_host.drawing import shown_by
from nuke_host.nuke_stand_in import PLUGIN, RGBA, Plate, words
from ofx.stand_in import said

from v3_plugin.engine.client import Engine
from v3_plugin.engine.parameters import PLUGIN_ID, PLUGIN_VERSION, TIMINGS
from v3_plugin.engine.version import model_version
from v3_plugin.field.model import load_model, shipped_model
from v3_plugin.install import folders
from v3_plugin.media.formats import MOVIE_SUFFIXES
from v3_plugin.motion.given import VECTOR_CHANNELS

SOURCE = Path(__file__).parents[2] / "nuke"
RAMP = {1025: 1, 1041: 0.25}


@pytest.fixture(scope="module")
def engine():
    with Engine() as engine:
        yield engine


def plate(nuke, last=1096, layers=(), aspect=1):
    """A texture that moves two pixels a frame. Every extra channel has its own pattern of 7s and 900s."""
    texture = cv2.resize(np.random.default_rng(1).random((8, 64, 4), np.float32), (256, 32))
    planes = dict(zip(RGBA, np.moveaxis(texture, 2, 0), strict=True))
    for index, name in enumerate(layers):
        planes[name] = np.where(texture[..., index % 4] > 0.3 + index / 50, 900, 7).astype(np.float32)
    frames = {
        n: {name: plane[:, 2 * (n - 1001) :][:, :48] for name, plane in planes.items()} for n in range(1001, 1097)
    }
    return Plate(nuke, {n: frame for n, frame in frames.items() if n <= last}, aspect)


def drop(nuke, command="V3", **options):
    nuke.selected = plate(nuke, **options)
    node = nuke.pick(command)
    assert not nuke.messages
    return node


def downstream_range(node):
    return node.node("Range")["first_frame"].value(), node.node("Range")["last_frame"].value()


def test_the_gizmos_are_not_stale():
    for name, text in runpy.run_path(str(SOURCE / "make_gizmos.py"))["gizmos"]().items():
        assert (SOURCE / "V3" / name).read_text() == text, "run nuke/make_gizmos.py"


def test_the_names_that_nukes_python_cannot_import_are_the_plugins(nuke):
    assert sys.modules["v3_nuke.node"].PLUGIN_CLASS == PLUGIN == f"OFX{PLUGIN_ID}_v{PLUGIN_VERSION[0]}"
    assert sys.modules["v3_nuke.timing"].CURVES == TIMINGS
    inputs = sys.modules["v3_nuke.inputs"]
    assert (set(inputs.MOVIES), inputs.VECTORS) == (set(MOVIE_SUFFIXES), VECTOR_CHANNELS)


def test_what_nuke_imports_has_the_grammar_of_python_3_7_and_needs_no_packages():
    for path in {*SOURCE.glob("V3/**/*.py")} - {SOURCE / "V3/v3_answers.py"}:
        tree = ast.parse(path.read_text(), feature_version=(3, 7))
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        roots = {(getattr(node, "module", None) or node.names[0].name).partition(".")[0] for node in imports}
        for_the_panel = {"PySide6", "v3_plugin", "v3_answers"} if path.name == "dock.py" else set()
        assert roots <= {*sys.stdlib_module_names, "nuke", "nukescripts", "v3_nuke", *for_the_panel}, path


def test_a_dropped_node_takes_the_sources_range_and_centre_and_saves_the_model(nuke):
    node = drop(nuke)
    values = node.node("Picture").parameters()
    assert (values["use_input_range"], values["input_range_first"], values["input_range_last"]) == (True, 1001, 1096)
    assert node["center"].kind == 12 and node["center"].value() == [24, 16] and values["center"] == [0.5, 0.5]
    assert values["model_version"] == model_version() and downstream_range(node) == (1001, 1096)


def test_the_input_range_is_filled_at_the_first_connection_and_then_only_by_reset(nuke):
    node = nuke.pick("V3")
    nuke.edit(node, center=[5, 6])
    node.setInput(0, plate(nuke))
    nuke.idle(node)
    assert "Open this node" in node["notice"].value()
    nuke.event(node, "showPanel")
    node.setInput(0, plate(nuke, last=1010))
    nuke.event(node, "inputChange")
    assert (node["input_range_last"].value(), node["center"].value(), node["notice"].value()) == (1096, [5, 6], "")
    nuke.press(node, "reset_input_range")
    assert downstream_range(node) == (1001, 1010)


def test_the_read_out_and_the_range_follow_an_editorial_ramp(nuke):
    node = drop(nuke)
    nuke.edit(node, speed=0.25)
    assert downstream_range(node) == (1001, 1384) and len(node["source_time"].keys) < 8
    for third in (1 / 3, 0.3333333333):  # As typed, and as saved.
        nuke.edit(node, speed=third)
        assert downstream_range(node) == (1001, 1288)
    nuke.edit(node, speed=RAMP, use_frames=True, frames_last=1200)
    assert downstream_range(node) == (1001, 1200)
    assert [node["source_time"].getValueAt(n) for n in (1025, 1033, 1041, 1200)] == [1025, 1031.5, 1035, 1074.75]
    writes = sum(knob.writes for knob in node.knobs().values())
    nuke.idle(node)
    assert sum(knob.writes for knob in node.knobs().values()) == writes, "an idle Nuke would mark the script changed"


_SHAPES = {
    "eased": lambda part: (1 - math.cos(math.pi * part)) / 2,
    "stepped": math.floor,
    "straight": lambda part: part,
}


@settings(derandomize=True, max_examples=12, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    timing=st.sampled_from(list(TIMINGS)),
    shape=st.sampled_from(list(_SHAPES)),
    ends=st.sampled_from([(1, 0.25), (0.5, 2), (-1, -0.5), (1, -1), (1, 0)]),
    start=st.sampled_from([1001, 1, 1010]),
    is_expression=st.booleans(),
)
def test_the_read_out_is_the_time_that_the_engine_shows(nuke, engine, timing, shape, ends, start, is_expression):
    node = drop(nuke, last=1024)
    before, after = {"Output Speed": ends, "Input Speed": np.abs(ends) + 0.1, "Frame": np.multiply(ends, 9) + 1010}[
        timing
    ]
    key = (1001 if timing == "Input Speed" else start) + 4
    node[TIMINGS[timing]].animate(
        () if is_expression else (key, key + 8),
        lambda frame: float(before + (after - before) * _SHAPES[shape](min(max((frame - key) / 8, 0), 1))),
    )
    nuke.edit(node, timing=timing, use_first_output_frame=True, first_output_frame=start)
    values, (first, last) = node.node("Picture").parameters(), downstream_range(node)
    assert first == start and not node["notice"].value() and node[TIMINGS[timing]].visible
    if timing != "Frame" and ends[1]:
        assert engine.output_range(values | {"use_frames": False}, (1001, 1024)) == (first, last)
    for frame in {*range(first, last, 3 + (last - first) // 20), last}:
        shown = engine.plan(values, frame, (1001, 1024)).source_time
        assert node["source_time"].getValueAt(frame) == pytest.approx(shown, abs=1e-5)


def test_a_timing_that_cannot_be_used_shows_on_the_node_until_it_is_put_right(nuke):
    node = drop(nuke)
    nuke.edit(node, timing="Input Speed", input_speed=0)
    assert "Input Speed: 0 is out of range" in node["notice"].value()
    nuke.edit(node, input_speed=2)
    assert not node["notice"].value() and downstream_range(node) == (1001, 1048)


@pytest.mark.parametrize(
    ("knobs", "format"),
    [
        ({}, (48, 32, 2)),
        ({"scale": 1.51}, (72, 48, 2)),
        ({"sizing": "Size", "size_width": 96, "size_height": 32}, (96, 32, 1)),
    ],
)
def test_the_format_downstream_is_the_size_that_the_plugin_makes(nuke, knobs, format):
    node = drop(nuke, aspect=2)
    nuke.edit(node, **knobs)
    assert tuple(node.node("Format")[f"box_{side}"].value() for side in ("width", "height", "pixel_aspect")) == format


def test_a_new_layer_is_left_out_and_announced_until_the_layers_are_updated(nuke):
    node = drop(nuke, layers=["depth.Z"])
    nuke.draw = lambda *_: {}
    node.setInput(0, plate(nuke, layers=["N.x", "N.y", "N.z"]))
    nuke.idle(node)
    assert "press Update Layers" in node["notice"].value()
    nuke.press(node, "update_layers")
    assert set(node.pixels(1001)) == {*RGBA, "N.x", "N.y", "N.z"} and not node["notice"].value()


def test_every_plugin_inside_has_the_nodes_settings_and_its_layers_treatment(nuke):
    crypto = [f"crypto_object00.{name}" for name in ("red", "green", "blue", "alpha")]
    node = drop(nuke, layers=["depth.Z", *crypto, "N.x", "N.y", "N.z", "mask.a", "spec.red", "spec.green", "spec.blue"])
    nuke.edit(node, speed=0.5, model_version="old", cuts="1003", bad_frames="1009", duplicates="replace", detail=0.5)
    nuke.press(node, "update_model_version")
    picture, *others = (inner for inner in node.nodes() if inner.Class() == PLUGIN)
    assert [inner["treat_as"].value() for inner in others] == ["colour", "data", "IDs", "IDs"]
    for inner in others:
        differing = {name for name, knob in inner.knobs().items() if knob.value() != picture[name].value()}
        assert differing - {"treat_as"} == {"use_motion"}
        assert all(inner.input(index) is picture.input(index) for index in (1, 2, 3))
    assert [picture[name].value() for name in ("cuts", "bad_frames", "duplicates")] == ["1003", "1009", "replace"]
    assert picture["model_version"].value() == model_version()


def test_a_nodes_own_weights_are_held_to_their_digest_in_every_layer(nuke, tmp_path):
    node, path = drop(nuke, layers=["depth.Z"]), tmp_path / "own.safetensors"

    def inside():
        return {(one["model"].value(), one["model_version"].value()) for one in node.nodes() if one.Class() == PLUGIN}

    first = shipped_model("draft")
    path.write_bytes(first.to_bytes())
    nuke.edit(node, model=str(path))
    saved = model_version(load_model(path))
    assert inside() == {(str(path), saved)}
    path.write_bytes(replace(first, tensors={name: 2 * value for name, value in first.tensors.items()}).to_bytes())
    nuke.event(node, "showPanel")
    assert inside() == {(str(path), saved)}
    nuke.press(node, "update_model_version")
    assert inside() == {(str(path), model_version(load_model(path)))} != {(str(path), saved)}
    nuke.edit(node, model="/no/such")
    assert {model for model, _ in inside()} == {"/no/such"}


def test_the_gizmos_knobs_match_the_built_plugin(nuke, host):
    node, built = nuke.createNode("V3"), described(host)
    assert node.node("Picture").Class() == f"OFX{said(host.greeting, 'plugin')[0][0]}_v{PLUGIN_VERSION[0]}"
    assert set(node.node("Picture").knobs()) == set(built)
    assert set(built) - set(node.knobs()) == {
        *("format_width", "format_height", "treat_as", "use_motion", "use_vectors", "result"),  # The node sets these.
        *("time_offset", "show_status"),  # Nuke's frames are the plug-in's, and Nuke shows its errors.
    }
    kinds = {1: "String", 2: "String", 3: "Integer", 4: "Choice", 6: "Boolean", 7: "Double", 12: "Double2D"}
    for name in set(built) & set(node.knobs()) - {"matte_channel", "use_matte"}:  # Nuke has channels of any name.
        (kind, default, properties), knob = built[name], node[name]
        assert kind == "OfxParamType" + kinds.get(knob.kind, "PushButton"), name
        assert knob.choices == properties.get("OfxParamPropChoiceOption", []), name
        if knob.kind in (3, 4, 6, 7):
            assert knob.getValueAt(1) == float(default), name
            assert name == "use_frames" or words(node.node("Picture")[name].toScript()) == [f'"parent.{name}"']


def test_through_the_built_plugin_every_layer_is_as_v3_render_makes_it(nuke, host, tmp_path):
    layers = ["depth.Z", "N.x", "N.y", "N.z", *(f"crypto00.{name}" for name in ("red", "green", "blue", "alpha"))]
    live, disk = (drop(nuke, command, last=1004, layers=layers) for command in ("V3", "V3 Render"))
    for node in (live, disk):
        nuke.edit(node, speed=0.5, zoom={1001: 1, 1008: 2}, center=[12, 20], scale=1.5)
    nuke.edit(disk, folder=str(tmp_path), use_frames=True, frames_first=1004, frames_last=1004)
    nuke.press(disk, "render")
    _, rendered = read_exr(nuke.root().nodes()[-1], 1004)

    shown = shown_by(live, host, 1004)
    assert set(shown) == {*RGBA, *layers} and set(np.unique(shown["depth.Z"])) == {7, 900}
    for name, plane in shown.items():
        in_file = "RGBA"[RGBA.index(name)] if name in RGBA else name
        np.testing.assert_allclose(plane, rendered[in_file], rtol=0, atol=1e-5 * (name in RGBA), err_msg=name)


def test_layers_share_the_matte_and_the_cuts_and_gain_vectors_and_confidence(nuke, host, tmp_path):
    layers = ["depth.Z", "N.x", "N.y", "N.z", "mask.a", "forward.u", "forward.v"]
    layers += ["spec.red", "spec.green", "spec.blue"]
    live, disk = (drop(nuke, command, last=1007, layers=layers) for command in ("V3", "V3 Render"))
    for node in (live, disk):
        node.input(0).frames = {n: {**one, "mask.a": one["mask.a"] // 900} for n, one in node.input(0).frames.items()}
        node.input(0).frames[1003] = None  # Nothing may read it.
        nuke.edit(node, speed=0.5, bad_frames="1003", cuts="1005", matte_channel="mask.a")
        nuke.edit(node, write_vectors=True, write_confidence=True)
        assert not node["notice"].value()
    nuke.edit(disk, folder=str(tmp_path), use_frames=True, frames_first=1004, frames_last=1004)
    nuke.press(disk, "render")
    assert not nuke.messages
    rendered, shown = nuke.root().nodes()[-1].pixels(1004), shown_by(live, host, 1004, bad=[1003])
    assert set(shown) == set(rendered) == {*RGBA, *layers, *VECTOR_CHANNELS, "confidence.Y"}
    assert live.node("Picture")["use_matte"].value() and np.median(shown["forward.u"]) == pytest.approx(-1, abs=0.2)
    for name, plane in shown.items():
        np.testing.assert_allclose(plane, rendered[name], rtol=0, atol=1e-5, err_msg=name)
    nuke.edit(live, write_confidence=False)
    assert "confidence.Y" not in shown_by(live, host, 1004, bad=[1003])


@pytest.mark.parametrize("command", ["V3", "V3 Render"])
def test_a_matte_or_vectors_without_their_channels_are_announced(nuke, command):
    node = drop(nuke, command)
    nuke.edit(node, matte_channel="mask.a")
    assert "no channel mask.a" in node["notice"].value()
    nuke.edit(node, matte_channel="none")
    node.setInput(int(node.node("Vectors")["number"].value()), plate(nuke))
    nuke.event(node, "inputChange")
    assert "no forward and backward" in node["notice"].value()


def test_a_node_that_an_earlier_release_saved_still_follows_edits_and_draws(nuke, host):
    new = drop(nuke, last=1004, layers=["depth.Z"])
    old = nuke.createNode(Path(__file__).parent / "saved/V3")
    nuke.event(old, "showPanel")
    for node in (old, new):
        nuke.edit(node, speed=0.5)
    assert downstream_range(old) == (1001, 1008) and not old["notice"].value()
    np.testing.assert_equal(shown_by(old, host, 1004), shown_by(new, host, 1004))


def test_without_the_plugin_the_menu_says_how_to_get_it(nuke):
    nuke.has_plugin = False
    nuke.commands["V3"]()
    assert "v3 install ofx" in nuke.messages[0] and not nuke.root().nodes()


def test_a_plugin_installed_without_root_is_found(nuke):
    assert os.environ["OFX_PLUGIN_PATH"] == "/studio/ofx"
    (folders.user_ofx() / "V3.ofx.bundle").mkdir(parents=True)
    nuke.start(), nuke.start()
    assert os.environ["OFX_PLUGIN_PATH"].split(folders.OFX_PATH_SEPARATOR) == ["/studio/ofx", str(folders.user_ofx())]


def read_exr(read, frame):
    picture = oiio.ImageBuf(read["file"].evaluate().replace("####", str(frame)))
    return picture.spec(), dict(zip(picture.spec().channelnames, np.moveaxis(picture.get_pixels(), 2, 0), strict=True))


def test_non_commercial_renders_through_the_command_line_and_adds_a_read(nuke, tmp_path):
    nuke.env["nc"], nuke.has_plugin, nuke.commands = True, False, {}
    nuke.start()
    assert list(nuke.commands) == ["V3 Render"]
    node, folder = drop(nuke, "V3 Render", last=1004, layers=["depth.Z"]), tmp_path / "été [exit] $HOME; 'x'"
    (folder / "V3_Render_1_v001").mkdir(parents=True)
    nuke.root()["proxy"].setValue(True)
    nuke.edit(node, folder=str(folder).replace("[", r"\[").replace("$", r"\$"), speed={11: 1, 13: 0.5})
    nuke.edit(node, zoom={12: 1, 16: 2}, use_first_output_frame=True, first_output_frame=10)
    nuke.press(node, "render")

    read = nuke.root().nodes()[-1]
    assert not nuke.messages and nuke.root()["proxy"].value() and node.node("WriteSource")["disable"].value()
    assert [read[name].value() for name in ("first", "last", "frame_mode", "frame")] == [1001, 1006, "start at", "10"]
    assert sorted(path.suffix for path in (folder / "V3_Render_1_v002").iterdir()) == [".exr"] * 6
    assert np.array_equal(read_exr(read, 1002)[1]["R"], nuke.selected.pixels(1002)["rgba.red"])
    spec, channels = read_exr(read, 1004)
    assert float(spec["v3:sourceTime"]) == node["source_time"].getValueAt(13) == 1003.5
    assert set(np.unique(channels["depth.Z"])) == {7, 900}


@pytest.mark.parametrize(
    ("knobs", "cause"),
    [
        ({"folder": ""}, "save the script"),
        ({"folder": "/50%"}, "without them"),
        ({"scale": {1001: 1, 1002: 2}}, "Scale cannot change"),
        ({"zoom": 0}, "Zoom: 0 is out of range"),
        ({"model": "/no/<b>\\[such].safetensors"}, "&lt;b&gt;&#91;such].safetensors cannot be read"),
    ],
)
def test_a_render_that_fails_says_why_and_leaves_nothing(nuke, tmp_path, knobs, cause):
    node = drop(nuke, "V3 Render", last=1002)
    nuke.edit(node, **{"folder": str(tmp_path)} | knobs)
    nuke.press(node, "render")
    assert cause in nuke.messages[0] and not list(tmp_path.iterdir()) and nuke.root().nodes()[-1] is node


def test_a_cancelled_render_leaves_nothing(nuke, tmp_path):
    node, nuke.cancelled = drop(nuke, "V3 Render", last=1002), True
    nuke.edit(node, folder=str(tmp_path))
    nuke.press(node, "render")
    assert not nuke.messages and not list(tmp_path.iterdir()) and nuke.root().nodes()[-1] is node
