"""Everything that is worked out once for a source frame or a pair of them. Frames are addressed by index."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.motion.align import Step
from v3_plugin.motion.flow import FlowSettings, Link, link_frames
from v3_plugin.motion.guide import make_guide
from v3_plugin.motion.paths import make_paths, reach
from v3_plugin.motion.planes import Plane
from v3_plugin.shot.cache import Cache
from v3_plugin.source import Picture, Source

Value = TypeVar("Value")

FLOW_SETTINGS = {
    "draft": FlowSettings(full_size_pixels=16_000, patch_stride=4, iterations=12, refinements=0),
    "standard": FlowSettings(full_size_pixels=60_000, patch_stride=4, iterations=12, refinements=0),
    "best": FlowSettings(full_size_pixels=100_000, patch_stride=2, iterations=16, refinements=3),
}


class Frame(NamedTuple):
    finite: Picture
    """What is filtered: the frame, with NaN and infinity replaced so that they cannot spread."""
    original: Picture | None
    """The frame as it came, where that differs."""


class Paths(NamedTuple):
    on_device: DeviceArray
    reach: float


def _mend(picture: Picture) -> Frame:
    if np.isfinite(cv2.sumElems(picture.reshape(len(picture), -1))[0]):
        return Frame(picture, None)
    finite = picture.copy()
    for channel in np.moveaxis(finite, 2, 0):
        good = np.isfinite(channel)
        if not good.all():
            total, count = (cv2.blur(plane.astype(float), (3, 3)) for plane in (np.where(good, channel, 0), good))
            channel[~good] = (total / np.maximum(count, 0.1))[~good]
    return Frame(finite, picture)


class Analysis:
    def __init__(self, source: Source, flow: FlowSettings, device: Device, cache: Cache) -> None:
        self.source, self.layout, self.device, self.cache = source, source.layout, device, cache
        self.count = len(source.times)
        self._flow = flow
        self._flow_size, self._grid = flow.sizes(self.layout.width, self.layout.height)

    def key(self, kind: Hashable, index: int) -> Hashable:
        return kind, index

    def remember(self, kind: Hashable, index: int, compute: Callable[[], Value]) -> Value:
        return self.cache.get(self.key(kind, index), compute)

    def missing(self, kind: Hashable, indices: Iterable[int]) -> list[int]:
        """Those of `indices` that nobody has started on. The others count as just used."""
        return [index for index in indices if not self.cache.touch(self.key(kind, index))]

    def frame(self, index: int) -> Frame:
        return self.remember("frame", index, lambda: _mend(self.source.read(index)))

    def pixels(self, index: int) -> DeviceArray:
        if self.device.name == "cpu":
            return self.frame(index).finite
        return self.remember("pixels", index, lambda: self.device.upload(self.frame(index).finite))

    def guide(self, index: int) -> Plane:
        return self.remember("guide", index, lambda: make_guide(self.frame(index).finite, self.layout))

    def _small_guide(self, index: int) -> Plane:
        return self.remember("small", index, lambda: make_guide(self.frame(index).finite, self.layout, self._flow_size))

    def links(self, index: int) -> tuple[Link, Link]:
        """From the frame to the next, and back."""
        return self.remember(
            "links",
            index,
            lambda: link_frames(self._small_guide(index), self._small_guide(index + 1), self._flow, self._grid),
        )

    def paths(self, index: int) -> Paths:
        """Between the frame and the next."""
        return self.remember("paths", index, lambda: self._make_paths(index))

    def _make_paths(self, index: int) -> Paths:
        def gap(start: int) -> float:
            start = min(max(start, 0), self.count - 2)
            return float(self.source.times[start + 1] - self.source.times[start])

        before = self.links(index - 1)[1] if index > 0 else None
        links = self.links(index)
        after = self.links(index + 1)[0] if index + 2 < self.count else None
        ratios = gap(index - 1) / gap(index), gap(index + 1) / gap(index)
        paths = make_paths(links, (before, after), ratios, (self.layout.width, self.layout.height))
        return Paths(self.device.upload(paths), reach(paths))

    def chains(self, index: int, neighbours: int) -> tuple[list[Step], list[Step]]:
        """The earlier and the later neighbours that the shot has, nearest first."""
        earlier, later = range(max(index - neighbours, 0), index), range(index, min(index + neighbours, self.count - 1))
        return (
            [Step(self.links(start)[1].flow, self.guide(start)) for start in reversed(earlier)],
            [Step(self.links(start)[0].flow, self.guide(start + 1)) for start in later],
        )
