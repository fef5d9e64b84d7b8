"""A time map as an OpenTimelineIO file: one clip for each stretch at a steady speed."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import opentimelineio as otio  # type: ignore[import-untyped]
from opentimelineio.opentime import RationalTime, TimeRange  # type: ignore[import-untyped]

from v3_plugin.errors import SettingsError
from v3_plugin.timing.event import Plate
from v3_plugin.timing.number import Number
from v3_plugin.timing.otio_reader import OWN_KEY
from v3_plugin.timing.timecode import timecode_frames

MAX_CLIPS = 10_000


def otio_text(plate: Plate, first_frame: int, times: Sequence[Number], source_rate: Fraction, rate: Fraction) -> str:
    """`times` are those of the output frames from `first_frame`, which play at `rate`."""
    clock = timecode_frames(plate.timecode, source_rate) - plate.start if plate.timecode else 0
    available = TimeRange(*(RationalTime(n, float(source_rate)) for n in (clock + plate.frames[0], len(plate.frames))))
    normal = 1 if round(source_rate) == round(rate) else source_rate / rate
    track = otio.schema.Track("V1")
    for start, speed, length in _steady_stretches(times):
        if len(track) == MAX_CLIPS:
            raise SettingsError(f"This timing needs over {MAX_CLIPS:,} clips in OpenTimelineIO; write it as .csv.")
        span = TimeRange(RationalTime(float(clock + start), float(source_rate)), RationalTime(length, float(rate)))
        clip = otio.schema.Clip(Path(plate.path).name, _reference(plate, available), span, {OWN_KEY: {}})
        if speed != normal:
            warp = otio.schema.LinearTimeWarp(time_scalar=float(speed / normal))
            clip.effects.append(warp if speed else otio.schema.FreezeFrame())
        track.append(clip)
    metadata = {OWN_KEY: {"first_frame": first_frame}}
    timeline = otio.schema.Timeline("V3 timing", [track], RationalTime(first_frame, float(rate)), metadata)
    return str(otio.core.serialize_json_to_string(timeline, indent=2)) + "\n"


def _steady_stretches(times: Sequence[Number]) -> Iterator[tuple[Number, Number, int]]:
    """The first time, the speed and the length of each. One ends where the next begins, so that they join."""
    first, last = 0, len(times) - 1
    while first < last:
        speed, end = times[first + 1] - times[first], first + 1
        while end < last and math.fabs(times[first] + speed * (end + 1 - first) - times[end + 1]) < 1e-7:
            end += 1
        yield times[first], speed, end - first + (end == last)
        first = end
    if not last:
        yield times[0], 0, 1


def _reference(plate: Plate, available: TimeRange) -> otio.core.MediaReference:
    path = Path(plate.path).absolute()
    head, _, suffix = path.name.rpartition("#")
    if plate.movie or "#" not in path.name:
        return otio.schema.ExternalReference(path.as_uri(), available)
    prefix = head.rstrip("#")
    return otio.schema.ImageSequenceReference(
        f"{path.parent.as_uri()}/",
        prefix,
        suffix,
        start_frame=plate.frames[0],
        rate=available.start_time.rate,
        frame_zero_padding=len(head) - len(prefix) + 1,
        available_range=available,
    )
