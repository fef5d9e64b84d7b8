"""The motion of a shot, worked out once for each pair of frames. Frames are addressed by index."""

from collections.abc import Callable, Hashable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.motion.flow import FlowSettings, Link, estimate_flows
from v3_plugin.motion.given import given_flow
from v3_plugin.motion.guide import make_guide
from v3_plugin.motion.pair import Estimate, Links, Pair, matted_pair, overlaid_pair, plain_pair
from v3_plugin.motion.paths import make_paths, reach
from v3_plugin.motion.planes import Plane, reduce
from v3_plugin.motion.texture import Texture, measure_texture
from v3_plugin.shot.controls import Controls
from v3_plugin.shot.edit import Edit
from v3_plugin.shot.frames import Frames

FLOW_SETTINGS = {
    "draft": FlowSettings(full_size_pixels=16_000, patch_stride=4, iterations=12, refinements=0),
    "standard": FlowSettings(full_size_pixels=60_000, patch_stride=4, iterations=12, refinements=0),
    "best": FlowSettings(full_size_pixels=100_000, patch_stride=2, iterations=16, refinements=3, learned_step=True),
}
_ONE_SHOT = Controls(find_cuts=False)
LayerOf = Callable[[Pair], Any]
"""Picks one layer's links from a pair."""


class Layer(NamedTuple):
    """How one layer moves between two frames. Its arrays are on the device."""

    paths: DeviceArray
    reach: float
    texture: Texture


class Paths(NamedTuple):
    back: Layer
    front: Layer | None
    masks: tuple[DeviceArray, ...]
    """As a `Pair`'s."""

    @property
    def reach(self) -> float:
        return max(self.back.reach, self.front.reach if self.front else 0)


class Analysis:
    """Links, paths and chains start from kept frames, and lead to kept frames: see `Edit`."""

    def __init__(
        self,
        frames: Frames,
        flow: FlowSettings,
        device: Device,
        controls: Controls = _ONE_SHOT,
        *,
        matte: Frames | None = None,
        vectors: Frames | None = None,
    ) -> None:
        self.frames, self.flow, self.device, self.matte, self._vectors = frames, flow, device, matte, vectors
        self.size = frames.layout.width, frames.layout.height
        self.flow_size, self.grid = flow.sizes(*self.size)
        self.refines = flow.learned_step and vectors is None
        self.edit = Edit(frames, controls, partial(self.guide, size=self.flow_size), self.flow_size)

    def guide(self, index: int, size: tuple[int, int] | None = None) -> Plane:
        """At the frame's size, or reduced to `size`."""
        frames, size = self.frames, size or self.size

        def compute() -> Plane:
            if size != self.size:
                return reduce(self.guide(index), size)
            return make_guide(frames.frame(index).finite, frames.layout)

        return frames.remember(("guide", size, frames.names(index, index)), compute)

    def _guides(self, index: int, size: tuple[int, int] | None = None) -> list[Plane]:
        return [self.guide(end, size) for end in (index, self._next(index))]

    def _names(self, first: int, last: int) -> Hashable:
        return tuple(clip and clip.names(first, last) for clip in (self.frames, self.matte, self._vectors))

    def context(self, index: int, before: int, after: int) -> Hashable:
        """Stands for all that decides the motion over so many kept frames each way. Reads none of them."""
        window = self.edit.window(index, before, after)
        return self.flow, self._names(window[0], window[-1]), self.edit.key(window)

    def _next(self, index: int) -> int:
        later = self.edit.beside(index, 1)
        assert later is not None
        return later

    def _gap(self, earlier: int, later: int) -> float:
        times = self.frames.source.times
        return abs(times[later] - times[earlier])

    def links_key(self, index: int) -> Hashable:
        later = self._next(index)
        return "links", self.flow, self._names(index, later), self._vectors and self._gap(later - 1, later)

    def pair(self, index: int) -> Pair:
        """The motion from the frame to the next, and back."""

        def compute() -> Pair:
            ends = index, self._next(index)
            guides = self._guides(index, self.flow_size)
            estimate = self._given(ends[1]) or partial(estimate_flows, settings=self.flow, grid=self.grid)
            if self.matte:
                return matted_pair(guides, [self.matte.frame(end).finite[..., 0] for end in ends], estimate)
            if self._vectors:
                return plain_pair(guides, estimate)
            return overlaid_pair(guides, self._guides(index), estimate)

        return self.frames.remember(self.links_key(index), compute)

    def links(self, index: int) -> Links:
        return self.pair(index).whole

    def _given(self, later: int) -> Estimate | None:
        """The move comes after the last duplicate. Across bad frames, it is taken to go on as it began."""
        if self._vectors is None:
            return None
        forward, backward = (self._vectors.frame(end).finite for end in (later - 1, later))
        gap = self._gap(later - 1, later)
        return lambda _: [given_flow(vectors * gap, self.grid) for vectors in (forward[..., :2], backward[..., 2:])]

    def paths_key(self, index: int) -> Hashable:
        return "paths", self.device.name, self.context(index, 1, 2)

    def _away(self, index: int, direction: int, layer: LayerOf) -> tuple[Link | None, float]:
        """The layer's link to the frame's neighbour on one side, if it has one, and the time that it spans."""
        for other in self.edit.walk(index, direction, 1):
            if links := layer(self.pair(min(index, other))):
                return links[direction < 0], self._gap(index, other)
        return None, 1.0

    def _curved(self, index: int, layer: LayerOf) -> Plane:
        later = self._next(index)
        before, gap_before = self._away(index, -1, layer)
        links, gap = layer(self.pair(index)), self._gap(index, later)
        after, gap_after = self._away(later, 1, layer)
        return make_paths(links, (before, after), (gap_before / gap, gap_after / gap), self.size)

    def _layer(self, index: int, layer: LayerOf) -> Layer:
        paths = self._curved(index, layer)
        texture = measure_texture(self._guides(index), self._guides(index, self.flow_size), layer(self.pair(index)))
        if texture.calm is not None:
            texture = texture._replace(calm=self.device.upload(texture.calm))
        return Layer(self.device.upload(paths), reach(paths), texture)

    def paths(self, index: int) -> Paths:
        """Between the frame and the next."""

        def compute() -> Paths:
            back, pair = self._layer(index, attrgetter("back")), self.pair(index)
            front = self._layer(index, attrgetter("front")) if pair.front else None
            return Paths(back, front, tuple(map(self.device.upload, pair.masks)))

        return self.frames.remember(self.paths_key(index), compute)

    def whole_paths(self, index: int) -> DeviceArray:
        """Those of whichever layer shows at each place."""
        if not (paths := self.paths(index)).masks:
            return paths.back.paths
        key = "whole", self.paths_key(index)
        return self.frames.remember(key, lambda: self.device.upload(self._curved(index, attrgetter("whole"))))
