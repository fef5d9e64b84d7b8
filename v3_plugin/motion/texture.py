"""What a mix of two frames would lose of their grain and fine detail, measured so that sampling can keep it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from v3_plugin.motion.flow import Link, follow
from v3_plugin.motion.planes import Plane, blur, reduce

PATCH = 10
MOST_PATCHES = 24, 16
MOST_BANDS, PATCHES_PER_BAND = 6, 40
FAINTEST, STRONGEST = 1e-5, 0.1
"""Grain, in the guide's units."""
MISFIT, DRIFT, SLOPE = 3.0, 1.0, 1.5
"""As multiples of the grain: how far a calm place may differ in a cell and over a wide area, and rise in a pixel."""
DRIFT_RADIUS = 10
MOST_CRISP = 0.5
WHITE_ROUGHNESS = 1.95
"""The mean second difference of white noise, in standard deviations."""


class Texture(NamedTuple):
    calm: Plane | None = None
    """For `shaders/grain.h`: where each frame shows little but grain. None if there is no grain."""
    coarseness: float = 1.0
    """The grain's size, where white noise is 1."""
    crisp: float = 0.0
    """For `shaders/filter.h`."""


def _patches(guides: Sequence[Plane], flow: Plane) -> list[Plane]:
    """A lattice of patches, and those that they move to. None is interpolated."""
    size, grid = np.array(guides[0].shape[::-1]), np.array(flow.shape[1::-1])
    last, counts = size - PATCH, np.minimum(size // PATCH, MOST_PATCHES)
    starts = np.dstack(np.meshgrid(*map(np.linspace, (0, 0), last, counts))).reshape(-1, 2).astype(int)
    cells = (starts + PATCH // 2) * grid // size
    ends = np.clip(starts + np.rint(flow[cells[:, 1], cells[:, 0]] * size / grid).astype(int), 0, last)
    return [
        sliding_window_view(guide, (PATCH, PATCH))[corners[:, 1], corners[:, 0]]
        for guide, corners in zip(guides, (starts, ends), strict=True)
    ]


def _unexplained(earlier: Plane, later: Plane) -> Plane:
    """The difference between matched patches, less what a further shift or a change of level would explain."""
    mean, change = (earlier + later) / 2, (later - earlier)[:, 1:-1, 1:-1]
    slopes = mean[:, 1:-1, 2:] - mean[:, 1:-1, :-2], mean[:, 2:, 1:-1] - mean[:, :-2, 1:-1]
    causes = np.stack([*slopes, np.ones_like(change)], -1).reshape(len(mean), -1, 3).astype(float)
    amounts = np.linalg.solve(causes.mT @ causes + 1e-12 * np.eye(3), causes.mT @ change.reshape(len(mean), -1, 1))
    return change - (causes @ amounts).reshape(change.shape)


def _roughness(patches: Plane) -> Plane:
    """Each patch's mean second difference."""
    return np.mean([np.abs(np.diff(patches, 2, axis)).mean((1, 2)) for axis in (1, 2)], 0)


def _grain_by_level(levels: Plane, deviations: Plane) -> tuple[Plane, Plane]:
    """Rising levels, and the grain at each. The quieter patches tell it, since the others hold errors of motion."""
    bands = np.array_split(np.argsort(levels), np.clip(len(levels) // PATCHES_PER_BAND, 1, MOST_BANDS))
    grain = np.array([np.sort(deviations[band])[len(band) // 4] for band in bands])
    return np.array([levels[band].mean() for band in bands]), np.minimum(grain, min(STRONGEST, 4 * np.median(grain)))


def _calm(guides: Sequence[Plane], links: tuple[Link, Link], width: int, levels: Plane, grain: Plane) -> Plane:
    grid = links[0].flow.shape[1::-1]
    step, cell = width / guides[0].shape[1], width / grid[0]
    if step == 1:  # Nothing has averaged the grain out yet.
        guides = blur(guides[0], 1), blur(guides[1], 1)
    small = [reduce(guide, grid) for guide in guides]
    calm = np.empty((2, *small[0].shape, 2), np.float32)
    for side, link in enumerate(links):
        per_grain = np.interp(small[side], levels, 1 / (grain + FAINTEST / 10)).astype(np.float32)
        difference = (follow(small[1 - side], link.flow) - small[side]) * per_grain
        drift = cv2.blur(difference, (1 + 2 * round(DRIFT_RADIUS / cell),) * 2) / DRIFT
        misfit = blur(difference * difference, max(1, 2 / cell)) / MISFIT**2
        x, y = (cv2.Sobel(guides[side], cv2.CV_32F, *order, scale=1 / (8 * step * SLOPE)) for order in ((1, 0), (0, 1)))
        calm[side, ..., 0] = np.clip(2 - 1.25 * np.maximum(misfit, drift * drift), 0, 1)
        calm[side, ..., 1] = blur(reduce(x * x + y * y, grid), 1) * per_grain * per_grain
    return calm


def measure_texture(guides: Sequence[Plane], reduced: Sequence[Plane], links: tuple[Link, Link]) -> Texture:
    """From the frames' guides, at full size and as the links were estimated on them."""
    if min(guides[0].shape) < PATCH:
        return Texture()
    earlier, later = _patches(guides, links[0].flow)
    unexplained = _unexplained(earlier, later)
    deviations, roughness = unexplained.std((1, 2)), _roughness(unexplained)
    # Fine detail that the frames do not share is what a mix and its interpolation weaken.
    unshared = roughness.sum() / (_roughness(earlier).sum() + _roughness(later).sum() + 1e-20)
    crisp = MOST_CRISP * float(np.clip(2.5 * unshared - 0.25, 0, 1))
    levels, grain = _grain_by_level(earlier.mean((1, 2)), deviations / np.sqrt(2))
    if not grain.max() > FAINTEST:
        return Texture(crisp=crisp)
    fineness = np.median((roughness / (deviations + 1e-20))[deviations > FAINTEST])
    coarseness = float(np.clip(WHITE_ROUGHNESS / (fineness + 1e-6), 1, 4))
    return Texture(_calm(reduced, links, guides[0].shape[1], levels, grain), coarseness, crisp)
