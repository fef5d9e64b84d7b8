"""Packs and launches `shaders/shutter.h`."""

from collections.abc import Callable, Sequence
from ctypes import Structure, c_float, c_int, c_void_p
from enum import IntEnum
from functools import lru_cache

import numpy as np

from v3_plugin.kernels.arguments import address_of, fields
from v3_plugin.kernels.device import Device, DeviceArray
from v3_plugin.source import Transfer

EXPOSE_RUN = {"cpu": 128, "cuda": 1}
CURVE_STEPS = 256
_LOWEST_CODE, _CODE_STEP = -0.125, 1 / 160
"""The table reaches 1.475, where ACEScct meets the largest half float."""


class ExposeArgument(Structure):
    _fields_ = fields(
        (c_void_p, "from to treatments alphas curve"),
        (c_int, "row_floats curved first"),
        (c_float, "weight lowest_code code_step"),
    )


KERNELS = {"expose": ExposeArgument, "develop": ExposeArgument}


class Treatment(IntEnum):
    """How the shutter combines a channel."""

    AVERAGE = 0
    AVERAGE_AS_LIGHT = 1
    KEEP_LAST = 2


@lru_cache(16)
def _tabled(device: Device, curve: Transfer) -> DeviceArray:
    """The curve's light, rising everywhere so that it can be undone, and scaled to take 0 to 0 and 1 to 1.

    That scale changes no average, and keeps premultiplied black at 0, which in a log curve is not dark.
    """
    codes = _LOWEST_CODE + _CODE_STEP * np.arange(CURVE_STEPS + 1)
    black, white = round(-_LOWEST_CODE / _CODE_STEP), round((1 - _LOWEST_CODE) / _CODE_STEP)
    light = np.nan_to_num(curve(codes.astype(np.float32))).astype(np.float64)
    light = (light - light[black]) / max(light[white] - light[black], 1e-30)
    # Where a curve is flat or clamped, it gets the least slope that float32 can tell from none.
    table = np.zeros_like(light)
    for direction, steps in ((1, range(black + 1, CURVE_STEPS + 1)), (-1, range(black - 1, -1, -1))):
        for step in steps:
            before = abs(table[step - direction])
            table[step] = direction * max(direction * light[step], before * (1 + _CODE_STEP / 2), before + 1e-12)
    return device.upload((table / table[white]).astype(np.float32))


def average(
    device: Device,
    draws: Sequence[Callable[[DeviceArray], None]],
    out: DeviceArray,
    treatments: Sequence[Treatment],
    alpha: int | None = None,
    curve: Transfer | None = None,
) -> None:
    """Fill `out` with the average of the pictures that `draws` put there in turn.

    `alpha` is that channel's index. `curve` gives light from colour, in place of the sRGB curve.
    """
    height, width, channels = out.shape
    run = EXPOSE_RUN[device.name]
    runs = -(-width * channels // run)
    floats = np.arange(runs * run, dtype=np.int32) % (width * channels)
    row = device.upload(np.array(treatments, np.int32)[floats % channels])
    alphas = None if alpha is None else device.upload(floats - floats % channels + alpha)
    curved = Treatment.AVERAGE_AS_LIGHT in treatments
    table = _tabled(device, curve) if curve and curved else None
    total = device.empty(out.shape, np.float32)

    def launch(kernel: str, *arrays: DeviceArray, first: bool = False) -> None:
        addresses = (address_of(device, array) for array in (*arrays, row, alphas, table))
        numbers = width * channels, curved, first, 1 / len(draws), _LOWEST_CODE, _CODE_STEP
        device.launch(kernel, ExposeArgument(*addresses, *numbers), runs, height)

    for number, draw in enumerate(draws):
        draw(out)
        launch("expose", out, total, first=number == 0)
    launch("develop", total, out)
