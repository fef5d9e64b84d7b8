"""Packs and launches `shaders/still.h`."""

from collections.abc import Sequence
from ctypes import Structure, c_float, c_int, c_void_p

import numpy as np

from v3_plugin.kernels.arguments import fields
from v3_plugin.kernels.device import Device, DeviceArray

CHANGED, SAME, SAME_EDGE = range(3)
REACH = 2


class CompareArgument(Structure):
    _fields_ = fields((c_void_p, "earlier later marks"), (c_int, "width"), (c_float, "tolerance contrast"))


KERNELS = {"compare": CompareArgument}


def compare(device: Device, guides: Sequence[DeviceArray], tolerance: float, contrast: float) -> DeviceArray:
    """A byte for each pixel of two guides, which says whether they agree there, and on an edge."""
    height, width = guides[0].shape
    marks = device.zeros((height, width), np.uint8)
    if min(width, height) > 2 * REACH:
        argument = CompareArgument(*map(device.address, (*guides, marks)), width, tolerance, contrast)
        device.launch("compare", argument, width - 2 * REACH, height - 2 * REACH)
    return marks
