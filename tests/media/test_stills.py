from fractions import Fraction

import numpy as np
import OpenImageIO as oiio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from v3_plugin.errors import MediaError
from v3_plugin.media import open_footage, open_output
from v3_plugin.media.channels import role_of
from v3_plugin.source import Role
from v3_plugin.transfer import from_linear, to_linear
from v3_plugin.view import Window

STRAIGHT = {"oiio:UnassociatedAlpha": 1}


@pytest.mark.parametrize(
    ("suffix", "dtype", "channels", "attributes"),
    [
        ("png", "uint8", 4, STRAIGHT),
        ("png", "uint16", 4, STRAIGHT),
        ("png", "uint16", 2, STRAIGHT),
        ("png", "uint8", 1, {}),
        ("tif", "uint16", 4, STRAIGHT),
        ("tif", "uint8", 4, {}),
        ("tif", "float32", 3, {}),
        ("dpx", "uint16", 3, {"oiio:BitsPerSample": 10}),
        ("dpx", "uint16", 4, {"oiio:BitsPerSample": 12}),
        ("webp", "uint8", 3, {"compression": "lossless"}),
        ("webp", "uint8", 4, {"compression": "lossless", **STRAIGHT}),
        ("exr", "float16", 4, {"compression": "dwaa"}),
        ("exr", "float32", 5, {}),
        ("hdr", "float32", 3, {}),
    ],
)
def test_an_unchanged_frame_keeps_its_code_values(tmp_path, files, rng, suffix, dtype, channels, attributes):
    peak = np.iinfo(dtype).max if "int" in dtype else 1000
    pixels = (rng.random((9, 17, channels)) * peak).astype(dtype)
    pixels[0, :, -1] = 1 if suffix == "webp" else 0
    source = files.still(tmp_path / f"in.{suffix}", pixels, attributes=attributes)
    before, after = files.stored(source), files.stored(files.render(source, tmp_path / f"out.{suffix}"))
    np.testing.assert_array_equal(after[1], before[1], strict=True)
    for name in ("oiio:BitsPerSample", "oiio:UnassociatedAlpha"):
        assert after[0].getattribute(name) == before[0].getattribute(name)


def test_hidden_colour_does_not_fringe_when_filtered(tmp_path, files):
    pixels = np.array([[[255, 0, 0, 255], [0, 255, 0, 0]]], np.uint8)
    footage = open_footage(files.still(tmp_path / "in.png", pixels, attributes=STRAIGHT))
    with open_output(tmp_path / "out.png", footage, size=(1, 1), frames=range(1), source_time=float) as output:
        output.write(0, footage.read(0).mean(axis=1, keepdims=True))
    assert files.stored(tmp_path / "out.png")[1].ravel().tolist() == [255, 0, 0, 128]


def test_exr_keeps_types_windows_and_each_frames_metadata(tmp_path, files, rng):
    names, formats = ("R", "G", "B", "A", "Z", "object"), ("half",) * 4 + ("float", "uint")
    for frame, origin in ((1, (-3, -2)), (2, (14, 25))):
        pixels = rng.random((6, 8, 6), np.float32)
        pixels[..., 5] = rng.choice([7, 900, 2**24 - 1], (6, 8)) / 2**32
        attributes = {"lens": frame * 10, "PixelAspectRatio": 2.0}
        path = tmp_path / f"in.{frame}.exr"
        files.still(
            path, pixels, names=names, formats=formats, origin=origin, display=(2, 1, 16, 12), attributes=attributes
        )
    footage = open_footage(tmp_path)
    assert footage.layout.linear and footage.layout.display == Window(5, 3, 16, 12)
    assert footage.layout.roles[2:] == (Role.COLOUR, Role.ALPHA, Role.ID, Role.ID)
    assert set(footage.read(0)[..., 5].ravel()) == {0, 7, 900, 2**24 - 1}
    files.render(tmp_path, tmp_path / "out", speed=0.25)
    for frame, shown, time in ((1, 1, 1), (2, 1, 1.25), (5, 2, 2), (8, 2, 2)):
        before, after = files.stored(tmp_path / f"in.{shown}.exr"), files.stored(tmp_path / f"out/in.{frame}.exr")
        np.testing.assert_array_equal(after[1], before[1])
        for name in ("roi", "roi_full", "channelnames", "channelformats"):
            assert getattr(after[0], name) == getattr(before[0], name)
        assert [after[0][name] for name in ("lens", "PixelAspectRatio", "v3:sourceTime")] == [shown * 10, 2, str(time)]


