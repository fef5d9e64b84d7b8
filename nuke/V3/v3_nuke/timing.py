"""Fills in a node's Output Range and Source Time. No picture depends on either."""

from __future__ import annotations

import hashlib
from typing import Any

import nuke

from v3_nuke.outside import Problem, ask

CURVES = {"Output Speed": "speed", "Input Speed": "input_speed", "Frame": "frame_curve"}

# A curve is read where the engine reads it, so that the read-out is the time in the picture.
_STEPS = 8
_JUST_BEFORE = 2.0**-21
_JUMP = 1e-4
_MOST_FRAMES = 10_000
"""How far a curve is sampled. That keeps it within the keys that V3 takes."""
_SWITCHED = {"use_frames": ("frames_first", "frames_last"), "use_first_output_frame": ("first_output_frame",)}


def whole(node: nuke.Node, name: str) -> int:
    return int(node[name].value())


def sample(knob: nuke.Knob, first: int, last: int) -> list[tuple[float, float]]:
    """Whatever eases and expressions a knob has between two frames, as keys to be joined by straight lines."""
    if not knob.isAnimated():
        return [(0, knob.value())]
    if min(last, max(knob.getKeyList(), default=first)) > first + _MOST_FRAMES:
        raise Problem(f"{knob.label()} has keys over more than {_MOST_FRAMES:,} frames; split the shot.")
    keys = [(float(first), knob.getValueAt(first))]
    for frame in range(first + 1, min(last, first + _MOST_FRAMES) + 1):
        keys += [(at, knob.getValueAt(at)) for at in (frame - 1 + step / _STEPS for step in range(1, _STEPS))]
        before, value = knob.getValueAt(frame - _JUST_BEFORE), knob.getValueAt(frame)
        if abs(value - before) > _JUMP:  # A stepped key.
            keys.append((frame - _JUST_BEFORE, before))
        keys.append((frame, value))
    while len(keys) > 1 and keys[-1][1] == keys[-2][1]:
        keys.pop()
    return keys


def timing_knobs(node: nuke.Node) -> dict[str, Any]:
    knobs = {name: whole(node, name) for name in ("input_range_first", "input_range_last", *_SWITCHED)}
    for switch, names in _SWITCHED.items():
        knobs.update({name: whole(node, name) for name in names if knobs[switch]})
    return {**knobs, "timing": node["timing"].value()}


def timing_curve(node: nuke.Node, first: int, last: int) -> list[tuple[float, float]]:
    """The curve that sets the timing, far enough to show output frames `first` to `last`."""
    name = CURVES[node["timing"].value()]
    if name == "input_speed":
        return sample(node[name], whole(node, "input_range_first"), whole(node, "input_range_last") + 1)
    return sample(node[name], min(first, _start(node)), max(last, _start(node)))


def update(node: nuke.Node) -> None:
    times = _times(node)
    for end in ("first", "last"):
        if whole(node, f"frames_{end}") != times[end]:
            node[f"frames_{end}"].setValue(times[end])
    # Real keys, so that the curve editor shows them and a camera can be linked to them, on a farm too.
    script = "{curve L " + " ".join(f"x{frame} {time:.12g}" for frame, time in times["keys"]) + "}"
    digest = hashlib.sha256(script.encode()).hexdigest()[:16]
    if node["source_time_digest"].value() != digest:  # Nuke rewords a curve, so the text cannot be compared.
        node["source_time"].fromScript(script)
        node["source_time_digest"].setValue(digest)


def _start(node: nuke.Node) -> int:
    return whole(node, "first_output_frame" if node["use_first_output_frame"].value() else "input_range_first")


def _times(node: nuke.Node) -> dict[str, Any]:
    knobs, start = timing_knobs(node), _start(node)
    source_end = start + knobs["input_range_last"] - knobs["input_range_first"]
    endless_last = max(source_end, nuke.root().lastFrame(), *node[CURVES[knobs["timing"]]].getKeyList())
    first, last = knobs.get("frames_first", start), knobs.get("frames_last", endless_last)
    while True:  # An expression has no last key, so it is sampled further until the output ends within the samples.
        times = ask("times", knobs=knobs, curve=timing_curve(node, first, last + 1), endless_last=int(endless_last))
        if times["last"] <= last:
            return times
        last = 2 * times["last"] - start
