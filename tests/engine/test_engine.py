import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ofx.plates import moving

from v3_plugin import Shot, open_shot
from v3_plugin.engine.client import Engine, default_executable
from v3_plugin.engine.limits import read_limits
from v3_plugin.engine.protocol import EngineError
from v3_plugin.engine.version import check_model_version, model_version
from v3_plugin.errors import AbortedError, MediaError, ModelError, SettingsError
from v3_plugin.field.model import shipped_model
from v3_plugin.view import Window


def test_each_source_frame_crosses_once_whatever_its_number_or_node(engine, make_clip, pixels):
    plate, clip = make_clip(seed=7)
    before = engine.info().frames_received
    for frame in range(1, 13):
        picture = engine.render({"speed": 0.5}, frame, clip)
        assert_array_equal(pixels(picture), Shot.from_arrays(plate, 1).sample(0.5 + frame / 2))
    engine.render({"speed": 0.25, "treat_as": "data"}, 106, {100 + number: image for number, image in clip.items()})
    assert engine.info().frames_received - before == len(clip)


def test_memory_and_threads_stay_within_their_limits_and_change_no_pixel(monkeypatch, make_clip, pixels):
    monkeypatch.setenv("V3_MEMORY", "1M")
    monkeypatch.setenv("V3_THREADS", "1")
    plate, clip = make_clip(24, width=96, height=64)
    shot = Shot.from_arrays(plate, 1)
    with Engine() as engine:
        for frame in range(2, 48, 4):
            assert_array_equal(pixels(engine.render({"speed": 0.5}, frame, clip)), shot.sample(0.5 + frame / 2))
            assert engine.info().cached_bytes + plate[0].nbytes <= 2**20
        assert engine.info()[2:4] == (2**20, 1)
        for too_much in ({"scale": 8}, {"shutter": 24}):
            with pytest.raises(SettingsError, match="raise V3_MEMORY"):
                engine.render(too_much, 12, clip)


@pytest.mark.parametrize(("text", "size"), [("8G", 2**33), ("512 MiB", 2**29), ("1.5gb", 3 * 2**29)])
def test_memory_is_given_with_its_unit(text, size):
    assert read_limits({"V3_MEMORY": text}) == (size, None)


@pytest.mark.parametrize(
    ("name", "text"), [("V3_MEMORY", "8"), ("V3_MEMORY", "0G"), ("V3_THREADS", "0"), ("V3_THREADS", "many")]
)
def test_a_limit_that_makes_no_sense_is_named_at_every_request(monkeypatch, name, text):
    monkeypatch.setenv(name, text)
    with Engine() as engine:
        for _ in range(2):
            with pytest.raises(SettingsError, match=f"{name} is '{text}'"):
                engine.info()


def test_an_abort_stops_the_picture_and_no_later_one(engine, make_clip, pixels):
    plate, clip = make_clip(seed=8)
    engine.render({"shutter": 100}, 3, clip)
    fetched = threading.Event()

    class Watched(dict):
        def get(self, frame):
            if frame == len(self):
                fetched.set()
            return super().get(frame)

    endless = {"shutter": 100, "zoom": lambda frame: 0.5 + frame / 200, "scale": 40}
    with ThreadPoolExecutor(1) as thread:
        picture = thread.submit(engine.render, endless, 3, Watched(clip))
        assert fetched.wait(60)
        with pytest.raises(TimeoutError):
            picture.result(0.3)  # By now the engine is past its questions and at work.
        engine.abort()
        with pytest.raises(AbortedError):
            picture.result()
    engine.abort()
    assert_array_equal(pixels(engine.render({}, 3, clip)), plate[2])


def test_a_crash_is_reported_and_the_next_call_starts_another_engine():
    with Engine() as engine:
        pid = engine.info().pid

        def speed(frame):
            if frame == 1.5:
                os.kill(pid, signal.SIGKILL)
            return 1

        with pytest.raises(EngineError, match="engine stopped"):
            engine.plan({"speed": speed}, 3, (1, 6))
        second = engine.info().pid
        assert second != pid
    with pytest.raises(ProcessLookupError):
        os.kill(second, 0)


def test_a_missing_engine_is_named(tmp_path):
    with pytest.raises(EngineError, match="absent, does not start"):
        Engine(tmp_path / "absent").info()


def test_an_engine_started_by_hand_says_what_it_is_for():
    done = subprocess.run([default_executable()], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, "v3 doctor" in done.stderr) == (1, True)


def write_plate(folder, seed):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(moving(4, seed=seed), 1001):
        cv2.imencode(".png", np.uint8(255 * frame[..., :3]))[1].tofile(folder / f"кадр 50%.{number}.png")
    return folder / "кадр 50%.####.png"


def test_a_shot_opens_by_path_and_is_read_afresh_when_opened_again(engine, tmp_path, pixels):
    for seed in (1, 2):
        path = write_plate(tmp_path / "été", seed)
        assert engine.open(path)[:6] == (1001, 1004, 48, 32, ("R", "G", "B"), False)
        with open_shot(path) as shot:
            expected = shot.sample(1002.125, scale=0.5)
        settings = {"speed": "25%", "scale": "1/2"}
        assert_array_equal(pixels(engine.picture(path, 1005.5, settings)), expected)
        part = engine.picture(path, 1005.5, settings, Window(4, 2, 10, 6))
        np.testing.assert_allclose(pixels(part), expected[2:8, 4:14], atol=1e-5)


def test_errors_keep_their_kind_and_leave_the_engine_running(engine, tmp_path, make_clip):
    pid, path = engine.info().pid, write_plate(tmp_path, 1)
    with pytest.raises(MediaError, match="There is no file"):
        engine.open(tmp_path / "absent.mov")
    with pytest.raises(SettingsError, match="no setting 'sped'"):
        engine.picture(path, 1001, {"sped": "1"})
    with pytest.raises(SettingsError, match="The output is 0x5"):
        engine.picture(path, 1001, window=Window(0, 0, 0, 5))
    with pytest.raises(SettingsError, match="no parameter 'sped'"):
        engine.plan({"sped": 1}, 1, (1, 6))
    with pytest.raises(SettingsError, match="Quality is 3"):
        engine.plan({"quality": 3}, 1, (1, 6))
    with pytest.raises(SettingsError, match="shorten Shutter Time"):
        engine.plan({"speed": 100, "shutter": 100}, 100, (1, 10**6))
    assert engine.info().pid == pid


def test_a_saved_version_is_compared_only_where_the_picture_depends_on_it():
    saved = model_version().replace(shipped_model("best").digest, "older")
    check_model_version(saved, "standard", None)
    for version, quality in ((saved, "best"), (model_version().replace("maths:", "maths:0"), "draft"), ("?", "draft")):
        with pytest.raises(ModelError, match="Use Installed Model"):
            check_model_version(version, quality, None)


def test_the_client_and_the_parameters_need_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import v3_plugin.engine.client, v3_plugin.engine.parameters; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if not name.startswith("_sysconfig")] == ["v3_plugin"]
