"""Playing samples along any time map at their own pitch.

This is WSOLA (Verhelst and Roelands, 1993): short grains are played at speed 1, each taken from near where the map
points, at the place that best continues the waveform. All channels are cut at the same places, which keeps the stereo
image. An attack pins the grains over it to its exact time, and the others keep clear of it, so it is heard once.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from v3_plugin.media.varispeed import AUDIBLE_STEPS, Samples, is_unit, nearest_sample

HOP_SECONDS = 0.016
"""From one grain's centre to the next. A grain fades in over one hop and out over the next."""
REACH_SECONDS = 0.012
"""How far a grain may stray either way, which spans a cycle of 42 Hz; also how long an attack is taken to last."""
FASTEST_PINNED = 8
"""A faster stretch of the map is most likely an edit, whose skipped attacks must not sound."""

_CELL_SECONDS = 0.001
_CALM_CELLS = 30
"""Longer than a cycle of the lowest voice, whose every pulse would otherwise be an attack."""
_RISING_CELLS = 3
"""The time that an attack may take to rise, which does not count as the calm before it."""
_RISE = 6
_QUIETEST = 1e-8
_BLOCK_CELLS = 1000

Read = Callable[[int, int], Samples]


class _Grain(NamedTuple):
    """Output sample `n` is source sample `origin + direction * n`. Direction 0 is silence."""

    origin: int = 0
    direction: int = 0


class _Hop(NamedTuple):
    """The time map from one grain's centre to the next."""

    start: float
    step: float
    direction: int
    pins: list[tuple[int, int]]
    """The output and the source sample of each attack."""


