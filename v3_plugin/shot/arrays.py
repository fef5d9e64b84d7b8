"""Frames in memory as a source."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from v3_plugin.errors import MediaError
from v3_plugin.source import Layout, Picture, default_roles


def _as_picture(frame: ArrayLike, number: int) -> Picture:
    array = np.asarray(frame)
    if array.ndim != 3:
        raise MediaError(
            f"Frame {number} has the shape {array.shape}; give a list of frames, each height x width x channels."
        )
    if array.dtype in (np.uint8, np.uint16):
        return np.ascontiguousarray(array, np.float32) / np.float32(np.iinfo(array.dtype).max)
    if array.dtype.kind != "f":
        raise MediaError(f"Frame {number} holds {array.dtype}; give floats, uint8 or uint16.")
    return np.require(array, np.float32, ["C", "A"])


class ArraySource:
    """Keeps the caller's frames and converts each when it is needed, so a lazy sequence stays lazy."""

    def __init__(self, frames: Iterable[ArrayLike], first: int, linear: bool) -> None:
        given: Any = frames
        self._frames = given if hasattr(given, "__len__") and hasattr(given, "__getitem__") else list(given)
        if not len(self._frames):
            raise MediaError("The shot has no frames; give at least one.")
        self.times: Sequence[float] = range(first, first + len(self._frames))
        height, width, channels = _as_picture(self._frames[0], first).shape
        self.layout = Layout(width, height, default_roles(channels), linear)
        if isinstance(self._frames, list | tuple):
            for index, frame in enumerate(self._frames):
                self._check(index, np.shape(frame))

    def _check(self, index: int, shape: tuple[int, ...]) -> None:
        if shape != self.layout.shape:
            raise MediaError(
                f"Frame {self.times[index]} has the shape {shape} and the first has {self.layout.shape}; "
                "give frames of one size and channel count."
            )

    def read(self, index: int) -> Picture:
        picture = _as_picture(self._frames[index], int(self.times[index]))
        self._check(index, picture.shape)
        return picture
