"""Editorial's timelines on the command line. One becomes a plain Frame curve here, where the footage is known."""

import argparse
import re
from dataclasses import replace
from pathlib import Path

from v3_plugin.errors import SettingsError
from v3_plugin.settings import Settings
from v3_plugin.timing.editorial import REVERSAL_ENDS, is_timeline, read_timeline
from v3_plugin.timing.event import Plate


def add_timeline_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("timelines", "For an .edl or .otio file given to --frame-curve or --speed.")
    group.add_argument("--clip", help="The clip's name, or its numbers (3-5). Unset, the one that matches the source.")
    group.add_argument(
        "--source-timecode", metavar="TC", help="Editorial's timecode for the first frame of the Input Range."
    )
    group.add_argument(
        "--reverse-from", choices=REVERSAL_ENDS, help="The end of its source range at which a reversed clip starts."
    )


def with_typed(saved: Settings, typed: dict[str, str], args: argparse.Namespace) -> Settings:
    """The settings with flags applied. A timeline also sets the output's range and rate, unless those are typed."""
    name = next((name for name in ("frame_curve", "speed") if is_timeline(typed.get(name, ""))), None)
    if not name:
        if args.clip or args.source_timecode or args.reverse_from:
            raise SettingsError("--clip, --source-timecode and --reverse-from need an .edl or .otio as --frame-curve.")
        return saved.overridden(typed)
    settings = saved.overridden({**typed, name: 1})
    plate = open_plate(args.input, settings) if getattr(args, "input", None) else None
    if plate and args.source_timecode:
        if not re.fullmatch(r"\d\d:\d\d:\d\d[:;]\d\d", args.source_timecode):
            raise SettingsError(f"{args.source_timecode!r} is not a timecode such as 01:00:00:00, or 01:00:00;00.")
        plate = replace(plate, timecode=args.source_timecode)
    lookup = read_timeline(typed[name], plate, args.clip, args.reverse_from)
    changes: dict[str, object] = {"frame_curve": lookup.curve, "frames": typed.get("frames", lookup.frames)}
    if plate and plate.rate and round(plate.rate) != round(lookup.rate) and not settings.fps:
        changes |= {"fps": lookup.rate, "keep": "frames"}
    return settings.overridden(changes)


def open_plate(source: str, settings: Settings) -> Plate:
    from v3_plugin.media import open_footage
    from v3_plugin.media.formats import MOVIE_SUFFIXES
    from v3_plugin.media.sequences import find_sequence

    movie = Path(source).suffix.lower() in MOVIE_SUFFIXES and Path(source).is_file()
    # A movie's length is known only from the whole of it, but stills outside the Input Range must not be opened.
    wanted = None if movie else settings.input_range
    with open_footage(source, frames=wanted, bad=settings.bad_frames, rate=settings.input_fps) as footage:
        start = settings.input_range[0] if settings.input_range else footage.first
        name, numbers = (source, set[int]()) if movie else find_sequence(Path(source))
        numbers |= {footage.first, footage.last}
        timecode = footage.timecode
        if timecode and footage.rate:
            timecode = timecode.after(start - footage.first, footage.rate)
        frames = range(min(numbers), max(numbers) + 1)
        return Plate(str(name), frames, start, footage.rate, str(timecode) if timecode else None, movie)
