"""Hosts' rectangles, whose y points up, and how they map to the core's windows."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from v3_plugin.engine.node import Node
from v3_plugin.errors import SettingsError
from v3_plugin.view import Window, scaled_size

_ROUNDING = 1e-6


class Box(NamedTuple):
    """Pixels, up to but not including `right` and `top`."""

    left: int
    bottom: int
    right: int
    top: int

    @classmethod
    def around(cls, edges: Sequence[float], across: float = 1, up: float = 1) -> "Box":
        """The pixels that a rectangle touches once it is scaled about the origin."""
        left, bottom, right, top = (edge * factor for edge, factor in zip(edges, (across, up) * 2, strict=True))
        return cls(
            *(math.floor(low + _ROUNDING) for low in (left, bottom)),
            *(math.ceil(high - _ROUNDING) for high in (right, top)),
        )

    @property
    def size(self) -> tuple[int, int]:
        return max(self.right - self.left, 0), max(self.top - self.bottom, 0)

    @property
    def is_empty(self) -> bool:
        return 0 in self.size

    def seen_from(self, outer: "Box") -> Window:
        return Window(self.left - outer.left, outer.top - self.top, *self.size)

    def within(self, outer: "Box") -> "Box":
        return Box(*map(max, self[:2], outer[:2]), *map(min, self[2:], outer[2:]))

    def canonical(self, pixel_aspect: float) -> tuple[float, ...]:
        return self.left * pixel_aspect, self.bottom, self.right * pixel_aspect, self.top


def union(boxes: Iterable[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*([box for box in boxes if not box.is_empty] or [Box(0, 0, 0, 0)]), strict=True)
    return Box(min(lefts), min(bottoms), max(rights), max(tops))


class Framing:
    """The source's frame and the output's, at a render scale."""

    def __init__(self, node: Node, region: Box, render_scale: Sequence[float] = (1, 1)) -> None:
        """`region` is the frame if the node states no format."""
        stated = Box.around((0, 0, node["format_width"], node["format_height"]), *render_scale)
        if stated.is_empty and (node["format_width"] or node["format_height"]):
            raise SettingsError("Only one of Format Width and Format Height is set; give both, or 0 for both.")
        self.source = source = region if stated.is_empty else stated
        # Hosts round a proxy's edges outwards, and a frame that fell short of them would show a black line.
        if node["sizing"] == "Size":
            width, height = Box.around((0, 0, node["size_width"], node["size_height"]), *render_scale).size
        elif tuple(render_scale) == (1, 1):
            width, height = scaled_size(Window(0, 0, *source.size), node["scale"])
        else:
            width, height = Box.around((0, 0, *source.size), node["scale"], node["scale"]).size
        self._across, self._up = width / source.size[0], height / source.size[1]
        left, bottom = round(source.left * self._across), round(source.bottom * self._up)
        self.output = Box(left, bottom, left + width, bottom + height)

    def scaled(self, canvas: Box) -> Box:
        """The output pixels that stand for a box of the source, overscan included."""
        x, y = self.source[:2]
        box = Box.around((canvas.left - x, canvas.bottom - y, canvas.right - x, canvas.top - y), self._across, self._up)
        return Box(*(edge + origin for edge, origin in zip(box, self.output[:2] * 2, strict=True)))
