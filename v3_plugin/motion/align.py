"""Aligns a frame's neighbours to it, to a small fraction of a pixel, inside one window."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from v3_plugin.motion.planes import Plane, blur, coordinates, cut, grow, look_up, trim
from v3_plugin.view import Window

PATCH_SIGMA = 2.5
REFINEMENTS = 2
MARGIN = REFINEMENTS * (round(2 * PATCH_SIGMA) + 1)
"""How far the refinement looks, so that a window's result does not depend on where it ends."""


class Step(NamedTuple):
    """One frame further from the frame being encoded."""

    flow: Plane
    """From the frame before it in the chain, in grid cells."""
    guide: Plane


class Aligned(NamedTuple):
    difference: Plane
    """The aligned neighbour less the frame; zero where the neighbour does not hold the content."""
    shift_x: Plane
    shift_y: Plane


def patch_mean(plane: Plane) -> Plane:
    return blur(plane, PATCH_SIGMA)


def align(guide: Plane, chain: Sequence[Step], window: Window) -> Iterator[Aligned]:
    """Follow the chain's coarse flows, then refine each by Lucas-Kanade steps against the frame itself."""
    height, width = guide.shape
    wide = grow(window, MARGIN)
    frame = cut(guide, wide)
    slope_x, slope_y = (cv2.Sobel(frame, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    xx, xy, yy = patch_mean(slope_x * slope_x), patch_mean(slope_x * slope_y), patch_mean(slope_y * slope_y)
    floor = 0.01 * (xx + yy) + 1e-12
    home_x, home_y = coordinates(wide)
    home_x, home_y = np.clip(home_x, 0, width - 1), np.clip(home_y, 0, height - 1)
    coarse_x, coarse_y = (np.ascontiguousarray(plane) for plane in np.broadcast_arrays(home_x, home_y))

    for step in chain:
        cell_x, cell_y = width / step.flow.shape[1], height / step.flow.shape[0]
        flow = look_up(step.flow, (coarse_x + 0.5) / cell_x - 0.5, (coarse_y + 0.5) / cell_y - 0.5)
        x = coarse_x = coarse_x + flow[..., 0] * cell_x
        y = coarse_y = coarse_y + flow[..., 1] * cell_y
        for _ in range(REFINEMENTS):
            # Blurred as the slopes are, or the fit would explain away the very aliasing that the encoder reads.
            error = blur(look_up(step.guide, x, y, cv2.INTER_CUBIC) - frame, 0.7)
            # Damping by the error itself bounds the step where nothing matches, as at an occlusion.
            damping = floor + 0.3 * patch_mean(error * error)
            a, d = xx + damping, yy + damping
            pull_x, pull_y = patch_mean(slope_x * error), patch_mean(slope_y * error)
            gain = 0.8 / (a * d - xy * xy)
            x, y = x - (d * pull_x - xy * pull_y) * gain, y - (a * pull_y - xy * pull_x) * gain
        difference = look_up(step.guide, x, y, cv2.INTER_CUBIC) - frame
        difference *= (x > -1) & (x < width) & (y > -1) & (y < height)
        yield Aligned(*(trim(plane, MARGIN) for plane in (difference, x - home_x, y - home_y)))
