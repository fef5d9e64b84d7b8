"""The matte and the vectors that go with a source, picked out of files' channels."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from v3_plugin.errors import MediaError
from v3_plugin.motion.given import VECTOR_CHANNELS
from v3_plugin.source import Layout, Picture, Role
from v3_plugin.timing import NO_FRAMES, FrameList

if TYPE_CHECKING:
    from v3_plugin.media import Footage

FileName = str | os.PathLike[str]

GREY = 0.02
"""Channels that differ by less hold one picture, though it has been through YUV."""


class Channels:
    """Some channels of one footage, in the data window and at the times of another. Beyond their own they are 0."""

    def __init__(self, footage: "Footage", names: Sequence[str], source: "Footage", label: str) -> None:
        own, frame = footage.layout.frame, source.layout.frame
        if own[2:] != frame[2:]:
            raise MediaError(
                f"{label} is {own.width}x{own.height} and the source is {frame.width}x{frame.height}; "
                "give footage of the source's size."
            )
        places = {name: footage.find_channel(name) for name in names}
        if missing := [name for name, place in places.items() if place is None]:
            raise MediaError(
                f"{label} has no channel {', '.join(missing)}, only {', '.join(dict.fromkeys(footage.full_names))}; "
                "name other footage or, for a matte, one of those."
            )
        if list(footage.times) != list(source.times):
            raise MediaError(f"{label} has frames at other times than the source; give footage that matches it.")
        self.footage, self.times = footage, source.times
        self.layout = Layout(source.layout.width, source.layout.height, (Role.DATA,) * len(names))
        self._picked = [place for place in places.values() if place is not None]
        self._corner = frame.x - own.x, frame.y - own.y

    def read(self, index: int) -> Picture:
        x, y = self._corner
        picture = np.zeros(self.layout.shape, np.float32)
        whole = self.footage.read(index)
        part = whole[max(-y, 0) :, max(-x, 0) :]
        place = picture[max(y, 0) :, max(x, 0) :][: part.shape[0], : part.shape[1]]
        place[...] = part[: place.shape[0], : place.shape[1], self._picked_from(whole)]
        return picture

    def _picked_from(self, picture: Picture) -> list[int]:
        return self._picked


class Matte(Channels):
    """A matte whose channel is not named: alpha, or else the first."""

    def __init__(self, footage: "Footage", source: "Footage") -> None:
        roles = footage.layout.roles
        super().__init__(footage, footage.channels[:1], source, "Matte")
        self._alpha = roles.index(Role.ALPHA) if Role.ALPHA in roles else 0

    def _picked_from(self, picture: Picture) -> list[int]:
        # A black and white picture is often saved with an alpha that is solid or empty.
        is_flat = not np.ptp(picture[..., self._alpha])
        is_grey = is_flat and self._alpha and np.ptp(picture[..., : min(self._alpha, 3)], axis=2).max() < GREY
        return [0 if is_grey else self._alpha]


class Companions(NamedTuple):
    matte: Channels | None
    vectors: Channels | None


def open_companions(
    stack: ExitStack,
    source: "Footage",
    matte: FileName | None,
    matte_channel: str | None,
    vectors: FileName | None,
    bad: FrameList = NO_FRAMES,
) -> Companions:
    """The arguments are the settings of those names. The stack closes the files."""
    from v3_plugin.media import open_footage

    def opened(path: FileName, label: str) -> "Footage":
        try:
            return stack.enter_context(open_footage(path, frames=(source.first, source.last), bad=bad))
        except MediaError as error:
            raise MediaError(f"{label} must have the source's frames, {source.first}-{source.last}: {error}") from error

    picked = None
    if matte is not None:
        footage = opened(matte, "Matte")
        picked = Channels(footage, [matte_channel], source, "Matte") if matte_channel else Matte(footage, source)
    elif matte_channel:
        picked = Channels(source, [matte_channel], source, "The source")
    given = None if vectors is None else Channels(opened(vectors, "Vectors"), VECTOR_CHANNELS, source, "Vectors")
    return Companions(picked, given)
