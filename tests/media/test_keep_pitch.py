import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest

from v3_plugin.media import open_footage, open_output
from v3_plugin.media.keep_pitch import Stretcher
from v3_plugin.settings import Settings

NTSC = Fraction(24000, 1001)
RATE = 48000


def tone(hertz, count):
    return 0.4 * np.sin(2 * np.pi * hertz / RATE * np.arange(count))[:, None]


def pitch(samples):
    spectrum = np.abs(np.fft.rfft(samples[:, 0] * np.hanning(len(samples)), 1 << 20))
    return spectrum.argmax() * RATE / (1 << 20)


def stretch(samples, position, count):
    margin = 4 * RATE
    padded = np.pad(samples, ((margin, 3 * margin), (0, 0)))
    return Stretcher(lambda first, stop: padded[first + margin : stop + margin], position, RATE, 0).read(0, count)


def render(source, destination, **typed):
    """The sound of a job, under blank pictures."""
    settings = Settings(**{"sound": "keep-pitch", **typed})
    with open_footage(source) as footage:
        timing = settings.time_map(footage.first, footage.last, footage.rate)
        job = {"frames": settings.output_frames(timing), "source_time": timing.unheld_time, "rate": settings.fps}
        with open_output(destination, footage, size=footage.layout.frame[2:], sound=settings.sound, **job) as output:
            for frame in job["frames"]:
                output.write(frame, np.zeros(footage.layout.shape, np.float32))
    return destination


@pytest.mark.parametrize(("channels", "typed"), [(1, {}), (6, {}), (2, {"fps": 25, "keep": "duration"})])
def test_speed_one_leaves_the_samples_untouched(tmp_path, files, rng, channels, typed):
    sound = rng.integers(-32768, 32768, (12012, channels), np.int16)
    source = files.movie(tmp_path / "in.mov", 6, rate=NTSC, sound=sound)
    np.testing.assert_array_equal(files.sound(render(source, tmp_path / "out.mov", **typed))[:12012], sound)


def test_in_reverse_each_frame_keeps_its_own_sound(tmp_path, files):
    levels = 1000 * np.arange(1, 5, dtype=np.int16)
    source = files.movie(tmp_path / "in.mov", sound=levels.repeat(2000)[:, None])
    result = files.sound(render(source, tmp_path / "out.mov", speed=-1))
    np.testing.assert_array_equal(result[1000::2000, 0], levels[::-1])


def test_the_pitch_survives_a_change_of_sample_rate(tmp_path, files, monkeypatch):
    monkeypatch.setattr("v3_plugin.media.sound._encoding", lambda *_: ("pcm_s16le", 24000))
    source = files.movie(tmp_path / "in.mov", 8, sound=np.rint(32767 * tone(1000, 16000)).astype(np.int16))
    result = files.sound(render(source, tmp_path / "out.mov", speed=0.5))
    assert (len(result), pitch(result) / 2) == (16000, pytest.approx(1000, abs=1))


def test_none_writes_no_track(tmp_path, files):
    source = files.movie(tmp_path / "in.mov", sound=np.ones((8000, 1), np.int16))
    with av.open(str(render(source, tmp_path / "out.mov", sound="none"))) as container:
        assert not container.streams.audio


MAPS = {
    "quarter": (lambda n: n / 4, 4 * RATE),
    "conform": (lambda n: n * 1001 / 960, 46000),
    "triple": (lambda n: 3 * n, RATE // 3),
    "ramp": (lambda n: n - 0.375 * n * n / 76800, 76800),
    "reverse": (lambda n: RATE - n / 2, 2 * RATE),
}


@pytest.mark.parametrize("hertz", [60, 440, 5000])
@pytest.mark.parametrize("name", MAPS)
def test_a_tone_keeps_its_pitch_its_level_and_its_place_between_the_speakers(name, hertz):
    position, count = MAPS[name]
    result = stretch(tone(hertz, RATE) * [1, -0.5], position, count)[count // 8 : -count // 8]
    assert pitch(result) == pytest.approx(hertz, rel=0.002)
    levels = result[: len(result) // 2400 * 2400, 0].reshape(-1, 2400).std(axis=1)
    np.testing.assert_allclose(levels, 0.4 / np.sqrt(2), rtol=0.02)
    np.testing.assert_allclose(result[:, 1], -0.5 * result[:, 0], atol=1e-12)


@pytest.mark.parametrize("name", MAPS)
def test_clicks_over_a_background_are_each_heard_once_and_on_time(name, rng):
    position, count = MAPS[name]
    sound = tone(220, RATE) / 8 + rng.normal(0, 0.003, (RATE, 1))
    clicks = np.arange(5000, 44000, 7000) + rng.integers(0, 1000, 6)
    sound[clicks] = 0.9
    result = stretch(sound, position, count)[:, 0]
    heard = np.flatnonzero(result > 0.15)
    np.testing.assert_allclose(sorted(position(heard)), clicks, atol=3)
    np.testing.assert_allclose(result[heard], 0.9)


@pytest.mark.parametrize("speed", [0.1, 0.25, 2])
def test_a_dull_thump_in_hiss_is_heard_once(speed, rng):
    sound = rng.normal(0, 0.02, (RATE // 2, 1))
    sound[12000:12240, 0] += 0.5 * np.hanning(240)
    heard = np.flatnonzero(stretch(sound, lambda n: n * speed, int(len(sound) / speed)) > 0.2)
    assert np.ptp(heard) < 240
    assert heard.mean() * speed == pytest.approx(12120, abs=120)


def test_noise_keeps_its_level(rng):
    assert stretch(rng.normal(0, 0.1, (RATE, 2)), lambda n: n / 2, RATE).std() == pytest.approx(0.1, rel=0.03)


def test_a_freeze_is_silent_and_what_follows_is_untouched(rng):
    sound = rng.normal(0, 0.1, (RATE, 1))
    result = stretch(sound, lambda n: np.interp(n, [0, 10000, 20000, 40000], [0, 10000, 10000, 30000]), 30000)
    assert not result[11600:18400].any()
    np.testing.assert_array_equal(result[:9900], sound[:9900])
    np.testing.assert_array_equal(result[21000:], sound[11000:20000])


def test_memory_does_not_grow_with_length():
    stretcher = Stretcher(lambda first, stop: np.sin(np.arange(first, stop) / 9)[:, None], lambda n: 0.9 * n, 8000, 0)
    tracemalloc.start()
    for first in range(0, 200_000, 2000):
        stretcher.read(first, first + 2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 800_000
