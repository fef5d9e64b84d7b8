import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from v3_plugin.cli.flags import settings_table
from v3_plugin.cli.main import main
from v3_plugin.render import demo_shot

PLATE, OUT = "plate.####.png", "out/slow.####.png"


@pytest.fixture(autouse=True)
def plate(tmp_path, monkeypatch):
    """Frames 1001-1006 of a texture that moves two pixels a frame, in the working folder."""
    monkeypatch.chdir(tmp_path)
    texture = cv2.resize(np.random.default_rng(1).integers(0, 256, (12, 20, 3), np.uint8), (80, 48))
    for index in range(6):
        cv2.imwrite(f"plate.{1001 + index}.png", texture[:, 2 * index : 2 * index + 64])
    Path("out").mkdir()


def render(*words):
    return main(["render", *words])


def written():
    return sorted(path.name for path in Path("out").iterdir())


def shows(output_frame, source_frame):
    return np.array_equal(cv2.imread(f"out/slow.{output_frame}.png"), cv2.imread(f"plate.{source_frame}.png"))


def test_half_speed_keeps_the_real_frames_and_says_what_it_wrote(capfd):
    assert render(PLATE, OUT, "--speed", "50%") == 0
    assert written() == [f"slow.{frame}.png" for frame in range(1001, 1013)]
    assert all(shows(1001 + 2 * index, 1001 + index) for index in range(6))
    assert shows(1012, 1006)
    said, complaints = capfd.readouterr()
    assert said.startswith(f"Wrote {OUT}: 12 frames (1001 to 1012), 64x48")
    assert (said.count("\n"), complaints) == (1, "")


def test_negative_values_work_as_typed():
    assert render(PLATE, OUT, "--speed", "-1/2", "--center", "-0.1,0.5", "--input-range", "1002-1004") == 0
    assert len(written()) == 6
    assert shows(1002, 1004)
    assert shows(1006, 1002)


def test_a_movie_goes_out_and_comes_back_at_its_size_and_length():
    assert render(PLATE, "slow.mov", "--speed", "1/3", "--size", "32x24") == render("slow.mov", OUT) == 0
    assert len(written()) == 18
    assert cv2.imread(f"out/{written()[0]}").shape == (24, 32, 3)


def test_what_the_output_cannot_hold_is_noted(capfd):
    cv2.imwrite("rgba.png", np.full((16, 16, 4), 200, np.uint8))
    assert render("rgba.png", "out/flat.mp4") == 0
    assert capfd.readouterr().err.startswith("v3: note: ")


def test_a_centre_typed_in_pixels_is_noted(capfd):
    assert render(PLATE, OUT, "--zoom", "0.5", "--center", "32,24") == 0
    assert "fractions" in capfd.readouterr().err


def test_a_render_needs_no_stderr(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert render(PLATE, OUT) == 0
    sys.stderr.close()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["none.mov", OUT], "none.mov"),
        ([PLATE, OUT, "--speed", "nan"], "Output Speed: 'nan'"),
        ([PLATE, OUT, "--speed", "0"], "--frames"),
        ([PLATE, OUT, "--sped", "1"], "--sped"),
        ([PLATE, OUT, "--method", "magic"], "frame, blend, motion"),
        ([PLATE, OUT, "--input-range", "1-6"], "1001"),
        ([PLATE], "OUTPUT"),
        (["", OUT], "empty name"),
        ([PLATE, ""], "empty name"),
        ([PLATE, PLATE], "plate"),
    ],
)
def test_a_bad_command_gets_one_line_and_writes_nothing(capfd, words, message):
    assert render(*words) != 0
    said, complaints = capfd.readouterr()
    assert (said, complaints.count("\n"), written()) == ("", 1, [])
    assert message in complaints


@pytest.mark.parametrize("damage", ["truncated", "another size"])
def test_a_bad_frame_gets_one_line_and_leaves_no_movie(capfd, damage):
    frame = Path("plate.1005.png")
    if damage == "truncated":
        frame.write_bytes(frame.read_bytes()[:500])
    else:
        cv2.imwrite(frame.name, np.zeros((8, 8, 3), np.uint8))
    assert render(PLATE, "out/slow.mov", "--speed", "0.5") == 1
    complaints = capfd.readouterr().err
    assert (complaints.count("\n"), written()) == (1, [])
    assert frame.name in complaints


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals to another process.")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_stopped_render_cleans_up(name, request):
    number = signal.Signals[name]
    inherited = signal.signal(number, signal.SIG_DFL)  # The tests themselves may be under nohup.
    request.addfinalizer(lambda: signal.signal(number, inherited))
    command = [sys.executable, "-m", "v3_plugin", "render", PLATE, "out/slow.mov", "--speed", "1e-5"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            deadline = time.monotonic() + 60
            while not written() and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.05)
            time.sleep(0.3)
            process.send_signal(number)
            complaints = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, complaints, written()) == (128 + number, "v3: stopped before the end.\n", [])


def test_help_imports_nothing_heavy():
    code = "import sys; from v3_plugin.cli.main import main\ntry: main(['--help'])\nfinally: print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "render" in words
    assert not {"numpy", "cv2", "torch", "av", "OpenImageIO", "tqdm"} & set(words)


def test_the_demo_renders_and_says_where_to_look(capfd, monkeypatch):
    monkeypatch.setattr(demo_shot, "FRAMES", 2)
    assert main(["demo", "out"]) == 0
    assert written() == ["after.mp4", "before.mp4", "source"]
    assert "after.mp4" in capfd.readouterr().out.splitlines()[-1]


def test_the_manuals_table_of_settings_is_current():
    manual = (Path(__file__).parents[2] / "docs" / "render.md").read_text(encoding="utf-8")
    assert f"\n\n{settings_table()}\n\n" in manual, f"Put this table in docs/render.md:\n{settings_table()}"


def test_a_closed_pipe_does_not_spoil_a_finished_job(tmp_path):
    cv2.imwrite(str(tmp_path / "in.png"), np.zeros((8, 8, 3), np.uint8))
    command = [sys.executable, "-m", "v3_plugin", "render", tmp_path / "in.png", tmp_path / "out.png"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_an_empty_flag_unsets_a_saved_setting_and_nothing_else():
    assert main(["settings", "a.json", "--codec", "h264", "--matte", "gone.mov", "--frames", "1001"]) == 0
    assert render(PLATE, OUT, "--settings", "a.json", "--codec", "", "--matte", "") == 0
    assert written() == ["slow.1001.png"]
    assert render(PLATE, OUT, "--frames", "") == render(PLATE, OUT, "--settings", "a.json", "--speed", "") == 2
