"""The one time map. Picture, shutter, sound and hosts all ask it which source time an output frame shows."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from enum import Enum
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, pairwise

from v3_plugin.errors import SettingsError
from v3_plugin.timing.curve import Curve
from v3_plugin.timing.number import MAX_FRAME, Number, format_number

MAX_LENGTH = 10_000_000
"""The most output frames in one job: over four days at 24 frames a second."""

_SNAP = 1e-6
_MAX_DENOMINATOR = 2**256


class Timing(Enum):
    """What a timing curve means."""

    OUTPUT_SPEED = "Output Speed"
    """Source frames per output frame, keyed on output frames."""
    INPUT_SPEED = "Input Speed"
    """The same ratio, keyed on source frames."""
    FRAME = "Frame"
    """The source time itself, keyed on output frames."""


class TimeMap:
    """Maps output frames, which start at `first`, to times in the Input Range `first` to `last`, both included.

    Times are fractions where the curve and the frame are and the answer is rational. Otherwise they are floats,
    except within 1e-6 of a whole frame. A look-up takes time logarithmic in the number of keys.
    """

    def __init__(self, first: int, last: int, curve: Curve, timing: Timing = Timing.OUTPUT_SPEED) -> None:
        if not -MAX_FRAME <= first <= last <= MAX_FRAME:
            raise SettingsError(f"Input Range is {first}-{last}; give rising frame numbers within {MAX_FRAME:,} of 0.")
        self.first, self.last, self.curve, self.timing = first, last, curve, timing
        self._time: Callable[[Number], Number] = curve
        if timing is Timing.OUTPUT_SPEED:
            self._time = _from_output_speed(curve, first, last)
        elif timing is Timing.INPUT_SPEED:
            self._time = _from_input_speed(curve, first)

    def source_time(self, output_frame: Number) -> Number:
        """The time that any real output frame shows. Beyond the Input Range the end frame is held."""
        return min(max(self.unheld_time(output_frame), Fraction(self.first)), Fraction(self.last))

    def unheld_time(self, output_frame: Number) -> Number:
        """The time before holding: sound, for one, plays on through the length of the last frame."""
        time = self._time(output_frame)
        return Fraction(round(time)) if isinstance(time, float) and abs(time - round(time)) <= _SNAP else time

    def source_span(self, start: Number, end: Number) -> tuple[Number, Number]:
        """The earliest and the latest time shown from one real output frame to another."""
        turns = (turn for turn in self._turns() if start < turn < end) if start < end else ()
        times = [self.source_time(frame) for frame in (start, end, *turns)]
        return min(times), max(times)

    @cached_property
    def frames(self) -> range:
        """The output frames, up to where the curve first leaves the source.

        An end frame lasts as long as any other, so the source is left one frame past it: 96 frames at 25% are 384.
        """
        opening = self._side(self.first)
        # Only a Frame curve can open outside the source, as a look-up with handles does.
        entry = self._first_frame(self.first, lambda side: side != opening) if opening else self.first
        end = None if entry is None else self._first_frame(entry, lambda side: side != 0)
        if end is None:
            start = max(self.first, math.ceil(self.curve.frames[0])) if self.timing is Timing.FRAME else self.first
            stop = math.floor(self.curve.frames[-1])
            example = f"{start}-{stop}" if stop > start else f"{self.first}-{self.last}"
            raise SettingsError(
                f"{self.timing.value} does not {'reach' if entry is None else 'leave'} the source "
                f"({self.first}-{self.last}) within {MAX_LENGTH:,} frames, so the output has no end; "
                f"give one, such as --frames {example}."
            )
        return range(self.first, end)

    def _side(self, output_frame: int) -> int:
        """-1 before the source, 0 inside it and 1 after it."""
        time = self.unheld_time(output_frame)
        return (time >= self.last + 1) - (time <= self.first - 1)

    def _first_frame(self, start: int, wanted: Callable[[int], bool]) -> int | None:
        """The first output frame from `start` whose side is wanted. Between turns, bisection finds it."""
        limit = self.first + MAX_LENGTH
        near_turns = {whole(turn) for turn in self._turns() for whole in (math.floor, math.ceil)}
        low = start
        for high in sorted({start, limit} | {frame for frame in near_turns if start < frame < limit}):
            if wanted(self._side(high)):
                return low + bisect_left(range(low, high), True, key=lambda frame: wanted(self._side(frame)))
            low = high
        return None

    def _turns(self) -> Iterator[Number]:
        """Every output frame at which time may change direction."""
        frames, values = self.curve.frames, self.curve.values
        if self.timing is Timing.FRAME:
            yield from frames
        elif self.timing is Timing.OUTPUT_SPEED:
            for (start, end), (before, after) in zip(pairwise(frames), pairwise(values), strict=True):
                if (before < 0) != (after < 0):
                    yield start + (end - start) * before / (before - after)


class _Integral:
    """The integral, from the first key, of some function of a curve.

    `piece(value, slope, width)` integrates it along one straight line that starts at `value`.
    """

    def __init__(self, curve: Curve, piece: Callable[[Number, Number, Number], Number]) -> None:
        self._curve, self._piece = curve, piece
        pieces = (self._from_key(index, frame) for index, frame in enumerate(curve.frames[1:]))
        self.at_keys = list(accumulate([Fraction(0), *pieces], _add))

    def __call__(self, frame: Number) -> Number:
        index = self._curve.key_before(frame)
        return self.at_keys[index] + self._from_key(index, frame)

    def _from_key(self, index: int, frame: Number) -> Number:
        curve = self._curve
        return self._piece(curve.values[index], curve.slope(index, frame), frame - curve.frames[index])


def _add(total: Number, piece: Number) -> Number:
    # Thousands of unrelated denominators would make each sum slower than the last.
    total += piece
    return float(total) if isinstance(total, Fraction) and total.denominator > _MAX_DENOMINATOR else total


def _from_output_speed(speed: Curve, first: int, last: int) -> Callable[[Number], Number]:
    travel = _Integral(speed, lambda value, slope, width: (value + slope * width / 2) * width)
    # A freeze that eases into reverse also has to start from the last frame.
    opening = speed(first) or next((value for value in speed.values[bisect_right(speed.frames, first) :] if value), 0)
    offset = (last if opening < 0 else first) - travel(first)
    return lambda output_frame: offset + travel(output_frame)


def _from_input_speed(speed: Curve, first: int) -> Callable[[Number], Number]:
    if (slowest := min(speed.values)) <= 0:
        raise SettingsError(
            f"Input Speed reaches {format_number(slowest)}; keep it above 0, or freeze and reverse with Output Speed."
        )
    elapsed = _Integral(speed, _output_frames_along)
    offset = elapsed(first) - first

    def time(output_frame: Number) -> Number:
        target = output_frame + offset
        index = max(bisect_right(elapsed.at_keys, target) - 1, 0)
        start, value, rest = speed.frames[index], speed.values[index], target - elapsed.at_keys[index]
        slope = speed.slope(index, start + rest)
        # Where speed is linear in source time, it is exponential in output time.
        return start + value * (math.expm1(slope * rest) / slope if slope and rest else rest)

    return time


def _output_frames_along(speed: Number, slope: Number, width: Number) -> Number:
    """The integral of 1 / speed over `width` source frames."""
    return math.log1p(slope * width / speed) / slope if slope and width else width / speed
