import os
import subprocess
import sys

import cv2
import pytest
from panel.hands import read

from v3_plugin.cli.main import main

NO_DISPLAY = {
    name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
}


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=NO_DISPLAY, timeout=200)


def test_a_screenshot_has_the_picture_in_it(shot, tmp_path):
    saved = tmp_path / "window.png"
    done = python("-m", "v3_plugin", "preview", shot, "--detail", "0", "--at", "10", "--screenshot", saved)
    assert done.returncode == 0, done.stderr
    middle = cv2.imread(str(saved))[250:450, 400:700]
    assert middle.mean() == pytest.approx(read(shot, 10).mean(), abs=15)
    assert middle.std() > 10


def test_a_screenshot_of_a_problem_fails_with_it(tmp_path):
    done = python("-m", "v3_plugin", "preview", tmp_path / "none.mov", "--screenshot", tmp_path / "window.png")
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith("v3: There is no file")


def test_a_screenshot_never_replaces_the_source(shot, capsys):
    assert main(["preview", shot, "--screenshot", shot.replace("####", "0003")]) == 2
    assert "is a frame of" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can be without a display.")
def test_without_a_display_one_line_says_what_to_do(shot):
    done = python("-m", "v3_plugin", "preview", shot)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "desktop" in line) == (1, True)


def test_without_pyside_one_line_says_what_to_do(shot):
    script = "import sys; sys.modules['PySide6'] = None; from v3_plugin.cli.main import main; sys.exit(main())"
    done = python("-c", script, "preview", shot)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, ".[panel]" in line) == (1, True)


def test_the_panel_needs_only_pyside_and_the_standard_library():
    script = """
import sys
import PySide6.QtCore, PySide6.QtGui, PySide6.QtWidgets
before = set(sys.modules)
sys.modules["numpy"] = None
import v3_plugin.panel.app
new = {name.partition(".")[0] for name in sys.modules.keys() - before if sys.modules[name]}
print(*sorted(name for name in new - sys.stdlib_module_names if not name.startswith("_sysconfigdata")))
"""
    done = python("-c", script)
    assert done.stdout.split() == ["v3_plugin"], done.stderr
