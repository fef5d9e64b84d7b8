"""Colour spaces: finding them, keeping them, converting them, and blurring in their light."""

import os
import subprocess
import sys

import numpy as np
import OpenImageIO as oiio
import PyOpenColorIO as ocio
import pytest

from v3_plugin import Shot, V3Error
from v3_plugin.media import colour, open_footage
from v3_plugin.render.job import render_files
from v3_plugin.settings import Settings
from v3_plugin.transfer import from_linear

LOGC = "ARRI LogC3 (EI800)"
LOGC_GREY = 0.391007
"""ARRI's published code for 18% grey."""
AP1 = (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)

ODD_CONFIG = """ocio_profile_version: 2
roles: {default: Licht, scene_linear: Licht, color_picking: Mattscheibe, compositing_log: Negativ}
displays:
  Saal: [!<View> {name: Roh, colorspace: Licht}]
  Büro: [!<View> {name: Roh, colorspace: Licht}, !<View> {name: Hübsch, colorspace: Mattscheibe}]
active_displays: [Büro, Saal]
active_views: [Hübsch, Roh]
colorspaces:
  - !<ColorSpace> {name: Licht}
  - !<ColorSpace> {name: Mattscheibe, to_scene_reference: !<ExponentTransform> {value: 2}}
  - !<ColorSpace> {name: Negativ, aliases: [neg], from_scene_reference: !<LogTransform> {base: 2}}
"""


@pytest.fixture(autouse=True)
def built_in_config(monkeypatch):
    monkeypatch.delenv("OCIO", raising=False)


@pytest.fixture
def odd_config(tmp_path, monkeypatch):
    (tmp_path / "odd.ocio").write_text(ODD_CONFIG, encoding="utf-8")
    monkeypatch.setenv("OCIO", str(tmp_path / "odd.ocio"))


def flat(values, dtype=np.float32):
    return np.tile(np.array(values, dtype), (16, 16, 1))


def converted(values, source, target):
    config = ocio.Config.CreateFromFile(colour.BUILT_IN)
    return config.getProcessor(source, target).getDefaultCPUProcessor().applyRGB(list(values))


def with_chromaticities(path, values):
    image = oiio.ImageBuf(oiio.ImageSpec(8, 8, 3, "half"))
    image.specmod().attribute("chromaticities", oiio.TypeDesc("float[8]"), values)
    assert image.write(str(path))
    return path


def test_tags_and_formats_decide_the_space(tmp_path, files):
    light = flat([0.5] * 3)
    for path, space, linear in [
        (files.still(tmp_path / "a.exr", light), "Linear Rec.709 (sRGB)", True),
        (with_chromaticities(tmp_path / "b.exr", AP1), "ACEScg", True),
        (files.still(tmp_path / "c.exr", light, attributes={"colorInteropID": "lin_ap0_scene"}), "ACES2065-1", True),
        (files.still(tmp_path / "d.exr", light, attributes={"colorInteropID": "ocio:acescct_ap1_scene"}), "ACEScct", 0),
        (files.still(tmp_path / "e.png"), "sRGB - Display", False),
        (files.still(tmp_path / "f.dpx", attributes={"dpx:Transfer": "Printing density"}), "ADX10", False),
        (files.movie(tmp_path / "g.mov", color_primaries=1, color_trc=1), "Rec.1886 Rec.709 - Display", False),
        (files.movie(tmp_path / "h.mov", color_primaries=9, color_trc=16), "Rec.2100-PQ - Display", False),
        (files.movie(tmp_path / "i.mov", color_primaries=9, color_trc=18), "Rec.2100-HLG - Display", False),
        (files.movie(tmp_path / "j.mov"), "sRGB - Display", False),
    ]:
        with open_footage(path) as footage:
            assert (footage.space, footage.layout.linear) == (space, linear)


@pytest.mark.parametrize("name", ["ACEScg", "acescg ", "lin_ap1", "lin_ap1_scene", "scene_linear"])
def test_input_space_is_a_name_alias_id_or_role_and_decides_linear(tmp_path, files, name):
    footage = open_footage(files.still(tmp_path / "a.png"), space=name)
    assert (footage.space, footage.layout.linear) == ("ACEScg", True)


