"""Two layers that move apart: what a mask covers, and what lies behind it."""

from collections.abc import Sequence

import cv2
import numpy as np

from v3_plugin.motion.planes import Plane, reduce

OPAQUE_FROM = 0.4
"""A soft edge already holds its mix of the two layers, so it moves whole with the front from this much matte."""
_RING = np.ones((3, 3), np.uint8)


def matte_cover(matte: Plane) -> Plane:
    """Bytes of cover from a matte that runs from 0 to 1."""
    return cv2.convertScaleAbs(np.maximum(matte, 0), alpha=255 / OPAQUE_FROM)


def widened(cover: Plane) -> Plane:
    return cv2.dilate(cover, _RING)


def kernel_mask(cover: Plane) -> Plane:
    """Cover as `shaders/sample.h` reads it: 1 to 254, with 0 and 255 where the pixels all round are the same."""
    mask = cv2.convertScaleAbs(cover, alpha=253 / 255)
    mask += widened(mask) > 0
    mask += cv2.erode(cover, _RING) == 255
    return mask


def shown(cover: Plane, size: tuple[int, int]) -> Plane:
    """How much of each pixel of a reduced plane is covered, from 0 to 1."""
    return reduce(cover, size) * np.float32(1 / 255)


def fill(plane: Plane, known: Plane) -> Plane:
    """`plane` where `known` is 1, spread smoothly into the places where it is 0."""
    if not known.any():
        return plane
    known = known.astype(np.float32)
    return _spread(plane * (known if plane.ndim == 2 else known[..., None]), known)


def _spread(weighted: Plane, weights: Plane) -> Plane:
    height, width = weights.shape
    each = weights if weighted.ndim == 2 else weights[..., None]
    if weights.min() > 0.05 or weights.size == 1:
        return weighted / each
    size = -(-width // 2), -(-height // 2)
    wider = cv2.resize(_spread(reduce(weighted, size), reduce(weights, size)), (width, height))
    lacking = np.maximum(0.05 - each, 0)
    return (weighted + wider * lacking) / (each + lacking)


def back_guides(guides: Sequence[Plane], covers: Sequence[Plane]) -> list[Plane]:
    """The guides with nothing to follow where they are covered."""
    return [
        fill(guide, shown(widened(cover), guide.shape[::-1]) == 0) for guide, cover in zip(guides, covers, strict=True)
    ]


def front_guides(guides: Sequence[Plane], covers: Sequence[Plane]) -> list[Plane]:
    """The guides over a ground darker than anything in them, so that even a plain foreground shows its outline."""
    ground = np.min(guides) - 0.25 * max(float(np.ptp(guides)), 0.1)
    return [(guide - ground) * shown(cover, guide.shape[::-1]) for guide, cover in zip(guides, covers, strict=True)]


def back_flow(flow: Plane, cover: Plane) -> Plane:
    return fill(flow, widened(shown(cover, flow.shape[1::-1])) == 0)


def front_flow(flow: Plane, cover: Plane) -> Plane:
    part = shown(cover, flow.shape[1::-1])
    return fill(flow, part >= 0.99 * part.max())
