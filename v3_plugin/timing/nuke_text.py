"""Nuke's animation curves, such as `{curve L x1001 1 x1041 0.25}`, after "Curve serialisation format" in its NDK."""

import logging
import math
import re
import reprlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise

from v3_plugin.errors import SettingsError
from v3_plugin.timing.curve import INSTANT, MAX_KEYS, Curve
from v3_plugin.timing.number import Number, to_number

NUKE_CURVE = re.compile(r"\{\s*curve\b|\A\s*curve(?:\s+[A-Za-z])*\s+x-?\d")

_STEPS = 4
"""Straight pieces to a frame along a bend: enough for a speed's integral to stay within 0.001 frame."""
_EXTRAPOLATED_FRAMES = 10_000


@dataclass
class _Key:
    frame: Number
    value: Number
    interpolation: str
    runs_on: bool
    handles: dict[str, Number] = field(default_factory=dict)
    """`s` and `t` are the left and right slope, and `u` and `v` those handles' lengths in thirds of the gap."""


def parse_nuke_curve(text: str) -> Curve:
    """Read a curve, alone or as the only one in a copied knob or node. Bends become short straight pieces."""
    if (count := len(NUKE_CURVE.findall(text))) != 1:
        raise SettingsError(f"there are {count} Nuke curves here; keep only the one {{curve ...}} that you mean.")
    if match := re.search(r"\{\s*curve\b([^{}]*)(\}?)", text):
        if not match[2]:
            raise SettingsError("the Nuke curve has no closing brace; copy the whole of it.")
        return Curve(_straightened(_keys(match[1].split())))
    return Curve(_straightened(_keys(text.split()[1:])))


def nuke_curve_text(keys: Iterable[tuple[int, str]]) -> str:
    return "{curve L " + " ".join(f"x{frame} {value}" for frame, value in keys) + "}\n"


def _keys(words: list[str]) -> list[_Key]:
    keys: list[_Key] = []
    interpolation, runs_on, frame = "S", False, None
    for word in words:
        if word in ("K", "L", "S", "R", "C"):
            interpolation = word
        elif word in ("k", "l"):
            runs_on = word == "l"
        elif word in ("i", "I"):
            continue  # How the curve is drawn.
        elif not (match := re.fullmatch(r"([xstuv]?)(-?[\d.]+(e[-+]?\d+)?)", word)):
            raise SettingsError(f"{reprlib.repr(word)} is not a key; in Nuke, bake the curve with Edit > Generate.")
        elif match[1] == "x":
            frame = to_number(match[2])
        elif match[1] and keys:
            keys[-1].handles[match[1]] = to_number(match[2])
        else:
            if frame is None:  # It follows on at the spacing of the last two.
                frame = 2 * keys[-1].frame - keys[-2].frame if len(keys) > 1 else keys[0].frame + 1 if keys else 0
            if keys and frame <= keys[-1].frame:
                raise SettingsError(f"the Nuke curve's frames do not rise at {word}; copy it again.")
            keys.append(_Key(frame, to_number(word), interpolation, runs_on))
            frame = None
            if len(keys) > MAX_KEYS:
                raise SettingsError(f"a curve takes {MAX_KEYS:,} keys at most.")
    if not keys or frame is not None:
        raise SettingsError("the Nuke curve lacks a value; copy the whole of it.")
    return keys


