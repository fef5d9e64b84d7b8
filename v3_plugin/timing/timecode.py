"""SMPTE timecode, as text for movies and timelines, and as packed digits for EXR and DPX headers."""

import re
from fractions import Fraction
from typing import NamedTuple

from v3_plugin.errors import SettingsError

_DROP_FRAME_BIT = 1 << 6
_DIGIT_MASKS = (0x3F, 0x7F, 0x7F, 0x3F)
_SHIFTS = (24, 16, 8, 0)


class Timecode(NamedTuple):
    hours: int
    minutes: int
    seconds: int
    frames: int
    drop_frame: bool = False

    @classmethod
    def parse(cls, text: str) -> "Timecode | None":
        match = re.fullmatch(r"(\d+):(\d+):(\d+)([:;.])(\d+)", text)
        return cls(int(match[1]), int(match[2]), int(match[3]), int(match[5]), match[4] != ":") if match else None

    @classmethod
    def unpack(cls, bits: int) -> "Timecode | None":
        fields = (f"{bits >> shift & mask:02x}" for shift, mask in zip(_SHIFTS, _DIGIT_MASKS, strict=True))
        return cls.parse("{}:{}:{}{mark}{}".format(*fields, mark=";" if bits & _DROP_FRAME_BIT else ":"))

    def pack(self) -> int:
        digits = sum(int(str(field), 16) << shift for field, shift in zip(self[:4], _SHIFTS, strict=True))
        return digits | (_DROP_FRAME_BIT if self.drop_frame else 0)

    def _counting(self, rate: Fraction) -> tuple[int, int]:
        """The labels in a second, and how many drop-frame skips at the start of each minute but every tenth."""
        second = max(1, round(rate))
        return second, second // 15 if self.drop_frame and second % 30 == 0 else 0

    def since_midnight(self, rate: Fraction) -> int:
        second, skipped = self._counting(rate)
        minutes = 60 * self.hours + self.minutes
        return (60 * minutes + self.seconds) * second + self.frames - skipped * (minutes - minutes // 10)

    def after(self, count: int, rate: Fraction) -> "Timecode":
        """The timecode `count` frames later, wrapping at 24 hours."""
        second, skipped = self._counting(rate)
        minute, ten_minutes = 60 * second - skipped, 600 * second - 9 * skipped
        tens, rest = divmod((self.since_midnight(rate) + count) % (144 * ten_minutes), ten_minutes)
        label = 600 * second * tens + rest + skipped * max(0, (rest - skipped) // minute)
        seconds, frames = divmod(label, second)
        return Timecode(seconds // 3600, seconds // 60 % 60, seconds % 60, frames, bool(skipped))

    def at_rate(self, old: Fraction, new: Fraction) -> "Timecode":
        """The same clock reading at another rate. Only NTSC's multiples of 30 go on dropping labels."""
        drops = self.drop_frame and new.denominator == 1001 and round(new) % 30 == 0
        return self._replace(frames=self.frames * round(new) // max(1, round(old)), drop_frame=drops)

    def __str__(self) -> str:
        return f"{self.hours:02}:{self.minutes:02}:{self.seconds:02}{';' if self.drop_frame else ':'}{self.frames:02}"


def timecode_frames(text: str, rate: Fraction) -> int:
    """Frames since midnight, for a timecode that a person or a timeline gave."""
    timecode = Timecode.parse(text)
    if not timecode or max(timecode.minutes, timecode.seconds) > 59 or timecode.frames >= round(rate):
        raise SettingsError(
            f"{text} is not a timecode at {float(rate):.5g} fps; correct it, or give a sequence's --input-fps."
        )
    return timecode.since_midnight(rate)
