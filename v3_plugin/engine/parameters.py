"""The OpenFX plug-in's parameters: the settings, and what only a host needs. Standard library only.

Saved projects hold these names, the position of each choice, and only the values that differ from the defaults. So
never rename a parameter, reorder its choices or change its default; new parameters and new choices may be appended.

All frame numbers are the host's own, as it passes them to the plug-in: script frames in Nuke, comp time in Fusion.
The engine turns them into times like this, with `first` to `last` the Input Range and `start` the First Output Frame:

- Output Speed: frame `n` shows `first` plus the integral of `speed` from `start` to `n` (`last` plus it, if the speed
  opens negative).
- Input Speed: `input_speed` is read at source frames, and frame `start` shows `first`.
- Frame: frame `n` shows `frame_curve` at `n`.

Times beyond the Input Range hold its end frame. The output runs from `start` until the time is one frame past the
Input Range, so at a constant speed it has `ceil((last - first + 1) / abs(speed))` frames. The output's frame is
`size_width` x `size_height`, or the format times `scale`, rounded half up, with its bottom left corner at (0, 0).

The clips are `Source`, `Output` and, in the general context, the optional `Motion`, `Matte` and `Vectors`.
"""

from dataclasses import dataclass, replace
from enum import Enum
from fractions import Fraction

from v3_plugin.declaration import Kind, Setting
from v3_plugin.settings import SETTINGS
from v3_plugin.timing import MAX_FRAME, FrameList, Number, to_number
from v3_plugin.view import MAX_SIDE

PLUGIN_ID = "org.v3plugin.retimezoom"
PLUGIN_VERSION = (1, 0)
"""Nuke names the node class after the id and the major version: `OFXorg.v3plugin.retimezoom_v1`."""


class Type(Enum):
    """How a host holds a value. Pairs of integers are two parameters, since Resolve crashes on 2D integers."""

    DOUBLE = "double"
    POINT = "point"
    """Two plain doubles, which no host scales."""
    INTEGER = "integer"
    BOOLEAN = "boolean"
    CHOICE = "choice"
    """Hosts hold the position, counted from 0, and show the text."""
    TEXT = "text"
    FILE = "file"
    BUTTON = "button"


@dataclass(frozen=True)
class Parameter:
    name: str
    label: str
    type: Type
    hint: str
    default: float | str | tuple[float, float] = 0
    """For a choice, its text."""
    limits: tuple[float, float] | None = None
    """What is accepted, ends included."""
    display_range: tuple[float, float] | None = None
    """What a slider spans. Every number has this and `limits`."""
    choices: tuple[str, ...] = ()
    keyable: bool = False
    group: str = ""
    """The label of the closed group that holds it. Projects do not depend on this."""


TIMINGS = {"Output Speed": "speed", "Input Speed": "input_speed", "Frame": "frame_curve"}
"""The choices of `timing`, and the parameter that each one reads."""

MATTE_CHANNELS = {
    "alpha": ("Matte", 3),
    "red": ("Matte", 0),
    "green": ("Matte", 1),
    "blue": ("Matte", 2),
    "source alpha": ("Source", 3),
}
"""The choices of `matte_channel`, and the clip and channel that each one reads."""

_SETTINGS = {setting.name: setting for setting in SETTINGS}
_TYPES = {
    Kind.NUMBER: Type.DOUBLE,
    Kind.POINT: Type.POINT,
    Kind.CHOICE: Type.CHOICE,
    Kind.FILE: Type.FILE,
    Kind.TEXT: Type.TEXT,
    Kind.FRAMES: Type.TEXT,
    Kind.SWITCH: Type.BOOLEAN,
}
_ANY_FRAME, _USUAL_FRAMES, _USUAL_SIDES = (-MAX_FRAME, MAX_FRAME), (0, 2000), (0, 8192)


def of_setting(name: str, hint: str = "") -> Parameter:
    setting = _SETTINGS[name]
    kind = _TYPES[setting.kind]
    default = "" if kind in (Type.TEXT, Type.FILE) else 1 if setting.default is None else setting.default
    slider = setting.limits and (setting.display_range or _USUAL_FRAMES)
    hint = hint or setting.help
    return Parameter(name, setting.label, kind, hint, default, setting.limits, slider, setting.choices, setting.keyable)


def _group(label: str, *parameters: Parameter) -> list[Parameter]:
    return [replace(parameter, group=label) for parameter in parameters]


def _pair(setting: Setting, slider: tuple[int, int], **defaults: int) -> list[Parameter]:
    hint = setting.help.partition(" Unset")[0]
    return [
        Parameter(
            f"{setting.name}_{half}",
            f"{setting.label} {half.title()}",
            Type.INTEGER,
            hint,
            default,
            setting.limits,
            slider,
        )
        for half, default in defaults.items()
    ]


def _choice(name: str, label: str, choices: tuple[str, ...], hint: str) -> Parameter:
    return Parameter(name, label, Type.CHOICE, hint, choices[0], choices=choices)


def _format(half: str) -> Parameter:
    hint = (
        "The source's format in full-size pixels, from (0, 0). Center and Scale refer to it, and what lies outside it "
        "is overscan. 0 takes the source's region of definition, which in Nuke is the bounding box."
    )
    return Parameter(f"format_{half}", f"Format {half.title()}", Type.INTEGER, hint, 0, (0, MAX_SIDE), _USUAL_SIDES)


