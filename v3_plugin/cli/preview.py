"""Scrub a shot in the panel.

For example: v3 preview plate.####.exr --speed 0.25
"""

import argparse
from pathlib import Path

from v3_plugin.cli.flags import INPUT_HELP, add_settings, read_settings
from v3_plugin.errors import SettingsError, V3Error
from v3_plugin.settings import Settings
from v3_plugin.timing import parse_number

SCREENSHOT_SUFFIXES = (".png", ".jpg", ".jpeg")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", nargs="?", help=INPUT_HELP)
    parser.add_argument("--at", metavar="FRAME", help="The output frame to start on, which need not be whole.")
    parser.add_argument(
        "--screenshot",
        metavar="FILE",
        type=Path,
        help="Save the window as PNG or JPEG once its picture is in, and end.",
    )
    add_settings(parser)


def run(args: argparse.Namespace) -> None:
    settings, frame = read_settings(args), None if args.at is None else float(parse_number(args.at))
    if args.screenshot:
        _check_screenshot(args.screenshot, args.input, settings)
    try:
        from v3_plugin.panel import app
    except ModuleNotFoundError as error:
        raise V3Error("The panel needs PySide6; run `pip install '.[panel]'` in V3's clone.") from error
    except ImportError as error:
        raise V3Error(f"PySide6 does not load ({error}); install the libraries that docs/panel.md lists.") from error
    app.run(args.input, settings, frame, args.screenshot)


def _check_screenshot(path: Path, source: str | None, settings: Settings) -> None:
    if not source:
        raise SettingsError("--screenshot needs a shot to show; give INPUT.")
    if path.suffix.lower() not in SCREENSHOT_SUFFIXES:
        raise SettingsError(f"{path} is to hold a screenshot; end its name with .png or .jpg.")
    if path.exists():
        from v3_plugin.render.job import open_source

        for name in filter(None, (source, settings.matte, settings.vectors)):
            with open_source(name, settings) as footage:
                if any(path.samefile(file) for file in footage.files):
                    raise SettingsError(f"{path} is a frame of {name}; save the screenshot under another name.")
