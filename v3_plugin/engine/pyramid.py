"""Open footage, at its own size and at smaller ones, as sources that share a cache."""

import threading
from collections import deque
from collections.abc import Hashable
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

import cv2
import numpy as np

from v3_plugin.media import Footage
from v3_plugin.source import Picture, Role
from v3_plugin.view import View

SMALLEST_PIXELS = 250_000
"""A frame of this size is quick to draw however much it is reduced.

Halving a smaller one would take more memory, not less, as its motion would then be kept for every pixel.
"""
SMALLEST_SIDE = 16
_RECENT = 2


class Opened:
    """Stands in for footage, and names each frame, so that the shots of successive requests find each other's work."""

    def __init__(self, footage: Footage) -> None:
        self.footage, self.layout, self.times = footage, footage.layout, footage.times
        self._opening = object()

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        return getattr(self.footage, name)

    def read(self, index: int) -> Picture:
        return self.footage.read(index)

    def frame_name(self, index: int) -> Hashable:
        return self._opening, index


class Level(Opened):
    """The footage itself, or the picture in the level above it, halved or not."""

    def __init__(self, footage: Footage, above: "Level | None" = None, *, halved: bool = False) -> None:
        super().__init__(footage)
        self._above, self._halved = above, halved
        self._alive: WeakValueDictionary[int, Picture] = WeakValueDictionary()
        self._recent: deque[Picture] = deque(maxlen=_RECENT)
        self._reading: dict[int, threading.Lock] = {}
        self._picked: list[int] | None = None
        self.factor: int = (above.factor if above else 1) << halved
        """The footage's pixels in each of these, along a side."""
        self.rgb: list[int]
        if above is None:
            colour = [index for index, role in enumerate(self.layout.roles) if role is Role.COLOUR] or [0]
            self.rgb = colour[:3] if len(colour) >= 3 else colour[:1] * 3
            return
        self.rgb, roles = above.rgb, above.layout.roles
        if len(roles) > 4:  # Only the main picture is shown, and every further four channels cost as much again.
            self._picked, self.rgb, roles = above.rgb, [0, 1, 2], tuple(roles[index] for index in above.rgb)
        width, height = (round(side / (1 + halved)) for side in (above.layout.width, above.layout.height))
        self.layout = replace(above.layout, width=width, height=height, roles=roles, display=None)

    def has(self, index: int) -> bool:
        """Whether the frame is in memory, which it is for as long as any cache holds it."""
        return index in self._alive

    def read(self, index: int) -> Picture:
        with self._reading.setdefault(index, threading.Lock()):
            if (picture := self._alive.get(index)) is None:
                self._alive[index] = picture = self._make(index)
                self._recent.append(picture)  # Read for a draft, it is wanted again a moment later.
        return picture

    def scaled(self, view: View) -> View:
        """A view of the footage, as the same view of this level."""
        placing = view.left, view.top, view.step_x, view.step_y
        return View(view.width, view.height, *(value / self.factor for value in placing))

    def _make(self, index: int) -> Picture:
        if self._above is None:
            return self.footage.read(index)
        picture = self._above.read(index)
        if self._picked:
            picture = np.take(picture, self._picked, axis=2)
        if self._halved:
            halved = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            picture = np.asarray(halved, np.float32).reshape(self.layout.shape)
        return picture


def draft_levels(whole: Level) -> list[Level]:
    """From the footage's own size down. A reduction costs the square of its step, so drafts are drawn from these."""
    levels = [whole if len(whole.layout.roles) <= 4 else Level(whole.footage, whole)]
    while (last := levels[-1].layout).width * last.height > SMALLEST_PIXELS and min(last.shape[:2]) >= SMALLEST_SIDE:
        levels.append(Level(whole.footage, levels[-1], halved=True))
    return levels
