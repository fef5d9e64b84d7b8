import numpy as np
import pytest

from v3_plugin import V3Error
from v3_plugin.errors import MediaError
from v3_plugin.media import open_footage, open_output
from v3_plugin.render.job import render_files
from v3_plugin.settings import Settings
from v3_plugin.staging import staged


@pytest.fixture
def plate(tmp_path, files):
    for frame in (1, 2, 3):
        files.still(tmp_path / "plate" / f"a.{frame:04d}.png")
    return tmp_path / "plate"


def start(path, footage, frames=range(1, 3), size=(8, 6), codec=None):
    return open_output(path, footage, size=size, frames=frames, source_time=float, codec=codec)


@pytest.mark.parametrize("name", ["plate", "plate/a.%04d.png", "link", "plate/new/../a.####.png", "hard/b.#.png"])
def test_the_source_is_never_overwritten_even_outside_the_input_range(tmp_path, plate, name):
    (tmp_path / "link").symlink_to(plate)
    (tmp_path / "hard").mkdir()
    (tmp_path / "hard/b.2.png").hardlink_to(plate / "a.0001.png")
    with pytest.raises(MediaError, match="would overwrite the source"):
        start(tmp_path / name, open_footage(plate, frames=(3, 3)))


def test_a_movie_is_never_written_over_itself(tmp_path, files):
    source = files.movie(tmp_path / "in.mkv")
    with pytest.raises(MediaError, match="would overwrite the source"):
        files.render(source, source)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("out.xyz", {}, "cannot write"),
        ("out.png", {}, "is one still"),
        ("out.mp4", {"size": (17, 9)}, "even width and height"),
        ("out.mov", {"size": (17, 16), "codec": "h265"}, "even width"),
        ("out.mxf", {}, "at least 256x120"),
        ("out.mp4", {"codec": "prores"}, "cannot hold prores"),
        ("out.mov", {"codec": "mpeg"}, "no codec"),
        ("out.#.png", {"codec": "h264"}, "takes no codec"),
        ("out.#.webp", {"size": (20000, 2)}, "16383"),
        ("out.mov", {"frames": range(0)}, "no frames"),
        ("plate/a.0001.png/out.mov", {}, "cannot be written"),
    ],
)
def test_a_bad_output_is_refused_before_rendering(tmp_path, plate, name, arguments, message):
    with pytest.raises(V3Error, match=message):
        start(tmp_path / name, open_footage(plate), **arguments)
    assert list(tmp_path.iterdir()) == [plate]


def test_an_interrupt_leaves_the_older_movie_and_nothing_else(tmp_path, plate):
    older = tmp_path / "out.mov"
    older.write_bytes(b"older")
    footage = open_footage(plate)
    with pytest.raises(KeyboardInterrupt), start(older, footage) as output:
        output.write(1, footage.read(0))
        raise KeyboardInterrupt
    with pytest.raises(MediaError, match="1 of its 2 frames"), start(older, footage) as output:
        output.write(1, footage.read(0))
    assert older.read_bytes() == b"older"
    assert set(tmp_path.iterdir()) == {plate, older}


def test_leftovers_are_removed_but_not_another_chunks_file_in_progress(tmp_path, plate):
    stagings = [staged(tmp_path / f"out.{frame}.png") for frame in (2, 3)]
    leftover, in_progress = (staging.__enter__() for staging in stagings)
    leftover.touch()
    in_progress.touch()
    start(tmp_path / "out.#.png", open_footage(plate))
    assert set(tmp_path.iterdir()) == {plate, in_progress}


def test_a_still_that_fails_leaves_the_older_one_and_nothing_else(tmp_path, plate):
    older = tmp_path / "out.1.exr"
    older.write_bytes(b"older")
    with pytest.raises(MediaError), start(tmp_path / "out.#.exr", open_footage(plate)) as output:
        output.write(1, np.zeros((1, 1, 3), np.float32))
    assert older.read_bytes() == b"older"
    assert set(tmp_path.iterdir()) == {plate, older}


@pytest.mark.parametrize("suffix", ["exr", "png", "tif", "dpx", "jpg", "webp", "hdr", "mov", "mp4", "mkv"])
def test_a_full_disk_is_reported_and_spoils_no_finished_file(tmp_path, files, rng, suffix):
    resource = pytest.importorskip("resource")
    source = files.still(tmp_path / "in.tif", rng.integers(0, 255, (96, 128, 3), np.uint8))
    result = files.render(source, tmp_path / f"out.{suffix}")
    whole, limits = result.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (len(whole) // 2, len(whole) - 20):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(MediaError, match="cannot be written"):
                files.render(source, result)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.read_bytes() == whole
    assert set(tmp_path.iterdir()) == {source, result}


def test_guesses_and_losses_are_announced(tmp_path, files, caplog):
    source = files.movie(tmp_path / "in.mkv", pixel_format="yuva420p", colorspace=2, sound=np.ones((8000, 1), np.int16))
    files.render(source, tmp_path / "out.#.jpg")
    for words in ("Rec. 601, limited range", "channels A", "sound"):
        assert words in caplog.text


def test_the_source_is_not_lengthened_though_a_missing_frame_may_be_put_back(plate):
    with pytest.raises(MediaError, match=r"a\.0004\.png would lengthen the source"):
        start(plate, open_footage(plate), frames=range(4, 6))
    (plate / "a.0002.png").unlink()
    render_files(plate, plate, Settings(bad_frames="2", frames="2"))
    assert open_footage(plate).times == range(1, 4)
