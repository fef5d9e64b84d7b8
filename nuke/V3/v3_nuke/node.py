"""What the menu, the buttons and the callbacks do to a V3 node. Rendering a saved script runs none of it.

Saved scripts call `pressed`, `knob_changed` and `script_changed`, so those names stay.
"""

from __future__ import annotations

import html
import importlib.util
import sys
from pathlib import Path
from typing import Any, Callable

import nuke

from v3_nuke import disk, exchange, inputs, layers, timing
from v3_nuke.outside import Problem, ask, ask_afresh, forget_answers

PLUGIN_CLASS = "OFXorg.v3plugin.retimezoom_v1"
_LIVE, _DISK = "V3", "V3_Render"
_WATCHED = [
    "showPanel",
    "inputChange",
    "timing",
    "sizing",
    "use_frames",
    "use_first_output_frame",
    "matte_channel",
    "write_vectors",
    "write_confidence",
    *layers.TEXTS,
]


def add_menu() -> None:
    menu = nuke.menu("Nodes").addMenu("V3")
    if not nuke.env["nc"]:  # Non-commercial loads no OpenFX.
        menu.addCommand("V3", lambda: _showing_problems(create, _LIVE))
    menu.addCommand("V3 Render", lambda: _showing_problems(create, _DISK))
    if sys.version_info >= (3, 11) and importlib.util.find_spec("PySide6"):  # Nuke 16.
        from nukescripts import panels

        widget = "__import__('importlib').import_module('v3_nuke.dock').Dock"
        panels.registerWidgetAsPanel(widget, "V3 Timeline", "org.v3plugin.timeline")


def create(gizmo: str = _LIVE) -> nuke.Group:
    """Add a node under the selected one."""
    version = ask("model_version")  # Asked first, so that a broken install leaves no half-made node.
    if gizmo == _LIVE and not _plugin_loads():
        raise Problem("Nuke has not loaded the V3 plug-in. Run `v3 install ofx`, then `v3 doctor`, and restart Nuke.")
    group = nuke.createNode(gizmo)
    if _is_live(group):
        group["model_version"].setValue(version)
    update(group)
    return group


def update(group: nuke.Group) -> None:
    """Bring a node up to date with its knobs and its input. Nuke's panel does this; a pipeline script has to."""
    _update_inside(group)
    if group.input(0):
        timing.update(group)


def pressed(group: nuke.Group, button: str) -> None:
    actions: dict[str, Callable[[nuke.Group], object]] = {
        "reset_input_range": _reset_input_range,
        "update_layers": update,
        "update_model_version": _use_installed_model,
        "render": render,
        "import_settings": _choose_import,
        "export_settings": _choose_export,
    }
    forget_answers()
    _showing_problems(actions[button], group)


def render(group: nuke.Group) -> nuke.Node | None:
    """Render a V3 Render node. Returns the new Read, or None if the artist cancelled."""
    _source(group)
    update(group)
    return disk.render(group)


def export_settings(group: nuke.Group, path: str) -> list[str]:
    """Write a file for `v3 render --settings`. Returns notes on what it does not carry over."""
    _source(group)
    update(group)
    knobs, notes = exchange.describe(group)
    first = ask_afresh("save", knobs=knobs, curves=exchange.curves(group), path=str(path))["frames"][0]
    if first != knobs["frames_first"]:
        notes.append(f"This node's frame {knobs['frames_first']} is frame {first} of `v3 render`.")
    return notes


def import_settings(group: nuke.Group, path: str) -> list[str]:
    """Set the knobs from a settings file, as one step to undo. Returns notes on what is not carried over."""
    notes = take_settings(group, ask_afresh("load", path=str(path)))
    return notes + exchange.describe(group)[1]


def take_settings(group: nuke.Group, text: str, since: str | None = None) -> list[str]:
    """`text` is a settings file's. With `since`, another, only the knobs on which the two differ are set."""
    _source(group)
    undo = nuke.Undo()
    undo.begin("V3 settings")
    try:
        _update_inside(group)
        knobs = exchange.describe(group)[0]
        reply: dict[str, Any] = ask("knob_values", knobs=knobs, text=text, since=since)
        exchange.apply(group, reply["values"], knobs["offset"])
        if "model_version" in reply["values"]:  # Or a new Model would be taken for a reason to replace it.
            layers.pass_texts_in(group)
        update(group)
    finally:
        undo.end()
    return reply["notes"]


def is_v3(node: nuke.Node) -> bool:
    return "v3_kind" in node.knobs()


