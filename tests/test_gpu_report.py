"""The command that a GPU's owner runs, tried on the CPU with only the libraries that it promises to need."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from v3_plugin.kernels import open_device

COMMAND = Path(__file__).parents[1] / "benchmarks/gpu.py"


def report(tmp_path, *options):
    for library in ("av", "OpenImageIO", "PyOpenColorIO", "opentimelineio", "PySide6", "pytestqt"):
        (tmp_path / f"{library}.py").write_text("raise ImportError('not on this machine')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, COMMAND, tmp_path / "new folder", "--shrink", "30", *options]
    status = subprocess.run(command, env=environment, stdout=subprocess.DEVNULL).returncode
    return status, (tmp_path / "new folder/report.md").read_text(encoding="utf-8")


def test_the_report_has_every_target_and_the_suites_result(tmp_path):
    status, text = report(tmp_path, "--device", "cpu", "--tests", "collide or every_device")
    assert status == 0, text
    assert re.findall(r"\| [\d.]+ m[^|]+\| ([\d. ms]+) \|", text) == ["0.5 ms", "1.5 ms", "10", "50 ms"]
    assert re.search(r"## Conformance: passed.* [23] passed", text, re.DOTALL)


def test_without_a_gpu_it_fails_and_says_why(tmp_path):
    if open_device("auto").name == "cuda":
        pytest.skip("needs a machine without a usable GPU")
    status, text = report(tmp_path)
    assert status == 1 and "CUDA cannot be used" in text and "passed" not in text
