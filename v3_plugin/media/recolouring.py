"""A change of colour space, for every colour layer of a picture."""

from typing import NamedTuple

import numpy as np

from v3_plugin.media.channels import weight_of
from v3_plugin.media.colour import name_of, processor
from v3_plugin.media.footage import Footage
from v3_plugin.media.spaces import Space
from v3_plugin.source import Picture, Role

_PRIMARIES = {"r": 0, "red": 0, "g": 1, "green": 1, "b": 2, "blue": 2}


class _Layer(NamedTuple):
    colour: list[int]
    """Red, green and blue, or the one grey channel."""
    alpha: list[int]
    """One channel, or none."""


class Recolouring:
    def __init__(self, footage: Footage, target: Space, clip: bool) -> None:
        """`clip` holds colour within 0 to 1, for a format that would otherwise clip it as YUV and change its hue."""
        self._processor = processor(name_of(footage.colour), target.name)
        self._straight, self._clip = footage.straight, clip
        # Between linear spaces coverage is only a gain, which passes through.
        self._curved = clip or not (footage.colour.linear and target.linear)
        self._layers = _colour_layers(footage)

    @np.errstate(invalid="ignore", over="ignore")
    def __call__(self, picture: Picture) -> Picture:
        """The picture in the new space; the one given is not changed."""
        result = picture.copy()
        for channels, alpha in self._layers:
            colour = np.take(picture, channels * (3 // len(channels)), axis=2)
            weight = weight_of(picture[..., alpha], self._straight) if alpha and self._curved else None
            if weight is not None:
                colour /= weight
            self._processor.applyRGB(colour)
            if self._clip:
                colour = np.fmin(np.fmax(colour, 0), 1)
            if weight is not None:
                colour *= weight
                if not self._straight:  # Where there is nothing, a log curve's black must not add light.
                    colour[~picture[..., channels + alpha].any(axis=2)] = 0
            result[..., channels] = colour if len(channels) == 3 else colour[..., 1:2]
        return result


def _colour_layers(footage: Footage) -> list[_Layer]:
    """The main picture, and each layer with red, green and blue. One with no alpha of its own has the main one."""
    groups: dict[tuple[str, Role], dict[int, str]] = {}
    for index, (name, role) in enumerate(zip(footage.full_names, footage.layout.roles, strict=True)):
        layer, _, channel = name.rpartition(".")
        groups.setdefault((layer, role), {})[index] = channel.lower()
    layers: list[_Layer] = []
    for (layer, role), channels in groups.items():
        if role is not Role.COLOUR:
            continue
        primaries = {_PRIMARIES[name]: index for index, name in channels.items() if name in _PRIMARIES}
        alphas = [index for index, name in groups.get((layer, Role.ALPHA), {}).items() if name in ("a", "alpha")]
        alpha = alphas[:1] or (layers[0].alpha if layers else [])
        if len(primaries) == 3:
            layers.append(_Layer([primaries[number] for number in range(3)], alpha))
        elif 0 in channels:
            layers.append(_Layer(list(channels)[: 3 if len(channels) >= 3 else 1], alpha))
    return layers
