"""Curved paths between two frames, from the flows of the four frames round them."""

import cv2
import numpy as np

from v3_plugin.motion.flow import Link, follow, length, scale_vectors
from v3_plugin.motion.planes import Plane, blur

BEND_GAIN = 0.85
"""Less than the measured acceleration is used, since part of it is the flows' error."""
DOUBT = 0.1
"""Where the evidence for a bend weighs less than this, the path stays nearly straight."""
SLIP, SLIP_PER_CELL, SPREAD = 1.0, 0.1, 1.5


def _bend_evidence(link: Link, away: Link | None, ratio: float) -> Plane:
    """A frame's bend (x, y) times its weight, and the weight, from the parabola through its two links.

    `away` leads to the neighbour on the other side, which is `ratio` times as far in time.
    """
    if away is None:
        return np.zeros((*link.trust.shape, 3), np.float32)
    slip = (link.mismatch + away.mismatch) / (SLIP + SLIP_PER_CELL * (length(link.flow) + length(away.flow)))
    weight = 1 / np.square(1 + slip * slip)
    x, y = cv2.split((away.flow + ratio * link.flow) / (ratio * (ratio + 1)))
    return blur(cv2.merge([x * weight, y * weight, weight]), SPREAD)


def make_paths(
    links: tuple[Link, Link], aways: tuple[Link | None, Link | None], ratios: tuple[float, float], size: tuple[int, int]
) -> Plane:
    """The kernels' paths: 2 frames x rows x columns x (flow x, y, bend x, y, trust), in pixels of a frame of `size`.

    After a share s of the way to the other frame, content has moved by `s * flow + s * (s - 1) * bend`.
    """
    evidence = [_bend_evidence(*frame) for frame in zip(links, aways, ratios, strict=True)]
    rows, columns = links[0].trust.shape
    cell = size[0] / columns, size[1] / rows
    paths = np.empty((2, rows, columns, 5), np.float32)
    for side, link in enumerate(links):
        x, y, weight = cv2.split(evidence[side] + follow(evidence[1 - side], link.flow))
        gain = BEND_GAIN / (weight + DOUBT)
        planes = [scale_vectors(link.flow, *cell), x * gain * cell[0], y * gain * cell[1], link.trust]
        paths[side] = np.dstack(planes)
    return paths


def reach(paths: Plane) -> float:
    """A bound, in pixels along either axis, on every offset that these paths can give."""
    largest = [float(np.abs(paths[..., index]).max()) for index in range(4)]
    return max(largest[:2]) + max(largest[2:]) / 4
