"""Editorial's timeline as a Frame curve: which of its clips show the plate, and where its timecodes lie in that."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from v3_plugin.errors import SettingsError
from v3_plugin.timing.curve import INSTANT, Curve
from v3_plugin.timing.edl import read_edl
from v3_plugin.timing.event import TIMELINE_SUFFIXES, Event, Plate
from v3_plugin.timing.frame_list import FrameList
from v3_plugin.timing.number import Number, format_number
from v3_plugin.timing.text_file import text_of
from v3_plugin.timing.timecode import timecode_frames

MAX_TIMELINE_BYTES = 64 * 2**20
REVERSAL_ENDS = ("in", "out")

_MOST_LISTED = 12
_HALF = Fraction(1, 2)


class Lookup(NamedTuple):
    curve: Curve
    frames: tuple[int, int]
    """The first and last output frame."""
    rate: Fraction
    """The timeline's."""


def is_timeline(name: str | PathLike[str]) -> bool:
    return Path(name).suffix.lower() in TIMELINE_SUFFIXES


def read_timeline(
    path: str | PathLike[str], plate: Plate | None = None, clip: str | None = None, reverse_from: str | None = None
) -> Lookup:
    """The timing that an EDL or OpenTimelineIO file gives `plate`, or else the footage that the file describes.

    `clip` is a name, or numbers such as `3-5`. `reverse_from` is one of `REVERSAL_ENDS`.
    """
    with text_of(path, MAX_TIMELINE_BYTES) as text:
        if Path(path).suffix.lower() == ".edl":
            timeline = read_edl(text, plate.rate if plate else None)
        else:
            from v3_plugin.timing.otio_reader import read_otio

            timeline = read_otio(text)
        events = _chosen(timeline.events, plate, clip)
        plate = plate or _described(events[0])
        placed = _placed(events, plate)
        times = [_direction(placed, index, plate, reverse_from) for index in range(len(placed))]
        first = plate.start if timeline.first_frame is None else timeline.first_frame
        shift = first - events[0].record.start
        curve = Curve(_joined([(e.record.start + shift, len(e.record), t) for e, t in zip(events, times, strict=True)]))
    if not all(_inside(each, len(event.record), plate) for event, each in zip(events, times, strict=True)):
        logging.getLogger(__name__).warning(
            f"{path} uses frames beyond the source's {_span(plate.frames)}, so its end frame is held there."
        )
    return Lookup(curve, (first, events[-1].record[-1] + shift), timeline.rate)


def _chosen(events: list[Event], plate: Plate | None, clip: str | None) -> list[Event]:
    """One unbroken run of events."""
    if not events:
        raise SettingsError("there are no picture clips here; export the timeline again.")
    if clip:
        numbers = FrameList.parse(clip) if re.fullmatch(r"[\d,\s-]+", clip) else None
        found = [event for event in events if (event.number in numbers if numbers else _is_named(event, clip))]
        if not found:
            raise SettingsError(f"there is no clip {clip!r}; choose from {_listed(_runs(events, False))}.")
    elif plate:
        found = [event for event in events if _is_named(event, plate.path)]
        found = [event for event in found or events if _by_timecode(event, plate)] or found
    else:
        found = []
    runs = _runs(found or events, bool(found))
    if len(runs) > 1:
        cause = f"{len(runs)} separate clips match" if found else "no clip has the source's name or timecode"
        raise SettingsError(f"{cause}; choose with --clip and the numbers of one of these: {_listed(runs)}.")
    for event in runs[0]:
        if event.problem:
            raise SettingsError(f"clip {event.number} ({event.names[0]}): {event.problem}.")
    return runs[0]


def _runs(events: list[Event], one_source: bool) -> list[list[Event]]:
    runs: list[list[Event]] = []
    for event in events:
        last = runs[-1][-1] if runs else None
        follows = last and (last.track, last.record.stop) == (event.track, event.record.start)
        if last and follows and (one_source or last.source == event.source):
            runs[-1].append(event)
        else:
            runs.append([event])
    return runs


def _listed(runs: list[list[Event]]) -> str:
    shown = [
        f"{FrameList([(run[0].number, max(event.number for event in run))])} "
        f"({run[0].names[0]}, {run[-1].record.stop - run[0].record.start} frames)"
        for run in runs[:_MOST_LISTED]
    ]
    return ", ".join(shown) + (f" and {len(runs) - len(shown)} more" if len(runs) > len(shown) else "")


def _is_named(event: Event, name: str) -> bool:
    return _stem(name) in filter(None, map(_stem, event.names))


def _stem(name: str) -> str:
    """A name without folder, frame number and extension."""
    name = re.sub(r"\.[a-z][a-z0-9]{1,3}$", "", PureWindowsPath(name[-1000:]).name.casefold())
    return re.sub(r"(#+|%\d*d|\[\d+-\d+\]|\.\d+)$", "", name).rstrip("._- ")


def _described(event: Event) -> Plate:
    if not event.media:
        raise SettingsError(
            "its timecodes mean nothing without the footage; give it to `v3 render`, or to `v3 settings` with --source."
        )
    first = event.first_file or 0
    return Plate(event.source, range(first, first + round(event.media[1])), first)