def test_overscan_scales_and_the_data_window_grows_to_hold_the_picture(tmp_path, files):
    source = files.still(tmp_path / "in.exr", np.ones((4, 4, 3), np.float16), origin=(-2, -1), display=(0, 0, 8, 6))
    spec, _ = files.stored(files.render(source, tmp_path / "out.exr", size=(16, 12)))
    assert (spec.x, spec.y, spec.width, spec.height, spec.full_width) == (-4, -2, 20, 14, 16)
    assert files.stored(files.render(source, tmp_path / "out.png"))[1].shape == (6, 8, 3)


@pytest.mark.parametrize("suffix", ["exr", "tif", "png", "dpx", "jpg"])
@pytest.mark.parametrize(("size", "aspect"), [((16, 12), 2), ((16, 6), 1), ((11, 8), 2), ((8, 12), 4)])
def test_pixel_aspect_keeps_the_shape_on_screen(tmp_path, files, suffix, size, aspect):
    source = files.still(tmp_path / f"in.{suffix}", attributes={"PixelAspectRatio": 2.0})
    assert open_footage(files.render(source, tmp_path / f"out.{suffix}", size=size)).pixel_aspect == aspect


@pytest.mark.parametrize(
    ("role", "names"),
    [
        (Role.COLOUR, "R Y diffuse.G ViewLayer.Combined.B liquid.R left.R"),
        (Role.ALPHA, "A diffuse.A whitebarmask.mask"),
        (Role.DATA, "N.z P.Z forward.u disparityL.x ViewLayer.Normal.Z motionvector.R"),
        (Role.ID, "Z depth.Z left.Z objectId materialID.R crypto_object00.A ViewLayer.IndexOB.X"),
    ],
)
def test_roles_come_from_channel_names(role, names):
    assert {name: role_of(name) for name in names.split()} == dict.fromkeys(names.split(), role)


def test_cryptomatte_layers_are_known_from_the_header(tmp_path, files):
    names, header = ("R", "G", "B", "things00.R", "things00.A"), {"cryptomatte/f834d0a/name": "things"}
    source = files.still(tmp_path / "in.exr", np.ones((2, 2, 5), np.float32), names=names, attributes=header)
    assert open_footage(source).layout.roles[2:] == (Role.COLOUR, Role.ID, Role.ID)


@pytest.mark.parametrize("suffix", ["exr", "png", "jpg", "tif", "dpx", "webp", "hdr"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.6, 0.9])
def test_a_truncated_frame_is_named_in_one_line(tmp_path, files, rng, capfd, suffix, kept):
    path = files.still(tmp_path / f"in.{suffix}", rng.integers(0, 255, (64, 64, 3), np.uint8))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(MediaError, match=f"in.{suffix} is damaged") as caught:
        open_footage(path).read(0)
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", ["exr", "png"])
@pytest.mark.parametrize("shape", [(6, 9, 3), (6, 8, 4)])
def test_a_frame_of_another_size_or_channel_set_is_named(tmp_path, files, suffix, shape):
    files.still(tmp_path / f"a.1.{suffix}")
    files.still(tmp_path / f"a.2.{suffix}", np.zeros(shape, np.uint8))
    with pytest.raises(MediaError, match=f"a.2.{suffix} is .* but frame 1 is 8x6"):
        open_footage(tmp_path).read(1)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_exactly_once(tmp_path, files, rng, orientation):
    source = files.still(
        tmp_path / "in.tif", rng.random((3, 5, 3), np.float32), attributes={"Orientation": orientation}
    )
    spec, pixels = files.stored(files.render(source, tmp_path / "out.tif"))
    np.testing.assert_array_equal(pixels, oiio.ImageBufAlgo.reorient(oiio.ImageBuf(str(source))).get_pixels())
    assert spec.get_int_attribute("Orientation", 1) == 1


def test_linear_and_display_formats_meet_through_srgb(tmp_path, files):
    source = files.still(tmp_path / "in.exr", np.array([[[0.09, 0.09, 0.09, 0.5]]], np.float32))
    png = files.render(source, tmp_path / "out.png")
    np.testing.assert_allclose(files.stored(png)[1].ravel() / 65535, [0.4614] * 3 + [0.5], atol=1e-4)
    back = files.stored(files.render(png, tmp_path / "back.exr"))[1]
    np.testing.assert_allclose(back, files.stored(source)[1], atol=1e-4)


