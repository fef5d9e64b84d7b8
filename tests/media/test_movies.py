import re
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from v3_plugin.errors import MediaError
from v3_plugin.media import decoder, open_footage
from v3_plugin.render.job import render_files
from v3_plugin.settings import Settings
from v3_plugin.timing.timecode import Timecode

LONG_GOP = {"codec": "libx264", "options": {"g": "24", "bf": "3", "qp": "4", "x264-params": "open-gop=1:scenecut=0"}}
NTSC = Fraction(24000, 1001)


def number_of(picture):
    return round(float(picture[..., :3].mean()) * 219 / 3)


@pytest.fixture(scope="module", params=["mp4", "mkv", "ts"])
def long_gop(request, tmp_path_factory, files):
    return files.movie(tmp_path_factory.mktemp("gop") / f"in.{request.param}", 70, rate=NTSC, **LONG_GOP)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(order=st.lists(st.integers(0, 69), max_size=12))
def test_reads_are_frame_exact_in_any_order_and_from_any_thread(long_gop, order):
    with open_footage(long_gop) as movie, ThreadPoolExecutor(3) as threads:
        assert (movie.times, movie.rate) == (range(70), NTSC)
        assert [number_of(picture) for picture in threads.map(movie.read, order)] == order


@pytest.mark.parametrize(("direction", "most_packets"), [(1, 75), (-1, 180)])
def test_nearly_sequential_reads_decode_little_and_keep_little(long_gop, monkeypatch, direction, most_packets):
    packets, decoded = [], decoder.Decoder._decoded
    monkeypatch.setattr(decoder.Decoder, "_decoded", lambda self, packet: packets.append(1) or decoded(self, packet))
    monkeypatch.setattr(decoder, "REVERSE_FRAMES", 32)
    with open_footage(long_gop) as movie:
        for middle in range(2, 67)[::direction]:
            for index in (middle + 3, middle, middle - 2):
                assert number_of(movie.read(index)) == index
        assert len(packets) <= most_packets
        assert len(movie._decoder._cache) <= 32


def test_the_input_range_keeps_frame_numbers(long_gop):
    with open_footage(long_gop, frames=(30, 33)) as movie:
        assert (movie.first, movie.last, movie.times, number_of(movie.read(0))) == (30, 33, range(30, 34), 30)
    with pytest.raises(MediaError, match="has frames 0-69"):
        open_footage(long_gop, frames=(60, 70))


@pytest.mark.parametrize("siting", [1, 2, 3])
@pytest.mark.parametrize(
    ("pixel_format", "color_range"),
    [("yuv420p", 1), ("yuv420p", 2), ("yuv422p10le", 1), ("yuva444p12le", 1), ("yuv420p16le", 1), ("gbrap10le", 2)],
)
def test_a_lossless_codec_returns_every_code_value(tmp_path, files, rng, pixel_format, color_range, siting):
    def noise(planes, _):
        for plane in planes:
            plane[:] = rng.integers(0, 2 ** av.VideoFormat(pixel_format).components[0].bits, plane.shape)

    tags = {"color_range": color_range, "chroma_sample_location": siting}
    source = files.movie(tmp_path / "in.mkv", 1, pixel_format=pixel_format, fill=noise, **tags)
    (before,), (after,) = files.frames(source), files.frames(files.render(source, tmp_path / "out.mkv"))
    assert (after.format.name, after.color_range) == (pixel_format, color_range)
    for written, original in zip(files.planes(after), files.planes(before), strict=True):
        np.testing.assert_array_equal(written, original)


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 3), ("uint8", 4), ("uint16", 3), ("uint16", 4)])
def test_stills_of_any_size_survive_ffv1(tmp_path, files, rng, dtype, channels):
    pixels = rng.integers(0, np.iinfo(dtype).max, (9, 17, channels), dtype)
    source = files.still(tmp_path / "in.png", pixels, attributes={"oiio:UnassociatedAlpha": 1})
    with open_footage(files.render(source, tmp_path / "out.mkv")) as movie:
        assert movie.rate == 24
        np.testing.assert_allclose(movie.read(0), open_footage(source).read(0), atol=1e-6)


def test_a_guessed_matrix_is_tagged_only_when_the_new_size_would_change_the_guess(tmp_path, files):
    source = files.movie(tmp_path / "in.mkv", 1, colorspace=2)
    assert files.frames(files.render(source, tmp_path / "same.mkv"))[0].colorspace == 2
    assert files.frames(files.render(source, tmp_path / "wide.mkv", size=(1280, 16)))[0].colorspace == 6


