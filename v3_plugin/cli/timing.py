"""Write out which source time each output frame shows.

For example: v3 timing plate.####.exr lookup.csv --speed 1025:1,1041:0.25 --frames 1001-1200
"""

import argparse
import re
import sys
from pathlib import Path

from v3_plugin.cli.flags import INPUT_HELP, add_settings, read_settings
from v3_plugin.cli.timeline import open_plate
from v3_plugin.errors import SettingsError
from v3_plugin.settings_file import save_text
from v3_plugin.timing import MAX_KEYS
from v3_plugin.timing.nuke_text import nuke_curve_text

_OWN_TEXT = {
    ".csv": rb"\Aoutput frame,source frame\r?\n",
    ".txt": rb"\A# output frame, source frame\r?\n",
    ".curve": rb"\A\{curve L x",
    ".otio": rb'"v3": \{\s*"first_frame"',
}
"""By extension, what marks a file as this command's, and so as safe to replace."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=INPUT_HELP)
    parser.add_argument(
        "output",
        metavar="OUTPUT",
        nargs="?",
        help="a table (.csv, .txt), a Nuke curve (.curve) or a timeline (.otio); without it, the table is printed",
    )
    add_settings(parser)


def run(args: argparse.Namespace) -> None:
    from v3_plugin.media.footage import DEFAULT_RATE

    kind = ".txt" if args.output is None else Path(args.output).suffix.lower()
    if kind not in _OWN_TEXT:
        why = "An EDL cannot hold times between frames" if kind == ".edl" else f"V3 cannot write {args.output!r}"
        raise SettingsError(f"{why}; end the name with one of {' '.join(_OWN_TEXT)}.")
    settings = read_settings(args)
    plate = open_plate(args.input, settings)
    time_map = settings.time_map(*settings.input_range or (plate.start, plate.frames[-1]), plate.rate)
    frames = settings.output_frames(time_map)
    if len(frames) > MAX_KEYS:
        raise SettingsError(f"A look-up holds {MAX_KEYS:,} frames at most, not {len(frames):,}; choose with --frames.")
    times = [time_map.source_time(frame) for frame in frames]
    # Nine places read back to within the 1e-6 by which times snap.
    rows = list(zip(frames, (f"{float(time):.9f}".rstrip("0").rstrip(".") for time in times), strict=True))
    if kind == ".otio":
        from v3_plugin.timing.otio_writer import otio_text

        rate = plate.rate or DEFAULT_RATE
        text = otio_text(plate, frames[0], times, rate, settings.fps or rate)
    elif kind == ".curve":
        text = nuke_curve_text(rows)
    else:
        head, gap = ("output frame,source frame", ",") if kind == ".csv" else ("# output frame, source frame", "\t")
        text = "".join([f"{head}\n", *(f"{frame}{gap}{time}\n" for frame, time in rows)])
    if args.output is None:
        sys.stdout.write(text)
    else:
        save_text(Path(args.output), text, lambda path: _is_own(path, kind))
        print(f"Wrote {args.output}: output frames {frames[0]} to {frames[-1]}.")


def _is_own(path: Path, kind: str) -> bool:
    with path.open("rb") as file:
        return bool(re.search(_OWN_TEXT[kind], file.read(200)))
