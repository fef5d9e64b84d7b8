"""What made frames keep of the true ones' edges and grain, and what keeping them costs. Prints a Markdown table."""

import argparse
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from v3_plugin import Controls, Shot
from v3_plugin.motion.planes import Plane
from v3_plugin.settings import QUALITIES
from v3_plugin.source import Picture
from v3_plugin.training.metrics import psnr, sharpness
from v3_plugin.training.protocols import luma, read_clip


def slope(plane: Plane) -> Plane:
    return cv2.magnitude(*(cv2.Sobel(plane, cv2.CV_32F, *order) for order in ((1, 0), (0, 1))))


def edges_and_grain(plane: Plane) -> Plane:
    """The mean slope of the steepest tenth, and the mean fine detail in the flattest three tenths."""
    slopes, busyness = slope(plane), cv2.GaussianBlur(slope(cv2.GaussianBlur(plane, (0, 0), 2)), (0, 0), 3)
    fine = np.abs(plane - cv2.GaussianBlur(plane, (0, 0), 1.5))
    return np.array(
        [slopes[slopes > np.quantile(slopes, 0.9)].mean(), fine[busyness < np.quantile(busyness, 0.3)].mean()]
    )


def row(shots: list[list[Picture]], quality: str, match: bool) -> Plane:
    """Each shot's middle frame is dropped, with every second one, and remade."""
    rows = []
    for frames in shots:
        middle = len(frames) // 2
        with Shot.from_arrays(frames[::2], quality=quality, device="cpu", controls=Controls(match=match)) as shot:
            made, truth = luma(shot.sample(middle / 2)), luma(frames[middle])
        rows.append([psnr(made, truth), sharpness(made, truth), *(edges_and_grain(made) / edges_and_grain(truth))])
    return np.mean(rows, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds clips/ and triplets/")
    data = parser.parse_args().data

    def triplets(name: str) -> list[list[Picture]]:
        folders, names = sorted((data / "triplets" / name).iterdir()), ("frame10", "frame10i11", "frame11")
        return [
            [cv2.imread(f"{folder / name}.png", cv2.IMREAD_COLOR_RGB) / np.float32(255) for name in names]
            for folder in folders
        ]

    clips = sorted(path for path in (data / "clips").iterdir() if path.name not in ("mp4", "matanyone-1080p"))
    sets = {
        "480p clips": [read_clip(path, 7) for path in clips],
        "DAVIS triplets": triplets("davis"),
        "Middlebury triplets": triplets("middlebury"),
    }
    print(
        "| Footage | Quality | dB | Sharpness | Edges | Grain | With `--no-match`: dB | Edges | Grain |\n"
        + "|---" * 9
        + "|"
    )
    for (name, shots), quality in product(sets.items(), QUALITIES):
        figures = *row(shots, quality, True), *row(shots, quality, False)[[0, 2, 3]]
        print(f"| {name} | {quality} |", " | ".join(f"{figure:.2f}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    main()
