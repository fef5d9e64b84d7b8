from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from v3_plugin.errors import SettingsError
from v3_plugin.render.job import render_files
from v3_plugin.settings import Settings
from v3_plugin.timing.timecode import Timecode

FILM = Fraction(24000, 1001)
RATES = st.sampled_from([FILM, Fraction(24), Fraction(25), Fraction(30000, 1001), Fraction(60)])


@pytest.mark.parametrize(
    ("typed", "rate"), [("23.976", FILM), ("23.98", FILM), ("59.94", Fraction(60000, 1001)), ("24", 24), ("12.5", 12.5)]
)
def test_a_typed_rate_means_the_exact_one(typed, rate):
    assert Settings(fps=typed, keep="frames").fps == rate


@given(RATES, RATES, st.integers(1, 500), st.sampled_from(["speed", "input_speed"]), st.integers(1, 4))
def test_the_duration_is_kept_to_within_a_frame(old, new, count, timing, slowed):
    frames = Settings(fps=new, keep="duration", **{timing: Fraction(1, slowed)}).time_map(1, count, old).frames
    assert 0 <= len(frames) / new - slowed * count / old < 1 / new


@pytest.mark.parametrize(
    ("keep", "count", "samples", "click"), [("duration", 26, 49920, 24024), ("frames", 24, 46080, 23040)]
)
def test_a_movies_sound_timecode_and_rate_follow(tmp_path, files, keep, count, samples, click):
    sound = np.zeros((24 * 2002, 1), np.int16)
    sound[12 * 2002] = 20000
    source = files.movie(tmp_path / "in.mov", 24, rate=FILM, sound=sound, timecode="01:00:00:12")
    render_files(source, out := tmp_path / "out.mov", Settings(fps="25", keep=keep, method="blend"))
    with av.open(str(out)) as container:
        video = container.streams.video[0]
        assert (float(video.average_rate), video.frames, video.metadata["timecode"]) == (25, count, "01:00:00:12")
    heard = files.sound(out)
    assert (len(heard), heard.argmax()) == (samples, click)
    assert keep == "frames" or np.array_equal(heard[: len(sound)], sound)


@pytest.mark.parametrize("suffix", ["exr", "dpx"])
def test_headers_of_stills_count_at_the_new_rate(tmp_path, files, suffix):
    render_files(files.movie(tmp_path / "in.mov", 3, timecode="01:00:00:23"), tmp_path / f"a.#.{suffix}", Settings())
    render_files(tmp_path / f"a.#.{suffix}", tmp_path / "out", Settings(fps=25, keep="frames"))
    headers = [files.stored(tmp_path / "out" / f"a.{frame}.{suffix}")[0] for frame in range(3)]
    assert [header.getattribute("smpte:TimeCode")[0] for header in headers] == [0x01000023, 0x01000024, 0x01000100]
    assert headers[0].get_float_attribute("FramesPerSecond" if suffix == "exr" else "dpx:FrameRate") == 25


def test_stills_with_no_rate_need_one_to_keep_their_duration(tmp_path, files):
    source = files.still(tmp_path / "a.png")
    with pytest.raises(SettingsError, match="--input-fps"):
        render_files(source, tmp_path / "out", Settings(fps=50, keep="duration"))
    assert len(render_files(source, tmp_path / "out", Settings(fps=50, keep="duration", input_fps=25)).frames) == 2


@pytest.mark.parametrize(
    ("rate", "label"), [("60000/1001", "00:01:00;04"), ("30", "00:01:00:02"), ("25", "00:01:00:01")]
)
def test_drop_frame_lasts_only_where_it_means_something(rate, label):
    assert str(Timecode(0, 1, 0, 2, True).at_rate(Fraction(30000, 1001), Fraction(rate))) == label


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"fps": 25}, "--keep duration .* --keep frames"),
        ({"keep": "frames"}, "--fps"),
        ({"fps": 0, "keep": "frames"}, "Output Rate"),
        ({"fps": 25, "keep": "duration", "frame_curve": 1}, "--keep frames"),
    ],
)
def test_an_unclear_conform_is_refused(values, message):
    with pytest.raises(SettingsError, match=message):
        Settings(**values)
