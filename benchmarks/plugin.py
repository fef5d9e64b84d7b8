"""What a 1080p frame costs through the OpenFX plug-in, beside `Shot.sample`. Prints a Markdown table. Needs Linux.

The host is the tests' stand-in in its Nuke mode, which hands over images without copying them. A frame's time covers
every action that Nuke calls for it, up to the pixels being in the host's image.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from v3_plugin import Shot

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from ofx.plates import moving
from ofx.stand_in import OK, Host, build, library_in, said

CASES = (("In-between", 5.5, 1.0), ("Real frame, zoom 2", 5.0, 2.0), ("In-between, zoom 2", 5.5, 2.0))


def through_plugin(host: Host) -> tuple[float, float]:
    """Seconds for the whole frame, and for hashing the images that it fetched, which is timed again alone."""
    events = host.do("render", 1)
    host.do("render", 0)  # The plug-in remembers its plan for the last frame, which playback would not have.
    assert said(events, "rendered")[0][1] == str(OK), host.log
    hashing = host.do("hash", *(frame for _, frame in said(events, "fetch")))
    return float(said(events, "seconds")[0][0]), float(said(hashing, "seconds")[0][0])


def direct(shot: Shot, source_time: float, zoom: float, out: np.ndarray | None) -> float:
    start = time.perf_counter()
    shot.sample(source_time, zoom=zoom, out=out)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=31)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    plate = moving(10, 1920, 1080)
    shot, out = Shot.from_arrays(plate, 1, linear=True, device=arguments.device), np.empty_like(plate[0])
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
    print(f"Medians of {arguments.runs} warm frames, timed in turn, on {shot.device} with {os.cpu_count()} cores.\n")
    print(
        "| 1080p RGBA | First frame, engine start included | Warm, less hashing | Hashing | `Shot.sample` | Ratio "
        "| `Shot.sample(out=)` | Ratio |\n|---|---|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        program = build(Path(folder, "build"), "-DCMAKE_BUILD_TYPE=Release")
        for name, source_time, zoom in CASES:
            with Host(program, library_in(), "nuke", folder, **inherited) as host:
                host.load(plate, 1)
                # A keyed speed, since reading a curve is part of what a frame costs.
                host.set(use_first_output_frame=1, first_output_frame=1 - int(4 * (source_time - 1)))
                host.set(speed={1: 0.25, 9: 1}, zoom=zoom, device=arguments.device)
                first, _ = through_plugin(host)
                np.testing.assert_array_equal(host.render(1).pixels, shot.sample(source_time, zoom=zoom))
                runs = []
                for _ in range(arguments.runs):
                    whole, hashing = through_plugin(host)
                    runs.append(
                        (whole - hashing, hashing, *(direct(shot, source_time, zoom, into) for into in (None, out)))
                    )
            warm, hashing, fresh, reused = (1000 * median(column) for column in zip(*runs, strict=True))
            print(
                f"| {name} | {first:.2f} s | {warm:.1f} ms | {hashing:.1f} ms | {fresh:.1f} ms | {warm / fresh:.2f} "
                f"| {reused:.1f} ms | {warm / reused:.2f} |"
            )


if __name__ == "__main__":
    main()
