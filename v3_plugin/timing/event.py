"""What EDLs and OpenTimelineIO files have in common once they are read: events, and the plate that they may show."""

from dataclasses import dataclass
from fractions import Fraction

from v3_plugin.timing.curve import Curve
from v3_plugin.timing.number import Number

TIMELINE_SUFFIXES = (".edl", ".otio")


@dataclass(frozen=True)
class Plate:
    """What a timeline must know of the footage."""

    path: str
    """A movie, or a pattern with `#` for each digit."""
    frames: range
    """All of them, inside the Input Range or not."""
    start: int
    """The first frame of the Input Range, and so of the output."""
    rate: Fraction | None = None
    timecode: str | None = None
    """That of frame `start`."""
    movie: bool = False


@dataclass(frozen=True)
class Event:
    """One clip on a timeline. Its source times are frames on the clip's own clock, which is usually timecode."""

    number: int
    names: tuple[str, ...]
    """The clip's, its file's and its reel's, as far as they are known. The first is shown."""
    source: str
    """Equal for events that show the same footage."""
    record: range
    """Timeline frames."""
    rate: Fraction
    """Of the source clock."""
    times: Curve
    """Source time by frames since `record.start`, keyed from -1 to the event's length."""
    other_times: Curve | None = None
    """The other way in which programs mean a reversal: from the far end of the source range."""
    doubtful: bool = False
    """Whether nothing speaks for `times` over `other_times`."""
    track: int = 0
    media: tuple[Number, Number] | None = None
    """The source time at which the footage starts, and its length."""
    first_file: int | None = None
    """The number of the still at that start."""
    problem: str = ""
    """Why this event's timing cannot be read. It matters only if the event is chosen."""


@dataclass(frozen=True)
class Timeline:
    events: list[Event]
    rate: Fraction
    first_frame: int | None = None
    """The output frame at which a timeline of V3's own starts."""


def steady(start: Number, speed: Number, length: int) -> Curve:
    """The times of an event at one speed."""
    return Curve([(-1, start - speed), (length, start + speed * length)])


def from_far_end(start: Number, speed: Number, length: int) -> Curve:
    """The times of a reversal whose source range starts at `start`, and which so begins on that range's last frame."""
    return steady(max(start, start - speed * length - 1), speed, length)
