"""The motion of a shot, worked out once for each pair of frames. Frames are addressed by index."""

from collections.abc import Hashable
from typing import NamedTuple

from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.motion.align import Step
from v3_plugin.motion.flow import FlowSettings, Link, link_frames
from v3_plugin.motion.guide import make_guide
from v3_plugin.motion.paths import make_paths, reach
from v3_plugin.motion.planes import Plane
from v3_plugin.shot.frames import Frames

FLOW_SETTINGS = {
    "draft": FlowSettings(full_size_pixels=16_000, patch_stride=4, iterations=12, refinements=0),
    "standard": FlowSettings(full_size_pixels=60_000, patch_stride=4, iterations=12, refinements=0),
    "best": FlowSettings(full_size_pixels=100_000, patch_stride=2, iterations=16, refinements=3),
}


class Paths(NamedTuple):
    on_device: DeviceArray
    reach: float


class Analysis:
    def __init__(self, frames: Frames, flow: FlowSettings, device: Device) -> None:
        self.frames, self.flow, self.device = frames, flow, device
        self._size = frames.layout.width, frames.layout.height
        self._flow_size, self._grid = flow.sizes(*self._size)

    def guide(self, index: int, size: tuple[int, int] | None = None) -> Plane:
        frames = self.frames
        key = "guide", size or self._size, frames.names(index, index)
        return frames.remember(key, lambda: make_guide(frames.frame(index).finite, frames.layout, size))

    def links_key(self, index: int) -> Hashable:
        return "links", self.flow, self.frames.names(index, index + 1)

    def links(self, index: int) -> tuple[Link, Link]:
        """From the frame to the next, and back."""

        def compute() -> tuple[Link, Link]:
            earlier, later = self.guide(index, self._flow_size), self.guide(index + 1, self._flow_size)
            return link_frames(earlier, later, self.flow, self._grid)

        return self.frames.remember(self.links_key(index), compute)

    def _gap_ratios(self, index: int) -> tuple[float, float]:
        """The gaps before and after the one that follows the frame, as multiples of it."""
        times = self.frames.source.times
        starts = max(index - 1, 0), index, min(index + 1, len(times) - 2)
        before, gap, after = (times[start + 1] - times[start] for start in starts)
        return before / gap, after / gap

    def paths_key(self, index: int) -> Hashable:
        return "paths", self.flow, self.device.name, self._gap_ratios(index), self.frames.names(index - 1, index + 2)

    def paths(self, index: int) -> Paths:
        """Between the frame and the next."""

        def compute() -> Paths:
            before = self.links(index - 1)[1] if index > 0 else None
            links = self.links(index)
            after = self.links(index + 1)[0] if index + 2 < self.frames.count else None
            paths = make_paths(links, (before, after), self._gap_ratios(index), self._size)
            return Paths(self.device.upload(paths), reach(paths))

        return self.frames.remember(self.paths_key(index), compute)

    def chains(self, index: int, neighbours: int) -> tuple[list[Step], list[Step]]:
        """The earlier and the later neighbours that the shot has, nearest first."""
        earlier = range(max(index - neighbours, 0), index)
        later = range(index, min(index + neighbours, self.frames.count - 1))
        return (
            [Step(self.links(start)[1].flow, self.guide(start)) for start in reversed(earlier)],
            [Step(self.links(start)[0].flow, self.guide(start + 1)) for start in later],
        )
