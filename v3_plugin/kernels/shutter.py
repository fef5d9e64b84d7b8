"""Packs and launches `shaders/shutter.h`."""

from collections.abc import Callable, Sequence
from ctypes import Structure, c_float, c_int, c_void_p
from enum import IntEnum

import numpy as np

from v3_plugin.kernels.arguments import address_of, fields
from v3_plugin.kernels.device import Device, DeviceArray


class ExposeArgument(Structure):
    _fields_ = fields((c_void_p, "from to treatments alphas"), (c_int, "row_floats"), (c_float, "weight"))


KERNELS = {"expose": ExposeArgument, "develop": ExposeArgument}


class Treatment(IntEnum):
    """How the shutter combines a channel."""

    AVERAGE = 0
    AVERAGE_AS_LIGHT = 1
    KEEP_LAST = 2


def average(
    device: Device,
    draws: Sequence[Callable[[DeviceArray], None]],
    out: DeviceArray,
    treatments: Sequence[Treatment],
    alpha: int | None = None,
) -> None:
    """Fill `out` with the average of the pictures that `draws` put there in turn. `alpha` is that channel's index."""
    height, width, channels = out.shape
    row = device.upload(np.tile(np.array(treatments, np.int32), width))
    pixel_starts = np.arange(0, width * channels, channels, dtype=np.int32).repeat(channels)
    alphas = None if alpha is None else device.upload(pixel_starts + alpha)
    total = device.empty(out.shape, np.float32)
    total.fill(0)

    def launch(kernel: str, *arrays: DeviceArray) -> None:
        addresses = (address_of(device, array) for array in (*arrays, row, alphas))
        device.launch(kernel, ExposeArgument(*addresses, width * channels, 1 / len(draws)), width * channels, height)

    for draw in draws:
        draw(out)
        launch("expose", out, total)
    launch("develop", total, out)
