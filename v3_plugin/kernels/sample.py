"""Packs and launches `shaders/sample.h`."""

from collections.abc import Sequence
from ctypes import Structure, c_float, c_int, c_void_p
from functools import partial
from typing import NamedTuple

from v3_plugin.kernels.arguments import address_of, fields
from v3_plugin.kernels.device import Device, DeviceArray
from v3_plugin.kernels.field import Detail, FieldArgument, pack_field
from v3_plugin.view import View


class SideArgument(Structure):
    _fields_ = fields((c_void_p, "pixels voxels table mask"), (FieldArgument, "field"))


class MotionArgument(Structure):
    _fields_ = fields((c_void_p, "offsets grain weights"))


class SampleArgument(Structure):
    _fields_ = fields(
        (SideArgument * 2, "sides"),
        (MotionArgument, "back front"),
        (c_void_p, "copied grainy out"),
        (c_int, "side_count is_tabled width height channels columns rows out_width"),
        (c_float, "left top step_x step_y share slack crisp field_yield"),
    )


KERNELS = {"sample": SampleArgument}


class Side(NamedTuple):
    pixels: DeviceArray
    detail: Detail | None = None
    mask: DeviceArray | None = None


class Motion(NamedTuple):
    offsets: DeviceArray | None = None
    grain: DeviceArray | None = None
    weights: DeviceArray | None = None


STILL = Motion()


class Movement(NamedTuple):
    """How two frames are brought to a time between them. What the sides' masks cover moves as `front`."""

    back: Motion = STILL
    front: Motion = STILL
    crisp: float = 0.0
    field_yield: float = 0.0


UNMOVED = Movement()


def sample(
    device: Device,
    sides: Sequence[Side],
    view: View,
    out: DeviceArray,
    movement: Movement = UNMOVED,
    *,
    share: float = 0.0,
    slack: float = 0.0,
    copied: DeviceArray | None = None,
    grainy: DeviceArray | None = None,
) -> None:
    """Fill `out` with the view of one frame, or of the mix of two."""
    back, front, crisp, field_yield = movement
    address = partial(address_of, device)
    a = SampleArgument(
        side_count=len(sides), share=share, slack=slack, crisp=crisp, field_yield=field_yield, out=address(out)
    )
    a.is_tabled = all(side.detail is None or side.detail.table is not None for side in sides)
    a.height, a.width, a.channels = sides[0].pixels.shape
    a.out_width = view.width
    a.left, a.top, a.step_x, a.step_y = view.left, view.top, view.step_x, view.step_y
    a.back, a.front = (MotionArgument(*map(address, motion)) for motion in (back, front))
    a.copied, a.grainy = address(copied), address(grainy)
    if back.offsets is not None:
        a.rows, a.columns, _ = back.offsets.shape
    for packed, (pixels, detail, mask) in zip(a.sides, sides, strict=False):
        packed.pixels, packed.mask = address(pixels), address(mask)
        if detail:
            packed.voxels, packed.table = address(detail.voxels), address(detail.table)
            packed.field = pack_field(device, detail.basis, detail.optics)
    device.launch("sample", a, -(-view.width // device.lanes), view.height)
