"""The picture clips of an OpenTimelineIO file, with their time effects."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

import opentimelineio as otio  # type: ignore[import-untyped]

from v3_plugin.errors import SettingsError
from v3_plugin.timing.curve import Curve
from v3_plugin.timing.event import Event, Timeline, from_far_end, steady
from v3_plugin.timing.number import Number, to_number
from v3_plugin.timing.rate import exact_rate

OWN_KEY = "v3"
"""Marks, in metadata, what V3 wrote."""

_INSTEAD = "ask editorial for a list of frames, or an EDL"


def read_otio(text: str) -> Timeline:
    try:
        json.loads(text)  # The library's own parser has no limit on nesting.
        root = otio.core.deserialize_json_from_string(text)
        if isinstance(root, otio.schema.SerializableCollection) and len(root) == 1:
            root = root[0]
        top = root.tracks if isinstance(root, otio.schema.Timeline) else root
        if not isinstance(top, otio.core.Item):
            raise SettingsError("this holds no single timeline; export the one that you mean.")
        start = getattr(root, "global_start_time", None)
        clips = [top] if isinstance(top, otio.schema.Clip) else top.find_clips()
        rate = exact_rate(start.rate if start is not None else clips[0].duration().rate if clips else 24)
        whole = range(_frames(top.duration(), rate))
        placed = enumerate(_placed(top, 0, whole, rate, 0, False), 1)
        events = [_event(number, *place, rate) for number, place in placed]
        first = root.metadata.get(OWN_KEY, {}).get("first_frame")
        return Timeline(events, rate, None if first is None else int(first))
    except SettingsError:
        raise
    except (ValueError, LookupError, TypeError, ArithmeticError, RuntimeError, otio.exceptions.OTIOError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise SettingsError(f"this is not a whole OpenTimelineIO file ({reason}); export it again.") from error


def _placed(
    item: otio.core.Item, start: int, seen: range, rate: Fraction, track: int, warped: bool
) -> Iterator[tuple[otio.schema.Clip, range, int, int, bool]]:
    """Each clip in an item at timeline frame `start`, of which `seen` shows.

    With it come its timeline frames, how many are hidden before them, its track, and whether a parent is retimed.
    """
    if not seen or not item.enabled or getattr(item, "kind", None) == otio.schema.TrackKind.Audio:
        return
    if isinstance(item, otio.schema.Clip):
        if not isinstance(item.media_reference, otio.schema.GeneratorReference):
            yield item, seen, seen.start - start, track, warped
    elif isinstance(item, otio.core.Composition):
        # OTIO's EDL adapter keeps a track's record time as a negative start, which trims nothing.
        start -= max(0, _frames(item.source_range.start_time, rate)) if item.source_range else 0
        layered, warped, cursor = isinstance(item, otio.schema.Stack), warped or bool(_time_effects(item)), start
        for index, child in enumerate(item):
            if isinstance(child, otio.core.Item):
                stop = cursor + _frames(child.duration(), rate)
                shown = range(max(cursor, seen.start), min(stop, seen.stop))
                yield from _placed(child, cursor, shown, rate, track + index * layered, warped)
                cursor = start if layered else stop


def _event(
    number: int, clip: otio.schema.Clip, record: range, hidden: int, track: int, warped: bool, rate: Fraction
) -> Event:
    reference, start = clip.media_reference, clip.trimmed_range().start_time
    stills = isinstance(reference, otio.schema.ImageSequenceReference)
    url = f"{reference.name_prefix}#{reference.name_suffix}" if stills else getattr(reference, "target_url", "")
    reel = clip.metadata.get("cmx_3600", {}).get("reel", "")
    names = tuple(filter(None, (clip.name, unquote(url), reference.name, reel))) or ("unnamed",)
    own_rate, available = exact_rate(start.rate), reference.available_range
    media = available and (_value(available.start_time, own_rate), _value(available.duration, own_rate))
    event = Event(number, names, url or reel or names[0], record, own_rate, Curve.constant(0), track=track, media=media)
    try:
        if warped:
            raise SettingsError("it lies in a nested timeline that is itself retimed; flatten that")
        event = _timed(event, clip, hidden, _ratio(own_rate, rate))
    except SettingsError as error:
        event = replace(event, times=Curve.constant(_exact(start.value)), problem=str(error).rstrip("."))
    return replace(event, first_file=reference.start_frame) if stills else event


def _timed(event: Event, clip: otio.schema.Clip, hidden: int, step: Fraction) -> Event:
    """`step` is the source frames to a timeline frame at normal speed."""
    start, effects = _exact(clip.trimmed_range().start_time.value), _time_effects(clip)
    length = round(_value(clip.duration(), event.rate) / step)

    def shown(times: Curve) -> Curve:
        first, stop = hidden, hidden + len(event.record)
        frames = [first - 1, *(frame for frame in times.frames if first - 1 < frame < stop), stop]
        return Curve((frame - hidden, times(frame)) for frame in frames)

    for effect in effects:
        keys = _avid_keys(effect, length) or _resolve_keys(effect, event, start, step)
        if keys and len(effects) == 1:
            return replace(event, times=shown(Curve((frame, start + offset * step) for frame, offset in keys)))
        if keys or not isinstance(effect, otio.schema.LinearTimeWarp):
            raise SettingsError(f"its time effect {effect.name!r} is not one that V3 can read; {_INSTEAD}")
    speed = step * math.prod(_exact(effect.time_scalar) for effect in effects)
    event = replace(event, times=shown(steady(start, speed, length)))
    if speed >= 0 or OWN_KEY in clip.metadata:
        return event
    if "PremierePro_OTIO" in clip.metadata:
        raise SettingsError(f"Premiere Pro does not export where a reversed clip starts; {_INSTEAD}")
    # OTIO does not say which end of the source range a reversal starts from, and editing programs differ.
    doubtful = bool(set(clip.metadata) - {"cmx_3600"})
    return replace(event, other_times=shown(from_far_end(start, speed, length)), doubtful=doubtful)


def _avid_keys(effect: otio.schema.Effect, length: int) -> list[tuple[Number, Number]]:
    """Source offsets by clip frame, as the AAF adapter keeps them. Its `time_scalar` is only their rough average."""
    parameters = effect.metadata.get("AAF", {}).get("Parameters", {})
    # A speed graph is keyed on frames, and a position graph from 0 on the first frame to 1 on the last.
    for name, scale in (("PARAM_SPEED_OFFSET_MAP_U", 1), ("PARAM_OFFSET_MAP_U", max(length - 1, 1))):
        if graph := parameters.get(name):
            baked = scale == 1 and graph.get("keyframe_baked_values")
            keys = [(_exact(time * scale), _exact(offset)) for time, offset in baked or graph["keyframe_values"]]
            sparse = len(keys) > 2 and any(b[0] - a[0] > 1 for a, b in pairwise(keys))
            if sparse and graph.get("keyframe_interpolation") != "Linear":
                raise SettingsError(f"its Avid time warp bends between keys, and the file does not say how; {_INSTEAD}")
            return keys
    return []


def _resolve_keys(
    effect: otio.schema.Effect, event: Event, start: Number, step: Fraction
) -> list[tuple[Number, Number]]:
    """The same from Resolve, whose keys are retimed and source seconds since the start of the footage."""
    if not (stored := effect.metadata.get("Resolve_OTIO", {}).get("Key Frames")):
        return []
    if any(any(list(key)[2:3]) for key in stored):
        raise SettingsError(f"its Resolve speed points are smoothed, and the file does not say how; {_INSTEAD}")
    times = Curve((_exact(key[0] * event.rate), _exact(key[1] * event.rate)) for key in stored)
    head = start - event.media[0] if event.media else start
    # Which of the two clocks the in point is on is not documented, so it must be the same on both.
    if head and math.fabs(times(head) - head) > 0.001:
        raise SettingsError(f"its Resolve ramp starts before its in point, which leaves that in doubt; {_INSTEAD}")
    return [
        ((frame - head) / step, (time - head) / step) for frame, time in zip(times.frames, times.values, strict=True)
    ]


def _time_effects(item: otio.core.Item) -> list[Any]:
    timing = (effect for effect in item.effects if isinstance(effect, otio.schema.TimeEffect))
    return [effect for effect in timing if getattr(effect, "enabled", True)]


def _exact(value: float) -> Number:
    """The simple fraction, such as 1/3, that a double stands for, if there is one."""
    simple = Fraction(to_number(value)).limit_denominator(10_000)
    return simple if abs(simple - value) < 1e-9 else value


def _ratio(rate: Fraction, other: Fraction) -> Fraction:
    """Programs mix up 24 and 23.976 freely, and mean frame for frame."""
    return Fraction(1) if round(rate) == round(other) else rate / other


def _value(time: otio.opentime.RationalTime, rate: Fraction) -> Number:
    return _exact(time.value) * _ratio(rate, exact_rate(time.rate))


def _frames(time: otio.opentime.RationalTime, rate: Fraction) -> int:
    return round(_value(time, rate)) if time.value else 0
