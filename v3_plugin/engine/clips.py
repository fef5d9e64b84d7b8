"""A host's images as a source. Their pixels cross only if the engine does not hold them already."""

import threading
from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from v3_plugin.engine.conversation import Conversation, Fields
from v3_plugin.engine.geometry import Box
from v3_plugin.engine.workshop import Workshop
from v3_plugin.shot.frames import Frames
from v3_plugin.source import Layout, Picture
from v3_plugin.view import Window, check_size


class HostImage(NamedTuple):
    name: Hashable
    bounds: Box
    region: Box
    """What the host says the whole frame is. Fusion delivers only the part that is not empty."""
    pixels: Picture


class Fetcher:
    """Gets each image once for a request, and holds it until the request ends."""

    def __init__(self, workshop: Workshop, conversation: Conversation) -> None:
        self._workshop, self._conversation = workshop, conversation
        self._images: dict[tuple[str, int], HostImage | None] = {}
        self._sizes: dict[Hashable, int] = {}

    def __call__(self, clip: str, frame: int) -> HostImage | None:
        """None if the host has no picture there."""
        if (clip, frame) not in self._images:
            self._images[clip, frame] = self._fetch(clip, frame)
        return self._images[clip, frame]

    def _fetch(self, clip: str, frame: int) -> HostImage | None:
        workshop = self._workshop
        question: Fields = {"clip": clip, "frame": frame}
        answer = self._conversation.ask("image", question)
        if "name" not in answer:
            return None
        bounds, region = Box(*answer.integers("bounds", 4)), Box(*answer.integers("region", 4))
        if bounds.is_empty:
            return HostImage(None, bounds, region, np.empty((0, 0, 4), np.float32))
        width, height = bounds.size
        check_size(width, height, f"Frame {frame}")
        name = answer.text("name"), width, height
        self._sizes[name] = 16 * width * height
        workshop.check_room(sum(self._sizes.values()) + self._sizes[name])
        if (pixels := workshop.frames.get(name)) is None:
            shared = workshop.shared(self._conversation, (height, width, 4))
            self._conversation.ask("pixels", question)
            pixels = workshop.frames.setdefault(name, shared.copy())
            workshop.frames_received += 1
        return HostImage(name, bounds, region, pixels)


class HostSource:
    """The frames `times` of a clip, of which only `images` are there to be read, pasted on one canvas.

    `gains` picks channels by number, and multiplies them. Without it, RGBA is read as it is.
    """

    def __init__(
        self,
        layout: Layout,
        times: Sequence[int],
        canvas: Box,
        images: Mapping[int, HostImage],
        gains: Mapping[int, float] | None = None,
    ) -> None:
        self.layout, self.times, self._canvas, self._images, self._gains = layout, times, canvas, images, gains or {}

    def frame_name(self, index: int) -> Hashable:
        image = self._images[self.times[index]]
        return image.name, image.bounds.seen_from(self._canvas), *self._gains.items()

    def _is_as_given(self, image: HostImage) -> bool:
        return image.bounds == self._canvas and not self._gains

    def read(self, index: int) -> Picture:
        image = self._images[self.times[index]]
        if self._is_as_given(image):
            return image.pixels
        picture = np.zeros(self.layout.shape, np.float32)
        if not (shared := image.bounds.within(self._canvas)).is_empty:
            part = _part(image.pixels, shared.seen_from(image.bounds))
            if self._gains:
                part = part[..., list(self._gains)] * np.array(list(self._gains.values()), np.float32)
            _part(picture, shared.seen_from(self._canvas))[...] = part
        return picture

    def keep(self, workshop: Workshop) -> None:
        """Have the cache hold every image, even one that this picture reads only the analysis of."""
        frames = Frames(self, workshop.cache, threading.Event())
        for time, image in self._images.items():
            if self._is_as_given(image):
                frames.frame(bisect_left(self.times, time))  # The shot's own entry, so that pixels are counted once.
            else:
                workshop.cache.get(("host", image.name), lambda: image.pixels)  # noqa: B023


def _part(picture: Picture, window: Window) -> Picture:
    return picture[window.y : window.y + window.height, window.x : window.x + window.width]
