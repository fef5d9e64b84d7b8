"""Packs and launches `shaders/paper.h`."""

import math
from collections.abc import Sequence
from ctypes import Structure, c_float, c_int, c_void_p
from typing import NamedTuple

from v3_plugin.kernels.arguments import fields
from v3_plugin.kernels.device import Device, DeviceArray
from v3_plugin.kernels.field import FieldArgument, Optics
from v3_plugin.view import View


class PlacingArgument(Structure):
    _fields_ = fields((c_int, "width height out_width"), (c_float, "left top step_x step_y"))


class ExtentArgument(Structure):
    _fields_ = fields((c_int, "first_pixel first voxels cells"), (c_float, "rise fall fade"))


class AddBlockArgument(Structure):
    _fields_ = fields(
        (FieldArgument, "field"),
        (c_void_p, "coefficients sums"),
        (PlacingArgument, "placing"),
        (ExtentArgument, "across down"),
        (c_float, "share"),
    )


class ComposeArgument(Structure):
    _fields_ = fields(
        (c_void_p * 2, "frames"),
        (c_void_p, "sums out"),
        (PlacingArgument, "placing"),
        (c_int, "channels"),
        (c_int * 3, "colours"),
        (c_int, "alpha"),
        (c_float, "share toe strength"),
    )


KERNELS = {"add_block": AddBlockArgument, "compose": ComposeArgument}


class Extent(NamedTuple):
    """A block of voxels along one axis. It serves the cells that start at its first `cells` voxels."""

    first: int
    voxels: int
    cells: int
    rise: float = -math.inf
    fall: float = math.inf
    fade: float = 1.0
    """Its weight rises over this many voxels from `rise`, and falls over as many to `fall`."""

    def pixels(self, start: float, step: float, count: int) -> range:
        """Of a view's pixels along this axis, all that it may serve."""
        low, high = ((voxel - start) / step for voxel in (self.first - 0.5, self.first + self.cells + 1))
        return range(max(math.floor(low), 0), min(math.ceil(high), count))


class Block(NamedTuple):
    coefficients: DeviceArray
    """Rows x columns x terms x (sine, cosine) x (RGB and a spare)."""
    across: Extent
    down: Extent


def _placing(size: tuple[int, int], view: View) -> PlacingArgument:
    return PlacingArgument(*size, view.width, view.left, view.top, view.step_x, view.step_y)


def add_block(
    device: Device,
    frequencies: DeviceArray,
    block: Block,
    optics: Optics,
    share: float,
    size: tuple[int, int],
    view: View,
    sums: DeviceArray,
) -> None:
    """Add `share` of the field of a block of one frame, of `size`, to `sums` (the view's rows x columns x 4)."""
    columns = block.across.pixels(view.left, view.step_x, view.width)
    rows = block.down.pixels(view.top, view.step_y, view.height)
    field = FieldArgument(device.address(frequencies), terms=len(frequencies), **optics._asdict())
    extents = ExtentArgument(columns.start, *block.across), ExtentArgument(rows.start, *block.down)
    arrays = device.address(block.coefficients), device.address(sums)
    device.launch(
        "add_block", AddBlockArgument(field, *arrays, _placing(size, view), *extents, share), len(columns), len(rows)
    )


def compose(
    device: Device,
    frames: Sequence[DeviceArray],
    sums: DeviceArray,
    view: View,
    out: DeviceArray,
    *,
    colours: Sequence[int],
    alpha: int | None = None,
    share: float = 0.0,
    toe: float = 0.0,
    strength: float = 1.0,
) -> None:
    """Replace three channels of the carried picture in `out` by a dissolve of one or two frames, plus `sums`."""
    height, width, channels = frames[0].shape
    a = ComposeArgument(sums=device.address(sums), out=device.address(out), placing=_placing((width, height), view))
    a.frames[:], a.colours[:] = (device.address(frames[0]), device.address(frames[-1])), colours
    a.channels, a.alpha, a.share, a.toe, a.strength = channels, -1 if alpha is None else alpha, share, toe, strength
    device.launch("compose", a, view.width, view.height)