def _straightened(keys: list[_Key]) -> Iterator[tuple[Number, Number]]:
    chords = [(b.value - a.value) / (b.frame - a.frame) for a, b in pairwise(keys)]
    slopes = _slopes(keys, chords) if chords else [(0, 0)]
    estimated, bent = False, 0.0
    for index, (a, b) in enumerate(pairwise(keys)):
        leaving, arriving = slopes[index][1], slopes[index + 1][0]
        yield a.frame, a.value
        if a.interpolation == "K" and "s" not in a.handles:
            yield b.frame - min(INSTANT, (b.frame - a.frame) / 2), a.value
        elif b.frame - a.frame > 1 and not leaving == arriving == chords[index]:
            if (bent := bent + b.frame - a.frame) * _STEPS > MAX_KEYS:
                raise SettingsError(f"the Nuke curve bends over more than {MAX_KEYS // _STEPS:,} frames; bake it.")
            estimated |= any(key.interpolation in "SRC" and "s" not in key.handles for key in (a, b))
            yield from _bend(a, b, float(leaving), float(arriving))
    yield keys[-1].frame, keys[-1].value
    for key, slope, way in ((keys[0], slopes[0][0], -1), (keys[-1], slopes[-1][1], 1)):
        if slope and (key.runs_on or "s" in key.handles):
            yield key.frame + way * _EXTRAPOLATED_FRAMES, key.value + way * _EXTRAPOLATED_FRAMES * slope
    if estimated:
        logging.getLogger(__name__).warning(
            "The Nuke curve does not store its smooth keys' slopes, so between keys V3 may differ from Nuke; "
            "for an exact match, bake it with Edit > Generate."
        )


def _slopes(keys: list[_Key], chords: list[Number]) -> list[tuple[Number, Number]]:
    """Each key's slope on its left and on its right."""
    spline = _spline_slopes(keys, chords) if any(key.interpolation == "C" for key in keys) else []
    slopes: list[tuple[Number, Number]] = []
    for index, key in enumerate(keys):
        before, after = chords[max(index - 1, 0)], chords[min(index, len(chords) - 1)]
        if "s" in key.handles:
            slopes.append((key.handles["s"], key.handles.get("t", key.handles["s"])))
        elif key.interpolation in "KL":
            slopes.append((before, after))
        elif key.interpolation == "C":
            slopes.append((spline[index], spline[index]))
        else:
            left, right = keys[max(index - 1, 0)], keys[min(index + 1, len(chords))]
            slope = (right.value - left.value) / (right.frame - left.frame)
            if key.interpolation == "S":  # Catmull-Rom, limited so that it cannot overshoot a neighbour.
                slope = min(slope, 3 * before, 3 * after, key=math.fabs) if before * after > 0 else 0
            slopes.append((slope, slope))
    return slopes


def _spline_slopes(keys: list[_Key], chords: list[Number]) -> list[Number]:
    """Those of the natural cubic spline. Each sweep of its equations at least halves their error."""
    if len(set(chords)) == 1:
        return [chords[0]] * len(keys)
    gaps = [(1 / float(b.frame - a.frame), float(chord)) for (a, b), chord in zip(pairwise(keys), chords, strict=True)]
    gaps = [(0, 0), *gaps, (0, 0)]
    slopes = [0.0] * (len(keys) + 2)
    for _ in range(30):
        for index, ((left, before), (right, after)) in enumerate(pairwise(gaps), 1):
            pull = left * (3 * before - slopes[index - 1]) + right * (3 * after - slopes[index + 1])
            slopes[index] = pull / (2 * (left + right))
    return [*slopes[1:-1]]


def _bend(a: _Key, b: _Key, leaving: float, arriving: float) -> Iterator[tuple[Number, Number]]:
    """Points strictly between two keys, on their Bezier curve."""
    width = float(b.frame - a.frame)
    out, back = float(a.handles.get("v", 1)) * width / 3, float(b.handles.get("u", 1)) * width / 3
    across = 0, out, width - back, width
    up = float(a.value), float(a.value) + leaving * out, float(b.value) - arriving * back, float(b.value)
    for step in range(math.floor(a.frame * _STEPS) + 1, math.ceil(b.frame * _STEPS)):
        frame, along = Fraction(step, _STEPS), 0.5
        wanted = float(frame - a.frame)
        if out == back == width / 3:
            along = wanted / width
        else:
            for halving in range(2, 42):
                along += math.copysign(0.5**halving, wanted - _bezier(across, along))
        yield frame, round(_bezier(up, along), 9)


def _bezier(points: tuple[float, ...], along: float) -> float:
    rest = 1 - along
    return rest**3 * points[0] + 3 * rest * along * (rest * points[1] + along * points[2]) + along**3 * points[3]
