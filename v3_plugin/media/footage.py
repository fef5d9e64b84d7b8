"""What movies and sequences have in common once they are open."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from v3_plugin.errors import MediaError
from v3_plugin.media.sequences import Pattern
from v3_plugin.media.spaces import Space
from v3_plugin.source import Layout, Picture
from v3_plugin.timing import FrameList
from v3_plugin.timing.timecode import Timecode

DEFAULT_RATE = Fraction(24)


class Footage(ABC):
    """A `Source` that is read from files, with what a writer needs to carry its properties over."""

    layout: Layout
    times: Sequence[float]
    """Bad Frames are left out, so that they are made like any other time between two frames."""
    first: int
    last: int
    """The Input Range, both ends included."""
    rate: Fraction | None
    files: Sequence[Path]
    """Every file of the source, inside the Input Range or not."""
    files_in_use: Sequence[Path]
    naming: Pattern
    """How frames are named when the output is only a folder."""
    channels: tuple[str, ...]
    full_names: tuple[str, ...]
    """The channels' names, each with its layer even where only an EXR part's name gives that."""
    colour: Space
    floats: bool = False
    """Whether the files are of a kind that usually holds linear light."""
    bits: int
    straight: bool
    """Whether the files hold unassociated alpha. `read` returns colour weighted by alpha either way."""
    pixel_aspect: Fraction
    timecode: Timecode | None
    """The timecode of frame `first`."""
    sound_tracks: tuple[int, ...] = ()
    """Which of a movie's audio streams can be decoded."""
    notes: tuple[str, ...] = ()
    """Guesses that the user should hear about."""

    @abstractmethod
    def read(self, index: int) -> Picture:
        """The frame at `times[index]`. Any thread may call this, in any order."""

    def find_channel(self, name: str) -> int | None:
        return self.channels.index(name) if name in self.channels else None

    @property
    def space(self) -> str:
        """The colour space's name in the OpenColorIO config, which this loads."""
        from v3_plugin.media.colour import name_of

        return name_of(self.colour)

    def set_colour(self, space: Space) -> None:
        """Say what the pixels stand for, before a shot is made of them."""
        self.colour = space
        curve = None if space.linear or space.srgb_curve else space
        self.layout = replace(self.layout, linear=space.linear, curve=curve)

    def _check_bad_frames(self, name: object, bad: FrameList) -> None:
        """Call once `times` is set."""
        if not self.times:
            raise MediaError(f"Bad Frames leaves none of {self.first}-{self.last} in {name}; list fewer frames.")
        if strays := str(FrameList(span for span in bad.spans if span[1] < self.first or span[0] > self.last)):
            self.notes += (f"Bad Frames lists {strays}, outside the frames in use, {self.first}-{self.last}.",)

    def close(self) -> None:  # noqa: B027
        """Release open files and cached frames."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Orientation(NamedTuple):
    """How stored pixels are turned for display: transposed first, then mirrored."""

    transpose: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    def upright(self, picture: Picture) -> Picture:
        turned = picture.transpose(1, 0, 2) if self.transpose else picture
        return np.ascontiguousarray(turned[:: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1])

    def size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.transpose else (width, height)

    def pixel_aspect(self, stored: Fraction) -> Fraction:
        return 1 / stored if self.transpose else stored


def input_range(name: object, first: int, last: int, wanted: tuple[int, int] | None) -> tuple[int, int]:
    if wanted and not first <= wanted[0] <= wanted[1] <= last:
        raise MediaError(f"{name} has frames {first}-{last}, not {wanted[0]}-{wanted[1]}; change the Input Range.")
    return wanted or (first, last)


def bad_frame_advice(frame: int) -> str:
    return f"replace it, rebuild it with --bad-frames {frame}, or set an Input Range that avoids it"
