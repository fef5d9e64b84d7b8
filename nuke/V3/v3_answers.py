"""Answers one question from Nuke, as JSON from stdin to stdout. It runs in V3's Python, not in Nuke's.

A `curve` is a list of (frame, value) keys in Nuke's frames, joined by straight lines.
"""

import json
import math
import sys
from bisect import bisect_left
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from v3_plugin.engine.parameters import TIMINGS, as_typed
from v3_plugin.errors import SettingsError, V3Error
from v3_plugin.settings import SETTINGS, Settings
from v3_plugin.timing import Curve, Number, TimeMap

Keys = list[tuple[float, float]]
Knobs = Mapping[str, Any]
"""Values by the names of the plug-in's parameters."""

_RGBA = ("rgba.red", "rgba.green", "rgba.blue", "rgba.alpha")
_PASSED_AS_THEY_ARE = ("method", "shutter", "quality", "device", "model")


def model_version(model: str = "") -> str:
    """`model` is the path of a node's own weights, if it has any."""
    from v3_plugin.engine import version
    from v3_plugin.field.model import load_model

    return version.model_version(load_model(model) if model else None)


def times(knobs: Knobs, curve: Keys, endless_last: int) -> dict[str, Any]:
    """The output's first and last frame, and keys of the source time shown. A timing may never leave the source."""
    name, lead = TIMINGS[knobs["timing"]], _lead(knobs)
    timing = Curve(_in_core_frames(name, curve, lead))
    chosen: dict[str, Any] = {name: timing}
    time_map = Settings(**chosen).time_map(knobs["input_range_first"], knobs["input_range_last"])
    if knobs["use_frames"]:
        frames = Settings(frames=(knobs["frames_first"] - lead, knobs["frames_last"] - lead)).output_frames(time_map)
    else:
        try:
            frames = time_map.frames
        except SettingsError:
            frames = range(time_map.first, max(time_map.first, endless_last - lead) + 1)

    if len(timing.frames) == 1:
        steady = [frames]
    elif name == "input_speed":
        steady = []
    else:
        before, after = math.floor(timing.frames[0]), math.ceil(timing.frames[-1])
        steady = [range(frames.start, min(frames.stop, before + 1)), range(max(frames.start, after), frames.stop)]
    keys = [(frame + lead, float(time_map.source_time(frame))) for frame in _worth_keys(time_map, frames, steady)]
    return {"first": frames[0] + lead, "last": frames[-1] + lead, "keys": keys}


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


def flags(knobs: Knobs, curves: Mapping[str, Keys], scratch: str) -> dict[str, Any]:
    """The flags of `v3 render`, with curves in files under `scratch`, and the first and last frame that it writes."""
    lead = _lead(knobs)
    frames = knobs["frames_first"] - lead, knobs["frames_last"] - lead
    typed: dict[str, Any] = {name: str(knobs[name]) for name in _PASSED_AS_THEY_ARE if knobs[name]}
    typed["input_range"] = "{input_range_first}-{input_range_last}".format_map(knobs)
    typed["frames"] = "{}-{}".format(*frames)
    typed["center"] = "{:.15f},{:.15f}".format(*knobs["center"])
    if knobs["sizing"] == "Size":
        typed["size"] = "{size_width}x{size_height}".format_map(knobs)
    else:
        typed["scale"] = str(knobs["scale"])
    for name, curve in curves.items():
        path = Path(scratch, f"{name}.txt")
        path.write_text("".join(f"{frame} {value}\n" for frame, value in _in_core_frames(name, curve, lead)))
        typed[name] = str(path)
    Settings(**typed)  # Refused now, rather than after the source has been written.
    return {"flags": [f"{s.flag}={typed[s.name]}" for s in SETTINGS if s.name in typed], "frames": frames}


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


def _lead(knobs: Knobs) -> int:
    """Nuke's output frames less the core's, which start at the first of the Input Range."""
    return knobs["first_output_frame"] - knobs["input_range_first"] if knobs["use_first_output_frame"] else 0


def _in_core_frames(name: str, curve: Keys, lead: int) -> list[tuple[Number, Number]]:
    shift = 0 if name == "input_speed" else lead  # That one is keyed on source frames.
    return [(as_typed(frame - shift), as_typed(value)) for frame, value in curve]


def main() -> None:
    question, arguments = json.load(sys.stdin)
    answerers: dict[str, Any] = {answer.__name__: answer for answer in (model_version, times, batches, flags)}
    try:
        reply = {"answer": answerers[question](**arguments)}
    except V3Error as error:
        reply = {"problem": str(error)}
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
