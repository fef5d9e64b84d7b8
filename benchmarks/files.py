"""The whole command, files in to files out, on the CPU. Prints Markdown tables."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import OpenImageIO as oiio
from peers import MINTERPOLATE

from v3_plugin.kernels.cpu import core_count
from v3_plugin.render.job import open_job
from v3_plugin.settings import Settings
from v3_plugin.source import Picture
from v3_plugin.training.protocols import read_clip
from v3_plugin.transfer import to_linear

FACTOR, RATE = 4, 24
PRORES = ["-c:v", "prores_aw", "-profile:v", "3", "-pix_fmt", "yuv422p10le"]
FFMPEG = ["ffmpeg", "-v", "error", "-y"]


def played(clip: list[Picture], count: int) -> list[Picture]:
    """Forward and back, each frame a pixel further along, so that no two are alike."""
    loop = clip + clip[-2:0:-1]
    return [np.roll(loop[number % len(loop)], number, 1) for number in range(count)]


def make_prores(frames: list[Picture], path: Path) -> None:
    height, width, _ = frames[0].shape
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", str(RATE), "-i", "-"]
    tags = ["-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709"]
    tags += ["-color_primaries", "bt709", "-color_trc", "bt709"]
    codes = np.rint(np.array(frames) * 255).astype(np.uint8)
    subprocess.run([*FFMPEG, *raw, *tags, *PRORES, path], input=codes.tobytes(), check=True)


def make_exrs(frames: list[Picture], folder: Path) -> None:
    rng = np.random.default_rng(0)
    for number, frame in enumerate(frames):
        light = cv2.resize(to_linear(frame), (3840, 2160), interpolation=cv2.INTER_CUBIC)
        light *= 1 + 0.02 * rng.standard_normal(light.shape, np.float32)  # Grain, as a plate has, resists compression.
        image = oiio.ImageBuf(light)
        image.set_write_format("half")
        assert image.write(str(folder / f"in.{number:04}.exr"))


def run(*command: str | Path) -> tuple[float, float]:
    """A program's wall and processor seconds."""

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, before = time.perf_counter(), used()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, used() - before


def v3(source: Path, destination: Path) -> tuple[float, float]:
    return run(sys.executable, "-m", "v3_plugin", "render", source, destination, f"--speed=1/{FACTOR}", "--device=cpu")


def parts(source: Path, destination: Path) -> dict[str, float]:
    """The processor seconds of each part of the job, done one after another."""
    seconds = dict.fromkeys(("reading", "analysis", "sampling", "writing"), 0.0)

    def timed(part: str, work: Callable[..., Picture | None], *arguments: object) -> Picture | None:
        start = time.process_time()
        result = work(*arguments)
        seconds[part] += time.process_time() - start
        return result

    with open_job(source, destination, Settings(speed=f"1/{FACTOR}", device="cpu")) as job:
        frames = [timed("reading", job.footage.read, index) for index in range(len(job.footage.times))]
        job.footage.read = frames.__getitem__
        picture = None
        for frame in job.frames:
            # A picture's first making includes its analysis; the second finds that cached.
            picture = timed("analysis", job.renderer.picture, frame, picture)
            timed("sampling", job.renderer.picture, frame, picture)
            timed("writing", job.output.write, frame, picture)
    seconds["analysis"] -= seconds["sampling"]
    return seconds


def prores_table(clip: list[Picture], folder: Path, rounds: int, count: int, peer: bool) -> None:
    source, out = folder / "in.mov", folder / "out.mov"
    make_prores(played(clip, count), source)
    results = {"V3": (FACTOR * count, *map(median, zip(*(v3(source, out) for _ in range(rounds)), strict=True)))}
    if peer:
        taken = run(*FFMPEG, "-i", source, "-vf", f"minterpolate=fps={FACTOR * RATE}:{MINTERPOLATE}", *PRORES, out)
        results["minterpolate"] = ((count - 2) * FACTOR + 1, *taken)  # It gives nothing for the last gap or frame.
    print("| 1080p ProRes 422 HQ | Frames | Output frames/s | Processor ms a frame |\n|---|---|---|---|")
    for name, (frames, wall, processor) in results.items():
        print(f"| {name} | {frames} | {frames / wall:.1f} | {1000 * processor / frames:.0f} |")
    if peer:
        ours, theirs = (frames / wall for frames, wall, _ in results.values())
        print(f"\nV3 is {ours / theirs:.2f}x as fast.")


def exr_table(clip: list[Picture], folder: Path, rounds: int, count: int) -> None:
    make_exrs(played(clip, count), folder)
    source, out = folder / "in.####.exr", folder / "out" / "out.####.exr"
    wall, processor = map(median, zip(*(v3(source, out) for _ in range(rounds)), strict=True))
    seconds = parts(source, out)
    print(f"\n| 4K half EXR, {FACTOR * count} frames | Seconds |\n|---|---|")
    for name, taken in {**seconds, "the command's processor time": processor, "the command's wall time": wall}.items():
        print(f"| {name.capitalize()} | {taken:.1f} |")
    print(f"\nThe wall time is {wall * core_count() / sum(seconds.values()):.2f}x the parts over {core_count()} cores.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds clips/matanyone-1080p")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--movie-frames", type=int, default=48, help="source frames of ProRes; 0 leaves that out")
    parser.add_argument("--exr-frames", type=int, default=12, help="source frames of EXR; 0 leaves that out")
    parser.add_argument("--quick", action="store_true", help="leave out minterpolate")
    args = parser.parse_args()

    clip = read_clip(args.data / "clips/matanyone-1080p", 9)
    with tempfile.TemporaryDirectory() as folder:
        if args.movie_frames:
            prores_table(clip, Path(folder), args.rounds, args.movie_frames, not args.quick)
        if args.exr_frames:
            exr_table(clip, Path(folder), args.rounds, args.exr_frames)


if __name__ == "__main__":
    main()
