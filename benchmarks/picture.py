"""Luma PSNR and sharpness of each quality, beside the peers. Prints Markdown tables."""

import argparse
from pathlib import Path

from peers import as_method, minterpolate, mvtools

from v3_plugin.settings import QUALITIES
from v3_plugin.training.protocols import Method, Protocol, Score, dissolve_and_lanczos, read_clip, score, v3_method


def table(title: str, clips: list[Path], length: int, protocol: Protocol, methods: dict[str, Method]) -> None:
    """Gains are over the first method."""
    by_clip = []
    for path in clips:
        clip = read_clip(path, length)
        by_clip.append([score(clip, protocol, method) for method in methods.values()])
    print(f"\n### {title}\n\n| Method | dB | Gain | Gain on the worst clip | Sharpness |\n|---|---|---|---|---|")
    for column, name in enumerate(methods):
        mean, gains = Score.mean(row[column] for row in by_clip), [row[column].psnr - row[0].psnr for row in by_clip]
        gain = f"{sum(gains) / len(gains):+.2f} | {min(gains):+.2f}" if column else " | "
        print(f"| {name} | {mean.psnr:.2f} | {gain} | {mean.sharpness:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds clips/ and vid4/")
    data = parser.parse_args().data

    clips = sorted(path for path in (data / "clips").iterdir() if path.name not in ("mp4", "matanyone-1080p"))
    ours = {f"V3 {quality}": v3_method(quality, "cpu") for quality in QUALITIES}
    peers = {"MVTools": as_method(mvtools), "minterpolate": as_method(minterpolate), "dissolve": dissolve_and_lanczos}
    table("Dropped frames remade, 480p", clips, 9, Protocol(1, 2), peers | ours)
    table("Dropped frames remade, 1080p", [data / "clips/matanyone-1080p"], 9, Protocol(1, 2), peers | ours)
    table("Vid4 at x4 space and x2 time", sorted((data / "vid4").iterdir()), 50, Protocol(4, 2), peers | ours)
    for factor in (2, 3):
        methods = {"Lanczos": dissolve_and_lanczos} | ours
        table(f"480p reduced by {factor}, then enlarged", clips, 9, Protocol(factor, 1), methods)


if __name__ == "__main__":
    main()
