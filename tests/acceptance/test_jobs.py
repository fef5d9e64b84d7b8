import json
import random
import re
from pathlib import Path

import av
import numpy as np
import pytest
from acceptance import jobs
from acceptance.studio import (
    FILM,
    files,
    killed_writing,
    lumas,
    moved,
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
from known_pictures import centroid, dot, psnr, texture

from v3_plugin.errors import DeviceError
from v3_plugin.kernels import open_device

WHOLE = ["--frames", "1001-1200"]


@pytest.fixture(scope="module")
def ramp(tmp_path_factory):
    """A folder with job 1's plate, its saved settings, and one straight render."""
    folder = tmp_path_factory.mktemp("ramp")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        v3("settings", "ramp.json", *jobs.RAMP, *WHOLE)
        render(jobs.ramp_plate(128, 68), "out", "--settings", "ramp.json")
    return folder


def test_job_1_editorial_speed_ramp(ramp):
    assert [time_shown(ramp / "out", frame) for frame in (1025, 1033, 1041, 1200)] == [1025, 1031.5, 1035, 1074.75]
    jobs.check_ramp(ramp / "out", range(1001, 1201), ramp / "in")


def test_job_1_editorials_lookup_gives_the_same_pictures(ramp):
    Path("lookup.csv").write_text("".join(f"{frame},{float(jobs.ramp_time(frame))}\n" for frame in range(1001, 1201)))
    render(ramp / "in", "out", "--frame-curve", "lookup.csv")
    assert same(pictures("out"), pictures(ramp / "out"))


@pytest.mark.parametrize("sound", ["varispeed", "keep-pitch"])
def test_job_2_slow_motion_with_sound_and_timecode(sound):
    render(jobs.log_movie(96, 64), "out.mov", "--speed", "0.25", "--sound", sound)
    jobs.check_slow_motion("out.mov")
    if sound == "keep-pitch":
        heard = files.sound("out.mov")
        assert heard[heard.any(axis=1)].tolist() == [[20000, -10000]]


def test_job_2_real_frames_are_identical_before_the_encoder_and_the_last_has_its_timecode():
    source = jobs.log_movie(96, 64)
    render(source, "end.mkv", "--speed", "0.25", "--frames", "368-383")
    real, made = lumas(source), lumas("end.mkv")
    assert same(made[::4], real[92:]) and same(made[12:], [real[95]] * 4)
    render(source, "last.mov", "--speed", "0.25", "--frames", "383")
    with av.open("last.mov") as movie:
        assert movie.streams.video[0].metadata["timecode"] == "01:00:15:23"


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """960 frames of a pan that goes one pixel a frame, with a tone of 1 kHz."""
    ground = texture(48, 16, 1)[..., 0]

    def paint(planes, number):
        planes[0][:] = 64 + 876 * np.roll(ground, number, 1)

    sound = np.rint(12000 * np.sin(2 * np.pi / 48 * np.arange(1_921_920))).astype(np.int16)[:, None]
    options = {"size": (48, 16), "pixel_format": "yuv422p10le", "timecode": "01:00:00:00"}
    return files.movie(tmp_path_factory.mktemp("film") / "in.mov", 960, rate=FILM, fill=paint, sound=sound, **options)


def test_job_3_conform_keeping_the_duration(film, capsys):
    assert "--keep" in refusal(capsys, "render", film, "out.mov", "--fps", "25")
    flags = ["--fps", "25", "--keep", "duration"]
    render(film, "out.mov", *flags)
    with av.open("out.mov") as movie:
        assert (movie.streams.video[0].average_rate, movie.streams.video[0].frames) == (25, 1001)
    assert np.array_equal(files.sound("out.mov"), files.sound(film))
    v3("timing", film, "times.csv", *flags)
    times = np.loadtxt("times.csv", delimiter=",", skiprows=1)[:, 1]
    np.testing.assert_allclose(times, np.minimum(np.arange(1001) * 960 / 1001, 959), atol=1e-6)
    # The pictures go evenly too, with no repeat once a second.
    changes = np.abs(np.diff(lumas("out.mov")[:-1], axis=0))[..., 4:-4].mean((1, 2))
    assert changes.min() > 0.6 * np.median(changes)


@pytest.mark.parametrize(("sound", "hertz"), [("varispeed", 1042.7), ("keep-pitch", 1000)])
def test_job_3_conform_keeping_the_frames(film, sound, hertz):
    render(film, "out.mkv", "--fps", "25", "--keep", "frames", "--sound", sound)
    with av.open("out.mkv") as movie:
        assert (movie.streams.video[0].average_rate, movie.duration) == (25, 38_400_000)
    assert same(lumas("out.mkv"), lumas(film))
    heard = files.sound("out.mkv")[:, 0]
    assert len(heard) == 1_843_200
    assert np.abs(np.fft.rfft(heard[-480_000:])).argmax() / 10 == pytest.approx(hertz, abs=0.5)


@pytest.mark.parametrize("keep", ["duration", "frames"])
def test_job_3_timecode_counts_at_25_and_23976_is_exact(film, keep):
    render(film, "pal.mov", "--fps", "25", "--keep", keep, "--frames", "49-50")
    render("pal.mov", "back.mov", "--fps", "23.976", "--keep", keep)
    with av.open("pal.mov") as pal, av.open("back.mov") as back:
        assert (pal.streams.video[0].metadata["timecode"], back.streams.video[0].average_rate) == ("01:00:01:24", FILM)


def test_job_4_animated_punch_in():
    jobs.punch_in(256, 176, corner=(1176, 576))


GRAIN = 0.01
FLAT = np.s_[66:92, 8:-8]


def clean(time):
    """Texture above, a dot in the middle, and flat grey below, all going right."""
    picture = 0.18 + dot(25 + 1.5 * (time - 1001), 46, 128, 96, sigma=3)
    picture[:30] = moved(texture(128, 30), 1.5 * (time - 1001))
    return picture


@pytest.fixture
def damaged():
    rng = np.random.default_rng(0)
    plate(clean(frame) + GRAIN * rng.standard_normal((96, 128, 3), np.float32) for frame in range(1001, 1049))
    Path("in/a.1017.exr").unlink()
    for path in (Path("in/a.1030.exr"), Path("in/a.1031.exr")):
        path.write_bytes(path.read_bytes()[:30_000])
    return ["--bad-frames", "1017,1030-1031"]


def test_job_5_repair_of_damaged_frames(damaged):
    render("in", "out", *damaged)
    assert numbers("out") == list(range(1001, 1049))
    for frame in numbers("out"):
        picture = pixels("out", frame)
        if frame not in (1017, 1030, 1031):
            assert np.array_equal(picture, pixels("in", frame))
            continue
        ours, true = (centroid(np.maximum(one[36:56] - 0.3, 0)) for one in (picture, clean(frame)))
        assert ours == pytest.approx(true, abs=0.1)
        assert psnr(picture[:28], clean(frame)[:28], 6) > 36
        assert picture[FLAT].std() == pytest.approx(GRAIN, rel=0.1)


def test_job_5_listed_frames_are_never_read_under_a_retime(damaged, monkeypatch):
    from v3_plugin.media import still_reader

    read, opened = set(), still_reader.opened
    monkeypatch.setattr(still_reader, "opened", lambda path, frame: read.add(frame) or opened(path, frame))
    render("in", "out", *damaged, "--speed", "0.5", "--shutter", "0.5", "--frames", "1030-1063")
    assert {1016, 1018, 1029, 1032} <= read and not read & {1017, 1030, 1031}


@pytest.mark.parametrize(("listed", "frame"), [("1030-1031", 1017), ("1017,1030", 1031)])
def test_job_5_an_unlisted_bad_frame_stops_the_job_with_its_name(damaged, capsys, listed, frame):
    line = refusal(capsys, "render", "in", "out", "--bad-frames", listed)
    assert re.search(rf"a\.{frame}\.exr is .*--bad-frames {frame},", line)
    assert frame not in numbers("out")


def tasks_of(template):
    """Each task's arguments, filled in as a worker does. `tests/render/test_farm.py` runs a real one."""
    job = json.loads(Path(template).read_bytes())
    (step,) = job["steps"]
    Path("embedded.json").write_text(step["script"]["embeddedFiles"][0]["data"])
    known = {f"Param.{one['name']}": one["default"] for one in job["parameterDefinitions"]}
    known["Task.File.Settings"] = "embedded.json"

    def filled(word, chunk):
        return re.sub("{{(.*?)}}", lambda name: {**known, "Task.Param.Frames": chunk}[name[1]], word)

    return {
        chunk: [filled(word, chunk) for word in step["script"]["actions"]["onRun"]["args"]]
        for chunk in step["parameterSpace"]["taskParameterDefinitions"][0]["range"]
    }


def test_job_6_render_farm_chunks(ramp, capsys, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    v3("farm", ramp / "in", "out", "job.json", "--settings", ramp / "ramp.json", "--chunk", "7")
    tasks = tasks_of("job.json")
    assert (len(tasks), list(tasks)[-1]) == (29, "1197-1200")
    killed_writing(4, *tasks["1036-1042"])
    assert numbers("out") == [1036, 1037, 1038]
    for chunk in random.Random(0).sample(list(tasks), 29):
        v3(*tasks[chunk])
        assert ("3 kept" in capsys.readouterr().out) == (chunk == "1036-1042")
    assert same(pictures("out"), pictures(ramp / "out"))
    assert not list(Path("out").glob("*.partial"))
    assert stored("out", 1200)[0]["v3:sourceTime"] == "1074.75"
    for changes, kept in (([], True), (["--speed=0.3"], False)):
        v3("render", *changes, *tasks["1036-1042"][1:])
        assert ("7 kept" in capsys.readouterr().out) == kept


def test_job_6_a_worker_that_lacks_the_weights_says_so(ramp, capsys):
    from v3_plugin.field.model import shipped_model

    Path("own.safetensors").write_bytes(shipped_model("draft").to_bytes())
    v3("farm", ramp / "in", "out", "job.json", "--model", "own.safetensors")
    Path("own.safetensors").unlink()
    assert "own.safetensors" in refusal(capsys, *tasks_of("job.json")["1001-1010"])
    assert not numbers("out")


def test_job_6_a_worker_that_lacks_the_gpu_says_so(ramp, capsys):
    v3("farm", ramp / "in", "out", "job.json", "--device", "cuda")
    try:
        open_device("cuda")
    except DeviceError:
        assert re.search("GPU|CUDA", refusal(capsys, *tasks_of("job.json")["1001-1010"]))
        assert not numbers("out")
    else:
        pytest.skip("This machine has a GPU.")


@pytest.mark.stand_in
def test_job_6_devices_agree_within_a_thousandth_of_the_peak(ramp, device_name):
    render(ramp / "in", "out", *jobs.RAMP, "--frames", "1033", "--device", device_name)
    np.testing.assert_allclose(pixels("out", 1033)[..., :4], pixels(ramp / "out", 1033)[..., :4], atol=1e-3, rtol=1e-3)
