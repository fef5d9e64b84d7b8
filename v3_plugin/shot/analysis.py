"""The motion of a shot, worked out once for each pair of frames. Frames are addressed by index."""

from collections.abc import Hashable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.motion.align import Step
from v3_plugin.motion.flow import FlowSettings, Link, link_frames
from v3_plugin.motion.given import link_vectors
from v3_plugin.motion.guide import make_guide
from v3_plugin.motion.paths import make_paths, reach
from v3_plugin.motion.planes import Plane
from v3_plugin.shot.controls import Controls
from v3_plugin.shot.edit import Edit
from v3_plugin.shot.frames import Frames

FLOW_SETTINGS = {
    "draft": FlowSettings(full_size_pixels=16_000, patch_stride=4, iterations=12, refinements=0),
    "standard": FlowSettings(full_size_pixels=60_000, patch_stride=4, iterations=12, refinements=0),
    "best": FlowSettings(full_size_pixels=100_000, patch_stride=2, iterations=16, refinements=3),
}
_ONE_SHOT = Controls(find_cuts=False)


class Paths(NamedTuple):
    on_device: DeviceArray
    reach: float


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
        self.edit = Edit(frames, controls, partial(self.guide, size=self.flow_size), self.flow_size)

    def guide(self, index: int, size: tuple[int, int] | None = None) -> Plane:
        frames = self.frames
        key = "guide", size or self.size, frames.names(index, index)
        return frames.remember(key, lambda: make_guide(frames.frame(index).finite, frames.layout, size))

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

    def links(self, index: int) -> tuple[Link, Link]:
        """From the frame to the next, and back."""

        def compute() -> tuple[Link, Link]:
            later = self._next(index)
            guides = [self.guide(end, self.flow_size) for end in (index, later)]
            if self._vectors is None:
                return link_frames(guides[0], guides[1], self.flow, self.grid)
            # The move comes after the last duplicate. Across bad frames, it is taken to go on as it began.
            forward, backward = (self._vectors.frame(end).finite for end in (later - 1, later))
            gap = self._gap(later - 1, later)
            return link_vectors(guides, [forward[..., :2] * gap, backward[..., 2:] * gap], self.grid)

        return self.frames.remember(self.links_key(index), compute)

    def paths_key(self, index: int) -> Hashable:
        return "paths", self.device.name, self.context(index, 1, 2)

    def _away(self, index: int, direction: int) -> tuple[Link | None, float]:
        """The link to the frame's neighbour on one side, if the shot has one, and the time that it spans."""
        for other in self.edit.walk(index, direction, 1):
            return self.links(min(index, other))[direction < 0], self._gap(index, other)
        return None, 1.0

    def paths(self, index: int) -> Paths:
        """Between the frame and the next."""

        def compute() -> Paths:
            later = self._next(index)
            before, gap_before = self._away(index, -1)
            links, gap = self.links(index), self._gap(index, later)
            after, gap_after = self._away(later, 1)
            paths = make_paths(links, (before, after), (gap_before / gap, gap_after / gap), self.size)
            return Paths(self.device.upload(paths), reach(paths))

        return self.frames.remember(self.paths_key(index), compute)

    def chains(self, index: int, neighbours: int) -> tuple[list[Step], list[Step]]:
        """The earlier and the later neighbours that the shot has, nearest first."""
        earlier, later = (self.edit.walk(index, direction, neighbours) for direction in (-1, 1))
        return (
            [Step(self.links(start)[1].flow, self.guide(start)) for start in earlier],
            [Step(self.links(start)[0].flow, self.guide(end)) for start, end in pairwise([index, *later])],
        )
