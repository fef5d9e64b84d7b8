"""How two frames differ, measured on thumbnails of their guides: as different shots do, or as a moving one does."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np

from v3_plugin.motion.flow import follow, length
from v3_plugin.motion.planes import Plane, blur, reduce

THUMBNAIL_PIXELS = 128 * 72
SMALLEST_SIDE = 32
FLAT = 1e-4
"""Contrast below this is no picture at all."""
PATCH_SIGMA = 3.0
PLAINLY_ALIKE = 0.3
"""A distance that needs no closer look."""
WHITE = 0.98
FLAT_CUT = 0.15
"""The step in brightness that parts two pictures with nothing in them. One to white is a flash."""


class Change(NamedTuple):
    """The largest local difference between two thumbnails."""

    whole: float
    motion: float
    """What is left of it once a fade is allowed for."""


def thumbnail(guide: Plane) -> Plane:
    height, width = guide.shape
    factor = max(math.sqrt(width * height / THUMBNAIL_PIXELS), 1)
    return reduce(guide, (max(round(width / factor), 1), max(round(height / factor), 1)))


def _without_bars(a: Plane, b: Plane) -> tuple[Plane, Plane]:
    """Both, less any letterbox or pillarbox, whose edges would make any two shots alike."""
    for _ in range(2):
        spread = np.ptp(np.hstack([a, b]), axis=1)
        live = np.flatnonzero(spread > 0.05 * spread.max())
        if len(live) and len(a) // 3 <= live[-1] - live[0] < len(a) - 1:
            a, b = (plane[live[0] + 1 : live[-1]] for plane in (a, b))
        a, b = a.T, b.T
    return a, b


def _pattern(plane: Plane) -> Plane:
    """Local contrast, evened out so that neither exposure nor a few strong edges count."""
    height, width = plane.shape
    plane = cv2.resize(plane, (max(width, SMALLEST_SIDE), max(height, SMALLEST_SIDE)))
    detail = blur(plane, 0.7) - blur(plane, PATCH_SIGMA)
    energy = blur(detail * detail, PATCH_SIGMA)
    return detail / np.sqrt(energy + 0.1 * energy.mean() + FLAT**2)


def _unlikeness(a: Plane, b: Plane, counted: Plane | float = 1.0) -> float:
    """One less the correlation, to which only the `counted` part can add."""
    return 1 - float((2 * a * b * counted).sum() / ((a * a + b * b).sum() + 1e-6))


def _after_flow(a: Plane, b: Plane) -> float:
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    dis.setFinestScale(0)
    dis.setVariationalRefinementIterations(0)
    first, second = (cv2.convertScaleAbs(plane.clip(-3, 3), alpha=42, beta=128) for plane in (a, b))
    there, back = dis.calc(first, second, None), dis.calc(second, first, None)  # type: ignore[call-overload]
    # Flow finds something like each patch in any picture, but only true matches lead back.
    return _unlikeness(a, follow(b, there), length(there + follow(back, there)) < 1)


def _overlap(a: Plane, b: Plane) -> tuple[Plane, Plane]:
    """The parts that coincide under the best single shift, of up to two thirds of the frame."""
    height, width = a.shape
    size = 2 * height, 2 * width
    scores = np.fft.irfft2(np.fft.rfft2(a, size).conj() * np.fft.rfft2(b, size), size)
    ys, xs = (np.arange(-(2 * side // 3), 2 * side // 3 + 1) for side in a.shape)
    areas = np.outer(height - abs(ys), width - abs(xs))
    row, column = np.unravel_index(
        np.argmax(scores[np.ix_(ys, xs)] / np.sqrt(areas) * (3 * areas >= a.size)), areas.shape
    )
    y, x = ys[row], xs[column]
    return (
        a[max(-y, 0) : height - max(y, 0), max(-x, 0) : width - max(x, 0)],
        b[max(y, 0) : height - max(-y, 0), max(x, 0) : width - max(-x, 0)],
    )


def _burnt_alike(a: Plane, b: Plane) -> list[Plane] | None:
    """Both, with as much of each clipped as a flash has clipped of either. None if that is little."""
    burnt = max(float(np.mean(plane >= max(plane.max() - 0.01, WHITE))) for plane in (a, b))
    return [np.minimum(plane, float(np.quantile(plane, 1 - burnt))) for plane in (a, b)] if burnt > 0.1 else None


def _explanations(earlier: Plane, later: Plane) -> Iterator[float]:
    """What is left unexplained by no motion, a pan, flow, and flow after the pan: the cheapest first."""
    a, b = _pattern(earlier), _pattern(later)
    yield _unlikeness(a, b)
    parts = _overlap(a, b)
    yield _unlikeness(*parts)
    yield _after_flow(a, b)
    if min(parts[0].shape) >= SMALLEST_SIDE:
        yield _after_flow(*parts)


def _is_flat(*planes: Plane) -> bool:
    return all(np.ptp(plane) < FLAT for plane in planes)


def distance(earlier: Plane, later: Plane) -> float:
    """From 0, where motion and a change of exposure explain one thumbnail by the other, to about 1, where none does."""
    pair = _without_bars(earlier, later)
    if _is_flat(*pair):
        darker, brighter = sorted(float(plane.mean()) for plane in pair)
        return float(darker + FLAT_CUT < brighter < WHITE)
    explanations = _explanations(*pair)
    if burnt := _burnt_alike(*pair):
        explanations = chain(explanations, [0.0] if _is_flat(*burnt) else _explanations(*burnt))
    best = 1.0
    for left in explanations:
        if (best := min(best, left)) < PLAINLY_ALIKE:
            break
    return best


def change(earlier: Plane, later: Plane) -> Change:
    a, b = _without_bars(earlier, later)
    difference = b - a
    centred = a - a.mean()
    fade = difference.mean() + centred * ((centred * difference).mean() / (centred.var() + FLAT**2))
    return Change(*(float(blur(np.abs(plane), 1.5).max()) for plane in (difference, difference - fade)))
