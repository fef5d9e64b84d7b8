"""CMX 3600 edit decision lists, with M2 motion effects.

OpenTimelineIO's adapter is not used: it drops an M2 whose source and record lengths agree, as a plain reversal's do,
and it ignores both the M2's entry point and `FCM: DROP FRAME`.
"""

import logging
import re
import reprlib
from dataclasses import dataclass, field
from fractions import Fraction

from v3_plugin.errors import SettingsError
from v3_plugin.timing.event import Event, Timeline, steady
from v3_plugin.timing.number import parse_number
from v3_plugin.timing.timecode import timecode_frames

_TIMECODE = r"\d\d?[:;.]\d\d[:;.]\d\d[:;.,]\d\d"
_EDIT = re.compile(
    rf"(\d{{1,9}}) (.+?) (\S+) (?:C|(?:D|W\d+|K ?[BO]?)(?: \(F\))?(?: \d+)?)((?: {_TIMECODE}){{4}})", re.IGNORECASE
)
_MOTION = re.compile(rf"M2 (.+?) ?([-+]?\d+(?:[.,]\d+)?) ({_TIMECODE})", re.IGNORECASE)
_NAME = re.compile(r"\*? ?(?:(FROM|TO) (?:CLIP NAME|CLIP|FILE)|SOURCE FILE) ?: ?(.+)", re.IGNORECASE)
_DROP_FRAME = re.compile(r"FCM ?: ?(NON)?", re.IGNORECASE)
_NO_FOOTAGE = ("BL", "BLK", "BLACK", "BARS")
_LONGEST_LINE = 1000


@dataclass
class _Edit:
    number: int
    reel: str
    picture: bool
    timecodes: list[str]
    names: list[str] = field(default_factory=list)
    motion: tuple[Fraction, str] | None = None
    """Source frames a second, and the timecode that they start from."""


def read_edl(text: str, rate: Fraction | None) -> Timeline:
    """An EDL does not state its rate, so it is taken to have the plate's."""
    edits = [edit for edit in _edits(text) if edit.picture and edit.reel.upper() not in _NO_FOOTAGE]
    if edits and not rate:
        rate = Fraction(30000, 1001) if ";" in edits[0].timecodes[0] else Fraction(24)
        logging.getLogger(__name__).warning(
            f"Neither the EDL nor the source states a rate, so it is read at {float(rate):.4g} fps; "
            "give any other with --input-fps."
        )
    rate = rate or Fraction(24)
    return Timeline([event for edit in edits if (event := _event(edit, rate)).record], rate)


def _edits(text: str) -> list[_Edit]:
    edits: list[_Edit] = []
    dropping = False
    for number, line in enumerate(text.splitlines(), 1):
        line = " ".join(line[:_LONGEST_LINE].split())
        # A transition is two edits with one number, and the notes on both follow the second.
        latest = [edit for edit in edits[-2:] if edit.number == edits[-1].number]
        if match := _EDIT.fullmatch(line):
            picture = "V" in match[3].upper() or match[3].upper() == "B"
            edits.append(_Edit(int(match[1]), match[2], picture, [_marked(t, dropping) for t in match[4].split()]))
        elif (match := _MOTION.fullmatch(line)) and latest:
            reel, entry = match[1], _marked(match[3], dropping)
            edit = max(reversed(latest), key=lambda e: (e.reel == reel, not e.motion, e.timecodes[0] == entry))
            for each in latest if latest[0].timecodes == latest[-1].timecodes else [edit]:
                each.motion = parse_number(match[2].replace(",", ".")), entry
        elif (match := _NAME.fullmatch(line)) and latest:
            latest[0 if (match[1] or "").upper() == "FROM" else -1].names.append(match[2].removesuffix(" FF"))
        elif match := _DROP_FRAME.match(line):
            dropping = not match[1]
        elif re.match(r"\d+ .*\d[:;]\d|M2 ", line, re.IGNORECASE):
            raise SettingsError(f"line {number} ({reprlib.repr(line)}) is not a whole event or M2; export it again.")
    return edits


def _marked(timecode: str, dropping: bool) -> str:
    """With colons, and a semicolon before the frames if it is drop-frame."""
    hours, minutes, seconds, frames = re.split("[:;.,]", timecode)
    return f"{hours:0>2}:{minutes}:{seconds}{';' if dropping or re.search('[;,]', timecode) else ':'}{frames}"


def _event(edit: _Edit, rate: Fraction) -> Event:
    names = (*edit.names, edit.reel)
    source_in, source_out, record_in, record_out = (timecode_frames(text, rate) for text in edit.timecodes)
    record, other, problem = range(record_in, record_out), None, ""
    start, speed = source_in, Fraction(1)
    if edit.motion:
        start, speed = timecode_frames(edit.motion[1], rate), _speed(edit.motion[0], rate)
        if speed < 0 and start == source_out > source_in:
            start -= 1  # An out point is the frame after the last.
        elif speed < 0 and start == source_in < source_out:
            other = steady(source_out - 1, speed, len(record))
    elif source_out - source_in != len(record):
        problem = (
            f"it has {source_out - source_in} source and {len(record)} record frames at {float(rate):.5g} fps, "
            "and no M2; export it with motion effects, at the source's rate"
        )
    source = names[0] if edit.reel.upper() == "AX" else edit.reel
    return Event(edit.number, names, source, record, rate, steady(start, speed, len(record)), other, problem=problem)


def _speed(per_second: Fraction, rate: Fraction) -> Fraction:
    """At 29.97, some programs write double speed as 060.0 and others as 059.9."""
    plain = Fraction(round(4 * per_second / rate), 4)
    return plain if plain and abs(plain * rate - per_second) <= Fraction(1, 20) else per_second / round(rate)
