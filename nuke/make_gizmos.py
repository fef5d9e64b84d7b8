"""Writes the gizmos in V3/ from the plug-in's parameters. Run it with V3's Python after changing either.

Each holds a Group, not a Gizmo: a Group's inside is saved with the script, and V3's grows with the layers upstream.
"""

import re
from pathlib import Path

from v3_plugin.engine.parameters import BY_NAME, PLUGIN_ID, PLUGIN_VERSION, Parameter, Type, of_setting
from v3_plugin.motion.given import VECTOR_CHANNELS

PLUGIN_CLASS = f"OFX{PLUGIN_ID}_v{PLUGIN_VERSION[0]}"

_KNOB_TYPES = {
    Type.TEXT: 1,
    Type.FILE: 2,
    Type.INTEGER: 3,
    Type.CHOICE: 4,
    Type.BOOLEAN: 6,
    Type.DOUBLE: 7,
    Type.POINT: 12,
    Type.BUTTON: 22,
}
_DIVIDER = ' addUserKnob {26 ""}'
_SAME_LINE, _HIDDEN, _DISABLED, _INVISIBLE = "-STARTLINE", "+HIDDEN", "+DISABLED", "+INVISIBLE"
_SIZED = "parent.sizing ? parent.size_{0} : max(1, floor(parent.Source.{0} * parent.scale + 0.5))"
_STRETCH = "parent.Source.width * parent.size_height / (parent.Source.height * parent.size_width)"
_NUMBERS = (Type.INTEGER, Type.CHOICE, Type.BOOLEAN, Type.DOUBLE)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'[\\"\[{}$]', r"\\\g<0>", text) + '"'


def _expression(*texts: str) -> str:
    return "{" + " ".join("{" + _quoted(text) + "}" for text in texts) + "}"


def _python(call: str) -> str:
    return _quoted(f"import v3_nuke.node; v3_nuke.node.{call}")


def _knob(of: str | Parameter, *flags: str, label: str | None = None, hint: str | None = None) -> str:
    parameter = BY_NAME[of] if isinstance(of, str) else of
    name, kind, default = parameter.name, parameter.type, parameter.default
    words = [name, "l", _quoted(parameter.label if label is None else label), "t", _quoted(hint or parameter.hint)]
    words += flags if _SAME_LINE in flags else (*flags, "+STARTLINE")
    if kind is Type.CHOICE:
        words += ["M", "{" + " ".join(map(_quoted, parameter.choices)) + "}"]
    elif kind is Type.DOUBLE and parameter.display_range:
        words += ["R", *(f"{end:g}" for end in parameter.display_range)]
    elif kind is Type.BUTTON:
        words += ["T", _python(f"pressed(nuke.thisNode(), '{name}')")]
    line = f" addUserKnob {{{_KNOB_TYPES[kind]} {' '.join(words)}}}"
    # A point is left at 0, 0: it is in pixels here, so its middle is not known until there is a source.
    if default and kind is not Type.POINT:
        line += f"\n {name} {_quoted(default) if isinstance(default, str) else str(default).lower()}"
    return line


def _private(name: str, default: str = "") -> str:
    return _knob(Parameter(name, "", Type.TEXT, "", default), _INVISIBLE)


def _controls() -> list[str]:
    """Those of both nodes, in Kronos's order."""
    source_time = "The source time on show. Link a camera or a TimeWarp to it to give that the same timing."
    return [
        _knob("use_input_range", _INVISIBLE),
        _knob("input_range_first", label="Input Range"),
        _knob("input_range_last", _SAME_LINE, label=""),
        _knob("reset_input_range", _SAME_LINE, label="Reset", hint="Fill in the Input Range from the source."),
        _knob("method"),
        _knob("timing", hint="Whether a speed, keyed on output or on source frames, or a look-up sets the timing."),
        _knob("speed"),
        _knob("input_speed", _HIDDEN),
        _knob("frame_curve", _HIDDEN),
        _knob(Parameter("source_time", "Source Time", Type.DOUBLE, source_time), _DISABLED),
        _private("source_time_digest"),
        _knob("first_output_frame", _DISABLED),
        _knob("use_first_output_frame", _SAME_LINE, label="set"),
        _knob("frames_first", _DISABLED, label="Output Range"),
        _knob("frames_last", _SAME_LINE, _DISABLED, label=""),
        _knob("use_frames", _SAME_LINE, label="set", hint="Off, the output lasts until the timing leaves the source."),
        _knob("shutter"),
        _DIVIDER,
        _knob("zoom"),
        _knob("center", hint="The point that Zoom leaves in place, in pixels of the source. Drag it in the Viewer."),
        _knob("sizing", hint="Whether a scale or a size in pixels sets the output's format."),
        _knob("scale"),
        _knob("size_width", _HIDDEN, label="Size"),
        _knob("size_height", _SAME_LINE, _HIDDEN, label=""),
        _DIVIDER,
        _knob("quality"),
    ]


