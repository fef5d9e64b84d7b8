"""Packs and launches `shaders/field.h`."""

from ctypes import Structure, c_float, c_int, c_void_p
from typing import NamedTuple

import numpy as np

from v3_plugin.kernels.arguments import fields
from v3_plugin.kernels.device import Device, DeviceArray

TABLE_STEPS = 48
"""Table entries per voxel side. Zooms of 1.5, 2, 3, 4, 6 and 8 fall on them exactly."""


class FieldArgument(Structure):
    _fields_ = fields(
        (c_void_p, "frequencies mixing"),
        (c_int, "terms latent_width"),
        (c_float, "time sigma_x sigma_y sigma_t source_time source_sigma_x source_sigma_y"),
        (c_int, "table_steps"),
    )


class TabulateArgument(Structure):
    _fields_ = fields((FieldArgument, "field"), (c_void_p, "table"))


KERNELS = {"tabulate": TabulateArgument}


class Optics(NamedTuple):
    """How a picture sees one frame's field: its time and PSF, and those of the part that the source already shows."""

    time: float
    sigma_x: float
    sigma_y: float
    sigma_t: float
    source_time: float
    source_sigma_x: float
    source_sigma_y: float


class Basis(NamedTuple):
    frequencies: DeviceArray
    """Terms x (x, y, t), in radians per voxel."""
    mixing: DeviceArray
    """Terms x (sine, cosine) x latent width."""


class Detail(NamedTuple):
    """One frame's field. Without a table, the kernel takes the direct sum."""

    voxels: DeviceArray
    basis: Basis
    optics: Optics
    table: DeviceArray | None = None


def pack_field(device: Device, basis: Basis, optics: Optics) -> FieldArgument:
    terms, _, latent_width = basis.mixing.shape
    return FieldArgument(*map(device.address, basis), terms, latent_width, *optics, TABLE_STEPS)


def tabulate(device: Device, basis: Basis, optics: Optics) -> DeviceArray:
    """The table of the sum over terms. It cannot hold a temporal PSF, whose gain varies with each voxel's motion."""
    assert optics.sigma_t == 0
    side = TABLE_STEPS + 1
    table = device.empty((side, side, 4, basis.mixing.shape[2]), np.float32)
    device.launch("tabulate", TabulateArgument(pack_field(device, basis, optics), device.address(table)), side, side)
    return table
