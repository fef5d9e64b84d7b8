"""Optical flow between two neighbouring frames, both ways, and how far each vector can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from v3_plugin.motion.planes import Plane, blur, coordinates, cut, look_up, reduce
from v3_plugin.motion.specks import mend_specks
from v3_plugin.view import Window

SMALLEST_SIDE = 32
"""DIS needs room for its patches on a pyramid, so smaller guides are padded."""
SMALL_FRAME_REFINEMENTS = 5
"""Frames small enough to be analysed at full size can afford these, and are the ones that get enlarged most."""
LOST_CELLS = 2
"""A vector that the other flow does not lead back to within this far is lost."""
LEAST_TRUST = 1e-4
"""Keeps a path's weight well above the kernels' fixed-point step."""


class FlowSettings(NamedTuple):
    full_size_pixels: int
    """A frame of about this many pixels is analysed at its own size, and larger ones at a slowly rising reduction."""
    patch_stride: int
    iterations: int
    refinements: int
    learned_step: bool = False

    def sizes(self, width: int, height: int) -> tuple[tuple[int, int], tuple[int, int]]:
        """The size at which flow is estimated, and that of the grid on which it is kept."""
        factor = max(1, round((width * height / self.full_size_pixels) ** 0.3))
        cell = 1 if factor == 1 else 2 * factor
        return (-(-width // factor), -(-height // factor)), (max(2, -(-width // cell)), max(2, -(-height // cell)))


class Link(NamedTuple):
    """The motion from one frame to a neighbour, on the grid."""

    flow: Plane
    """Rows x columns x 2, in cells."""
    trust: Plane
    """0 to 1: high where the neighbour looks the same at the vector's end and its own vector leads back."""
    mismatch: Plane
    """How far, in cells, the neighbour's vector misses the way back."""


def length(vectors: Plane) -> Plane:
    return np.abs(vectors.view(np.complex64)[..., 0])


def follow(plane: Plane, flow: Plane, interpolation: int = cv2.INTER_LINEAR) -> Plane:
    """`plane` at the end of each vector."""
    x, y = coordinates(Window(0, 0, flow.shape[1], flow.shape[0]))
    return look_up(plane, x + flow[..., 0], y + flow[..., 1], interpolation)


def scale_vectors(vectors: Plane, x: float, y: float) -> Plane:
    return cv2.multiply(vectors, np.array([x, y, 0, 0]))


def _as_bytes(guides: Sequence[Plane]) -> list[Plane]:
    """DIS takes bytes and ignores gain and offset, so spend all 256 levels on the range that the pair has."""
    low, high = min(float(guide.min()) for guide in guides), max(float(guide.max()) for guide in guides)
    gain = 255 / max(high - low, 1e-4)
    return [cv2.convertScaleAbs(guide, alpha=gain, beta=-low * gain) for guide in guides]


def _estimate(start: Plane, end: Plane, settings: FlowSettings, grid: tuple[int, int], shallow: bool) -> Plane:
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    dis.setFinestScale(0)
    if shallow:
        dis.setCoarsestScale(1)
    dis.setPatchStride(settings.patch_stride)
    dis.setGradientDescentIterations(settings.iterations)
    height, width = start.shape
    dis.setVariationalRefinementIterations(SMALL_FRAME_REFINEMENTS if (width, height) == grid else settings.refinements)
    padded = Window(0, 0, max(width, SMALLEST_SIDE), max(height, SMALLEST_SIDE))
    flow = dis.calc(cut(start, padded), cut(end, padded), None)[:height, :width]  # type: ignore[call-overload]
    return scale_vectors(reduce(flow, grid), grid[0] / width, grid[1] / height)


def estimate_flows(guides: Sequence[Plane], settings: FlowSettings, grid: tuple[int, int]) -> list[Plane]:
    """Forward and backward between two reduced guides, in cells of the grid."""
    levels = _as_bytes(guides)

    def both_ways(shallow: bool) -> list[Plane]:
        return [_estimate(levels[side], levels[1 - side], settings, grid, shallow) for side in (0, 1)]

    def lost(flows: list[Plane]) -> float:
        return float(np.mean(length(flows[0] + follow(flows[1], flows[0])) > LOST_CELLS))

    flows = both_ways(shallow=False)
    # A pattern that repeats aliases at the top of the pyramid, which then sends each flow whole periods astray.
    if (share := lost(flows)) > 0.5 and lost(nearer := both_ways(shallow=True)) < share / 4:
        flows = nearer
    earlier, later = (reduce(level.astype(np.float32), grid) for level in levels)
    # Only what stands out in the earlier frame can be looked for in the later.
    mend_specks(
        levels, flows, np.minimum(np.abs(follow(later, flows[0]) - earlier), np.abs(earlier - blur(earlier, 2)))
    )
    return flows


def link_flows(guides: Sequence[Plane], flows: Sequence[Plane]) -> tuple[Link, Link]:
    """The forward and the backward flow between two reduced guides, each with its trust."""
    small = [reduce(guide.astype(np.float32), flows[0].shape[1::-1]) for guide in _as_bytes(guides)]

    def link(side: int) -> Link:
        flow = flows[side]
        error = 1 + blur(np.abs(follow(small[1 - side], flow) - small[side]), 0.8) / 4
        mismatch = length(flow + follow(flows[1 - side], flow))
        return Link(flow, np.maximum(1 / (error * error * error * (1 + 2 * mismatch)), LEAST_TRUST), mismatch)

    return link(0), link(1)
