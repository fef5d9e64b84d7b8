import subprocess
import sys

import pytest

from v3_plugin.errors import MediaError, SettingsError
from v3_plugin.media import open_footage


@pytest.mark.parametrize(
    "spelling", ["кадр 50%.####.PNG", "кадр 50%.%04d.PNG", "кадр 50%.#.PNG", "кадр 50%.1000.PNG", ""]
)
def test_a_sequence_opens_however_it_is_spelt(tmp_path, files, spelling):
    folder = tmp_path / "été 镜头"
    for frame in (999, 1000, 1001):
        files.still(folder / f"кадр 50%.{frame:04d}.PNG")
    for stray in ("Thumbs.db", "._кадр 50%.1000.PNG", "poster.jpg"):
        (folder / stray).write_bytes(b"stray")
    footage = open_footage(folder / spelling)
    assert (footage.first, footage.last, footage.times) == (999, 1001, range(999, 1002))
    files.render(folder / spelling, tmp_path / "новый")
    assert sorted(path.name for path in (tmp_path / "новый").iterdir())[0] == "кадр 50%.0999.PNG"


@pytest.mark.parametrize(
    ("names", "first"),
    [
        (["8.png", "9.png", "10.png"], 8),
        (["a_v2.-001.png", "a_v2.0000.png", "a_v2.0001.png"], -1),
        (["a-1.png", "a-2.png", "a-3.png"], 1),
        (["f01_left.png", "f02_left.png", "f03_left.png"], 1),
    ],
)
def test_frames_are_ordered_by_the_last_number_in_their_names(tmp_path, files, names, first):
    for name in names:
        files.still(tmp_path / name)
    assert open_footage(tmp_path).times == range(first, first + 3)


def test_two_sequences_in_a_folder_are_listed(tmp_path, files):
    files.still(tmp_path / "a.01.png")
    files.still(tmp_path / "b.001.png")
    with pytest.raises(MediaError, match=r"a\.##\.png, b\.###\.png"):
        open_footage(tmp_path)


def test_only_the_input_range_is_required(tmp_path, files):
    for frame in (1, 2, 4):
        files.still(tmp_path / f"a.{frame}.png")
    (tmp_path / "a.4.png").write_bytes(b"damaged")
    with pytest.raises(MediaError, match=r"a\.3\.png is missing"):
        open_footage(tmp_path)
    assert open_footage(tmp_path, frames=(1, 2)).read(1).shape == (6, 8, 3)
    with pytest.raises(MediaError, match="has frames 1-4"):
        open_footage(tmp_path, frames=(1, 9))
    with pytest.raises(SettingsError):
        open_footage(tmp_path, frames=(2, 1))


@pytest.mark.parametrize("name", ["none.mov", "none.####.exr", "no/none.1.exr", "none", "notes.txt", ""])
def test_a_name_with_no_footage_is_refused(tmp_path, name):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(MediaError, match=str(tmp_path)):
        open_footage(tmp_path / name)


@pytest.mark.parametrize(("kind", "unused"), [("still", "av"), ("movie", "OpenImageIO")])
def test_only_the_library_in_use_is_loaded_and_any_locale_works(tmp_path, files, kind, unused):
    path = getattr(files, kind)(tmp_path / ("é.png" if kind == "still" else "é: 50%d.mkv"))
    code = (
        "import sys, v3_plugin.media as m; m.open_footage(sys.argv[1]).read(0); assert sys.argv[2] not in sys.modules"
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-c", code, path, unused], check=True, env=ascii_only)
