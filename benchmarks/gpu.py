"""Runs the conformance suite and the benchmarks on a GPU, and writes report.md. Exits with 1 if either fails.

It needs torch, CuPy, NumPy, OpenCV and safetensors, with pytest and Hypothesis for the suite. Where V3 is not
installed, it builds this checkout in a temporary folder, with scikit-build-core, CMake and a C++ compiler.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
SUITE = (
    "kernels/test_conformance.py",
    "kernels/test_display.py",
    "kernels/test_encoder_kernels.py",
    "kernels/test_matching.py",
    "shot/test_caching.py",
    "shot/test_devices.py",
    "shot/test_geometry.py",
    "shot/test_light.py",
)
TESTS_OF = {"cuda": "cuda", "cpu": "(cpu or avx2 or baseline) and not (cuda or stand-in)"}
BUILD_SECONDS, SUITE_SECONDS, SPEED_SECONDS = 120, 230, 220
"""Together, under ten minutes."""


class Outcome(NamedTuple):
    passed: bool
    output: str
    errors: str


def run(arguments: Sequence[str | Path], seconds: float, work: Path) -> Outcome:
    """Python, in a process of its own, so that a fault on the GPU ends only that part. It sees a build in `work`."""
    paths = filter(None, (str(work / "site"), os.environ.get("PYTHONPATH")))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # pytest-qt, for one, stops a run where there is no Qt.
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "replace"}
    with subprocess.Popen([sys.executable, *arguments], cwd=work, env=environment, **pipes) as process:
        try:
            output, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            process.kill()
            output, errors = process.communicate()
            errors += f"\nStopped after {seconds} s."
    return Outcome(process.returncode == 0, output.strip(), errors.strip())


def quoted(*texts: str) -> str:
    return "\n".join(f"    {line}" for text in texts for line in text.splitlines()[-200:])


def make_report(args: argparse.Namespace, work: Path) -> tuple[bool, list[str]]:
    if not getattr(find_spec("v3_plugin"), "origin", None):
        options = "--no-index", "--no-deps", "--no-build-isolation", f"--config-settings=build-dir={work / 'build'}"
        build = run(["-m", "pip", "install", "-q", *options, "--target", work / "site", ROOT], BUILD_SECONDS, work)
        if not build.passed:
            return False, ["## The build failed", quoted(build.output, build.errors)]
    speed = run([ROOT / "benchmarks/gpu_speed.py", args.device, str(args.shrink)], SPEED_SECONDS, work)
    if not speed.output:  # The device did not open, so its tests would all be skipped.
        return False, ["## Nothing ran", quoted(speed.errors)]
    chosen = f"({TESTS_OF[args.device]}) and ({args.tests})"
    options = "-q", "--tb=short", "-o", f"cache_dir={work / 'cache'}", "-k", chosen
    suite = run(["-m", "pytest", *options, *(ROOT / "tests" / name for name in SUITE)], SUITE_SECONDS, work)
    return speed.passed and suite.passed, [
        speed.output,
        *([] if speed.passed else ["The benchmarks stopped:", quoted(speed.errors)]),
        f"## Conformance: {'passed' if suite.passed else 'FAILED'}",
        quoted(suite.output, suite.errors),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write report.md")
    parser.add_argument("--device", choices=TESTS_OF, default="cuda")
    parser.add_argument(
        "--shrink", type=int, choices=range(1, 33), default=1, metavar="N", help="divide sizes and runs by N"
    )
    parser.add_argument("--tests", default="test", metavar="WORDS", help="run only these tests, as with pytest's -k")
    args, started = parser.parse_args(), time.monotonic()
    args.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        passed, parts = make_report(args, Path(work))
    report = "\n\n".join([f"# V3 on {args.device}", *parts, f"This took {time.monotonic() - started:.0f} s.\n"])
    (args.folder / "report.md").write_text(report, encoding="utf-8")
    print(report)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