def _rescue() -> list[str]:
    channel = "The matte's channel: in the Matte input or, without that, in the source. With none, the input's alpha."
    vectors = "Add the forward and backward layers: to the next and the previous output frame, in pixels."
    confidence = "Add confidence.Y, which is dark where a made frame is doubtful."
    return [
        " addUserKnob {20 rescue l Rescue}",
        *map(_knob, ("bad_frames", "duplicates", "find_cuts", "cuts", "not_cuts")),
        _DIVIDER,
        *map(_knob, ("frame_over", "blend_over", "match", "detail")),
        f' addUserKnob {{11 matte_channel l "Matte Channel" t {_quoted(channel)} +STARTLINE}}',
        " matte_channel none",
        _knob("use_matte", _INVISIBLE),
        _DIVIDER,
        _knob(of_setting("write_vectors", vectors), label="Output Vectors"),
        _knob(of_setting("write_confidence", confidence), label="Output Confidence"),
    ]


def _setup(own: list[str]) -> list[str]:
    load = "Set the knobs from a settings file of `v3 render` or `v3 preview`."
    save = "Write a file with which `v3 render --settings` makes these pictures."
    return [
        " addUserKnob {20 setup l Setup}",
        _knob("device"),
        _knob("model"),
        *own,
        _DIVIDER,
        _knob(Parameter("import_settings", "Import Settings", Type.BUTTON, load)),
        _knob(Parameter("export_settings", "Export Settings", Type.BUTTON, save), _SAME_LINE),
    ]


def _matte(number: int, under: str) -> list[str]:
    """Leaves on the stack the node `under`, with the matte as its alpha."""
    return [
        _node("Input", "Matte", -1, -3, inputs=0, number=str(number)),
        "push $V3source",
        _node("Switch", "MatteSource", -1, -2, inputs=2, which=_expression(f"[exists parent.input{number}]")),
        f"push ${under}",
        _node("Copy", "MatteChannel", -1, 0, inputs=2, from0="rgba.alpha", to0="rgba.alpha"),
    ]


def _node(kind: str, name: str, column: int, row: int, inputs: int = 1, **knobs: str) -> str:
    lines = {"inputs": inputs, **knobs, "name": name, "xpos": 150 * column, "ypos": 80 * row}
    return "\n".join([f" {kind} {{", *(f"  {knob} {value}" for knob, value in lines.items()), " }"])


def _group(name: str, help_text: str, knobs: list[str], setup: list[str], inside: list[str]) -> str:
    head = [
        "# Generated by make_gizmos.py.",
        "Group {",
        f" name {name}_1",
        f" help {_quoted(help_text)}",
        f" label {_quoted('[value this.notice]')}",
        f" knobChanged {_python('knob_changed(nuke.thisNode(), nuke.thisKnob().name())')}",
        f" updateUI {_python('script_changed(nuke.thisNode())')}",
        " tile_color 0xb0a45dff",
        " addUserKnob {20 V3}",
        _private("v3_kind", name),
    ]
    notice = ' addUserKnob {26 notice l " " T ""}'
    return "\n".join([*head, *_controls(), *knobs, notice, *_rescue(), *_setup(setup), "}", *inside, "end_group", ""])


