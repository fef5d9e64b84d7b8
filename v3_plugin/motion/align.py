"""A frame's neighbours, as `shaders/align.h` takes them to align them to it."""

from typing import NamedTuple

from v3_plugin.motion.planes import Plane


class Step(NamedTuple):
    """One frame further from the frame being encoded."""

    flow: Plane
    """From the frame before it in the chain, in grid cells."""
    guide: Plane
