"""Motion vectors that another program made, in place of estimated flow."""

from v3_plugin.motion.flow import scale_vectors
from v3_plugin.motion.planes import Plane, reduce

VECTOR_CHANNELS = ("forward.u", "forward.v", "backward.u", "backward.v")
"""Nuke's: in pixels, with y up, to the next frame and to the one before."""


def given_flow(vectors: Plane, grid: tuple[int, int]) -> Plane:
    """In cells of the grid, with y down."""
    height, width = vectors.shape[:2]
    return scale_vectors(reduce(vectors, grid), grid[0] / width, -grid[1] / height).clip(-max(grid), max(grid))
