"""A node's knobs to and from the settings that `v3 render` reads. What they mean is in V3's `engine/knobs.py`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import nuke

from v3_nuke import inputs, timing
from v3_nuke.outside import ask, literal

_WHOLE = ("frames_first", "frames_last", "size_width", "size_height")
_STEADY = ("method", "shutter", "center", "sizing", "scale", "quality", "device", "duplicates", "detail")
_SWITCHES = ("find_cuts", "match", "write_vectors", "write_confidence")
_TEXTS = ("bad_frames", "cuts", "not_cuts", "frame_over", "blend_over", "input_space", "output_space", "model_version")
_CURVES = (*timing.CURVES.values(), "zoom")
_IN_FILES = dict(zip(inputs.RGBA, "RGBA"))
_CLIPS = {"matte": "Matte", "vectors": "Vectors"}


def _present(group: nuke.Group, names: tuple[str, ...]) -> list[str]:
    """The two kinds of node differ, and a saved one keeps the knobs that it was made with."""
    knobs = group.knobs()
    return [name for name in names if name in knobs]


def knobs(group: nuke.Group) -> dict[str, Any]:
    """All but the curves, and what depends on the files upstream."""
    values = {**timing.timing_knobs(group), **{name: timing.whole(group, name) for name in _WHOLE}}
    values.update({name: group[name].value() for name in _present(group, _STEADY + _TEXTS)})
    values.update({name: bool(group[name].value()) for name in _present(group, _SWITCHES)})
    values["center"] = [round(place / side, 14) for place, side in zip(values["center"], _size(group))]
    values["model"] = group["model"].evaluate()
    return values


def curves(group: nuke.Group) -> dict[str, Any]:
    margin = max(math.ceil(group["shutter"].value() / 2), 1)
    keys = [*group[timing.CURVES[group["timing"].value()]].getKeyList(), *group["zoom"].getKeyList()]
    ends = [timing.whole(group, "frames_first") - margin, timing.whole(group, "frames_last") + margin]
    # Keys beyond the Output Range are kept, unless they are far away.
    frames = [*ends, *(key for key in keys if ends[0] - 1000 < key < ends[1] + 1000)]
    first, last = math.floor(min(frames)), math.ceil(max(frames))
    return {
        timing.CURVES[group["timing"].value()]: timing.timing_curve(group, first, last),
        "zoom": timing.sample(group["zoom"], first, last),
    }


def animated(group: nuke.Group) -> list[str]:
    """The labels of the knobs that change over the Output Range, though their settings take one value."""
    frames = range(timing.whole(group, "frames_first"), timing.whole(group, "frames_last") + 1)
    keyed = (group[name] for name in _present(group, _STEADY + _SWITCHES) if group[name].isAnimated())
    return [knob.label() for knob in keyed if any(knob.getValueAt(n) != knob.getValueAt(frames[0]) for n in frames)]


def _size(group: nuke.Group) -> tuple[int, int]:
    source_format = group.input(0).format()
    return source_format.width(), source_format.height()


def describe(group: nuke.Group) -> tuple[dict[str, Any], list[str]]:
    """The knobs as they apply to the file upstream, and notes on what `v3 render` would do otherwise with that."""
    source, values = group.input(0), knobs(group)
    file = inputs.upstream(source)
    rate = source.metadata("input/frame_rate") or nuke.root()["fps"].value()
    values.update(offset=file.offset if file else 0, first=source.firstFrame(), last=source.lastFrame(), rate=rate)
    notes = [f"{label} is animated, and only its present value is taken." for label in animated(group)]
    if file and file.between:
        notes.append(f"V3 reads the file itself, so this leaves out {', '.join(file.between)}.")
    if file and file.converted:  # Input Space is then about other pixels than the file's.
        values["converted"] = True
        if values.pop("input_space", "") or not file.path.lower().endswith(".exr"):
            notes.append("Nuke converts the file's colour, so pictures differ a little unless the Read is raw.")
    elif _present(group, ("encoding",)) and group["encoding"].value() != "auto" and not values.get("input_space"):
        notes.append("Input Encoding is left out; name an Input Space instead.")
    if inputs.connected(group, "Motion"):
        notes.append("The Motion input is left out.")
    if _present(group, ("matte_channel",)):
        for name, clip in _CLIPS.items():
            values[name] = _file_of(group, clip, values["offset"])
            if inputs.connected(group, clip) and not values[name]:
                notes.append(f"The {clip} input is left out, as it is not a plain Read with the source's frames.")
        channel = inputs.chosen_matte_channel(group)
        applies = values["matte"] or not inputs.connected(group, "Matte")
        values["matte_channel"] = _files_channel(values["matte"] or (file and file.path), channel) if applies else ""
    return values, notes


def _files_channel(path: str | None, channel: str) -> str:
    """Nuke calls both `mask.R` and `mask.red` by the second name, so only the file can tell."""
    if path and channel and channel not in _IN_FILES:
        return ask("file_channel", path=path, channel=channel)
    return _IN_FILES.get(channel, channel)


def _file_of(group: nuke.Group, clip: str, offset: int) -> str:
    file = inputs.upstream(inputs.connected(group, clip))
    return file.path if file and not file.between and file.offset == offset else ""


def apply(group: nuke.Group, values: dict[str, Any], offset: int) -> None:
    for name, value in values.items():
        if name not in _CLIPS:
            _set(group, name, value)
    first, last = (timing.whole(group, f"input_range_{end}") for end in ("first", "last"))
    for name, clip in _CLIPS.items():
        if name in values and values[name] != _file_of(group, clip, offset):
            read = values[name] and inputs.add_read(group, Path(values[name]), first - offset, last - offset, first)
            inputs.connect(group, clip, read or None)


def _set(group: nuke.Group, name: str, value: Any) -> None:  # noqa: ANN401
    knob = group[name]
    if name in _CURVES and isinstance(value, list):
        knob.fromScript("{curve L " + " ".join(f"x{frame!r} {key!r}" for frame, key in value) + "}")
        return
    if name == "center":
        value = [place * side for place, side in zip(value, _size(group))]
    elif name == "model":
        value = value and literal(Path(value))
    if name not in (*_TEXTS, "model", "matte_channel") and knob.isAnimated():
        knob.clearAnimated()
    knob.setValue(value)