def _choose_import(group: nuke.Group) -> None:
    path = nuke.getFilename("Import V3 settings", "*.json")
    _tell(import_settings(group, path) if path else [])


def _choose_export(group: nuke.Group) -> None:
    path = nuke.getFilename("Export V3 settings", "*.json", type="save")
    _tell(export_settings(group, path if Path(path).suffix else f"{path}.json") if path else [])


def _tell(notes: list[str]) -> None:
    if notes:
        nuke.message("<br>".join(map(_plain, notes)))


def _plugin_loads() -> bool:
    try:
        nuke.delete(getattr(nuke.nodes, PLUGIN_CLASS)())
    except RuntimeError:
        return False
    return True


def _is_live(group: nuke.Group) -> bool:
    return group["v3_kind"].value() == _LIVE


def _source(group: nuke.Group) -> nuke.Node:
    if not group.input(0):
        raise Problem(f"{group.name()} has no source; connect one.")
    return group.input(0)


def _reset_input_range(group: nuke.Group) -> None:
    source = _source(group)
    group["input_range_first"].setValue(source.firstFrame())
    group["input_range_last"].setValue(source.lastFrame())
    group["use_input_range"].setValue(True)


def _use_installed_model(group: nuke.Group) -> None:
    forget_answers()  # A weights file may have been replaced.
    try:
        group["model_version"].setValue(ask("model_version", model=group["model"].evaluate() or ""))
    finally:  # Weights that cannot be read go in too, so that the render fails and does not use the old ones.
        layers.pass_texts_in(group)


def _fill_in(group: nuke.Group) -> None:
    """Start from the first source that is connected, but keep whatever the artist has set by then."""
    _reset_input_range(group)
    source_format, first = group.input(0).format(), group.input(0).firstFrame()
    middle = [source_format.width() / 2, source_format.height() / 2]
    for name, unset, value in (("center", [0, 0], middle), ("first_output_frame", 1, first), ("frame_curve", 1, first)):
        if not group[name].isAnimated() and group[name].value() == unset:
            group[name].setValue(value)


def _update_inside(group: nuke.Group) -> None:
    if group.input(0) and not group["use_input_range"].value():
        _fill_in(group)
    _show_what_applies(group)
    inputs.pass_matte_channel_in(group)
    if _is_live(group):
        if group.input(0) and not layers.are_current(group):
            layers.rebuild(group)
        if group["model"].value() != group.node("Picture")["model"].value():
            _use_installed_model(group)  # As the plug-in does when its own Model is edited.
        layers.pass_texts_in(group)


def _show_what_applies(group: nuke.Group) -> None:
    for choice, name in timing.CURVES.items():
        group[name].setVisible(group["timing"].value() == choice)
    for name in ("scale", "size_width", "size_height"):
        group[name].setVisible((name == "scale") == (group["sizing"].value() == "Scale"))
    group["first_output_frame"].setEnabled(bool(group["use_first_output_frame"].value()))
    for name in ("frames_first", "frames_last"):
        group[name].setEnabled(bool(group["use_frames"].value()))
    if {"encoding", "input_space"} <= set(group.knobs()):
        group["encoding"].setEnabled(not group["input_space"].value().strip())


def knob_changed(group: nuke.Group, name: str) -> None:
    if name in _WATCHED:
        try:
            _update_inside(group)
        except Problem as problem:
            _notify(group, str(problem))


def script_changed(group: nuke.Group) -> None:
    """Follows what no knob of the node announces: expressions, the curve editor, and changes upstream.

    Nuke may be drawing already, so nothing that changes a picture is done here.
    """
    if not group.input(0):
        return
    nuke.Undo.disable()  # Or each of the artist's undos would be followed by a new step of ours.
    try:
        if not group["use_input_range"].value():
            raise Problem("Open this node once, to fill in its Input Range.")
        timing.update(group)
        if _is_live(group) and not layers.are_current(group):
            raise Problem("The layers upstream have changed; press Update Layers.")
        _notify(group, inputs.lacking(group))
    except Problem as problem:
        _notify(group, str(problem))
    finally:
        nuke.Undo.enable()


def _notify(group: nuke.Group, text: str) -> None:
    if group["notice"].value() != _plain(text):
        group["notice"].setValue(_plain(text))


def _showing_problems(action: Callable[..., object], subject: object) -> None:
    try:
        action(subject)
    except Problem as problem:
        forget_answers()
        nuke.message(_plain(str(problem)))


def _plain(text: str) -> str:
    """Nuke shows text as HTML, after running what is in brackets as Tcl."""
    return text and "<span>" + html.escape(text).replace("[", "&#91;").replace("$", "&#36;") + "</span>"
