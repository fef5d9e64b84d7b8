from fractions import Fraction

import av
import numpy as np
import pytest

from v3_plugin.errors import MediaError

NTSC = Fraction(24000, 1001)
PER_FRAME = 2002


def tone(hertz, count):
    return np.rint(16000 * np.sin(2 * np.pi * hertz / 48000 * np.arange(count))).astype(np.int16)[:, None]


@pytest.mark.parametrize(("name", "channels"), [("out.mov", 2), ("out.mkv", 6), ("out.mov", 8), ("out.mxf", 1)])
def test_speed_one_leaves_the_samples_untouched(tmp_path, files, rng, name, channels):
    sound = rng.integers(-32768, 32768, (6 * PER_FRAME, channels), np.int16)
    source = files.movie(tmp_path / "in.mov", 6, size=(256, 120), rate=NTSC, sound=sound)
    result = files.render(source, tmp_path / name, input_range=(2, 5))
    np.testing.assert_array_equal(files.sound(result), sound[2 * PER_FRAME :])


@pytest.mark.parametrize(("speed", "start", "frame"), [(0.25, 0, 16), (2, 0, 2), (-1, 7, 4), (-0.5, 7, 8)])
def test_a_click_stays_on_its_frame_and_the_length_is_exact(tmp_path, files, speed, start, frame):
    sound = np.zeros((8 * PER_FRAME, 2), np.int16)
    sound[4 * PER_FRAME] = 20000
    source = files.movie(tmp_path / "in.mov", 8, rate=NTSC, sound=sound)
    result = files.sound(files.render(source, tmp_path / "out.mov", speed=speed, start=start))
    assert len(result) == len(sound) / abs(speed)
    assert result[:, 0].argmax() == frame * PER_FRAME


@pytest.mark.parametrize(("hertz", "speed", "heard"), [(8000, 0.3, 2400), (3000, 2, 6000), (15000, 2, 0), (3000, 0, 0)])
def test_varispeed_is_band_limited_and_a_freeze_is_silent(tmp_path, files, hertz, speed, heard):
    source = files.movie(tmp_path / "in.mov", 8, sound=tone(hertz, 16000))
    result = files.sound(files.render(source, tmp_path / "out.mov", speed=speed, frames=range(3)))
    assert np.abs(result - tone(heard, 6000))[200:].max() <= 16


def test_a_late_start_is_kept(tmp_path, files):
    source = files.movie(tmp_path / "in.mkv", sound=np.full((2000, 1), 99, np.int16), sound_start=4800)
    assert np.flatnonzero(files.sound(files.render(source, tmp_path / "out.mov"))).tolist() == [*range(4800, 6800)]


def test_compressed_sound_stays_in_sync(tmp_path, files):
    sound = np.zeros((16000, 1), np.int16)
    sound[8000] = 30000
    source = files.movie(tmp_path / "in.mp4", 8, codec="libx264", sound=sound, sound_codec="aac")
    result = files.render(source, tmp_path / "out.mp4", speed=0.5)
    assert abs(files.sound(result).argmax() - 16000) <= 1
    with av.open(str(result)) as container:
        assert container.streams.audio[0].duration == 32000


def test_in_reverse_each_frame_keeps_its_own_sound(tmp_path, files):
    levels = 1000 * np.arange(1, 5, dtype=np.int16)
    source = files.movie(tmp_path / "in.mov", rate=NTSC, sound=levels.repeat(PER_FRAME)[:, None])
    result = files.sound(files.render(source, tmp_path / "out.mov", speed=-1, start=3))
    np.testing.assert_array_equal(result[PER_FRAME // 2 :: PER_FRAME, 0], levels[::-1])


def test_a_track_may_change_its_channels_midway(tmp_path, files):
    halves = []
    for half in (0, 1):
        sound = tone(1000, 24000).repeat(half + 1, 1)
        later = {"output_ts_offset": str(1 + half / 2), "mpegts_flags": "initial_discontinuity"}
        options = {"codec": "mpeg2video", "muxing": later, "sound": sound, "sound_codec": "aac"}
        halves.append(files.movie(tmp_path / f"{half}.ts", 12, **options).read_bytes())
    (tmp_path / "in.ts").write_bytes(b"".join(halves))
    result = files.sound(files.render(tmp_path / "in.ts", tmp_path / "out.mov"))
    assert len(result) == 48000
    assert result[:20000].std() > 5000 < result[28000:].std()


def test_a_track_that_cannot_be_decoded_is_left_out_with_a_warning(tmp_path, files, caplog):
    source = files.movie(tmp_path / "in.mov", sound=tone(1000, 8000))
    source.write_bytes(source.read_bytes().replace(b"sowt", b"zzzz"))
    assert len(files.frames(files.render(source, tmp_path / "out.mov"))) == 4
    assert "Sound track 1" in caplog.text


def test_a_disk_that_fills_under_the_scratch_file_is_reported(tmp_path, files):
    resource = pytest.importorskip("resource")
    source = files.movie(tmp_path / "in.mov", 48, sound=tone(1000, 96_000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in range(100_000, 300_000, 20_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(MediaError, match="free space"):
                files.render(source, tmp_path / "out.mov")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [source]
