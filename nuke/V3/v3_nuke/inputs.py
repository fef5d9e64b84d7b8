"""What is connected to a node: its Matte and Vectors inputs, and the files that Reads upstream show."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import nuke

from v3_nuke.outside import literal

RGBA = ("rgba.red", "rgba.green", "rgba.blue", "rgba.alpha")
VECTORS = ("forward.u", "forward.v", "backward.u", "backward.v")
MOVIES = (".mov", ".mp4", ".m4v", ".mkv", ".mxf", ".avi", ".webm", ".ts", ".mts", ".m2ts", ".y4m", ".nut")
"""Nuke counts their frames from 1, and V3 from 0."""
_WIRING = ("Dot", "NoOp", "PostageStamp")


class Upstream(NamedTuple):
    path: str
    offset: int
    """Nuke's number for a frame, less the file's own."""
    converted: bool
    """Whether Nuke brings the pixels into its working space."""
    between: list[str]
    """The names of the nodes that may change the pictures on their way from the file."""


def _number(group: nuke.Group, name: str) -> int | None:
    """None on a node that has no such input."""
    inputs = (node for node in group.nodes() if node.Class() == "Input" and node.name() == name)
    return next((int(node["number"].value() or 0) for node in inputs), None)


def connected(group: nuke.Group, name: str) -> nuke.Node | None:
    number = _number(group, name)
    return None if number is None else group.input(number)


def upstream(node: nuke.Node | None) -> Upstream | None:
    """The Read that a node's main inputs lead back to."""
    between = []
    while node and node.Class() != "Read":
        if node.Class() not in _WIRING and not ("disable" in node.knobs() and node["disable"].value()):
            between.append(node.name())
        node = node.input(0)
    path = node and nuke.filename(node)
    if not path:
        return None
    offset, mode, frame = int(_is_movie(path)), node["frame_mode"].value(), node["frame"].value().strip()
    if mode in ("start at", "offset") and frame.lstrip("-").isdecimal():
        offset += int(frame) - int(node["first"].value()) if mode == "start at" else -int(frame)
    elif frame not in ("", "frame"):
        between.append(f"the frame expression of {node.name()}")
    return Upstream(path, offset, not node["raw"].value(), between)


def _is_movie(path: str) -> bool:
    return Path(path).suffix.lower() in MOVIES


def add_read(group: nuke.Group, path: Path, first: int, last: int, start: int) -> nuke.Node:
    """A Read of a file's frames `first` to `last` as they are, the first of them at Nuke's frame `start`."""
    with group.parent():
        read = nuke.nodes.Read(xpos=group.xpos() + 120, ypos=group.ypos())
    first, last = (frame + _is_movie(str(path)) for frame in (first, last))
    read["file"].setValue(literal(path))
    for name, value in {"first": first, "last": last, "origfirst": first, "origlast": last, "raw": True}.items():
        read[name].setValue(value)
    if start != first:
        read["frame_mode"].setValue("start at")
        read["frame"].setValue(str(start))
    return read


def connect(group: nuke.Group, name: str, node: nuke.Node | None) -> None:
    group.setInput(_number(group, name), node)


def chosen_matte_channel(group: nuke.Group) -> str:
    chosen = group["matte_channel"].value()
    return "" if chosen == "none" else f"rgba.{chosen}" if f"rgba.{chosen}" in RGBA else chosen


def has_matte(group: nuke.Group) -> bool:
    return "matte_channel" in group.knobs() and bool(connected(group, "Matte") or chosen_matte_channel(group))


def pass_matte_channel_in(group: nuke.Group) -> None:
    if "matte_channel" not in group.knobs():
        return
    chosen, matte = chosen_matte_channel(group), connected(group, "Matte")
    channels = matte.channels() if matte else []
    usual = channels[0] if channels and "rgba.alpha" not in channels else "rgba.alpha"
    for knob, value in ((group.node("MatteChannel")["from0"], chosen or usual), (group["use_matte"], bool(chosen))):
        if knob.value() != value:
            knob.setValue(value)


def lacking(group: nuke.Group) -> str:
    """Nuke would fill a missing channel with black, and say nothing."""
    vectors = connected(group, "Vectors")
    if vectors and not set(VECTORS) <= set(vectors.channels()):
        return "The Vectors input has no forward and backward layers; connect one that has, or none."
    if has_matte(group):
        channel = group.node("MatteChannel")["from0"].value()
        if channel not in (connected(group, "Matte") or group.input(0)).channels():
            return f"The matte has no channel {channel}; choose another Matte Channel."
    return ""
