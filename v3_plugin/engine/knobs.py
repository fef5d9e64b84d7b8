"""A Nuke node's knobs as settings, and back. Standard library only.

Knobs have the names of the plug-in's parameters, but Center is in fractions, and `matte`, `matte_channel` and `vectors`
are as the settings have them. `offset` is Nuke's number for a source frame less the file's own. A node from an earlier
release lacks some knobs.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from v3_plugin.declaration import Kind, Setting
from v3_plugin.engine.parameters import TIMINGS, as_typed, shifted
from v3_plugin.errors import SettingsError
from v3_plugin.settings import SETTINGS, Settings
from v3_plugin.settings_file import from_json, to_json
from v3_plugin.timing import Curve, FrameList, exact_rate

Keys = Sequence[tuple[float, float]]
"""(frame, value) in Nuke's frames, joined by straight lines."""
Knobs = Mapping[str, Any]

_BY_NAME = {setting.name: setting for setting in SETTINGS}
_ONE_KNOB = (
    *("bad_frames", "find_cuts", "cuts", "not_cuts", "duplicates", "center", "shutter", "method", "frame_over"),
    *("blend_over", "match", "detail", "matte", "matte_channel", "vectors", "write_vectors", "write_confidence"),
    *("quality", "device", "model", "model_version", "input_space", "output_space"),
)
_IN_OTHER_KNOBS = (*TIMINGS.values(), "input_range", "frames", "scale", "size", "zoom")
_CONFORM = ("fps", "keep", "input_fps")
_STRAIGHT = 1e-11


def lead(knobs: Knobs) -> int:
    """Nuke's output frames less the core's, which start at the first of the Input Range."""
    start = knobs["first_output_frame"] - knobs["input_range_first"] if knobs["use_first_output_frame"] else 0
    return int(start + knobs.get("offset", 0))


def _moves(name: str, knobs: Knobs) -> tuple[int, int]:
    """What is added to the frames and to the values of a curve of the core's to give Nuke's."""
    offset = knobs.get("offset", 0)
    return offset if name == "input_speed" else lead(knobs), offset if name == "frame_curve" else 0


def curve_of(name: str, keys: Keys, knobs: Knobs) -> Curve:
    """In the core's frames, with only the keys at which it turns."""
    shift, lift = _moves(name, knobs)
    padded = [(keys[0][0] - 1, keys[0][1]), *keys, (keys[-1][0] + 1, keys[-1][1])]
    turns = [key for before, key, after in zip(padded, keys, padded[2:], strict=False) if _turns(before, key, after)]
    if len(turns) < 2:
        return Curve.constant(as_typed(keys[0][1]) - lift)
    return Curve((as_typed(frame - shift), as_typed(value) - lift) for frame, value in turns)


def _turns(before: tuple[float, float], key: tuple[float, float], after: tuple[float, float]) -> bool:
    on_line = before[1] + (after[1] - before[1]) * (key[0] - before[0]) / (after[0] - before[0])
    return abs(key[1] - on_line) > _STRAIGHT


def settings_of(knobs: Knobs, curves: Mapping[str, Keys]) -> Settings:
    """Those with which `v3 render` makes the node's pictures of the source's file."""
    offset = knobs.get("offset", 0)
    values: dict[str, Any] = {name: knobs[name] for name in _ONE_KNOB if knobs.get(name) not in (None, "")}
    for name in values:
        if _BY_NAME[name].kind is Kind.FRAMES:
            listed: Any = _BY_NAME[name].check(values[name])
            values[name] = shifted(listed, -offset)
    values |= {name: curve_of(name, keys, knobs) for name, keys in curves.items()}
    values["input_range"] = first, last = knobs["input_range_first"] - offset, knobs["input_range_last"] - offset
    if knobs["sizing"] == "Size":
        values["size"] = knobs["size_width"], knobs["size_height"]
    else:
        values["scale"] = knobs["scale"]
    settings = Settings(**values)
    natural = None if knobs["use_frames"] else _natural_frames(settings, first, last)
    if not natural:
        return settings.overridden(
            {"frames": (knobs["frames_first"] - lead(knobs), knobs["frames_last"] - lead(knobs))}
        )
    # A file's numbers are exact, so they lose the rounding that lets a stepped curve end on a whole frame.
    if _natural_frames(from_json(to_json(settings)), first, last) != natural:
        return settings.overridden({"frames": (natural[0], natural[-1])})
    return settings


