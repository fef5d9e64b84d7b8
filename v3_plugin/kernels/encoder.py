"""Packs and launches `shaders/encoder.h`."""

from ctypes import Structure, c_int, c_void_p

import numpy as np

from v3_plugin.kernels.align import Chain, align
from v3_plugin.kernels.arguments import fields
from v3_plugin.kernels.device import Device, DeviceArray
from v3_plugin.kernels.scratch import ScratchArgument
from v3_plugin.view import Window

MISFIT_REACH = 2
DETAIL_REACH = 5


class FeaturesArgument(Structure):
    _fields_ = fields(
        (ScratchArgument, "scratch"), (c_void_p, "out"), (c_int, "columns depth neighbours earlier_steps steps")
    )


KERNELS = dict.fromkeys(("find_detail", "pool_detail_down", "write_features"), FeaturesArgument)


def features(
    device: Device, guide: DeviceArray, earlier: Chain, later: Chain, window: Window, neighbours: int, count: int
) -> DeviceArray:
    """Rows x columns x `count` features as the bits of bfloat16, with zeros after them up to a multiple of 8."""
    scratch = align(device, guide, earlier, later, window, MISFIT_REACH)
    out = device.empty((window.height, window.width, -(-count // 8) * 8), np.uint16)
    a = FeaturesArgument(scratch.argument, device.address(out), depth=out.shape[2], neighbours=neighbours)
    a.earlier_steps, a.steps = len(earlier), len(earlier) + len(later)
    scratch.launch("find_detail", a, DETAIL_REACH)
    scratch.launch("pool_detail_down", a, 2 * DETAIL_REACH)
    scratch.finish("write_features", a)
    return out
