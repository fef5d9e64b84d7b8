"""The tiles and the windows of time in which the paper's model encodes a shot. No view or order changes them."""

import math
from typing import NamedTuple

from v3_plugin.field.paper.shape import PaperShape
from v3_plugin.kernels.paper import Extent

STRIDE = 104
"""Between tiles, in voxels. It is a multiple of the attention window, so that tiles agree where they overlap."""
RIM, FADE = 8, 8
"""A tile's outermost voxels are dropped. Over the next ones, it fades into its neighbour."""
BAND = 16
"""Rows whose coefficients exist at once: they take 16 kB a voxel at full size."""


class Tile(NamedTuple):
    """Along one axis."""

    seen: range
    """The voxels that the encoder is given."""
    kept: Extent


def tiles(size: int) -> list[Tile]:
    count, found = max(math.ceil((size - 2 * RIM - FADE) / STRIDE), 1), []
    for index in range(count):
        seen = range(index * STRIDE, min((index + 1) * STRIDE + 2 * RIM + FADE, size))
        rise, fall = seen.start + RIM if index else -math.inf, seen.stop - RIM if index < count - 1 else math.inf
        first, end = int(max(rise, 0)), int(min(fall, size))
        found.append(Tile(seen, Extent(first, min(end + 1, size) - first, end - first, rise, fall, FADE)))
    return found


def bands(kept: Extent) -> list[Extent]:
    return [
        kept._replace(
            first=kept.first + row, voxels=min(BAND + 1, kept.voxels - row), cells=min(BAND, kept.cells - row)
        )
        for row in range(0, kept.cells, BAND)
    ]


def window(shape: PaperShape, index: int) -> tuple[range, range]:
    """The frames that are encoded with this one, and those whose voxels are kept. Both may pass the shot's ends."""
    margin = max(shape.frames // 7, 1)
    length = shape.frames - 2 * margin
    first = index // length * length
    return range(first - margin, first + length + margin), range(first, first + length)
