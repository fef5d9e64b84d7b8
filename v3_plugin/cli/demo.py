"""Draw a small shot, then render it slowed and zoomed."""

import argparse
from pathlib import Path

from v3_plugin.cli.render import render
from v3_plugin.errors import MediaError
from v3_plugin.settings import Settings
from v3_plugin.timing import Curve

_SLOWED = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", nargs="?", type=Path, default="demo", help="where to write it. Default: demo."
    )


def run(args: argparse.Namespace) -> None:
    import cv2

    from v3_plugin.render import demo_shot

    plates = args.folder / "source"
    try:
        plates.mkdir(parents=True, exist_ok=True)
        for number, frame in enumerate(demo_shot.demo_frames(), 1):
            _, png = cv2.imencode(".png", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
            (plates / f"balloon.{number:04}.png").write_bytes(png.tobytes())
    except OSError as error:
        raise MediaError(f"{plates} cannot be written ({error.strerror}); name another folder.") from error

    source = str(plates / "balloon.####.png")
    before, after = str(args.folder / "before.mp4"), str(args.folder / "after.mp4")
    zoom = Curve([(1, 1), (demo_shot.FRAMES * _SLOWED, 3)])
    render(source, before, Settings())
    render(source, after, Settings(speed=Curve.constant(f"1/{_SLOWED}"), zoom=zoom, center=demo_shot.SUBJECT))
    print(f"Play {before}, then {after}: the same shot, {_SLOWED} times slower and zooming in on the balloon.")
