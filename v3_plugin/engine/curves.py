"""A host's animation as a `Curve`. Only its values are asked for: keys say nothing of expressions, links or easing."""

import struct
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from v3_plugin.engine.conversation import Conversation
from v3_plugin.engine.parameters import BY_NAME, as_typed
from v3_plugin.errors import SettingsError
from v3_plugin.timing import MAX_KEYS, Curve

MAX_SPAN = 200_000
"""Frames of one curve that are read for one picture."""
STEPS = 8
"""Per frame, where a curve bends. Integrated speed is then off by under 1/768 of its steepest change per frame."""
_JUST_BEFORE = 2.0**-21
"""How near a whole frame a stepped key's jump is placed: too near to move time by the 1e-6 that it snaps by."""
_JUMP = 1e-4
_STRAIGHT = 1e-13

Numbers = NDArray[np.float64]


def constant(value: float, lift: int) -> Curve:
    return Curve.constant(as_typed(value) + lift)


def is_keyed(conversation: Conversation, name: str) -> bool:
    return name in conversation.request.text("keyed").split()


def read_curve(conversation: Conversation, name: str, start: int, end: int, shift: int = 0, lift: int = 0) -> Curve:
    """A parameter from frame `start` to `end`, moved `shift` frames later and raised by `lift`.

    Its shape within a frame does not depend on the span, so all output frames agree on one timing.
    """
    label = BY_NAME[name].label
    if end - start > MAX_SPAN:
        raise SettingsError(
            f"{label} would have to be read over more than {MAX_SPAN:,} frames; "
            "set an Input Range and a First Output Frame nearer to this frame."
        )

    def values_at(frames: Numbers) -> Numbers:
        answer = conversation.ask("curves", {name: frames.ravel().data})
        values = np.array(answer.numbers(name, frames.size)).reshape(frames.shape)
        if not np.isfinite(values).all():
            raise SettingsError(
                f"{label} is not a number at frame {frames[~np.isfinite(values)][0]:g}; check its curve."
            )
        return values

    halves = values_at(np.arange(2 * start, 2 * end + 1) / 2)
    frames, values = np.arange(start, end + 1, dtype=float), halves[::2]
    bent = np.flatnonzero(~_is_straight(values[:-1], halves[1::2], values[1:]))
    if len(bent) * STEPS > MAX_KEYS:
        raise SettingsError(
            f"{label} bends on more than {MAX_KEYS // STEPS:,} frames; use straight lines between keys."
        )
    kept = np.ones(len(frames), bool)
    kept[1:-1] = ~_is_straight(values[:-2], values[1:-1], values[2:])
    kept[bent] = kept[bent + 1] = True
    keys = np.stack([frames, values], -1)[kept]
    if len(bent):
        inner = frames[bent, None] + np.append(np.arange(1, STEPS) / STEPS, 1 - _JUST_BEFORE)
        fine = np.stack([inner, values_at(inner)], -1)
        jumps = np.abs(fine[:, -1, 1] - values[bent + 1]) > _JUMP
        keys = np.concatenate([keys, fine[:, :-1].reshape(-1, 2), fine[jumps, -1]])
    if (keys[:, 1] == values[0]).all():
        return constant(float(values[0]), lift)
    return _curve((keys + np.array([shift, lift])).tobytes())


def _is_straight(before: Numbers, middle: Numbers, after: Numbers) -> NDArray[np.bool_]:
    return np.abs(before + after - 2 * middle) <= _STRAIGHT * np.maximum(np.abs(middle), 1)


@lru_cache(32)
def _curve(keys: bytes) -> Curve:
    """Hosts ask several questions about each frame, and checking thousands of keys takes milliseconds."""
    return Curve(struct.iter_unpack("dd", keys))
