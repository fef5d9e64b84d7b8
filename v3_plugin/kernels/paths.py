"""Packs and launches `shaders/paths.h`."""

from ctypes import Structure, c_float, c_int, c_void_p

import numpy as np

from v3_plugin.kernels.arguments import fields
from v3_plugin.kernels.device import Device, DeviceArray

WEIGHT_UNIT = 2**24


class CarryArgument(Structure):
    _fields_ = fields(
        (c_void_p, "paths sums offsets"),
        (c_int, "columns rows"),
        (c_float, "cells_per_pixel_x cells_per_pixel_y share"),
        (c_float * 2, "gains"),
    )


KERNELS = {"splat": CarryArgument, "resolve": CarryArgument}


def carry(device: Device, paths: DeviceArray, size: tuple[int, int], share: float) -> DeviceArray:
    """Offsets into two frames of `size` (width, height), from the time `share` of the way between them."""
    return splat(device, paths, size, share, (1, 1))[0]


def splat(
    device: Device, paths: DeviceArray, size: tuple[int, int], share: float, gains: tuple[float, float]
) -> tuple[DeviceArray, DeviceArray]:
    """`carry` with a gain on each frame's trust. Also gives the sums."""
    _, rows, columns, _ = paths.shape
    sums = device.zeros((rows + 2, columns + 2, 5), np.int64)
    offsets = device.empty((rows, columns, 4), np.float32)
    addresses = map(device.address, (paths, sums, offsets))
    argument = CarryArgument(*addresses, columns, rows, columns / size[0], rows / size[1], share, gains)
    device.launch("splat", argument, columns, 2 * rows)
    device.launch("resolve", argument, columns, rows)
    return offsets, sums