def test_linear_highlights_keep_their_hue_in_a_movie(tmp_path, files):
    source = files.still(tmp_path / "in.exr", np.tile(np.array([np.inf, 40, 0.18], np.float32), (16, 16, 1)))
    with open_footage(files.render(source, tmp_path / "out.mov")) as movie:
        np.testing.assert_allclose(movie.read(0)[8, 8], (1, 1, 0.4614), atol=3e-3)


def test_a_colour_profile_follows_the_picture_to_another_format(tmp_path, files):
    # The smallest well-formed profile: a header and an empty table of tags.
    header = (132).to_bytes(4) + bytes(4) + b"\x02\x10\0\0mntrRGB XYZ " + bytes(12) + b"acsp"
    profile = np.frombuffer(header.ljust(132, b"\0"), np.uint8)
    image = oiio.ImageBuf(oiio.ImageSpec(4, 4, 3, "uint8"))
    image.specmod().attribute("ICCProfile", oiio.TypeDesc("uint8[132]"), profile)
    assert image.write(str(tmp_path / "in.tif"))
    spec, _ = files.stored(files.render(tmp_path / "in.tif", tmp_path / "out.jpg"))
    np.testing.assert_array_equal(spec["ICCProfile"], profile)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(-1000, 1000, width=32))
def test_the_srgb_curve_is_signed_and_unclamped(value):
    encoded = from_linear(np.array([value], np.float32))
    assert encoded.dtype == np.float32
    assert to_linear(encoded)[0] == pytest.approx(value, rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("suffix", ["exr", "dpx"])
def test_rate_and_timecode_survive_a_trip_through_stills(tmp_path, files, suffix):
    source = files.movie(tmp_path / "in.mkv", rate=Fraction(24000, 1001), timecode="01:00:00:22")
    files.render(source, tmp_path / f"frames/a.####.{suffix}")
    movie = open_footage(files.render(tmp_path / "frames", tmp_path / "out.mov", input_range=(2, 3)))
    assert (movie.rate, str(movie.timecode)) == (Fraction(24000, 1001), "01:00:01:00")


def test_every_sample_file_comes_back_unchanged(tmp_path, files, format_samples):
    for source in sorted(format_samples.rglob("*.*")):
        if source.suffix == ".txt" or source.parent.name == "Beachball":
            continue
        if source.parent.name == "Deep":
            with pytest.raises(MediaError, match=f"{source.name} is a deep image"):
                open_footage(source)
            continue
        alone = tmp_path / source.stem / f"in{source.suffix}"
        alone.parent.mkdir()
        alone.symlink_to(source)
        (result,) = files.render(alone, alone.parent / "out").iterdir()
        if source.stem == "Rec709_YC":
            np.testing.assert_array_equal(files.stored(result)[1], open_footage(alone).read(0))
            continue
        before, after = files.stored(source), files.stored(result)
        np.testing.assert_array_equal(after[1], before[1], err_msg=source.name, strict=True)
        assert (after[0].roi, after[0].roi_full) == (before[0].roi, before[0].roi_full), source.name


def test_all_parts_of_an_exr_are_kept_and_the_main_picture_leads(tmp_path, files, rng):
    parts = []
    for name, channels, x in (("depth", ("Z",), 3), ("N", ("x", "y", "z"), 0), ("rgba", ("R", "G", "B", "A"), -1)):
        spec = oiio.ImageSpec(4, 4, len(channels), "half")
        spec.channelnames, spec.x, spec.full_width, spec["name"] = channels, x, 8, name
        parts.append((spec, rng.random((4, 4, len(channels))).astype(np.float16)))
    source = str(tmp_path / "in.exr")
    file = oiio.ImageOutput.create(source)
    file.open(source, tuple(spec for spec, _ in parts))
    for number, (spec, pixels) in enumerate(parts):
        assert (number == 0 or file.open(source, spec, "AppendSubimage")) and file.write_image(pixels)
    file.close()
    assert open_footage(source).layout.roles == (*[Role.COLOUR] * 3, Role.ALPHA, Role.ID, *[Role.DATA] * 3)
    files.render(source, tmp_path / "out.exr")
    for number, (spec, pixels) in enumerate(parts):
        after = files.stored(tmp_path / "out.exr", number)
        assert (after[0]["name"], after[0].roi) == (spec["name"], spec.roi)
        np.testing.assert_array_equal(after[1], pixels)
