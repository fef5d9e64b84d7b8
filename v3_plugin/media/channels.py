"""What channels mean, and how they change on the way to a format that stores colour or alpha differently."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from v3_plugin.media.footage import Footage
from v3_plugin.media.spaces import SRGB, Kind, Space
from v3_plugin.source import Picture, Role
from v3_plugin.transfer import from_linear, to_linear

LEAST_WEIGHT = np.float32(2**-10)
"""Unassociated colour is weighted by at least this: too little to show as a fringe, but it can be divided out again."""

_ID_WORDS = re.compile(
    r"z|zback|zfront|deep|depth\w*|zdepth|ids?|index\w*|(obj|object|mat|material|instance)(id|index)"
)
_DATA_WORDS = re.compile(
    r"n|p|pw|pref|nw|uvs?|st|stmap|mv|normals?|positions?|vectors?|motion\w*|velocity|forward|backward|disparity\w*"
)

_MAIN_LAYERS = re.compile(r"|(.*\.)?(rgba?|beauty|combined)([._](main|left|right))?", re.IGNORECASE)


def role_of(name: str) -> Role:
    """The role that a name such as `depth.Z` or `ViewLayer.Normal.X` implies."""
    layer, _, channel = name.rpartition(".")
    # "N.z" and "P.Z" are components, not depth, so a layer's name counts for more than its channel's.
    for part in (layer, channel):
        words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", part)]
        if "crypto" in part.lower() or any(_ID_WORDS.fullmatch(word) for word in words):
            return Role.ID
        if any(_DATA_WORDS.fullmatch(word) for word in words):
            return Role.DATA
    return Role.ALPHA if channel.lower() in ("a", "alpha", "ar", "ag", "ab", "mask", "matte") else Role.COLOUR


def is_main(name: str, role: Role) -> bool:
    """Whether a channel belongs to the finished picture rather than to one of its passes."""
    return role in (Role.COLOUR, Role.ALPHA) and bool(_MAIN_LAYERS.fullmatch(name.rpartition(".")[0]))


def weight_by_alpha(picture: Picture) -> Picture:
    """Associate colour with the last channel, in place, so that hidden colour cannot bleed when it is filtered."""
    picture[..., :-1] *= np.maximum(picture[..., -1:], LEAST_WEIGHT)
    return picture


def weight_of(alpha: Picture, straight: bool) -> Picture:
    """What colour has been multiplied by. Associated colour with no alpha is a glow, which passes undivided."""
    return np.maximum(alpha, LEAST_WEIGHT) if straight else np.where(alpha > 0, alpha, np.float32(1))


def _for_display(light: Picture) -> Picture:
    # Highlights that were left to clip as YUV would change hue. These two calls also turn NaN into black.
    return from_linear(np.fmin(np.fmax(light, 0), 1))


@dataclass(frozen=True)
class Conversion:
    """Takes the main colour and alpha of a footage's pictures to a format that holds only those."""

    footage: Footage
    colour: tuple[int, ...]
    alpha: tuple[int, ...]
    straight: bool
    curve: Callable[[Picture], Picture] | None
    """The sRGB curve, one way or the other, between files that hold light and files for a display."""
    space: Space
    """Of the result."""

    @classmethod
    def to(
        cls, footage: Footage, space: Space | None, *, floats: bool, alpha: bool, straight: bool, grey: bool
    ) -> "Conversion":
        """`space` is the Output Space, which pictures are already in.

        `floats`, `alpha` and `grey` say whether the format holds light, an alpha channel, and colour in one channel.
        """
        roles, names = footage.layout.roles, footage.channels
        colour = [index for index, role in enumerate(roles) if role is Role.COLOUR] or [0]
        colour = colour[:3] if len(colour) >= 3 else colour[:1] * (1 if grey else 3)
        layer = names[colour[0]].rpartition(".")[0]
        alphas = [
            index
            for index, role in enumerate(roles)
            if role is Role.ALPHA and index not in colour and names[index].rpartition(".")[0] == layer
        ]
        curve: Callable[[Picture], Picture] | None = None
        source = footage.colour
        if space is None and floats != footage.floats and roles[colour[0]] is Role.COLOUR:
            if floats and source.kind is Kind.DISPLAY:
                curve, space = to_linear, source.linearised
            elif not floats and source.kind is Kind.LINEAR:
                curve, space = _for_display, SRGB
        return cls(footage, tuple(colour), tuple(alphas[:1] if alpha else ()), straight, curve, space or source)

    @property
    def names(self) -> tuple[str, ...]:
        return (*("RGB" if len(self.colour) == 3 else "Y"), *("A" for _ in self.alpha))

    @property
    def dropped(self) -> list[str]:
        return [name for index, name in enumerate(self.footage.channels) if index not in self.colour + self.alpha]

    @np.errstate(invalid="ignore", over="ignore")
    def __call__(self, picture: Picture) -> Picture:
        """The converted picture; the one given is not changed. Without alpha, the result is as if over black."""
        kept = self.colour + self.alpha
        if kept != tuple(range(picture.shape[2])):
            picture = np.take(picture, kept, axis=2)
        curve = self.curve
        if not self.alpha:
            return curve(picture) if curve else picture
        if not (curve or self.straight or self.footage.straight):
            return picture
        alpha = picture[..., -1:]
        weight = weight_of(alpha, self.footage.straight)
        colour: Picture = np.divide(picture[..., :-1], weight, dtype=np.float32)
        if curve:
            colour = curve(colour)
        if not self.straight:
            colour *= alpha if self.footage.straight else weight
        return np.concatenate([colour, alpha], axis=2)
