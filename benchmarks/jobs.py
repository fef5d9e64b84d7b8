"""Acceptance jobs 1, 2 and 4 at their real picture sizes, and 4K under a memory cap. Prints a Markdown table.

The checks are those of `tests/acceptance`. It needs Linux, and about 3 GB of temporary files.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stdout
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from acceptance import jobs
from acceptance.studio import numbers, pixels, plate, render
from known_pictures import pan, psnr

MEMORY_CAP = 8_000_000_000


def speed_ramp() -> str:
    """Output frames 1033 and 1041 of the ramp. The source before 1030 is listed as bad, and never made."""
    source, frames = jobs.ramp_plate(4096, 2160, range(1030, 1036)), (1033, 1041)
    for frame in frames:
        render(source, "out", *jobs.RAMP, "--bad-frames", "1001-1029", "--frames", frame)
    jobs.check_ramp("out", frames)
    return "Job 1: 2 frames of the ramp, 4096x2160 with 9 channels"


def slow_motion() -> str:
    render(jobs.log_movie(1920, 1080), "out.mov", "--speed", "0.25")
    jobs.check_slow_motion("out.mov")
    return "Job 2: 96 frames of 1080p ProRes to 384"


def punch_in() -> str:
    jobs.punch_in(1920, 1080)
    return "Job 4: 49 frames of 1080p EXR"


def capped() -> str:
    frames = [frame.astype(np.float16) for frame in pan(range(0, 20, 4), 4096, 2160, channels=4)]
    flags = [plate(frames[::2]), "out", "--speed", "0.5", "--zoom", "1002:1,1003:1.5", "--device", "cpu"]

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    subprocess.run([sys.executable, "-m", "v3_plugin", "render", *flags], check=True, stdout=sys.stderr, preexec_fn=cap)
    assert len(numbers("out")) == 6 and psnr(pixels("out", 1002).astype(np.float32), frames[1], 16) > 40
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    return (
        f"Failure 23: three 4K frames slowed and zoomed in 8 GB of address space; at most {peak / 1e9:.1f} GB resident"
    )


CASES = {"23": capped, "1": speed_ramp, "2": slow_motion, "4": punch_in}


def processor_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    chosen = parser.parse_args().only
    print("| Passed | Processor seconds, with making the input and checking |\n|---|---|")
    for case in chosen:
        started = processor_seconds()
        with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(sys.stderr):
            passed = CASES[case]()
        print(f"| {passed} | {processor_seconds() - started:.0f} |", flush=True)


if __name__ == "__main__":
    main()