def _natural_frames(settings: Settings, first: int, last: int, rate: Fraction | None = None) -> range | None:
    """None if the timing never leaves the source."""
    time_map = settings.time_map(first, last, rate)
    try:
        return time_map.frames
    except SettingsError:
        return None


def knobs_of(settings: Settings, node: Knobs) -> dict[str, dict[str, Any]]:
    """The values for a node's knobs, in lots that belong together. A curve is keys, or a number if it is steady.

    `node` has the knobs as they are, and the source's `first` and `last` frame and `rate`.
    """
    offset, rate = node["offset"], exact_rate(as_typed(node["rate"]))
    first, last = settings.input_range or (node["first"] - offset, node["last"] - offset)
    input_range = {"input_range_first": first + offset, "input_range_last": last + offset}
    node, time_map = {**node, **input_range}, settings.time_map(first, last, rate)
    timing = time_map.timing.value
    lots: dict[str, dict[str, Any]] = {
        "input_range": input_range,
        "timing": {"timing": timing, TIMINGS[timing]: _keys(TIMINGS[timing], time_map.curve, node)},
        "zoom": {"zoom": _keys("zoom", settings.zoom, node)},
        "frames": {"use_frames": False},
        "format": {"sizing": "Scale", "scale": settings.scale or 1},
    }
    if settings.size:
        lots["format"] = {"sizing": "Size", "size_width": settings.size[0], "size_height": settings.size[1]}
    if settings.frames or (not _natural_frames(settings, first, last, rate) and time_map.curve.listed_frames()):
        frames = settings.output_frames(time_map)
        ends = {"frames_first": frames[0] + lead(node), "frames_last": frames[-1] + lead(node)}
        lots["frames"] = {"use_frames": True, **ends}
    for name in _ONE_KNOB:
        value = getattr(settings, name)
        if name in node and (value or name != "model_version"):  # A node is never left open to any model.
            text = str(shifted(value, offset)) if isinstance(value, FrameList) else value
            lots[name] = {name: "" if text is None else text}
    return lots


def _keys(name: str, curve: Curve, node: Knobs) -> float | Keys:
    shift, lift = _moves(name, node)
    keys = [
        (float(frame + shift), float(value + lift)) for frame, value in zip(curve.frames, curve.values, strict=True)
    ]
    return keys if len(keys) > 1 else keys[0][1]


def without_knobs(node: Knobs) -> list[Setting]:
    """The settings that a node cannot hold. A conform becomes its speed."""
    held = {*_IN_OTHER_KNOBS, *_CONFORM, *(name for name in _ONE_KNOB if name in node)}
    return [setting for setting in SETTINGS if setting.name not in held]


def left_out(settings: Settings, node: Knobs) -> list[str]:
    """What to tell the artist about the settings that `knobs_of` does not carry over as they are."""
    plain, notes = Settings(), []
    lost = [one for one in without_knobs(node) if getattr(settings, one.name) != getattr(plain, one.name)]
    if settings.input_space and node.get("converted"):
        lost.remove(_BY_NAME["input_space"])
        notes.append("Input Space is left out, as the Read converts colour; make the Read raw to use it.")
    if labels := ", ".join(one.label for one in lost if one.name != "model_version"):
        notes.append(f"This node has no place for: {labels}.")
    if settings.keep == "duration":
        rates = f"{float(settings.input_fps or node['rate']):.6g} to {float(settings.fps or 0):.6g}"
        notes.append(f"The conform from {rates} frames a second is now part of the speed.")
    if settings.fps:
        notes.append("Output Rate is the project's or the Write's to set.")
    return notes
