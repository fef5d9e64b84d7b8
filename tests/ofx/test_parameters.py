import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from ofx.plates import moving
from ofx.stand_in import FAILED, OK, library_in, said

from v3_plugin import Shot
from v3_plugin.engine.parameters import BY_NAME, PARAMETERS, PLUGIN_ID, Type
from v3_plugin.engine.version import model_version
from v3_plugin.field.model import shipped_model
from v3_plugin.kernels.device import built_file

PLATE = moving(6)


def test_the_packages_bundle_has_the_declared_parameters_and_renders(start_host):
    with start_host("resolve", built_file("V3.ofx.bundle")) as host:
        assert said(host.greeting, "plugin") == [[PLUGIN_ID]]
        rows = said(host.do("parameters"), "parameter")
        for parameter, (name, _, value, *words) in zip(PARAMETERS, rows, strict=True):
            has = {key: text.split("|")[:-1] for key, _, text in (word.partition("=") for word in words)}
            assert [name, *has["OfxPropLabel"], *has["OfxParamPropHint"]] == [name, parameter.label, parameter.hint]
            assert name == parameter.name
            if parameter.type is not Type.BUTTON:
                assert has["OfxParamPropAnimates"] == [str(int(parameter.keyable))]
            if parameter.choices:
                assert has["OfxParamPropChoiceOption"] == list(parameter.choices)
                assert parameter.choices[int(value)] == parameter.default
            if parameter.type in (Type.DOUBLE, Type.INTEGER, Type.POINT):
                ends = [float(has[f"OfxParamProp{end}"][-1]) for end in ("Min", "Max", "DisplayMin", "DisplayMax")]
                assert ends == pytest.approx([*parameter.limits, *parameter.display_range], rel=1e-5)
                default = parameter.default if parameter.type is Type.POINT else (parameter.default,)
                assert tuple(map(float, value.split())) == default
        host.load(PLATE, 1)
        host.set(speed=0.5)
        assert_array_equal(host.render(6).pixels, Shot.from_arrays(PLATE, 1).sample(3.5))


@pytest.mark.skipif(not shutil.which("nm"), reason="needs nm")
def test_the_bundle_exports_only_the_two_entry_points():
    listed = subprocess.check_output(["nm", "--dynamic", "--defined-only", "-j", library_in()], text=True)
    assert listed.split() == ["OfxGetNumberOfPlugins", "OfxGetPlugin"]


@pytest.mark.skipif("V3_WINDOWS_OFX" not in os.environ, reason="V3_WINDOWS_OFX names no cross-compiled V3.ofx")
def test_the_windows_build_exports_the_entry_points_and_needs_only_the_systems_libraries():
    listed = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", os.environ["V3_WINDOWS_OFX"]], text=True)
    assert {line.split()[-1].lower() for line in listed.splitlines() if "DLL Name" in line} == {
        "kernel32.dll",
        "msvcrt.dll",
    }
    exports = listed.partition("[Ordinal/Name Pointer] Table")[2].partition("\n\n")[0]
    assert [line.split()[-1] for line in exports.splitlines() if "Ofx" in line] == [
        "OfxGetNumberOfPlugins",
        "OfxGetPlugin",
    ]


def test_the_first_view_has_only_timing_framing_and_quality(nuke):
    events, groups = nuke.do("parameters"), set()
    for kind, name, _, _, *words in events:
        if kind == "group":
            assert "OfxParamPropGroupOpen=0|" in words
            groups.add(f"OfxParamPropParent={name}|")
        else:
            assert len(groups & set(words)) == bool(BY_NAME[name].group), name
    assert len([parameter for parameter in PARAMETERS if not parameter.group]) <= 14


def test_the_manual_names_every_parameter():
    page = (Path(__file__).parents[2] / "docs/openfx.md").read_text(encoding="utf-8")
    assert [parameter.name for parameter in PARAMETERS if f"`{parameter.name}`" not in page] == []


def test_saved_projects_keep_their_meaning():
    """New parameters and choices may be added. Nothing here may change."""
    defaults = {
        **dict.fromkeys(["speed", "input_speed", "frame_curve", "zoom", "scale", "first_output_frame"], 1),
        **dict.fromkeys(["shutter", "format_width", "format_height", "time_offset", "use_motion"], 0),
        **dict.fromkeys(["use_input_range", "use_first_output_frame", "use_frames"], 0),
        **{"input_range_first": 1, "input_range_last": 100, "frames_first": 1, "frames_last": 100},
        **{"size_width": 1920, "size_height": 1080, "center": (0.5, 0.5), "model": "", "model_version": ""},
        **dict.fromkeys(["bad_frames", "cuts", "not_cuts", "frame_over", "blend_over", "input_space"], ""),
        **{"find_cuts": 1, "match": 1, "detail": 1, "use_matte": 0, "use_vectors": 0},
    }
    choices = {
        "timing": (0, "Output Speed", "Input Speed", "Frame"),
        "method": (2, "frame", "blend", "motion"),
        "sizing": (0, "Scale", "Size"),
        "quality": (1, "draft", "standard", "best"),
        "encoding": (0, "auto", "linear", "log or display"),
        "treat_as": (0, "colour", "data", "IDs"),
        "device": (0, "auto", "cpu", "cuda"),
        "duplicates": (0, "keep", "replace"),
        "matte_channel": (0, "alpha", "red", "green", "blue", "source alpha"),
        "result": (0, "picture", "vectors", "confidence"),
    }
    assert {name: BY_NAME[name].default for name in defaults} == defaults
    for name, (default, *texts) in choices.items():
        assert (BY_NAME[name].default, list(BY_NAME[name].choices[: len(texts)])) == (texts[default], texts)


def test_reset_fills_in_the_input_range(nuke):
    assert "reports no frame range" in nuke.edit("reset_input_range")
    nuke.do("range", 1001, 1096)
    assert nuke.edit("reset_input_range") == ""
    assert [nuke.get(name) for name in ("use_input_range", "input_range_first", "input_range_last")] == [
        "1",
        "1001",
        "1096",
    ]


def test_a_node_saves_its_model_at_the_first_edit_and_refuses_another_until_told(nuke):
    nuke.load(PLATE, 1)
    nuke.set(speed=0.5)
    assert nuke.get("model_version") == ""
    nuke.edit("speed")
    assert nuke.get("model_version") == model_version()

    nuke.set(model_version=model_version().replace(shipped_model("standard").digest, "older"))
    nuke.edit("speed")
    refused = nuke.render(6)
    assert refused.status == FAILED
    assert "made with another standard model (older" in refused.complaint
    nuke.edit("update_model_version")
    assert nuke.render(6).status == OK


def test_a_nodes_own_weights_are_used_and_a_change_to_their_file_is_noticed(nuke, tmp_path):
    model, path = shipped_model("draft"), tmp_path / "été.safetensors"
    path.write_bytes(model.to_bytes())
    nuke.load(PLATE, 1)
    nuke.set(zoom=2, model=str(path))
    nuke.edit("model")
    assert_array_equal(nuke.render(3).pixels, Shot.from_arrays(PLATE, 1, True, model=path).sample(3, zoom=2))
    path.write_bytes(replace(model, tensors={name: 2 * value for name, value in model.tensors.items()}).to_bytes())
    assert "made with another own model" in nuke.render(3).complaint
