"""An OpenFX node sees only RGBA, so every other layer gets a plug-in of its own, moved by the picture's motion."""

from __future__ import annotations

import nuke

from v3_nuke.inputs import RGBA, VECTORS
from v3_nuke.outside import ask

_PREFIX = "Layer_"
TEXTS = ("model", "model_version", "input_space", "bad_frames", "cuts", "not_cuts", "frame_over", "blend_over")
_RESULTS = {"vectors": VECTORS, "confidence": ("confidence.Y",)}


def _results(group: nuke.Group) -> list[str]:
    """Those that the node adds as layers."""
    knobs = group.knobs()
    return [result for result in _RESULTS if f"write_{result}" in knobs and knobs[f"write_{result}"].value()]


def wanted(group: nuke.Group) -> str:
    return " ".join(sorted(name for name in group.input(0).channels() if name not in RGBA) + _results(group))


def are_current(group: nuke.Group) -> bool:
    return group["built_channels"].value() == wanted(group)


def rebuild(group: nuke.Group) -> None:
    added = [(result, _RESULTS[result]) for result in _results(group)]
    replaced = [name for _, names in added for name in names]
    batches = ask("batches", channels=[name for name in group.input(0).channels() if name not in replaced])
    source, rgba, picture = (group.node(name) for name in ("Source", "OnlyRGBA", "Picture"))
    shared = [picture.input(index) for index in range(1, picture.inputs())]  # The motion, the matte and the vectors.
    if "confidence" in _results(group):
        nuke.Layer("confidence", list(_RESULTS["confidence"]))
    links = {name: knob.toScript() for name, knob in picture.knobs().items() if knob.hasExpression()}
    with group:
        for node in group.nodes():
            if node.name().startswith(_PREFIX):
                nuke.delete(node)
        gathered = picture
        for number, (kind, channels) in enumerate(batches + added, 1):
            packed = rgba if kind in _RESULTS else _add("Copy", number, "In", 1, rgba, source)
            moved = _add(picture.Class(), number, "V3", 2, packed, *shared)
            gathered = _add("Copy", number, "Out", 3, gathered, moved)
            for slot, (channel, carrier) in enumerate(zip(channels, RGBA)):
                if kind not in _RESULTS:
                    packed[f"from{slot}"].setValue(channel)
                    packed[f"to{slot}"].setValue(carrier)
                gathered[f"from{slot}"].setValue(carrier)
                gathered[f"to{slot}"].setValue(channel)
            for name, script in links.items():
                if name != "use_motion":
                    moved[name].fromScript(script)
            moved["use_motion"].setValue(True)
            moved["use_frames"].setValue(True)
            moved["result" if kind in _RESULTS else "treat_as"].setValue(kind)
        group.node("Format").setInput(0, gathered)
    group["built_channels"].setValue(wanted(group))


def pass_texts_in(group: nuke.Group) -> None:
    """Expressions carry only numbers."""
    kind = group.node("Picture").Class()
    texts = [name for name in TEXTS if name in group.knobs()]  # A saved node keeps the knobs that it was made with.
    for node in group.nodes():
        for name in texts if node.Class() == kind else ():
            if node[name].value() != group[name].value():
                node[name].setValue(group[name].value())


def _add(kind: str, column: int, part: str, row: int, *inputs: nuke.Node) -> nuke.Node:
    node = getattr(nuke.nodes, kind)(name=f"{_PREFIX}{column}_{part}", xpos=150 * (column + 1), ypos=80 * row)
    for index, upstream in enumerate(inputs):
        node.setInput(index, upstream)
    return node
