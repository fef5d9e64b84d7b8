"""Playing samples at any speed, as a tape machine would, without aliasing."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]
"""Time x channels."""

LOBES = 16
AUDIBLE_STEPS = (1 / 1024, 128)
"""Slower is a freeze, which would be a constant offset; faster is a jump in the time map. Both are silent."""

_PHASES = 1024
_OFFSETS = np.arange(LOBES * _PHASES + 1) / _PHASES
_KERNEL = np.sinc(_OFFSETS) * np.kaiser(2 * len(_OFFSETS) - 1, 9)[len(_OFFSETS) - 1 :]


def is_unit(step: float) -> bool:
    return abs(step - 1) < 1e-6


def nearest_sample(position: float) -> int:
    """The bias keeps an offset of exactly one half from rounding differently in successive blocks."""
    return math.floor(position + 0.501)


def play(read: Callable[[int, int], Samples], start: float, step: float, count: int) -> Samples:
    """`count` samples from positions `start + i * step`; `read(first, stop)` gives the source's."""
    if is_unit(step):
        # A shift of under half a sample is inaudible, and leaves the samples untouched.
        first = nearest_sample(start)
        return read(first, first + count)
    if not AUDIBLE_STEPS[0] <= abs(step) <= AUDIBLE_STEPS[1]:
        return np.zeros((count, read(0, 0).shape[1]))
    # Speeding up, the cut-off falls, with room for the filter's slope below the output's Nyquist frequency.
    stretch = max(1.0, abs(step) * min(abs(step), 1.15))
    reach = math.ceil(LOBES * stretch)
    positions = start + step * np.arange(count)
    taps = np.floor(positions).astype(np.int64)[:, None] + np.arange(1 - reach, reach + 1)
    phases = np.abs(taps - positions[:, None]) * (_PHASES / stretch) + 0.5
    weights = _KERNEL.take(phases.astype(np.int64), mode="clip")
    weights /= weights.sum(axis=1, keepdims=True)
    first = int(taps.min())
    return (weights[:, None] @ read(first, int(taps.max()) + 1).take(taps - first, axis=0))[:, 0]
