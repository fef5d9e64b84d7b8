"""What a shot needs from its footage, so that files, arrays and a host's pixels are all the same to it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from v3_plugin.errors import MediaError
from v3_plugin.view import Window, check_size

Picture = NDArray[np.float32]
"""Height x width x channels, C-contiguous, top row first."""

Transfer = Callable[[NDArray[np.float32]], NDArray[np.float32]]
"""A rising curve from a channel's values to light. It is hashable, and equal to another only if they agree."""

MAX_CHANNELS = 1024


class Role(Enum):
    """How a channel is treated. Every role moves by the same motion."""

    COLOUR = "colour"
    """Light. The first three (or the first one, if there are fewer) drive the analysis."""
    ALPHA = "alpha"
    """Coverage: filtered like colour, but never passed through a transfer curve."""
    DATA = "data"
    """Smooth values such as normals: interpolated, with no learned detail."""
    ID = "id"
    """Depth and IDs: copied from the nearest source pixel, never mixed."""


def default_roles(channels: int) -> tuple[Role, ...]:
    """Roles of unnamed channels: grey, grey and alpha, RGB or RGBA, and colour for any further ones."""
    alpha = 1 if channels == 2 else 3
    return tuple(Role.ALPHA if index == alpha else Role.COLOUR for index in range(channels))


@dataclass(frozen=True)
class Layout:
    """What all frames of a source have in common."""

    width: int
    height: int
    roles: tuple[Role, ...]
    linear: bool = False
    """Whether colour is scene-linear rather than encoded for a display or by a camera's log curve."""
    display: Window | None = None
    """Where the frame lies in the pictures, if they carry overscan. Zoom centre and scale refer to it."""
    curve: Transfer | None = None
    """How colour that is not linear stands for light. None is the sRGB curve."""

    def __post_init__(self) -> None:
        check_size(self.width, self.height, "The source")
        if not 1 <= len(self.roles) <= MAX_CHANNELS:
            raise MediaError(f"The source has {len(self.roles)} channels; V3 takes 1 to {MAX_CHANNELS}.")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, len(self.roles)

    @property
    def frame(self) -> Window:
        return self.display or Window(0, 0, self.width, self.height)


class Source(Protocol):
    """Frames in time order, addressed by index from 0."""

    @property
    def layout(self) -> Layout: ...

    @property
    def times(self) -> Sequence[float]:
        """Each frame's time in source frames, strictly rising: usually a `range`, but gaps may be uneven."""
        ...

    def read(self, index: int) -> Picture:
        """The frame's pixels, in `layout.shape`. Any thread may call this, in any order; nobody changes the result."""
        ...


@runtime_checkable
class NamesFrames(Protocol):
    """A source that names frames by their content. Shots of such sources find each other's work in a shared cache."""

    def frame_name(self, index: int) -> Hashable:
        """Equal only for equal pixels. Asked only for the frames that `Shot.frames_needed` gives."""
        ...
