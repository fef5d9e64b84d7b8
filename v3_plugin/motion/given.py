"""Links from motion vectors that another program made, in place of estimated flow."""

import numpy as np

from v3_plugin.motion.flow import LEAST_TRUST, Link, follow, length, scale_vectors
from v3_plugin.motion.planes import Plane, blur, reduce

VECTOR_CHANNELS = ("forward.u", "forward.v", "backward.u", "backward.v")
"""Nuke's: in pixels, with y up, to the next frame and to the one before."""


def link_vectors(guides: list[Plane], vectors: list[Plane], grid: tuple[int, int]) -> tuple[Link, Link]:
    """The two links, from the earlier frame's forward vectors and the later frame's backward ones."""
    height, width = vectors[0].shape[:2]
    flows = [
        scale_vectors(reduce(plane, grid), grid[0] / width, -grid[1] / height).clip(-max(grid), max(grid))
        for plane in vectors
    ]
    levels = 255 / max(float(np.ptp(guides)), 1e-4)
    small = [reduce(guide, grid) * levels for guide in guides]

    def link(side: int) -> Link:
        flow = flows[side]
        error = 1 + blur(np.abs(follow(small[1 - side], flow) - small[side]), 0.8) / 4
        mismatch = length(flow + follow(flows[1 - side], flow))
        return Link(flow, np.maximum(1 / (error**3 * (1 + 2 * mismatch)), LEAST_TRUST), mismatch)

    return link(0), link(1)
