import subprocess
import sys

import numpy as np
import OpenImageIO as oiio
import pytest

from v3_plugin.cli.main import main
from v3_plugin.settings_file import load_settings

RAMP = ["--speed", "1025:1,1041:0.25", "--frames", "1001-1200"]
EDL = """001 AX V C 01:00:00:10 01:00:00:12 10:00:00:00 10:00:00:04
M2 AX 012.0 01:00:00:10
002 AX V C 01:00:00:12 01:00:00:13 10:00:00:04 10:00:00:06
M2 AX 000.0 01:00:00:12
003 AX V C 01:00:00:12 01:00:00:15 10:00:00:06 10:00:00:09
M2 AX -024.0 01:00:00:12
"""
EDL_TIMES = [1011, 1011.5, 1012, 1012.5, 1013, 1013, 1013, 1012, 1011]
EDL_FLAGS = ["--source-timecode", "01:00:00:00"]


@pytest.fixture(scope="module")
def plate(tmp_path_factory):
    """Each frame's pixels are its number."""
    folder = tmp_path_factory.mktemp("plate")
    for frame in range(1001, 1097):
        oiio.ImageBuf(np.full((4, 4, 3), frame, np.float32)).write(str(folder / f"été.{frame}.exr"))
    return str(folder / "été.####.exr")


@pytest.fixture
def edl(tmp_path):
    (tmp_path / "cut.edl").write_text(EDL)
    return str(tmp_path / "cut.edl")


@pytest.fixture
def table(plate, capsys):
    def table(*flags):
        capsys.readouterr()
        assert main(["timing", plate, *flags]) == 0
        return {int(frame): float(time) for frame, time in map(str.split, capsys.readouterr().out.splitlines()[1:])}

    return table


def test_the_table_is_printed(table):
    times = table(*RAMP)
    assert (len(times), times[1025], times[1033], times[1041], times[1200]) == (200, 1025, 1031.5, 1035, 1074.75)


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.curve", "a.otio"])
@pytest.mark.parametrize(
    "flags",
    [
        RAMP,
        ["--speed", "1/3"],
        ["--input-speed", "1001:2,1096:0.7", "--frames", "1010-1030"],
        ["--frame-curve", "1001:1020,1005:1030,1009:1030,1020:1003,1021:1090", "--frames", "1001-1024"],
    ],
)
def test_every_kind_of_file_reads_back_to_the_same_times(plate, table, tmp_path, name, flags):
    path = str(tmp_path / name)
    assert main(["timing", plate, path]) == main(["timing", plate, path, *flags]) == 0
    assert table("--frame-curve", path) == pytest.approx(table(*flags), abs=1e-6, rel=0)


@pytest.mark.parametrize("name", ["a.csv", "a.otio", "a.exr", "a.edl"])
def test_no_other_file_is_replaced(plate, tmp_path, name):
    (tmp_path / name).write_text("frame,speed\n1,2\n")
    assert main(["timing", plate, str(tmp_path / name)]) == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["frame,speed\n1,2\n"]


@pytest.mark.parametrize("flag", ["--frame-curve", "--speed"])
def test_an_edl_renders_its_frames(plate, edl, tmp_path, flag):
    assert main(["render", plate, str(tmp_path / "o.####.exr"), flag, edl, *EDL_FLAGS, "--method", "blend"]) == 0
    files = sorted(tmp_path.glob("o.*.exr"))
    assert files[0].name == "o.1001.exr"
    assert [oiio.ImageBuf(str(path)).getpixel(1, 1)[0] for path in files] == pytest.approx(EDL_TIMES, abs=0.001)


def test_a_look_up_that_misses_the_source_is_refused(plate):
    assert main(["timing", plate, "--frame-curve", "1001:1,1002:2,1003:3"]) == 2


def test_the_input_range_numbers_the_output(edl, table):
    times = table("--frame-curve", edl, "--input-range", "1005-1020", "--source-timecode", "01:00:00:04")
    assert times == dict(enumerate(EDL_TIMES, 1005))


def test_saved_settings_hold_the_curve_and_not_the_timeline(plate, edl, table, tmp_path):
    saved = str(tmp_path / "a.json")
    assert main(["settings", saved, "--source", plate, "--frame-curve", edl, *EDL_FLAGS]) == 0
    (tmp_path / "cut.edl").unlink()
    assert load_settings(saved).frames == (1001, 1009)
    assert list(table("--settings", saved).values()) == EDL_TIMES


def test_opentimelineio_is_loaded_only_for_a_timeline(tmp_path):
    code = "import sys, v3_plugin.cli.main as m; m.main(sys.argv[1:]); assert 'opentimelineio' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, "settings", str(tmp_path / "a.json"), "--speed", "2"], check=True)