@pytest.mark.usefixtures("odd_config")
def test_a_config_with_unusual_names_works(tmp_path, files):
    light, shown = files.still(tmp_path / "a.exr", flat([0.25] * 3)), files.still(tmp_path / "b.png")
    assert [open_footage(path).space for path in (light, shown)] == ["Licht", "Mattscheibe"]
    assert list(colour.displays().items()) == [("Büro", ["Hübsch", "Roh"]), ("Saal", ["Roh"])]
    assert colour.display_processor("Licht", "Büro", "Hübsch").applyRGB([0.25] * 3) == pytest.approx([0.5] * 3, 1e-4)
    assert [one.applyRGB([4.0] * 3)[0] for one in colour.linear_processors("neg")] == pytest.approx([16, 2])
    render_files(light, tmp_path / "log.exr", Settings(output_space="neg"))
    header, pixels = files.stored(tmp_path / "log.exr")
    assert header["v3:colourSpace"] == "Negativ" and pixels[0, 0] == pytest.approx(-2)
    for setting in ("input_space", "output_space"):
        with pytest.raises(V3Error, match=r"no colour space 'ACEScg' .* Licht, Mattscheibe, Negativ\.$"):
            render_files(light, tmp_path / "out.exr", Settings(**{setting: "ACEScg"}))
    with pytest.raises(V3Error, match="pq_rec2020_display; set Input Space to one of Licht"):
        source = files.movie(tmp_path / "c.mov", color_primaries=9, color_trc=16)
        render_files(source, tmp_path / "out.mov", Settings(output_space="neg"))


@pytest.mark.parametrize("content", [None, "ocio_profile_version: [", ""])
def test_a_broken_config_stops_only_jobs_that_need_it(tmp_path, files, monkeypatch, content):
    monkeypatch.setenv("OCIO", str(tmp_path / "broken.ocio"))
    if content is not None:
        (tmp_path / "broken.ocio").write_text(content)
    source = files.movie(tmp_path / "in.mov", color_primaries=9, color_trc=16)
    assert len(render_files(source, tmp_path / "out.mov", Settings(speed=0.5, shutter=1)).frames) == 8
    with pytest.raises(V3Error, match=r"^The OpenColorIO config .*broken\.ocio cannot be loaded .*unset \$OCIO"):
        render_files(source, tmp_path / "out.mov", Settings(output_space="ACEScg"))


def test_a_plain_retime_loads_neither_opencolorio_nor_torch(tmp_path, files):
    source = files.movie(tmp_path / "in.mov", color_primaries=9, color_trc=16)
    script = (
        "import sys; from v3_plugin.cli.main import main\n"
        "for output in sys.argv[2:]: assert main(['render', sys.argv[1], output, '--speed', '0.5']) == 0\n"
        "assert not {'torch', 'PyOpenColorIO'} & set(sys.modules)"
    )
    outputs = tmp_path / "out.mov", tmp_path / "out.#.exr"
    subprocess.run([sys.executable, "-c", script, source, *outputs], check=True, env=os.environ | {"OCIO": "none"})


def test_output_space_converts_every_colour_layer_and_nothing_else(tmp_path, files):
    names = ["R", "G", "B", "A", "Z", "diffuse.red", "diffuse.green", "diffuse.blue", "N.x", "N.y", "N.z"]
    pixels = flat([0.09, 0.09, 0.09, 0.5, 7, 0.4, 0.1, 0.05, 0.1, 0.2, 0.3])
    pixels[0, 0] = 0
    source = files.still(tmp_path / "in.exr", pixels, names=names, attributes={"colorInteropID": "lin_ap1_scene"})
    render_files(source, tmp_path / "out.exr", Settings(output_space=LOGC))
    header, stored = files.stored(tmp_path / "out.exr")
    diffuse = np.multiply(converted([0.8, 0.2, 0.1], "ACEScg", LOGC), 0.5)
    expected = [*[LOGC_GREY / 2] * 3, 0.5, 7, *diffuse, 0.1, 0.2, 0.3]
    assert [stored[5, 5, header.channelindex(name)] for name in names] == pytest.approx(expected, abs=1e-4)
    assert not stored[0, 0].any()
    assert open_footage(tmp_path / "out.exr").space == LOGC
    render_files(tmp_path / "out.exr", tmp_path / "back.exr", Settings(output_space="ACEScg"))
    header, back = files.stored(tmp_path / "back.exr")
    np.testing.assert_allclose(back, files.stored(source)[1], atol=1e-5)
    assert header["chromaticities"] == pytest.approx(AP1) and header["colorInteropID"] == "lin_ap1_scene"


def test_stale_colour_tags_are_removed(tmp_path, files):
    render_files(with_chromaticities(tmp_path / "in.exr", AP1), tmp_path / "out.exr", Settings(output_space=LOGC))
    assert files.stored(tmp_path / "out.exr")[0].getattribute("chromaticities") is None


@pytest.mark.parametrize("name", ["out.mov", "out.mp4", "out.mkv", "out.png"])
@pytest.mark.parametrize("target", ["Rec.2100-PQ - Display", "Rec.1886 Rec.709 - Display"])
def test_an_output_says_its_new_space(tmp_path, files, name, target):
    source = files.still(tmp_path / "in.exr", flat([0.4, 0.2, 0.1]))
    render_files(source, tmp_path / name, Settings(input_space="ACEScg", output_space=target))
    with open_footage(tmp_path / name) as footage:
        assert footage.space == target and (footage.bits >= 10 or "709" in target)
        assert footage.read(0)[8, 8] == pytest.approx(converted([0.4, 0.2, 0.1], "ACEScg", target), abs=0.008)
    if name in ("out.mov", "out.mp4"):
        assert files.frames(tmp_path / name)[0].colorspace == (9 if "PQ" in target else 1)