class Stretcher:
    """Sound whose output sample `n` is near the source's `position(n)`. It is made as it is read, front to back.

    A frame's sound follows its time, so in reverse it is entered from its far end, `frame_samples` later.
    """

    def __init__(self, read: Read, position: Callable[[int], float], rate: int, frame_samples: float) -> None:
        self._read, self._position, self._frame_samples = read, lru_cache(4)(position), frame_samples
        self._length, self._reach, self._cell = (
            max(1, round(seconds * rate)) for seconds in (HOP_SECONDS, REACH_SECONDS, _CELL_SECONDS)
        )
        self._hop, self._block_attacks = lru_cache(8)(self._measure_hop), lru_cache(16)(self._find_attacks)
        self._fade = np.sin(np.pi / 2 * np.arange(self._length) / self._length)[:, None] ** 2
        self._made, self._made_from = read(0, 0), 0
        self._index, self._grain = 0, self._choose(0, _Grain())

    def read(self, first: int, stop: int) -> Samples:
        """Output samples. `first` must not fall from one call to the next."""
        pieces = [self._made]
        while self._index * self._length < stop:
            following = self._choose(self._index + 1, self._grain)
            pieces.append(self._splice(self._grain, following, self._index * self._length))
            self._index, self._grain = self._index + 1, following
        start = max(first, 0)
        self._made, self._made_from = np.concatenate(pieces)[start - self._made_from :], start
        return np.concatenate([np.zeros((start - first, self._made.shape[1])), self._made[: stop - start]])

    def _splice(self, old: _Grain, new: _Grain, start: int) -> Samples:
        leaving = self._samples(old, start, self._length)
        if old == new:
            return leaving
        entering, fade = self._samples(new, start, self._length), self._fade
        mix = leaving + fade * (entering - leaving)
        # Unlike sounds partly cancel, which would make noise flutter.
        power = np.vdot(leaving, leaving) + np.vdot(entering, entering)
        likeness = max(0.0, 2 * np.vdot(leaving, entering) / power) if power and old.direction * new.direction else 1
        return mix / np.sqrt(1 - 2 * fade * (1 - fade) * (1 - likeness))

    def _samples(self, grain: _Grain, start: int, count: int) -> Samples:
        first = grain.origin + grain.direction * start
        if grain.direction < 0:
            return self._read(first - count + 1, first + 1)[::-1]
        return self._read(first, first + count) if grain.direction else np.zeros((count, self._made.shape[1]))

    def _choose(self, index: int, previous: _Grain) -> _Grain:
        centre, span = index * self._length, self._length + self._reach
        sides = [(self._hop(side), index - side) for side in (index, index - 1) if self._hop(side).direction]
        if not sides:
            return _Grain()
        # Beside an edit, the side nearer to speed 1 is the one that plays.
        hop, at_end = min(sides, key=lambda side: abs(side[0].step - 1))
        direction, target = hop.direction, nearest_sample(hop.start + at_end * hop.step * self._length)
        if is_unit(abs(hop.step)):
            return _Grain(target - direction * centre, direction)
        near = (self._hop(other) for other in range(index - 2, index + 2))
        pins = [pin for other in near if other.direction == direction for pin in other.pins]
        if pins := [pin for pin in pins if abs(pin[0] - centre) < span]:
            output, source = min(pins, key=lambda pin: abs(pin[0] - centre))
            return _Grain(source - direction * output, direction)
        low, high = (direction * end - centre for end in self._clear_of_attacks(target)[::direction])
        if previous.direction != direction:
            return _Grain(direction * min(max(direction * target - centre, low), high), direction)
        if low <= direction * previous.origin <= high:
            return previous
        wanted = self._samples(previous, centre - self._length, self._length)
        offered = self._samples(_Grain(direction * low, direction), centre - self._length, self._length + high - low)
        return _Grain(direction * (low + _best_match(wanted, offered)), direction)

    def _clear_of_attacks(self, target: int) -> tuple[int, int]:
        """The lowest and highest source sample, near `target`, for the centre of a grain that holds no attack."""
        span, width = self._length + self._reach, 2 * self._reach
        attacks = self._attacks(target - 2 * span - width, target + 2 * span + width)
        floor = max((attack + span for attack in attacks if attack <= target), default=target - width)
        ceiling = min((attack - span for attack in attacks if attack > target), default=target + width)
        if floor > ceiling:
            return (floor + ceiling) // 2, (floor + ceiling) // 2
        low = max(floor, min(target - self._reach, ceiling - width))
        return low, min(ceiling, low + width)

    def _measure_hop(self, index: int) -> _Hop:
        first = index * self._length
        start, end = self._position(first), self._position(first + self._length)
        step = (end - start) / self._length
        if not AUDIBLE_STEPS[0] <= abs(step) <= AUDIBLE_STEPS[1]:
            return _Hop(start, step, 0, [])
        if step < 0:
            start, end = start + self._frame_samples, end + self._frame_samples
        pinned = abs(step) <= FASTEST_PINNED and not is_unit(abs(step))
        attacks = self._attacks(math.floor(min(start, end)), math.ceil(max(start, end)) + 1) if pinned else []
        pins = [(first + round((attack - start) / step), attack) for attack in attacks]
        return _Hop(start, step, 1 if step > 0 else -1, [pin for pin in pins if 0 <= pin[0] - first <= self._length])

    def _attacks(self, first: int, stop: int) -> list[int]:
        size = _BLOCK_CELLS * self._cell
        blocks = range(first // size - 1, stop // size + 1)  # An attack's peak may lie just past its block.
        return [attack for block in blocks for attack in self._block_attacks(block) if first <= attack < stop]

    def _find_attacks(self, block: int) -> list[int]:
        """Where the level or the treble leaps above all that came just before, as the samples of the first peaks."""
        cell, first = self._cell, (block * _BLOCK_CELLS - 2 * _CALM_CELLS) * self._cell
        samples = self._read(first - 1, ((block + 1) * _BLOCK_CELLS + _RISING_CELLS) * cell)
        power = np.stack([np.einsum("ij,ij->i", band, band) for band in (samples[1:], np.diff(samples, axis=0))])
        energy = power.reshape(2, -1, cell).mean(axis=2)[:, :-_RISING_CELLS]
        calm = sliding_window_view(energy[:, :-_RISING_CELLS], _CALM_CELLS - _RISING_CELLS + 1, axis=1).max(axis=2)
        rise = energy[:, _CALM_CELLS:] / (calm + _QUIETEST)
        leaps = np.flatnonzero(rise.max(axis=0) > _RISE) + _CALM_CELLS
        attacks = []
        for leap in leaps[np.diff(leaps, prepend=-_CALM_CELLS) > _CALM_CELLS]:
            if leap >= 2 * _CALM_CELLS:
                front = power[rise[:, leap - _CALM_CELLS].argmax(), leap * cell : (leap + _RISING_CELLS) * cell]
                attacks.append(int(first + leap * cell + np.argmax(front >= front.max() / 2)))
        return attacks


def _best_match(wanted: Samples, offered: Samples) -> int:
    """Where in `offered` lies the stretch that is most like `wanted`, over all channels."""
    count, size = len(offered) - len(wanted) + 1, 1 << (len(offered) - 1).bit_length()
    spectrum = np.fft.rfft(offered.T, size) * np.fft.rfft(wanted.T, size).conj()
    products = np.fft.irfft(spectrum.sum(axis=0), size)[:count]
    running = np.concatenate([[0], np.einsum("ij,ij->i", offered, offered).cumsum()])
    power = running[len(wanted) :] - running[:count] + np.vdot(wanted, wanted)
    return int(np.argmax(products / (power + 1e-12)))