@pytest.mark.parametrize(
    ("name", "codec", "expected"),
    [
        ("out.mov", None, ("prores", "HQ")),
        ("out.mp4", None, ("h264", "High 4:2:2")),
        ("out.mp4", "h265", ("hevc", "Rext")),
        ("out.mxf", None, ("dnxhd", "DNXHR HQX")),
        ("out.mov", "dnxhr", ("dnxhd", "DNXHR HQX")),
        ("out.mkv", None, ("ffv1", None)),
    ],
)
def test_every_codec_keeps_depth_tags_aspect_rate_and_timecode(tmp_path, files, capfd, caplog, name, codec, expected):
    def super_white(planes, _):
        planes[0][:] = 1001

    source = files.movie(
        tmp_path / "in.mov",
        3,
        pixel_format="yuv422p10le",
        size=(256, 120),
        rate=Fraction(30000, 1001),
        fill=super_white,
        options={"profile": "3"},
        timecode="01:00:59;29",
        sound=np.ones((4805, 2), np.int16),
        **{"colorspace": 9, "color_primaries": 9, "color_trc": 18, "sample_aspect_ratio": Fraction(3, 2)},
    )
    result = files.render(source, tmp_path / name, codec=codec, input_range=(1, 2))
    matrix = 1 if expected[0] == "dnxhd" else 9
    with open_footage(result) as movie:
        assert (movie.codec, movie.profile) == expected
        assert (movie.rate, movie.times) == (Fraction(30000, 1001), range(2))
        assert movie.pixel_aspect == Fraction(3, 2) or "cannot hold the pixel aspect 3/2" in caplog.text
        assert (movie.tags, str(movie.timecode), movie.sound_tracks) == ((matrix, 9, 18), "01:01:00;02", (0,))
    assert np.abs(files.planes(files.frames(result)[1])[0] - 1001.0).max() <= 1
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("profile", "pixel_format", "name"), [(1, "yuv422p10le", "LT"), (4, "yuva444p10le", "4444")])
def test_prores_keeps_its_profile_and_alpha(tmp_path, files, profile, pixel_format, name):
    options = {"profile": str(profile)}
    source = files.movie(tmp_path / "in.mov", codec="prores_ks", pixel_format=pixel_format, options=options)
    with open_footage(source) as before, open_footage(files.render(source, tmp_path / "out.mov")) as after:
        assert after.profile == name
        np.testing.assert_allclose(after.read(3), before.read(3), atol=2e-3)


def test_variable_rate_frames_are_placed_by_timestamp(tmp_path, files):
    source = files.movie(tmp_path / "in.mkv", 5, rate=Fraction(30), stamps_ms=[0, 33, 100, 150, 167])
    with open_footage(source) as movie:
        assert (movie.rate, movie.last) == (30, 5)
        assert movie.times == pytest.approx([0, 1, 3, 4.5, 5])


def test_reordered_frames_without_timestamps_are_refused(tmp_path, files):
    with pytest.raises(MediaError, match="without timestamps"):
        open_footage(files.movie(tmp_path / "in.avi", 12, **LONG_GOP))


@pytest.mark.parametrize("kept", [0, 0.02, 0.7])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("in.mkv", {}),
        ("in.mp4", LONG_GOP),
        ("in.mp4", {**LONG_GOP, "muxing": {"movflags": "faststart"}}),
        ("in.mov", {"codec": "prores", "pixel_format": "yuv422p10le", "muxing": {"movflags": "faststart"}}),
    ],
)
def test_a_truncated_movie_is_named_in_one_line(tmp_path, files, rng, capfd, name, arguments, kept):
    def noise(planes, _):
        planes[0][:] = rng.integers(16, 235, planes[0].shape)

    path = files.movie(tmp_path / name, 30, fill=noise, **arguments)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(MediaError, match=name) as caught:
        open_footage(path)
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 2_000_000), st.integers(0, 500_000), st.booleans())
def test_timecode_counts_consistently(first, more, drop_frame):
    rate, zero = Fraction(30000, 1001), Timecode(0, 0, 0, 0, drop_frame)
    timecode = zero.after(first, rate)
    assert timecode.after(more, rate) == zero.after(first + more, rate)
    assert Timecode.unpack(timecode.pack()) == Timecode.parse(str(timecode)) == timecode
    assert str(zero.after(107892, rate)) == ("01:00:00;00" if drop_frame else "00:59:56:12")