def _placed(events: list[Event], plate: Plate) -> list[Event]:
    """The events with their times in the plate's frames, by the best evidence that there is."""
    for rule in (_by_file_number, _by_timecode, _by_length):
        if all(placed := [rule(event, plate) for event in events]):
            return list(filter(None, placed))
    # With no evidence, a clock counts either the frames' own numbers or from 0.
    from_zero = [] if events[0].media and events[0].media[1] > len(plate.frames) else [plate.frames.start]
    guesses = [[_moved(event, plate, 0, origin) for event in events] for origin in {0, *from_zero}]
    guesses = [guess for guess in guesses if all(_fits(event, plate) for event in guess)]
    if len(guesses) == 1:
        return guesses[0]
    seconds, frames = divmod(int(events[0].times(0)), round(events[0].rate))
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frames:02}"
    has = f"starts at {plate.timecode}" if plate.timecode else "has no timecode"
    raise SettingsError(
        f"clip {events[0].number} starts at source time {clock}, but the source ({_span(plate.frames)}) {has}; "
        f"give editorial's timecode for frame {plate.start} with --source-timecode."
    )


def _by_file_number(event: Event, plate: Plate) -> Event | None:
    if event.first_file is None or not event.media or plate.movie or not _is_named(event, plate.path):
        return None
    return _if_overlapping(_moved(event, plate, event.media[0], event.first_file), plate)


def _by_timecode(event: Event, plate: Plate) -> Event | None:
    if not plate.timecode:
        return None
    clock = timecode_frames(plate.timecode, plate.rate or event.rate) / _scale(event, plate)
    return _if_overlapping(_moved(event, plate, clock, plate.start), plate)


def _by_length(event: Event, plate: Plate) -> Event | None:
    """Footage as long as the plate is the plate, however it is numbered."""
    if not event.media or math.fabs(event.media[1] * _scale(event, plate) - len(plate.frames)) > 1:
        return None
    return _if_overlapping(_moved(event, plate, event.media[0], plate.frames.start), plate)


def _scale(event: Event, plate: Plate) -> Fraction:
    """The plate's frames to one of the event's. Stills, and a movie that editorial conformed, go frame for frame."""
    conformed = event.media and event.media[1] == len(plate.frames)
    if not plate.movie or not plate.rate or conformed or round(plate.rate) == round(event.rate):
        return Fraction(1)
    return plate.rate / event.rate


def _moved(event: Event, plate: Plate, clock: Number, frame: int) -> Event:
    """The event with the source time `clock` renamed as the plate's `frame`."""
    scale = _scale(event, plate)

    def move(times: Curve) -> Curve:
        return Curve(zip(times.frames, (frame + (time - clock) * scale for time in times.values), strict=True))

    return replace(event, times=move(event.times), other_times=event.other_times and move(event.other_times))


def _extremes(times: Curve, length: int) -> tuple[Number, Number]:
    shown = [times(frame) for frame in (0, length - 1, *(key for key in times.frames if 0 < key < length - 1))]
    return min(shown), max(shown)


def _inside(times: Curve, length: int, plate: Plate) -> bool:
    earliest, latest = _extremes(times, length)
    return plate.frames.start - 1 < earliest and latest < plate.frames.stop


def _fits(event: Event, plate: Plate) -> bool:
    return any(_inside(times, len(event.record), plate) for times in (event.times, event.other_times) if times)


def _if_overlapping(event: Event, plate: Plate) -> Event | None:
    earliest, latest = _extremes(event.times, len(event.record))
    return event if earliest < plate.frames.stop and plate.frames.start - 1 < latest else None


def _direction(events: list[Event], index: int, plate: Plate, reverse_from: str | None) -> Curve:
    """An event's times. Of a reversal's two readings, the one that stays in the plate, or joins the event before."""
    event = events[index]
    if not event.other_times:
        return event.times
    readings, length = [event.times, event.other_times], len(event.record)
    if reverse_from:
        return readings[REVERSAL_ENDS.index(reverse_from)]
    readings = [times for times in readings if _inside(times, length, plate)] or readings
    if index:
        reached = events[index - 1].times(len(events[index - 1].record) - _HALF)
        readings = [times for times in readings if math.fabs(times(0) - reached) <= 3 * _HALF] or readings
    if event.doubtful and len(set(readings)) > 1:
        starts = [format_number(times(0)) for times in readings]
        raise SettingsError(
            f"clip {event.number} runs backward from frame {starts[0]} or {starts[1]}, and the file does not say "
            "which; give --reverse-from in for the first, or --reverse-from out for the second."
        )
    return readings[0]


def _joined(pieces: list[tuple[int, int, Curve]]) -> Iterator[tuple[Number, Number]]:
    """Keys for (first output frame, length, times). A jump lies halfway between frames, outside either's shutter."""
    opening: Number = -1
    for index, (first, length, times) in enumerate(pieces):
        jumps = index + 1 < len(pieces) and math.fabs(times(length) - pieces[index + 1][2](0)) > 1e-6
        closing = length - _HALF if jumps else length
        ends = [closing] if jumps or index + 1 == len(pieces) else []
        for frame in (opening, *(key for key in times.frames if opening < key < closing), *ends):
            yield first + frame, times(frame)
        opening = INSTANT - _HALF if jumps else 0


def _span(frames: range) -> str:
    return f"{frames[0]}-{frames[-1]}"