def test_unassociated_colour_is_converted_whatever_its_alpha(tmp_path, files):
    source = files.still(
        tmp_path / "in.png",
        flat([round(65535 * LOGC_GREY)] * 3 + [9000], np.uint16),
        attributes={"oiio:UnassociatedAlpha": 1},
    )
    render_files(source, tmp_path / "out.png", Settings(input_space=LOGC, output_space="srgb_texture"))
    expected = [*from_linear(np.float32([0.18] * 3)) * 65535, 9000]
    assert files.stored(tmp_path / "out.png")[1][3, 3] == pytest.approx(expected, abs=8)


def test_log_stays_log_in_an_exr_and_comes_back(tmp_path, files):
    codes = flat([6000, 29000, 60000], np.uint16)
    source = files.still(tmp_path / "in.dpx", codes)
    render_files(source, tmp_path / "log.exr", Settings(input_space=LOGC))
    np.testing.assert_allclose(files.stored(tmp_path / "log.exr")[1], codes / 65535, rtol=1e-6)
    assert open_footage(tmp_path / "log.exr").space == LOGC
    render_files(tmp_path / "log.exr", tmp_path / "back.dpx", Settings())
    assert np.array_equal(files.stored(tmp_path / "back.dpx")[1], codes)


def test_input_space_alone_changes_no_pixel_or_tag(tmp_path, files):
    source = files.movie(tmp_path / "in.mkv", color_primaries=1, color_trc=1)
    for space in (LOGC, "ACEScg"):
        render_files(source, tmp_path / "out.mkv", Settings(input_space=space))
        for before, after in zip(files.frames(source), files.frames(tmp_path / "out.mkv"), strict=True):
            assert np.array_equal(before.to_ndarray(), after.to_ndarray()) and after.color_trc == 1


CURVED = [LOGC, "S-Log3 S-Gamut3", "ADX10", "ACEScc", "Rec.2100-PQ - Display", "Rec.2100-HLG - Display", "g24_rec709"]


def shot_in(space, folder, files, frames):
    for number, frame in enumerate(frames):
        files.still(folder / f"in.{number}.exr", frame)
    return Shot(open_footage(folder, space=space))


@pytest.mark.parametrize("space", CURVED)
@pytest.mark.parametrize("alpha", [[], [1], [0.5]])
def test_the_shutter_averages_the_light_of_any_space(tmp_path, files, space, alpha):
    cover = alpha[0] if alpha else 1
    frames = [flat([code * cover] * 3 + alpha) for code in (0.2, 0.7)]
    light = np.mean([converted([code] * 3, space, "ACEScg") for code in (0.2, 0.7)], axis=0)
    with shot_in(space, tmp_path, files, frames) as shot:
        blurred = shot.sample(0.5, shutter=0.5, method="frame")[8, 8, :3]
    assert blurred / cover == pytest.approx(converted(light, "ACEScg", space), abs=3e-4)


@pytest.mark.parametrize("space", [*CURVED, "srgb_texture"])
@pytest.mark.parametrize("channels", [3, 4])
def test_the_shutter_leaves_a_still_picture_alone(tmp_path, files, rng, space, channels):
    frame = rng.uniform(-0.6, 2, (32, 37, channels)).astype(np.float32)
    frame[..., 3:] = frame[..., 3:].clip(0, 1)
    frame[0, :4, :3] = np.float32([[0], [1], [-20], [20]])
    with shot_in(space, tmp_path, files, [frame] * 4) as shot:
        np.testing.assert_allclose(shot.sample(1.5, shutter=3, method="blend"), frame, atol=1e-4, rtol=0)


def test_a_tag_and_its_name_give_the_same_blur(tmp_path, files):
    source = files.movie(tmp_path / "in.mkv", fill=lambda planes, n: planes[0].fill(30 + 60 * n), color_trc=16)
    shots = [Shot(open_footage(source, space=space)) for space in (None, "Rec.2100-PQ - Display", "srgb_texture")]
    tagged, named, srgb = (shot.sample(1.5, shutter=2, method="blend").mean() for shot in shots)
    assert tagged == pytest.approx(named, abs=1e-4) and tagged > srgb + 0.02


@pytest.mark.usefixtures("odd_config")
def test_frames_made_under_another_config_are_not_resumed(tmp_path, files, monkeypatch):
    job = (
        files.still(tmp_path / "in.1.exr", flat([0.25] * 3)),
        tmp_path / "out",
        Settings(output_space="neg", resume=True),
    )
    assert [render_files(*job).kept for _ in range(2)] == [0, 1]
    (tmp_path / "other.ocio").write_text(ODD_CONFIG.replace("base: 2", "base: 10"), encoding="utf-8")
    monkeypatch.setenv("OCIO", str(tmp_path / "other.ocio"))
    assert render_files(*job).kept == 0