def _live() -> str:
    layers = "Retime the layers that the source has now. Until then, a new layer is left out."
    setup = [
        _knob("model_version", hint="The weights that this node was made with. With others it refuses to render."),
        _knob("update_model_version", _SAME_LINE),
        _knob("encoding", hint="Whether colour is scene-linear (auto), or log or display. Nothing is converted."),
        _knob("input_space"),
    ]
    knobs = [_knob(Parameter("update_layers", "Update Layers", Type.BUTTON, layers)), _private("built_channels")]
    has_motion = _expression("[exists parent.input1]")
    links = {name: _expression(f"parent.{name}") for name, known in BY_NAME.items() if known.type in _NUMBERS}
    del links["treat_as"], links["time_offset"], links["matte_channel"], links["result"]
    links |= {
        "center": _expression("parent.center.x / parent.Source.width", "parent.center.y / parent.Source.height"),
        "format_width": _expression("parent.Source.width"),
        "format_height": _expression("parent.Source.height"),
        "use_motion": has_motion,
        "use_matte": _expression("max([exists parent.input2], parent.use_matte)"),
        "use_vectors": _expression("[exists parent.input3]"),
        "use_frames": "true",  # The node's own Output Range is always filled in.
    }
    packing = {}
    for slot, (channel, carrier) in enumerate(zip(VECTOR_CHANNELS, ("red", "green", "blue", "alpha"), strict=True)):
        packing |= {f"from{slot}": channel, f"to{slot}": f"rgba.{carrier}"}
    inside = [
        _node("Input", "Source", 0, -3, inputs=0),
        "set V3source [stack 0]",
        # Nuke would pass other layers round the plug-in, with the wrong timing.
        _node("Remove", "OnlyRGBA", 0, -1, operation="keep", channels="rgba"),
        "set V3rgba [stack 0]",
        _node("Input", "Vectors", -2, -3, inputs=0, number="3"),
        "push $V3rgba",
        _node("Copy", "VectorChannels", -2, 0, inputs=2, **packing),
        *_matte(2, "V3rgba"),
        _node("Input", "Motion", 1, -3, inputs=0, number="1"),
        "push $V3rgba",
        _node("Switch", "MotionSource", 1, 0, inputs=2, which=has_motion),
        "push $V3rgba",
        _node(PLUGIN_CLASS, "Picture", 0, 2, inputs=4, **links),
        _node(
            "Reformat",
            "Format",
            0,
            4,
            type='"to box"',
            box_width=_expression(_SIZED.format("width")),
            box_height=_expression(_SIZED.format("height")),
            box_fixed="true",
            # A Size of another shape stretches the pixels, so their aspect makes up for it, as in `v3 render`.
            box_pixel_aspect=_expression(f"parent.Source.pixel_aspect * (parent.sizing ? {_STRETCH} : 1)"),
            resize="none",
            center="false",
            filter="Impulse",
            pbb="true",
        ),
        _node(
            "FrameRange",
            "Range",
            0,
            5,
            first_frame=_expression("parent.frames_first"),
            last_frame=_expression("parent.frames_last"),
            time='""',
        ),
        _node("Output", "Output1", 0, 6),
    ]
    text = "Retimes and zooms every layer by one motion, which the Motion input supplies if it is connected."
    return _group("V3", text, knobs, setup, inside)


def _disk() -> str:
    folder = "Each render goes into a new folder inside this one. Empty is the script's own folder."
    knobs = [
        _knob(Parameter("folder", "Render Folder", Type.FILE, folder, "")),
        _knob(Parameter("render", "Render", Type.BUTTON, "Render every layer to EXR files, and add a Read of them.")),
    ]
    setup = [_knob("input_space", hint="The OpenColorIO space of the pixels that arrive. Unset, linear light.")]
    setup.append(_knob(of_setting("output_space")))

    def write(clip: str, column: int, channels: str = "all") -> str:
        kind = {"channels": channels, "raw": "true", "file_type": "exr", "datatype": '"32 bit float"'}
        return _node(
            "Write", f"Write{clip}", column, 1, **kind, metadata='"all metadata"', noprefix="true", disable="true"
        )

    inside = [
        _node("Input", "Source", 0, 0, inputs=0),
        "set V3source [stack 0]",
        _node("Output", "Output1", 0, 1),
        "push $V3source",
        write("Source", 1),
        *_matte(1, "V3source"),
        write("Matte", -1, "rgba"),
        _node("Input", "Vectors", -2, -3, inputs=0, number="2"),
        write("Vectors", -2),
    ]
    text = "Retimes and zooms to disk with `v3 render`, and needs no OpenFX. The node itself passes its source on."
    return _group("V3_Render", text, knobs, setup, inside)


def gizmos() -> dict[str, str]:
    return {"V3.gizmo": _live(), "V3_Render.gizmo": _disk()}


if __name__ == "__main__":
    for file_name, content in gizmos().items():
        (Path(__file__).parent / "V3" / file_name).write_text(content, encoding="utf-8")
