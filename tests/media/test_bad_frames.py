import av
import numpy as np
import OpenImageIO as oiio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_pictures import dot

from v3_plugin.errors import MediaError, SettingsError
from v3_plugin.media import open_footage
from v3_plugin.render.job import render_files
from v3_plugin.settings import Settings


@pytest.fixture
def plate(tmp_path, files):
    """A dot that moves 2 pixels a frame over 1-8. Frame 3 is missing, and 5 and 6 are cut short."""
    for frame in (1, 2, 4, 5, 6, 7, 8):
        path = files.still(tmp_path / "plate" / f"a.{frame}.exr", dot(30 + 2 * frame, 32))
        if frame in (5, 6):
            path.write_bytes(path.read_bytes()[:40])
    return tmp_path / "plate"


def test_bad_end_frames_are_held_and_keep_their_own_timecode(tmp_path, files):
    for frame in (2, 3):
        image = oiio.ImageBuf(np.full((4, 4, 3), frame, np.float32))
        image.specmod().attribute("smpte:TimeCode", oiio.TypeTimeCode, (0x01000000 + frame, 7))
        image.write(str(tmp_path / f"a.{frame}.exr"))
    render_files(tmp_path / "a.#.exr", tmp_path / "out", Settings(bad_frames="1 4"))
    for frame, shown in zip((1, 2, 3, 4), (2, 2, 3, 3), strict=True):
        header, picture = files.stored(tmp_path / "out" / f"a.{frame}.exr")
        assert (picture.mean(), header.getattribute("smpte:TimeCode")) == (shown, (0x01000000 + frame, 7))


def test_a_listed_frame_of_a_movie_is_never_decoded(tmp_path, files):
    source = files.movie(tmp_path / "in.mov", 5)
    with av.open(str(source)) as container:
        packet = bytes(list(container.demux(video=0))[2])
    source.write_bytes(source.read_bytes().replace(packet, bytes(len(packet))))
    with open_footage(source) as movie, pytest.raises(MediaError, match="--bad-frames 2,"):
        movie.read(2)
    render_files(source, tmp_path / "out.mkv", Settings(bad_frames="2"))
    levels = [files.planes(frame)[0].mean() for frame in files.frames(tmp_path / "out.mkv")]
    assert levels == pytest.approx(np.linspace(levels[0], levels[4], 5), abs=1)


def test_a_list_that_cannot_be_meant_is_refused_or_noted(plate):
    for text in ("9-5", "1.5", "1-9x2"):
        with pytest.raises(SettingsError, match="Bad Frames"):
            Settings(bad_frames=text)
    with pytest.raises(MediaError, match="leaves none"):
        open_footage(plate, bad=Settings(bad_frames="1-8").bad_frames)
    assert "lists 1017," in open_footage(plate, bad=Settings(bad_frames="3,5,6,1017").bad_frames).notes[0]


@given(st.lists(st.tuples(st.integers(-20, 20), st.integers(0, 5))), st.sampled_from([",", ", ", ";", " "]))
def test_a_list_holds_just_the_frames_typed(spans, separator):
    listed = Settings(bad_frames=separator.join(f"{first}-{first + more}" for first, more in spans)).bad_frames
    typed = {first + step for first, more in spans for step in range(more + 1)}
    assert {frame for frame in range(-30, 30) if frame in listed} == typed
    assert Settings(bad_frames=str(listed)).bad_frames == listed
