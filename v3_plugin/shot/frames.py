"""A source's frames, read through the cache."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from v3_plugin.errors import AbortedError
from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.shot.cache import Cache
from v3_plugin.source import NamesFrames, Picture, Source

Value = TypeVar("Value")

LARGEST = 1e30
"""Larger values are filtered as this, so that no difference or product overflows."""


class Frame(NamedTuple):
    finite: Picture
    """What is filtered: the frame, with NaN and infinity replaced so that they cannot spread."""
    original: Picture | None
    """The frame as it came, where that differs."""


def _mend(picture: Picture) -> Frame:
    if cv2.norm(picture.reshape(len(picture), -1), cv2.NORM_L1) < LARGEST:
        return Frame(picture, None)
    finite = picture.copy()
    for channel in np.moveaxis(finite, 2, 0):
        good = np.isfinite(channel)
        if not good.all():
            total, count = (cv2.blur(plane.astype(float), (3, 3)) for plane in (np.where(good, channel, 0), good))
            channel[~good] = (total / np.maximum(count, 0.1))[~good]
    return Frame(finite.clip(-LARGEST, LARGEST, out=finite), picture)


class Frames:
    """A source's frames, and what is kept about them under keys that name the frames it depends on."""

    def __init__(self, source: Source, cache: Cache, aborted: threading.Event) -> None:
        self.source, self.layout, self.count = source, source.layout, len(source.times)
        self._cache, self._aborted, self._owner = cache, aborted, object()
        self._name = source.frame_name if isinstance(source, NamesFrames) else None  # Too slow to ask for each key.

    def names(self, first: int, last: int) -> Hashable:
        """Stands for the content of these frames, both ends included. Either end may lie beyond the shot."""
        if (name := self._name) is None:
            return self._owner, first, last
        return self.layout, *(name(index) if 0 <= index < self.count else None for index in range(first, last + 1))

    def check_wanted(self) -> None:
        if self._aborted.is_set():
            raise AbortedError("The shot was aborted or closed; open it again to sample it.")

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        self.check_wanted()
        return self._cache.get(key, compute)

    def keeps(self, key: Hashable) -> bool:
        return key in self._cache

    def device_key(self, index: int, device: Device) -> Hashable:
        """Where `on_device` keeps the frame."""
        return self.frame_key(index) if device.name == "cpu" else (device.name, self.frame_key(index))

    def frame_key(self, index: int) -> Hashable:
        return "frame", self.names(index, index)

    def frame(self, index: int) -> Frame:
        return self.remember(self.frame_key(index), lambda: _mend(self.source.read(index)))

    def uploaded(self, key: Hashable, device: Device, fetch: Callable[[], NDArray[Any]]) -> DeviceArray:
        """An array that the host keeps under `key`, on the device. A GPU's copy is kept apart, and may outlive it."""
        if device.name == "cpu":
            return device.upload(fetch())
        return self.remember((device.name, key), lambda: device.upload(fetch()))

    def on_device(self, index: int, device: Device) -> DeviceArray:
        return self.uploaded(self.frame_key(index), device, lambda: self.frame(index).finite)
