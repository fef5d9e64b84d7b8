"""Answers one question from Nuke, as JSON from stdin to stdout. It runs in V3's Python.

The docked panel asks those that need only the standard library in Nuke's own.

A `curve` is a list of (frame, value) keys in Nuke's frames, joined by straight lines.
"""

import json
import math
import sys
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import suppress
from itertools import groupby
from typing import Any

from v3_plugin.engine.good_frames import GoodFrames
from v3_plugin.engine.knobs import Keys, Knobs, curve_of, knobs_of, lead, left_out, settings_of
from v3_plugin.engine.parameters import TIMINGS
from v3_plugin.errors import SettingsError, V3Error
from v3_plugin.settings import Settings
from v3_plugin.settings_file import from_json, load_settings, save_settings, to_json
from v3_plugin.timing import TimeMap

_WORDS = {"R": "red", "G": "green", "B": "blue", "A": "alpha"}
_RGBA = tuple(f"rgba.{word}" for word in _WORDS.values())


def model_version(model: str = "") -> str:
    """`model` is the path of a node's own weights, if it has any."""
    from v3_plugin.engine import version
    from v3_plugin.field.model import load_model

    return version.model_version(load_model(model) if model else None)


def times(knobs: Knobs, curve: Keys, endless_last: int) -> dict[str, Any]:
    """The output's first and last frame, and keys of the source time shown. A timing may never leave the source."""
    name, later = TIMINGS[knobs["timing"]], lead(knobs)
    timing = curve_of(name, curve, knobs)
    chosen: dict[str, Any] = {name: timing}
    time_map = Settings(**chosen).time_map(knobs["input_range_first"], knobs["input_range_last"])
    if knobs["use_frames"]:
        frames = Settings(frames=(knobs["frames_first"] - later, knobs["frames_last"] - later)).output_frames(time_map)
    else:
        try:
            frames = time_map.frames
        except SettingsError:
            frames = range(time_map.first, max(time_map.first, endless_last - later) + 1)

    if len(timing.frames) == 1:
        steady = [frames]
    elif name == "input_speed":
        steady = []
    else:
        before, after = math.floor(timing.frames[0]), math.ceil(timing.frames[-1])
        steady = [range(frames.start, min(frames.stop, before + 1)), range(max(frames.start, after), frames.stop)]
    keys = [(frame + later, float(time_map.source_time(frame))) for frame in _worth_keys(time_map, frames, steady)]
    return {"first": frames[0] + later, "last": frames[-1] + later, "keys": keys}


def batches(channels: list[str]) -> list[tuple[str, list[str]]]:
    """The channels beyond RGBA, as many at a time as one plug-in takes, each lot with its `treat_as`."""
    from v3_plugin.media.channels import role_of
    from v3_plugin.source import Role

    coloured: list[tuple[str, list[str]]] = []
    loose: dict[str, list[str]] = {"data": [], "IDs": []}
    extra = sorted((name for name in channels if name not in _RGBA), key=_layer)
    for _, members in groupby(extra, _layer):
        roles = {name: role_of(name) for name in members}
        colour, alpha = ([name for name in roles if roles[name] is role] for role in (Role.COLOUR, Role.ALPHA))
        picture = (colour[:3] + alpha[:1]) if len(colour) >= 3 else []
        if picture:
            coloured.append(("colour", picture))
        for name, role in roles.items():
            if name not in picture:
                loose["IDs" if role is Role.ID else "data"].append(name)
    return coloured + [(kind, names[at : at + 4]) for kind, names in loose.items() for at in range(0, len(names), 4)]


def file_channel(path: str, channel: str) -> str:
    """The file's own name for a channel of Nuke's, or that name again if it has none."""
    from v3_plugin.media import open_footage

    with suppress(V3Error), open_footage(path) as footage:
        named = (name for name in footage.channels if nukes_channel(name) == channel)
        return channel if channel in footage.channels else next(named, channel)
    return channel


def nukes_channel(in_file: str) -> str:
    layer, _, channel = in_file.rpartition(".")
    if word := _WORDS.get(channel.upper()):
        return f"{layer.replace('.', '_') or 'rgba'}.{word}"
    return f"{layer.replace('.', '_')}.{channel}" if layer else channel


def settings_text(knobs: Knobs, curves: Mapping[str, Keys]) -> str:
    return to_json(settings_of(knobs, curves))


def save(knobs: Knobs, curves: Mapping[str, Keys], path: str) -> dict[str, Any]:
    """Write a settings file. Gives the first and last frame that it makes, and the runs of frames that it reads."""
    settings = settings_of(knobs, curves)
    save_settings(path, settings)
    first, last = settings.input_range
    runs = GoodFrames(range(first, last + 1), settings.bad_frames).runs
    frames = settings.output_frames(settings.time_map(first, last))
    return {"frames": (frames[0], frames[-1]), "runs": [(run[0], run[-1]) for run in runs]}


def load(path: str) -> str:
    return to_json(load_settings(path))


def knob_values(knobs: Knobs, text: str, since: str | None) -> dict[str, Any]:
    """For the settings in `text`, less those that `since` has too."""
    settings, before = from_json(text), knobs_of(from_json(since), knobs) if since else {}
    lots = [lot for name, lot in knobs_of(settings, knobs).items() if lot != before.get(name)]
    values = {name: value for lot in lots for name, value in lot.items()}
    if "matte_channel" in values:
        values["matte_channel"] = nukes_channel(values["matte_channel"]) or "none"
    return {"values": values, "notes": left_out(settings, knobs)}


def _worth_keys(time_map: TimeMap, frames: range, steady: list[range]) -> list[int]:
    """Every frame, except that a steady run, however long, needs only its ends and those of the holds in it."""
    kept, rest = set(), frames
    for run in filter(None, steady):
        rest = range(run.stop, rest.stop) if run.start == frames.start else range(rest.start, run.start)
        for towards in (run, run[::-1]):
            held = time_map.source_time(towards[-1])
            edge = bisect_left(towards, True, key=lambda frame: time_map.source_time(frame) == held)
            kept |= {towards[-1], *towards[max(edge - 1, 0) : edge + 1]}
    return sorted({*kept, *rest})


def _layer(channel: str) -> str:
    return channel.rpartition(".")[0]


def reply(request: str, *, in_nuke: bool = False) -> str | None:
    """None if the answer needs libraries that Nuke lacks."""
    question, arguments = json.loads(request)
    known = times, settings_text, save, load, knob_values, *(() if in_nuke else (model_version, batches, file_channel))
    answerers: dict[str, Any] = {answer.__name__: answer for answer in known}
    try:
        return json.dumps({"answer": answerers[question](**arguments)}) if question in answerers else None
    except V3Error as error:
        return json.dumps({"problem": str(error)})


if __name__ == "__main__":
    print(reply(sys.stdin.read()))
