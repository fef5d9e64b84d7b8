"""A frame's guide and its neighbours' on the device, as the encoder's kernels take them."""

from functools import partial
from itertools import pairwise

from v3_plugin.kernels import DeviceArray
from v3_plugin.kernels.align import Chain
from v3_plugin.shot.analysis import Analysis


def guide_of(analysis: Analysis, index: int, size: tuple[int, int] | None = None) -> DeviceArray:
    key = "guide", size or analysis.size, analysis.frames.names(index, index)
    return analysis.frames.uploaded(key, analysis.device, partial(analysis.guide, index, size))


def _flow(analysis: Analysis, near: int, far: int) -> DeviceArray:
    start, is_back = min(near, far), far < near
    key = analysis.links_key(start), is_back
    return analysis.frames.uploaded(key, analysis.device, lambda: analysis.links(start)[is_back].flow)


def chains_of(analysis: Analysis, index: int, neighbours: int) -> list[Chain]:
    """The earlier and the later neighbours that the shot has."""
    walks = (pairwise([index, *analysis.edit.walk(index, direction, neighbours)]) for direction in (-1, 1))
    return [[(_flow(analysis, near, far), guide_of(analysis, far)) for near, far in walk] for walk in walks]
