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


class Channels:
    """Some channels of one footage, in the data window and at the times of another. Beyond their own they are 0."""

    def __init__(self, footage: "Footage", names: Sequence[str], source: "Footage", label: str) -> None:
        own, frame = footage.layout.frame, source.layout.frame
        if own[2:] != frame[2:]:
            raise MediaError(
                f"{label} is {own.width}x{own.height} and the source is {frame.width}x{frame.height}; "
                "give footage of the source's size."
            )
        if missing := [name for name in names if name not in footage.channels]:
            raise MediaError(
                f"{label} has no channel {', '.join(missing)}, only {', '.join(footage.channels)}; "
                "name other footage or, for a matte, one of those."
            )
        if list(footage.times) != list(source.times):
            raise MediaError(f"{label} has frames at other times than the source; give footage that matches it.")
        self.footage, self.times = footage, source.times
        self.layout = Layout(source.layout.width, source.layout.height, (Role.DATA,) * len(names))
        self._picked = [footage.channels.index(name) for name in names]
        self._corner = frame.x - own.x, frame.y - own.y

    def read(self, index: int) -> Picture:
        x, y = self._corner
        picture = np.zeros(self.layout.shape, np.float32)
        part = self.footage.read(index)[max(-y, 0) :, max(-x, 0) :]
        place = picture[max(y, 0) :, max(x, 0) :][: part.shape[0], : part.shape[1]]
        place[...] = part[: place.shape[0], : place.shape[1], self._picked]
        return picture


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
        roles = footage.layout.roles
        usual = footage.channels[roles.index(Role.ALPHA) if Role.ALPHA in roles else 0]
        picked = Channels(footage, [matte_channel or usual], source, "Matte")
    elif matte_channel:
        picked = Channels(source, [matte_channel], source, "The source")
    given = None if vectors is None else Channels(opened(vectors, "Vectors"), VECTOR_CHANNELS, source, "Vectors")
    return Companions(picked, given)