def test_a_long_gop_mxf_that_is_cut_short_is_refused(tmp_path, files):
    source = files.movie(tmp_path / "in.mxf", 12, codec="mpeg2video")
    with av.open(str(source)) as container:
        end = [packet.pos for packet in container.demux()][8]
    source.write_bytes(source.read_bytes()[:end])
    with pytest.raises(MediaError, match="cut short"):
        open_footage(source)


@pytest.mark.parametrize("codec", ["libvpx-vp9", "libvpx"])
def test_the_alpha_that_webm_keeps_aside_is_read_in_any_order(tmp_path, files, codec):
    def fill(planes, number):
        planes[3][:] = 10 * number

    options = {"g": "8", "auto-alt-ref": "0", "crf": "4", "b": "1M"}
    source = files.movie(tmp_path / "in.webm", 24, codec=codec, pixel_format="yuva420p", fill=fill, options=options)
    with open_footage(source) as footage:
        assert footage.channels == tuple("RGBA")
        for number in (23, 3, 12, 0):
            np.testing.assert_allclose(footage.read(number)[..., 3] * 255, 10 * number, atol=2)


@pytest.mark.parametrize(("codec", "alpha"), [("prores", False), ("prores", True), ("dnxhr", False)])
@pytest.mark.parametrize("width", [257, 271])
def test_studio_codecs_take_odd_sizes(tmp_path, files, codec, alpha, width):
    y, x = np.mgrid[:121, :width]
    pixels = np.dstack([x / width, y / 120, 1 - x / width, *[np.ones_like(x)] * alpha])
    source = files.still(tmp_path / "in.png", np.rint(pixels * 65535).astype(np.uint16))
    with open_footage(files.render(source, tmp_path / "out.mov", codec=codec)) as footage:
        np.testing.assert_allclose(footage.read(0), pixels, atol=0.012)


@pytest.mark.parametrize(("matrix", "number"), [("601", 6), ("709", 1), ("2020", 9)])
@pytest.mark.parametrize("levels", ["limited", "full"])
@pytest.mark.parametrize("wrong_tag", [2, 7])
def test_the_matrix_and_levels_can_be_overridden(tmp_path, files, matrix, number, levels, wrong_tag):
    def fill(planes, _):
        planes[0][:], planes[1][:], planes[2][:] = 90, 100, 190

    right_range = {"limited": 1, "full": 2}[levels]
    right = files.movie(tmp_path / "right.mkv", 1, fill=fill, colorspace=number, color_range=right_range)
    wrong = files.movie(tmp_path / "wrong.mkv", 1, fill=fill, colorspace=wrong_tag, color_range=3 - right_range)
    with open_footage(right) as expected, open_footage(wrong, matrix=matrix, levels=levels) as footage:
        assert np.array_equal(footage.read(0), expected.read(0)) and not footage.notes
    render_files(wrong, tmp_path / "out.mkv", Settings(input_matrix=matrix, input_levels=levels))
    (frame,) = files.frames(tmp_path / "out.mkv")
    assert (frame.colorspace, frame.color_range) == (number, right_range)
    assert [plane[0, 0] for plane in files.planes(frame)] == [90, 100, 190]


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le", "yuva420p"])
@pytest.mark.parametrize("siting", [1, 2, 3])
def test_a_frame_of_several_bands_keeps_its_codes(tmp_path, files, rng, pixel_format, siting):
    def fill(planes, _):
        for plane in planes:
            plane[:] = rng.integers(16, 236, plane.shape)

    source = files.movie(
        tmp_path / "in.mkv", 1, pixel_format=pixel_format, size=(16, 130), fill=fill, chroma_sample_location=siting
    )
    (before,), (after,) = files.frames(source), files.frames(files.render(source, tmp_path / "out.mkv"))
    assert all(map(np.array_equal, files.planes(before), files.planes(after)))


def test_tags_that_only_the_container_has_count(tmp_path, files):
    source = files.movie(tmp_path / "in.mov", 2, colorspace=9, color_primaries=9, color_trc=16)
    stored = bytearray(source.read_bytes())
    for header in re.finditer(b"icpf", bytes(stored)):
        stored[header.end() + 14 : header.end() + 17] = 2, 2, 2
    source.write_bytes(stored)
    assert files.frames(source)[0].color_trc == 2
    frame = files.frames(files.render(source, tmp_path / "out.mov"))[0]
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (9, 9, 16)
