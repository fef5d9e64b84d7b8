"""An OpenFX node sees only RGBA, so every other layer gets a plug-in of its own, moved by the picture's motion."""

from __future__ import annotations

import nuke

from v3_nuke.outside import ask

_RGBA = ("rgba.red", "rgba.green", "rgba.blue", "rgba.alpha")
_PREFIX = "Layer_"
_TEXTS = ("model", "model_version")


def wanted(group: nuke.Group) -> str:
    return " ".join(sorted(name for name in group.input(0).channels() if name not in _RGBA))


def are_current(group: nuke.Group) -> bool:
    return group["built_channels"].value() == wanted(group)


def rebuild(group: nuke.Group) -> None:
    batches = ask("batches", channels=group.input(0).channels())
    source, rgba, motion, picture = (group.node(name) for name in ("Source", "OnlyRGBA", "MotionSource", "Picture"))
    links = {name: knob.toScript() for name, knob in picture.knobs().items() if knob.hasExpression()}
    with group:
        for node in group.nodes():
            if node.name().startswith(_PREFIX):
                nuke.delete(node)
        gathered = picture
        for number, (treatment, channels) in enumerate(batches, 1):
            packed = _add("Copy", number, "In", 1, rgba, source)
            moved = _add(picture.Class(), number, "V3", 2, packed, motion)
            gathered = _add("Copy", number, "Out", 3, gathered, moved)
            for slot, (channel, carrier) in enumerate(zip(channels, _RGBA)):
                packed[f"from{slot}"].setValue(channel)
                packed[f"to{slot}"].setValue(carrier)
                gathered[f"from{slot}"].setValue(carrier)
                gathered[f"to{slot}"].setValue(channel)
            for name, script in links.items():
                if name != "use_motion":
                    moved[name].fromScript(script)
            moved["use_motion"].setValue(True)
            moved["use_frames"].setValue(True)
            moved["treat_as"].setValue(treatment)
        group.node("Format").setInput(0, gathered)
    group["built_channels"].setValue(wanted(group))


def pass_texts_in(group: nuke.Group) -> None:
    """Expressions carry only numbers."""
    kind = group.node("Picture").Class()
    for node in group.nodes():
        for name in _TEXTS if node.Class() == kind else ():
            if node[name].value() != group[name].value():
                node[name].setValue(group[name].value())


def _add(kind: str, column: int, part: str, row: int, *inputs: nuke.Node) -> nuke.Node:
    node = getattr(nuke.nodes, kind)(name=f"{_PREFIX}{column}_{part}", xpos=150 * (column + 1), ypos=80 * row)
    for index, upstream in enumerate(inputs):
        node.setInput(index, upstream)
    return node
