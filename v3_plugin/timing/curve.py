"""A value that changes over frames."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

from v3_plugin.errors import SettingsError
from v3_plugin.timing.number import Number, format_number, to_number

MAX_KEYS = 100_000
INSTANT = Fraction(1, 10**6)
"""The frames that a jump takes, since no two keys can share a frame."""


@dataclass(frozen=True, init=False)
class Curve:
    """Keys joined by straight lines, and level before the first and after the last."""

    frames: tuple[Number, ...]
    """Strictly rising."""
    values: tuple[Number, ...]

    def __init__(self, keys: Iterable[tuple[Number | str, Number | str]]) -> None:
        """Take (frame, value) pairs in any order."""
        pairs = list(islice(keys, MAX_KEYS + 1))
        if not 1 <= len(pairs) <= MAX_KEYS:
            raise SettingsError(f"A curve takes 1 to {MAX_KEYS:,} keys.")
        by_frame: dict[Number, Number] = {}
        for frame, value in ((to_number(frame), to_number(value)) for frame, value in pairs):
            if by_frame.setdefault(frame, value) != value:
                raise SettingsError(f"Frame {format_number(frame)} has two different keys; keep one.")
        frames, values = zip(*sorted(by_frame.items()), strict=True)
        object.__setattr__(self, "frames", frames)
        object.__setattr__(self, "values", values)

    @classmethod
    def constant(cls, value: Number | str) -> "Curve":
        return cls([(0, value)])

    def __call__(self, frame: Number) -> Number:
        index = self.key_before(frame)
        slope = self.slope(index, frame)
        # A level stretch keeps its exact value even when it is asked at a float.
        return self.values[index] + slope * (frame - self.frames[index]) if slope else self.values[index]

    def scaled(self, factor: Number) -> "Curve":
        return Curve(zip(self.frames, (value * factor for value in self.values), strict=True))

    def listed_frames(self) -> range | None:
        """The frames of a curve that is a table: three keys or more, one on each frame."""
        frames = range(int(self.frames[0]), int(self.frames[0]) + len(self.frames))
        return frames if len(frames) > 2 and self.frames == tuple(frames) else None

    def key_before(self, frame: Number) -> int:
        """The index of the last key at or before `frame`, or of the first key if there is none."""
        return max(bisect_right(self.frames, frame) - 1, 0)

    def slope(self, index: int, towards: Number) -> Number:
        """The slope of the line that leaves key `index` for the frame `towards`; see `key_before`."""
        if towards < self.frames[index] or index + 1 == len(self.frames):
            return 0
        return (self.values[index + 1] - self.values[index]) / (self.frames[index + 1] - self.frames[index])
