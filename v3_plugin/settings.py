"""Every setting, declared once. Flags, host parameters, knobs, widgets and the manual are generated from `SETTINGS`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from typing import Annotated, Any, get_args

from v3_plugin.declaration import Kind, Setting
from v3_plugin.errors import SettingsError
from v3_plugin.timing import MAX_FRAME, NO_FRAMES, Curve, FrameList, TimeMap, Timing
from v3_plugin.view import MAGNIFICATION_LIMITS, MAX_SIDE, Window, scaled_size

METHODS = ("frame", "blend", "motion")
QUALITIES = ("draft", "standard", "best")
DEVICES = ("auto", "cpu", "cuda")
CODECS = ("prores", "h264", "h265", "dnxhr", "ffv1")

_ONE = Curve.constant(1)
_ANY_RATE = (1, 480)
_ANY_FRAME = (-MAX_FRAME, MAX_FRAME)


@dataclass(frozen=True)
class Settings:
    """Checked settings. A field may also be given as typed text, and a curve as a number or a file's path."""

    speed: Annotated[
        Curve | None,
        Setting(
            "Output Speed",
            Kind.NUMBER,
            "Source frames per output frame, keyed on output frames. 0.5 is half speed, 0 freezes, negative reverses.",
            limits=(-10_000, 10_000),
            display_range=(-2, 2),
            keyable=True,
            group="timing",
            default=1,
        ),
    ] = None
    input_speed: Annotated[
        Curve | None,
        Setting(
            "Input Speed",
            Kind.NUMBER,
            "Speed keyed on source frames, so that a key stays on its event. Always above 0.",
            limits=(0.0001, 10_000),
            display_range=(0.1, 2),
            keyable=True,
            group="timing",
            default=1,
        ),
    ] = None
    frame_curve: Annotated[
        Curve | None,
        Setting(
            "Frame",
            Kind.NUMBER,
            "The source frame to show, keyed on output frames. Fractions, holds and reversals are all legal.",
            limits=_ANY_FRAME,
            keyable=True,
            group="timing",
        ),
    ] = None
    input_range: Annotated[
        tuple[int, int] | None,
        Setting(
            "Input Range",
            Kind.RANGE,
            "The first and last source frame used; times beyond them hold the end frame. Unset, the whole source.",
            limits=_ANY_FRAME,
        ),
    ] = None
    frames: Annotated[
        tuple[int, int] | None,
        Setting(
            "Output Range",
            Kind.RANGE,
            "The first and last output frame to render. Unset, all until the timing leaves the source.",
            limits=_ANY_FRAME,
        ),
    ] = None
    bad_frames: Annotated[
        FrameList,
        Setting(
            "Bad Frames",
            Kind.FRAMES,
            "Source frames to rebuild from their neighbours, such as 1017,1030-1031. They need not exist.",
        ),
    ] = NO_FRAMES
    find_cuts: Annotated[
        bool, Setting("Find Cuts", Kind.SWITCH, "Look for cuts. The frame before a cut is held, and never morphed.")
    ] = True
    cuts: Annotated[
        FrameList,
        Setting("Cuts", Kind.FRAMES, "Source frames that start a new shot, beside those that are found."),
    ] = NO_FRAMES
    not_cuts: Annotated[
        FrameList,
        Setting("Not Cuts", Kind.FRAMES, "Source frames that do not start a new shot, whatever is found."),
    ] = NO_FRAMES
    duplicates: Annotated[
        str,
        Setting(
            "Duplicates",
            Kind.CHOICE,
            "Whether frames that repeat the one before are kept, or replaced by in-betweens at the same length.",
            choices=("keep", "replace"),
        ),
    ] = "keep"
    fps: Annotated[
        Fraction | None,
        Setting(
            "Output Rate",
            Kind.RATE,
            "Frames a second to conform to, with a choice of Keep. 23.976 means 24000/1001. Unset, the source's.",
            limits=_ANY_RATE,
        ),
    ] = None
    keep: Annotated[
        str | None,
        Setting(
            "Keep",
            Kind.CHOICE,
            "What Output Rate leaves alone: the duration, by making new frames, or the frames, by changing speed.",
            choices=("duration", "frames"),
        ),
    ] = None
    input_fps: Annotated[
        Fraction | None,
        Setting(
            "Input Rate", Kind.RATE, "Frames a second of an image sequence. Unset, its headers say.", limits=_ANY_RATE
        ),
    ] = None
    scale: Annotated[
        float | None,
        Setting(
            "Scale",
            Kind.NUMBER,
            "Multiplies the output's width and height.",
            limits=MAGNIFICATION_LIMITS,
            display_range=(0.25, 4),
            group="format",
            default=1,
        ),
    ] = None
    size: Annotated[
        tuple[int, int] | None,
        Setting(
            "Size",
            Kind.SIZE,
            "The output's width and height in pixels. The whole frame is stretched to fill it.",
            limits=(1, MAX_SIDE),
            group="format",
        ),
    ] = None
    zoom: Annotated[
        Curve,
        Setting(
            "Zoom",
            Kind.NUMBER,
            "Magnifies inside the output, about Center; keyed on output frames. Below 1 pulls out.",
            limits=MAGNIFICATION_LIMITS,
            display_range=(0.25, 8),
            keyable=True,
            default=1,
        ),
    ] = _ONE
    center: Annotated[
        tuple[float, float],
        Setting(
            "Center",
            Kind.POINT,
            "The point that Zoom leaves in place, in fractions of the frame from the bottom left.",
            limits=(-1000, 1000),
            display_range=(0, 1),
        ),
    ] = (0.5, 0.5)
    shutter: Annotated[
        float,
        Setting(
            "Shutter Time",
            Kind.NUMBER,
            "Exposure in output frames, centred on each. 0.5 is a 180 degree shutter; 0 adds no blur.",
            limits=(0, 100),
            display_range=(0, 2),
        ),
    ] = 0.0
    method: Annotated[
        str,
        Setting(
            "Method",
            Kind.CHOICE,
            "How in-betweens are made: the nearest frame, a dissolve, or along the motion.",
            choices=METHODS,
        ),
    ] = "motion"
    frame_over: Annotated[
        FrameList,
        Setting("Frame Over", Kind.FRAMES, "Source ranges, such as 1010-1014, inside which the Method is frame."),
    ] = NO_FRAMES
    blend_over: Annotated[
        FrameList,
        Setting("Blend Over", Kind.FRAMES, "Source ranges, such as 1010-1014, inside which the Method is blend."),
    ] = NO_FRAMES
    match: Annotated[
        bool,
        Setting("Match Texture", Kind.SWITCH, "Give made frames the sharpness and the grain of the real ones."),
    ] = True
    detail: Annotated[
        float,
        Setting(
            "Detail",
            Kind.NUMBER,
            "The strength of the detail that enlarging adds. 0 is a plain resize.",
            limits=(0, 2),
            display_range=(0, 2),
        ),
    ] = 1.0
    matte: Annotated[
        str | None,
        Setting("Matte", Kind.FILE, "Footage that is white on the foreground, which then gets its own motion."),
    ] = None
    matte_channel: Annotated[
        str | None,
        Setting(
            "Matte Channel",
            Kind.TEXT,
            "The matte's channel: in Matte or, without that, in the source. Unset, Matte's alpha, or else its first.",
        ),
    ] = None
    vectors: Annotated[
        str | None,
        Setting(
            "Vectors",
            Kind.FILE,
            "Footage with Nuke's forward and backward layers, to use in place of estimated motion. "
            "It may be the source.",
        ),
    ] = None
    write_vectors: Annotated[
        bool,
        Setting("Write Vectors", Kind.SWITCH, "Add Nuke's forward and backward layers to an EXR: pixels, y up."),
    ] = False
    write_confidence: Annotated[
        bool,
        Setting("Write Confidence", Kind.SWITCH, "Add a layer to an EXR that is dark where a made frame is doubtful."),
    ] = False
    quality: Annotated[
        str, Setting("Quality", Kind.CHOICE, "How much time is spent on motion and detail.", choices=QUALITIES)
    ] = "standard"
    device: Annotated[
        str, Setting("Device", Kind.CHOICE, "Where the work runs; auto takes a GPU if one is usable.", choices=DEVICES)
    ] = "auto"
    model: Annotated[
        str | None, Setting("Model", Kind.FILE, "Weights to use in place of those that ship for the quality.")
    ] = None
    model_version: Annotated[
        str | None,
        Setting(
            "Model Version",
            Kind.TEXT,
            "Refuse to render with other weights or maths than these, as a farm job does. Unset, any will do.",
        ),
    ] = None
    input_space: Annotated[
        str | None,
        Setting(
            "Input Space",
            Kind.TEXT,
            "The source's colour space in the OpenColorIO config. Unset, its tags or its format decide.",
        ),
    ] = None
    output_space: Annotated[
        str | None,
        Setting("Output Space", Kind.TEXT, "A colour space to convert to. Unset, pixels leave as they came."),
    ] = None
    input_matrix: Annotated[
        str | None,
        Setting(
            "Input Matrix",
            Kind.CHOICE,
            "The YUV matrix of a movie whose tag is missing or wrong.",
            choices=("601", "709", "2020"),
        ),
    ] = None
    input_levels: Annotated[
        str | None,
        Setting(
            "Input Levels",
            Kind.CHOICE,
            "The YUV range of a movie whose tag is missing or wrong.",
            choices=("limited", "full"),
        ),
    ] = None
    sound: Annotated[
        str,
        Setting(
            "Sound",
            Kind.CHOICE,
            "How a movie's sound follows the timing: its pitch changes with the speed, is kept, or there is none.",
            choices=("varispeed", "keep-pitch", "none"),
        ),
    ] = "varispeed"
    codec: Annotated[
        str | None,
        Setting("Codec", Kind.CHOICE, "The codec of a movie. Unset, the output's extension decides.", choices=CODECS),
    ] = None
    compare: Annotated[
        bool,
        Setting("Compare", Kind.SWITCH, "Write pictures twice as wide, with a plain dissolve and resize on the left."),
    ] = False
    resume: Annotated[
        bool | None,
        Setting(
            "Resume",
            Kind.SWITCH,
            "Skip the frames of a sequence that were finished with the same settings, source and model. "
            "Unset, only after a job was cut short; on, the record also outlasts a finished job.",
        ),
    ] = None

    def __post_init__(self) -> None:
        given: dict[str, Setting] = {}
        for setting, field in zip(SETTINGS, fields(self), strict=True):
            value = getattr(self, setting.name)
            if value is None and field.default is None:
                continue
            if setting.group and (rival := given.setdefault(setting.group, setting)) is not setting:
                raise SettingsError(f"{rival.label} and {setting.label} cannot be used together; give one of them.")
            object.__setattr__(self, setting.name, setting.check(value))
        self._check_conform()

    def _check_conform(self) -> None:
        if self.fps and not self.keep:
            raise SettingsError(
                "Output Rate needs a choice: add --keep duration to make new frames, or --keep frames to change speed."
            )
        if self.keep and not self.fps:
            raise SettingsError("Keep applies to a change of rate; add --fps, or leave it out.")
        if self.keep == "duration" and self.frame_curve:
            raise SettingsError("Frame already says what each output frame shows; use it with --keep frames.")

    def overridden(self, changes: Mapping[str, object]) -> "Settings":
        """These settings with some replaced. A change also clears the rest of its group."""
        groups = {setting.group for setting in SETTINGS if setting.group and setting.name in changes}
        values: dict[str, Any] = {setting.name: None for setting in SETTINGS if setting.group in groups}
        values.update(changes)
        return replace(self, **values)

    def time_map(self, first: int, last: int, rate: Fraction | None = None) -> TimeMap:
        """The timing of a source with frames `first` to `last` and its own `rate`, narrowed to the Input Range."""
        start, end = self.input_range or (first, last)
        if start < first or end > last:
            raise SettingsError(f"Input Range {start}-{end} reaches outside the source; keep it within {first}-{last}.")
        if self.input_speed:
            return TimeMap(start, end, self._conformed(self.input_speed, rate), Timing.INPUT_SPEED)
        if self.frame_curve:
            return TimeMap(start, end, self.frame_curve, Timing.FRAME)
        return TimeMap(start, end, self._conformed(self.speed or _ONE, rate))

    def _conformed(self, speed: Curve, source_rate: Fraction | None) -> Curve:
        """Where the duration is kept, a speed of 1 is real time."""
        if not self.fps or self.keep != "duration":
            return speed
        if not (source_rate := self.input_fps or source_rate):
            raise SettingsError("The source has no frame rate, so no duration to keep; give it one with --input-fps.")
        return speed.scaled(source_rate / self.fps)

    def output_frames(self, time_map: TimeMap) -> range:
        if self.frames:
            return range(self.frames[0], self.frames[1] + 1)
        try:
            return time_map.frames
        except SettingsError:
            # A look-up with a row for each frame says how long it is, though it never leaves the source.
            listed = self.frame_curve.listed_frames() if self.frame_curve else None
            if listed and any(time_map.source_time(frame) == time_map.unheld_time(frame) for frame in listed):
                return listed
            raise

    def output_size(self, source_frame: Window) -> tuple[int, int]:
        return self.size or scaled_size(source_frame, self.scale or 1.0)


SETTINGS: tuple[Setting, ...] = tuple(
    replace(setting, name=field.name, default=field.default if setting.default is None else setting.default)
    for field in fields(Settings)
    for setting in get_args(field.type)[1:]
)
