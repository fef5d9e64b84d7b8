"""1080p slowed 4x on the CPU, from cold, analysis included, beside the peers. Prints a Markdown table."""

import argparse
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from peers import minterpolate, mvtools

from v3_plugin import Shot
from v3_plugin.settings import QUALITIES
from v3_plugin.source import Picture
from v3_plugin.training.protocols import read_clip

FACTOR = 4


def v3(quality: str, frames: list[Picture], factor: int, keep: bool) -> tuple[float, list[Picture]]:
    start = time.perf_counter()
    with Shot.from_arrays(frames, quality=quality, device="cpu") as shot:
        for number in range((len(frames) - 1) * factor + 1):
            shot.sample(number / factor)
    return time.perf_counter() - start, []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds clips/matanyone-1080p")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--quick", action="store_true", help="leave out the two slowest: best and minterpolate")
    args = parser.parse_args()

    clip = read_clip(args.data / "clips/matanyone-1080p", 9)
    # Forward and back, each frame a pixel further along, so that no two are alike.
    frames = [np.roll(frame, shift, 1) for shift, frame in enumerate(clip + clip[-2::-1])]
    rivals = {"MVTools": mvtools, **{f"V3 {quality}": partial(v3, quality) for quality in QUALITIES[:2]}}
    slow = {} if args.quick else {"V3 best": partial(v3, "best"), "minterpolate": minterpolate}
    seconds: dict[str, list[float]] = {name: [] for name in rivals | slow}
    for round_number in range(args.rounds):
        for name, rival in (rivals if round_number else rivals | slow).items():
            seconds[name].append(rival(frames, FACTOR, False)[0])

    print("| Method | Output frames/s | Against MVTools |\n|---|---|---|")
    for name, taken in seconds.items():
        rate = ((len(frames) - 1) * FACTOR + 1) / median(taken)
        print(f"| {name} | {rate:.1f} | {median(seconds['MVTools']) / median(taken):.2f}x |")


if __name__ == "__main__":
    main()
