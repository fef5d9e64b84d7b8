"""Packs and launches `shaders/sample.h`."""

from collections.abc import Sequence
from ctypes import Structure, c_float, c_int, c_void_p
from typing import NamedTuple

from v3_plugin.kernels.arguments import address_of, fields
from v3_plugin.kernels.device import Device, DeviceArray
from v3_plugin.kernels.field import Detail, FieldArgument, pack_field
from v3_plugin.view import View


class SideArgument(Structure):
    _fields_ = fields((c_void_p, "pixels voxels table"), (FieldArgument, "field"))


class SampleArgument(Structure):
    _fields_ = fields(
        (SideArgument * 2, "sides"),
        (c_void_p, "offsets copied out"),
        (c_int, "side_count is_tabled width height channels columns rows out_width"),
        (c_float, "left top step_x step_y share slack"),
    )


KERNELS = {"sample": SampleArgument}


class Side(NamedTuple):
    pixels: DeviceArray
    detail: Detail | None = None


def sample(
    device: Device,
    sides: Sequence[Side],
    view: View,
    out: DeviceArray,
    *,
    offsets: DeviceArray | None = None,
    share: float = 0.0,
    slack: float = 0.0,
    copied: DeviceArray | None = None,
) -> None:
    """Fill `out` with the view of one frame, or of the mix of two."""
    a = SampleArgument(side_count=len(sides), share=share, slack=slack, out=device.address(out))
    a.is_tabled = all(detail is None or detail.table is not None for _, detail in sides)
    a.height, a.width, a.channels = sides[0].pixels.shape
    a.out_width = view.width
    a.left, a.top, a.step_x, a.step_y = view.left, view.top, view.step_x, view.step_y
    a.offsets, a.copied = address_of(device, offsets), address_of(device, copied)
    if offsets is not None:
        a.rows, a.columns, _ = offsets.shape
    for packed, (pixels, detail) in zip(a.sides, sides, strict=False):
        packed.pixels = device.address(pixels)
        if detail:
            packed.voxels, packed.table = device.address(detail.voxels), address_of(device, detail.table)
            packed.field = pack_field(device, detail.basis, detail.optics)
    device.launch("sample", a, view.width, view.height)
