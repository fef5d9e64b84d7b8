"""Failures of formats, timing and jobs."""

import os
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from acceptance.studio import (
    FILM,
    files,
    killed_writing,
    lumas,
    numbers,
    pictures,
    pixels,
    plate,
    refusal,
    render,
    same,
    stored,
    time_shown,
    v3,
)
from known_pictures import centroid, dot, pan, psnr, texture

HALF = ["--speed", "0.5"]
BARS = 0.75 * np.array([(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0)])
WEIGHTS = {6: (0.299, 0.114), 1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}
"""Of red and blue in luma, by the tags of Rec. 601, 709 and 2020."""


def bars(matrix, full_range):
    """What paints colour bars in 8 bits."""
    red, blue = WEIGHTS[matrix]
    luma = BARS @ (red, 1 - red - blue, blue)
    differences = (BARS[:, 2] - luma) / (2 - 2 * blue), (BARS[:, 0] - luma) / (2 - 2 * red)
    codes = [255 * luma if full_range else 16 + 219 * luma]
    codes += [128 + (255 if full_range else 224) * difference for difference in differences]

    def paint(planes, _):
        for plane, code in zip(planes, codes, strict=True):
            plane[:] = np.rint(code).repeat(plane.shape[1] // 8)

    return paint


@pytest.mark.parametrize("output", ["out.mov", "out.mkv", "out.mp4", "out.#.dpx", "out.#.png"])
def test_05_ten_bits_last_from_end_to_end(output):
    def ramp(planes, _):
        planes[0][:] = np.arange(1024)

    source = files.movie(Path("in.mkv"), 2, size=(1024, 16), pixel_format="yuv422p10le", fill=ramp, color_range=2)
    render(source, output, *HALF)
    made = files.stored(output.replace("#", "1"))[1] if "#" in output else lumas(output)[1]
    # ProRes is limited range, which has 877 levels, and H.264 is lossy. Eight bits would give 256.
    assert len(np.unique(made)) >= {"out.mov": 850, "out.mp4": 850}.get(output, 1024)


@pytest.mark.parametrize("matrix", WEIGHTS)
@pytest.mark.parametrize("tag", ["limited", "full", "untagged"])
def test_06_the_matrix_and_range_follow_the_tags(capsys, matrix, tag):
    tags = (2, 0) if tag == "untagged" else (matrix, 1 + (tag == "full"))
    paint = bars(matrix, tag == "full")
    source = files.movie(Path("in.mkv"), 2, size=(128, 96), fill=paint, colorspace=tags[0], color_range=tags[1])
    render(source, "out.mkv", *HALF)
    assert ("read as Rec. 601, limited range" in capsys.readouterr().err) == (tag == "untagged")
    made = files.frames("out.mkv")[1]
    assert (made.colorspace, made.color_range) == (tags[0], tags[1] or 1)
    override = ["--input-matrix", {6: 601, 1: 709, 9: 2020}[matrix]] if tag == "untagged" else []
    for movie in (source, "out.mkv"):
        render(movie, "rgb", *HALF, "--frames", 1, *override)
        np.testing.assert_allclose(pixels("rgb", 1)[48, 8::16] / 65535, BARS, atol=0.01)
        shutil.rmtree("rgb")


@pytest.mark.parametrize("output", ["out.mkv", "out.mov"])
def test_07_brightness_does_not_pulse(output):
    render(files.movie(Path("in.mkv"), 3, size=(128, 96), fill=bars(1, False)), output, "--speed", "1/3")
    means = [[plane.mean() for plane in files.planes(frame)] for frame in files.frames(output)]
    np.testing.assert_allclose(means, [means[0]] * 9, rtol=1e-3)


@pytest.mark.parametrize(("width", "height"), [(1, 1), (17, 9), (720, 396), (1921, 1081)])
def test_11_odd_sizes_are_padded_and_cropped_unseen(capsys, width, height):
    scene = texture(max(width + 2, 64), max(height, 64)).astype(np.float16)
    frames = [scene[:height, shift : shift + width] for shift in range(3)]
    render(plate(frames[::2]), "out", *HALF, "--frames", 1002)
    assert pixels("out", 1002).shape == (height, width, 3)
    for side in (np.s_[:], np.s_[-1], np.s_[:, -1]):
        assert psnr(pixels("out", 1002)[side], frames[1][side]) > 30
    if width % 2:
        assert f"{width}x{height}" in refusal(capsys, "render", "in", "out.mp4")
        assert sorted(path.name for path in Path().iterdir()) == ["in", "out"]


def test_13_pixel_aspect_is_carried_through():
    """`tests/panel/test_viewer.py` shows that the preview honours it."""

    def circle(planes, _):
        cv2.ellipse(planes[0], (360, 240), (135, 160), 0, 0, 360, 800, -1)

    source = files.movie(Path("in.mov"), 2, size=(720, 480), fill=circle, sample_aspect_ratio=Fraction(32, 27))
    for output, flags in (("out.mov", []), ("out.mp4", []), ("square.mov", ["--size", "854x480"])):
        render(source, output, *HALF, "--frames", 1, *flags)
        with av.open(output) as movie:
            aspect = movie.streams.video[0].sample_aspect_ratio
        _, _, width, height = cv2.boundingRect(np.uint8(lumas(output)[0] > 400))
        assert (flags or aspect == Fraction(32, 27)) and width * aspect / height == pytest.approx(1, abs=0.01)
    render(plate(pan([0, 2]), attributes={"PixelAspectRatio": 2.0}), "out", *HALF, "--scale", 1.5)
    assert stored("out", 1002)[0]["PixelAspectRatio"] == 2


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True)])
def test_14_rotation_is_applied_exactly_once(degrees, mirrored):
    def letter(planes, _):
        cv2.putText(planes[0], "F", (10, 80), cv2.FONT_HERSHEY_SIMPLEX, 3, 200, 6)

    options = {"size": (128, 96), "codec": "libx264", "fill": letter, "rotation": (degrees, mirrored)}
    render(files.movie(Path("in.mov"), 1, **options), "out.mkv")
    (frame,) = files.frames("out.mkv")
    assert frame.side_data.get("DISPLAYMATRIX") is None
    assert same(lumas("out.mkv"), [np.rot90(lumas("in.mov")[0], degrees // 90)[:, :: -1 if mirrored else 1]])


@pytest.mark.parametrize("name", ["in.mkv", "in.mp4"])
def test_17_a_variable_rate_is_placed_by_timestamp(name):
    stamps = [0, 33, 100, 133]

    def mover(planes, number):
        planes[0][:] = np.rint(16 + 200 * dot(40 + 0.09 * stamps[number], 48, 128, 96, sigma=4)[..., 0])

    options = {"size": (128, 96), "rate": Fraction(30), "codec": "libx264", "options": {"qp": "0"}}
    render(files.movie(Path(name), 4, stamps_ms=stamps, fill=mover, **options), "out.mov")
    frames = files.frames("out.mov")
    steps = np.diff([frame.time for frame in frames])
    assert np.ptp(steps) < 1e-6 and steps[0] == pytest.approx(1 / 30, rel=0.02)
    places = [centroid(np.maximum(luma - 100, 0)[..., None])[0] for luma in lumas("out.mov")]
    assert places == pytest.approx([40, 43, 46, 49, 52], abs=0.1)


def test_18_sound_does_not_drift_in_ten_minutes():
    flashes, late = np.arange(11) * 1439 + 12, 4800
    sound = np.zeros((14_410 * 2002 - late, 1), np.int16)
    sound[flashes * 2002 - late] = 20000

    def flash(planes, number):
        planes[0][:] = 235 if number in flashes else 16

    source = files.movie(Path("in.mkv"), 14_410, size=(16, 16), rate=FILM, fill=flash, sound=sound, sound_start=late)
    render(source, "out.mkv", "--method", "frame")
    seen = [frame.time for frame in files.frames("out.mkv") if files.planes(frame)[0][0, 0] > 128]
    heard = files.sound("out.mkv")
    assert len(heard) == 14_410 * 2002
    assert np.flatnonzero(heard).tolist() == list(flashes * 2002)
    assert seen == pytest.approx(flashes * 2002 / 48000, abs=0.001)


@pytest.mark.parametrize("count", [1, 2, 96])
def test_19_the_length_is_an_editors_and_the_end_is_held(count):
    def numbered(planes, number):
        planes[0][:] = 30 + 2 * number

    render(files.movie(Path("in.mkv"), count, fill=numbered), "out.mkv", "--speed", "25%")
    made, real = lumas("out.mkv"), lumas("in.mkv")
    assert len(made) == 4 * count and same(made[::4], real) and same(made[-4:], real[-1:] * 4)


def test_20_the_curve_is_editorials_and_can_be_exported():
    times = [1001, 1001.4, 1002.75, 1004.333, 1005, 1005, 1005, 1004.5, 1003.001, 1002, 1001.25]
    Path("lookup.txt").write_text("".join(f"{frame} {time}\n" for frame, time in enumerate(times, 1001)))
    source = plate(np.full((8, 8, 3), frame / 100, np.float32) for frame in range(1, 7))
    render(source, "out", "--frame-curve", "lookup.txt")
    assert [time_shown("out", frame) for frame in numbers("out")] == pytest.approx(times, abs=1e-3)
    assert [1000 + 100 * picture.mean() for picture in pictures("out")] == pytest.approx(times, abs=1e-3)
    v3("timing", source, "exported.csv", "--frame-curve", "lookup.txt")
    assert np.loadtxt("exported.csv", delimiter=",", skiprows=1)[:, 1] == pytest.approx(times, abs=1e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_23_memory_is_bounded_whatever_the_length():
    """`benchmarks/jobs.py` has the 4K case."""
    frames = [255 * frame[..., 0] for frame in pan(range(50), 48, 32)]

    def paint(planes, number):
        planes[0][:] = frames[abs(number % 98 - 49)]

    files.movie(Path("in.mkv"), 2000, size=(48, 32), fill=paint)
    code = "from v3_plugin.cli.main import main; main(); print(open('/proc/self/status').read())"
    command = [sys.executable, "-c", code, "render", "in.mkv", "out.mkv", "--speed", "1.5", "--device", "cpu"]

    def peak(count):
        said = subprocess.run([*command, f"--input-range=0-{count - 1}"], check=True, capture_output=True).stdout
        assert said.startswith(b"Wrote")
        return int(said.split(b"VmHWM:")[1].split()[0])

    assert peak(2000) < 1.05 * peak(200)


def test_24_non_ascii_paths_work_on_any_console():
    frames = pan([0, 2])
    for number, frame in enumerate(frames, 1):
        files.still(Path(f"été 镜头/кадр 50%.{number:04}.exr"), frame)
    console = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-m", "v3_plugin", "render", "été 镜头/кадр 50%.####.exr", "出力/ещё 50%.####.exr"]
    done = subprocess.run([*command, *HALF], env=console, capture_output=True)
    assert (done.returncode, done.stderr, done.stdout[:6]) == (0, b"", b"Wrote ")
    assert same([files.stored(f"出力/ещё 50%.{number:04}.exr")[1] for number in (1, 3)], frames)
    failed = subprocess.run([*command, "--input-range", "1-3"], env=console, capture_output=True)
    assert (failed.returncode, failed.stderr.count(b"\n"), b"50%." in failed.stderr) == (1, 1, True)


def test_25_a_frame_does_not_depend_on_the_order_of_chunks():
    rng = np.random.default_rng(0)
    source = plate(frame + rng.normal(0, 0.01, frame.shape).astype("f") for frame in pan([0, 2, 5, 9, 12, 14], 64, 48))
    flags = [*HALF, "--zoom", "1003:1,1012:1.5", "--shutter", "0.5"]
    render(source, "whole", *flags)
    orders = {"backwards": range(1012, 1000, -1), "singly": range(1001, 1013)}
    for folder, chunks in (orders | {"fives": ["1006-1010", "1011-1012", "1001-1005"]}).items():
        for chunk in chunks:
            render(source, folder, *flags, "--frames", chunk)
        assert same(pictures(folder), pictures("whole"))


def test_26_a_crash_keeps_finished_frames_and_redoes_the_rest(capsys):
    source = plate(pan(range(0, 12, 2)))
    killed_writing(5, "render", source, "out", *HALF)
    finished = {path: path.stat().st_mtime_ns for path in Path("out").glob("*.exr")}
    assert (numbers("out"), len(list(Path("out").glob(".*.partial")))) == ([1001, 1002, 1003, 1004], 1)
    render(source, "out", *HALF)
    assert "4 kept" in capsys.readouterr().out
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    render(source, "straight", *HALF)
    assert same(pictures("out"), pictures("straight")) and len(list(Path("out").iterdir())) == 12


def test_26_after_a_crash_a_new_speed_keeps_nothing():
    source = plate(pan(range(0, 12, 2)))
    killed_writing(5, "render", source, "out", *HALF)
    for folder in ("out", "straight"):
        render(source, folder, "--speed", "0.4")
    assert same(pictures("out"), pictures("straight"))


def test_26_a_movie_is_named_only_when_complete():
    source = plate(pan(range(0, 12, 2)))
    killed_writing(5, "render", source, "out/slow.mov", *HALF)
    assert not Path("out/slow.mov").exists()
    render(source, "out/slow.mov", *HALF)
    assert (len(files.frames("out/slow.mov")), os.listdir("out")) == (12, ["slow.mov"])  # noqa: PTH208


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_27_interlaced_input_is_refused_with_advice(capsys, order):
    def comb(planes, number):
        for field in (0, 1):
            planes[0][field ^ (order == "bff") :: 2, 8 * number + 4 * field :][:, :8] = 235

    fields = {"x264-params": f"{order}=1"}
    source = files.movie(Path("in.mp4"), codec="libx264", size=(128, 96), fill=comb, options=fields)
    assert "deinterlace" in refusal(capsys, "render", source, "out.mov", *HALF)
    assert not Path("out.mov").exists()


def test_29_no_colour_space_name_is_hard_coded(capsys, monkeypatch):
    Path("odd.ocio").write_text(
        """ocio_profile_version: 2
roles: {default: Licht, scene_linear: Licht}
displays: {Saal: [!<View> {name: Roh, colorspace: Licht}]}
colorspaces:
  - !<ColorSpace> {name: Licht}
  - !<ColorSpace> {name: Negativ, from_scene_reference: !<LogTransform> {base: 2}}
"""
    )
    monkeypatch.setenv("OCIO", str(Path("odd.ocio").absolute()))
    source = plate([np.full((8, 8, 3), 0.25, np.float32)] * 2)
    render(source, "out", *HALF, "--shutter", 0.5, "--output-space", "Negativ")
    np.testing.assert_allclose(pictures("out"), -2, atol=1e-4)
    for flag in ("--input-space", "--output-space"):
        assert refusal(capsys, "render", source, "out", flag, "ACEScg").endswith("Licht, Negativ.")
