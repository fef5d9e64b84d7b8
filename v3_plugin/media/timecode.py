"""SMPTE timecode, as text for movies and as packed digits for EXR and DPX headers."""

import re
from fractions import Fraction
from typing import NamedTuple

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

    def after(self, count: int, rate: Fraction) -> "Timecode":
        """The timecode `count` frames later, wrapping at 24 hours."""
        second = max(1, round(rate))
        # Drop-frame counting skips the first labels of each minute, except every tenth.
        skipped = second // 15 if self.drop_frame and second % 30 == 0 else 0
        minute, ten_minutes = 60 * second - skipped, 600 * second - 9 * skipped
        minutes = 60 * self.hours + self.minutes
        count += (60 * minutes + self.seconds) * second + self.frames - skipped * (minutes - minutes // 10)
        tens, rest = divmod(count % (144 * ten_minutes), ten_minutes)
        label = 600 * second * tens + rest + skipped * max(0, (rest - skipped) // minute)
        seconds, frames = divmod(label, second)
        return Timecode(seconds // 3600, seconds // 60 % 60, seconds % 60, frames, bool(skipped))

    def at_rate(self, old: Fraction, new: Fraction) -> "Timecode":
        """The same clock reading at another rate. Only NTSC's multiples of 30 go on dropping labels."""
        drops = self.drop_frame and new.denominator == 1001 and round(new) % 30 == 0
        return self._replace(frames=self.frames * round(new) // max(1, round(old)), drop_frame=drops)

    def __str__(self) -> str:
        return f"{self.hours:02}:{self.minutes:02}:{self.seconds:02}{';' if self.drop_frame else ':'}{self.frames:02}"
