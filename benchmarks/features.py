"""Each feature through Python and the command line, from cold, at the default quality. Prints a Markdown table."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from v3_plugin import Shot
from v3_plugin.render import Renderer
from v3_plugin.settings import Settings
from v3_plugin.source import Picture
from v3_plugin.training.protocols import read_clip

FEATURES = {
    "25%": {"speed": "0.25"},
    "25%, shutter 0.5": {"speed": "0.25", "shutter": "0.5"},
    "25%, zoom 0.7": {"speed": "0.25", "zoom": "0.7"},
    "25%, zoom 1.5": {"speed": "0.25", "zoom": "1.5"},
    "100%, zoom 4": {"zoom": "4"},
}
CLIPS = {"480p": "clips/parkour", "1080p": "clips/matanyone-1080p"}


def in_python(frames: list[Picture], settings: Settings) -> tuple[int, float]:
    """The number of frames made, and the seconds taken."""
    start, time_map = time.perf_counter(), settings.time_map(0, len(frames) - 1)
    with Shot.from_arrays(frames, device="cpu") as shot:
        renderer = Renderer(settings, time_map, shot, shot.layout.frame)
        for frame in time_map.frames:
            renderer.picture(frame)
    return len(time_map.frames), time.perf_counter() - start


def by_command(clip: Path, typed: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--{name}={value}" for name, value in typed.items()]
        command = [sys.executable, "-m", "v3_plugin", "render", clip, Path(folder, "out.mov"), "--device=cpu", *flags]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds clips/")
    data = parser.parse_args().data

    clips = {data / name: read_clip(data / name, 100) for name in CLIPS.values()}
    heads = [f"{size}, {door}" for size in CLIPS for door in ("Python", "command")]
    print("| Output frames/s |", " | ".join(heads), "|\n|---|" + "---|" * len(heads))
    for feature, typed in FEATURES.items():
        rates = []
        for path, frames in clips.items():
            count, seconds = in_python(frames, Settings(**typed))
            rates += [count / seconds, count / by_command(path, typed)]
        print(f"| {feature} |", " | ".join(f"{rate:.1f}" for rate in rates), "|", flush=True)


if __name__ == "__main__":
    main()
