"""Packs and launches `shaders/grain.h`."""

from ctypes import Structure, c_float, c_int, c_void_p

import numpy as np

from v3_plugin.kernels.arguments import fields
from v3_plugin.kernels.device import Device, DeviceArray

PERIOD_PIXELS, LEAST_PERIOD_CELLS = 48, 10


class WeaveArgument(Structure):
    _fields_ = fields(
        (c_void_p, "calm offsets grain"),
        (c_int, "columns rows"),
        (c_float, "cells_per_pixel_x cells_per_pixel_y period snap enlarged"),
    )


KERNELS = {"weave": WeaveArgument}


def weave(
    device: Device, calm: DeviceArray, offsets: DeviceArray, size: tuple[int, int], coarseness: float, enlarged: float
) -> DeviceArray:
    """The grid that keeps grain in a picture made by `offsets` from two frames of `size` (width, height)."""
    rows, columns, _ = offsets.shape
    grain = device.empty(offsets.shape, np.float32)
    scale = columns / size[0], rows / size[1]
    period = max(PERIOD_PIXELS * coarseness * scale[0], LEAST_PERIOD_CELLS)
    # Interpolation does little harm to soft grain, in which the seams of rounded offsets would show.
    snap = min(max(4 / coarseness - 1, 0), 1)
    argument = WeaveArgument(
        *map(device.address, (calm, offsets, grain)), columns, rows, *scale, period, snap, enlarged
    )
    device.launch("weave", argument, columns, rows)
    return grain