PARAMETERS: tuple[Parameter, ...] = (
    _choice("timing", "Timing", tuple(TIMINGS), "Which of the next three controls sets the timing."),
    *map(of_setting, TIMINGS.values()),
    of_setting("method"),
    of_setting("shutter"),
    of_setting("zoom"),
    of_setting("center"),
    _choice(
        "sizing", "Output Size", ("Scale", "Size"), "Whether Scale, or Size Width and Height, set the output's size."
    ),
    of_setting("scale"),
    *_pair(_SETTINGS["size"], (1, _USUAL_SIDES[1]), width=1920, height=1080),
    of_setting("quality"),
    *_group(
        "Frame Ranges",
        Parameter(
            "use_input_range",
            "Set Input Range",
            Type.BOOLEAN,
            "Use Input Range First and Last. Off, the Input Range is the range that the host reports for the source.",
        ),
        *_pair(_SETTINGS["input_range"], _USUAL_FRAMES, first=1, last=100),
        Parameter(
            "reset_input_range",
            "Reset Input Range",
            Type.BUTTON,
            "Fill in the Input Range from the range that the host reports for the source, and use it.",
        ),
        Parameter(
            "use_first_output_frame",
            "Set First Output Frame",
            Type.BOOLEAN,
            "Use First Output Frame. Off, the output starts at the first frame of the Input Range.",
        ),
        Parameter(
            "first_output_frame",
            "First Output Frame",
            Type.INTEGER,
            "The frame at which the output starts. Speeds show the start of the Input Range here.",
            1,
            _ANY_FRAME,
            _USUAL_FRAMES,
        ),
        Parameter(
            "use_frames",
            "Set Output Range",
            Type.BOOLEAN,
            "Tell the host that the output covers Output Range First to Last. Off, it lasts until the timing leaves "
            "the source. No picture depends on this.",
        ),
        *_pair(_SETTINGS["frames"], _USUAL_FRAMES, first=1, last=100),
    ),
    *_group("Cuts and Bad Frames", *map(of_setting, ("bad_frames", "find_cuts", "cuts", "not_cuts", "duplicates"))),
    *_group(
        "Hard Shots",
        *map(of_setting, ("frame_over", "blend_over", "match", "detail")),
        Parameter(
            "use_matte", "Use Matte", Type.BOOLEAN, "Give the foreground, where the matte is white, its own motion."
        ),
        _choice(
            "matte_channel",
            "Matte Channel",
            tuple(MATTE_CHANNELS),
            "A channel of the Matte input, or the source's own alpha.",
        ),
        Parameter(
            "use_vectors",
            "Use Vectors Clip",
            Type.BOOLEAN,
            "Take the Vectors input in place of estimated motion. Its RGBA is Nuke's forward.u, forward.v, backward.u "
            "and backward.v: full-size pixels, y up.",
        ),
        Parameter(
            "use_motion",
            "Use Motion Clip",
            Type.BOOLEAN,
            "Take the motion from the Motion input, which is read as colour, so that several layers move as one.",
        ),
        _choice(
            "result",
            "Result",
            ("picture", "vectors", "confidence"),
            "What comes out. Vectors are as the Vectors input takes them, and lead to the next and the previous "
            "output frame. Confidence is dark where a made frame is doubtful.",
        ),
    ),
    *_group(
        "Colour",
        _choice(
            "encoding",
            "Input Encoding",
            ("auto", "linear", "log or display"),
            "Whether colour is scene-linear, or encoded by a camera's log curve or for a display. Nothing is "
            "converted. Auto is linear in Nuke, and log or display elsewhere.",
        ),
        of_setting(
            "input_space",
            "The OpenColorIO space of the pixels that arrive, so that the shutter blurs log footage as light. "
            "Set, it replaces Input Encoding. Nothing is converted.",
        ),
        # Nuke gives every OpenFX node knobs of its own, so this one avoids their name, `channels`.
        _choice(
            "treat_as",
            "Treat Channels As",
            ("colour", "data", "IDs"),
            "Colour is RGB with alpha. Data, such as normals, is interpolated with no learned detail. IDs and depth "
            "are copied from the nearest pixel, never mixed.",
        ),
    ),
    *_group(
        "Host",
        _format("width"),
        _format("height"),
        Parameter(
            "time_offset",
            "Time Offset",
            Type.INTEGER,
            "Added to the Input Range, First Output Frame, Output Range, Frame and the lists of frames, for a host "
            "whose plug-ins see other frame numbers than its user does. Show Status gives the numbers that it sees.",
            0,
            _ANY_FRAME,
            (-1000, 1000),
        ),
    ),
    *_group(
        "Device and Model",
        of_setting("device"),
        of_setting("model"),
        # The default stays empty: hosts do not save a default, so an old project would silently take a newer one.
        # A script that makes a node sets this to `Engine.info().model_version` (which `version.model_version()` also
        # gives), or presses `update_model_version`. A gizmo has to save the value with itself.
        Parameter(
            "model_version",
            "Model Version",
            Type.TEXT,
            "The weights that this node was made with, filled in at the first edit. With others it refuses to render. "
            "Empty accepts any.",
            "",
        ),
        Parameter(
            "update_model_version",
            "Use Installed Model",
            Type.BUTTON,
            "Set Model Version to that of the V3 that is installed. Pictures may change.",
        ),
    ),
    Parameter("show_status", "Show Status", Type.BUTTON, "Say why the last frame failed, or that it did not."),
)
"""In the order of the host's panel."""

BY_NAME = {parameter.name: parameter for parameter in PARAMETERS}


def shifted(frames: FrameList, by: int) -> FrameList:
    return FrameList((first + by, last + by) for first, last in frames.spans)


def as_typed(value: float) -> Number:
    """The fraction that a host's float stands for, if it is a simple one, so that it means what it does in `v3 render`.

    1/3 then lands on every real frame, even from a project that saved it as 0.3333333333, and 0.1 times 15 is a tie.
    """
    number = to_number(value)
    simple = Fraction(number).limit_denominator(10_000)
    return simple if abs(float(simple) - value) < 1e-9 else number
