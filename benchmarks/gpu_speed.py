"""The GPU's targets, measured on generated footage. Prints Markdown. `gpu.py` runs it, beside the conformance suite."""

import argparse
import platform
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray

from v3_plugin import Shot
from v3_plugin.kernels import open_device
from v3_plugin.kernels.cpu import core_count
from v3_plugin.kernels.device import open_gpu
from v3_plugin.kernels.display import bake, display
from v3_plugin.source import Picture
from v3_plugin.view import View

HD, UHD = (1920, 1080), (3840, 2160)
WARM_FRAMES, WARM_PICTURES = 6, 200
COLD_FRAMES, SLOWED = 13, 4
PATCH_FRAMES, PATCH_SIDE, PATCH_SCALE, PATCH_SLOWED = 14, 80, 4, 8
ROUNDS = 3


def footage(count: int, width: int, height: int) -> list[Picture]:
    """Detail at every size, panned by parts of a pixel, behind a disc that goes the other way."""
    random = np.random.default_rng(0)
    grids = (random.random((height // cell + 2, width // cell + 2, 3), np.float32) for cell in (2, 8, 32, 128))
    still = sum(cv2.resize(grid, (width, height), interpolation=cv2.INTER_CUBIC) for grid in grids) / np.float32(4)
    disc = np.zeros((height, width, 1), np.float32)
    cv2.circle(disc, (width // 2, height // 2), height // 5, 1, cv2.FILLED)

    def moved(layer: Picture, by: float) -> Picture:
        pose = np.array([[1, 0, by * width], [0, 1, by * height / 3]])
        return cv2.warpAffine(layer, pose, (width, height), borderMode=cv2.BORDER_REFLECT).reshape(layer.shape)

    frames = []
    for number in range(count):
        behind, cover = moved(still, 0.0031 * number), moved(disc, -0.0057 * number)
        frames.append(behind + cover * (1 - moved(still, -0.0057 * number) - behind))
    return frames


def host_array(device: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """A GPU fills pinned memory several times as fast."""
    if device == "cpu":
        return np.empty(shape, dtype)
    import cupyx

    return cupyx.empty_pinned(shape, dtype)


def seconds(device: str, work: Callable[..., object], *arguments: object) -> float:
    """Until the GPU has finished too."""
    start = time.perf_counter()
    work(*arguments)
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def row(what: str, measured: str, target: str = "") -> None:
    print(f"| {what} | {measured} | {target} |")


def warm(device: str, size: tuple[int, int], count: int, target: str) -> None:
    """No two pictures share a time or a zoom, so none finds its table made."""
    random, kernels = np.random.default_rng(1), open_device(device)
    table = bake(kernels, lambda colours: None, is_light=False)
    words, floats = host_array(device, size[::-1], np.uint32), host_array(device, (*size[::-1], 3), np.float32)
    with Shot.from_arrays(footage(WARM_FRAMES, *size), device=device, memory=2**33) as shot:

        def show(moment: float, view: View) -> None:
            encoded = kernels.target(words)
            display(kernels, shot.draw(moment, view), (0, 1, 2), table, encoded)
            kernels.download(encoded, words)

        ways = {
            "left on the device": shot.draw,
            "encoded for a display and brought back": show,
            "brought back as floats": lambda moment, view: shot.picture(moment, view, out=floats),
        }
        for frame in range(WARM_FRAMES - 1):
            show(frame + 0.5, View.framing(shot.layout.frame, size, 1.001))
        for way, work in ways.items():
            moments, zooms = random.uniform(0, WARM_FRAMES - 1, count), 4 ** random.random(count)
            views = [View.framing(shot.layout.frame, size, zoom) for zoom in zooms]
            taken = [1000 * seconds(device, work, *asked) for asked in zip(moments, views, strict=True)]
            measured = f"{median(taken):.2f} ms; 95% within {np.percentile(taken, 95):.2f} ms"
            row(f"A warm {size[0]}x{size[1]} viewport, {way}", measured, target if work is show else "")


def cold_seconds(device: str, frames: list[Picture], times: list[float], scale: int, rounds: int) -> float:
    """From a new shot to its last picture on the host. A first round, which loads kernels, is left out."""
    height, width, channels = frames[0].shape
    out = host_array(device, (height * scale, width * scale, channels), np.float32)

    def play() -> None:
        with Shot.from_arrays(frames, device=device) as shot:
            for moment in times:
                shot.sample(moment, scale, out=out)

    return median([seconds(device, play) for _ in range(1 + rounds)][1:])


def cold(device: str, size: tuple[int, int], rounds: int) -> None:
    times = [number / SLOWED for number in range((COLD_FRAMES - 1) * SLOWED + 1)]
    rate = (len(times) - COLD_FRAMES) / cold_seconds(device, footage(COLD_FRAMES, *size), times, 1, rounds)
    row(f"A cold {size[0]}x{size[1]} shot slowed {SLOWED}x", f"{rate:.1f} made frames a second", "10")


def patch(device: str, side: int, rounds: int) -> None:
    times = [number / PATCH_SLOWED for number in range(PATCH_FRAMES * PATCH_SLOWED)]
    taken = cold_seconds(device, footage(PATCH_FRAMES, side, side), times, PATCH_SCALE, rounds)
    row(
        f"A cold {PATCH_FRAMES}x{side}x{side} patch at x{PATCH_SCALE}, x{PATCH_SLOWED}",
        f"{1000 * taken:.0f} ms",
        "50 ms",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=("cuda", "cpu"))
    parser.add_argument("shrink", type=int, nargs="?", default=1, help="divide sizes and runs by this")
    args = parser.parse_args()
    hd, uhd = ((width // args.shrink, height // args.shrink) for width, height in (HD, UHD))
    pictures, rounds = (max(count // args.shrink, 1) for count in (WARM_PICTURES, ROUNDS))

    machine = [f"{core_count()} cores", f"Python {platform.python_version()}", f"torch {torch.__version__}"]
    if args.device == "cuda":
        model = open_gpu().model
        import cupy

        machine = [model, *machine, f"CuPy {cupy.__version__}"]
    print(f"{', '.join(machine)}.\n\n## Speed\n\nRGB at standard quality. The targets are for an H100 at full size.\n")
    print("| Case | Measured | Target |\n|---|---|---|")
    warm(args.device, hd, pictures, "0.5 ms")
    warm(args.device, uhd, pictures, "1.5 ms")
    cold(args.device, uhd, rounds)
    patch(args.device, max(PATCH_SIDE // args.shrink, 16), rounds)
    if args.device == "cuda":
        print(f"\nAt most {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB of the GPU's memory was in use.")


if __name__ == "__main__":
    main()
