"""Packs and launches `shaders/display.h`."""

from collections.abc import Callable, Sequence
from ctypes import Structure, c_float, c_int, c_void_p
from typing import NamedTuple

import numpy as np

from v3_plugin.kernels.arguments import address_of, fields
from v3_plugin.kernels.device import Device, DeviceArray
from v3_plugin.source import Picture

CONFIDENCE_SQUARE = 4

_LIGHT_LIFT, _LIGHT_STOPS = 2.0**-10, 18
"""Light is tabled from 0 to 256, in even steps near black."""
_CODE_STEPS, _CODE_MARGIN = 64, 6
"""Codes are tabled from 0 to 1, and a tenth beyond, where video keeps its overshoots."""
_JUST_UNDER = 1 - 1e-6


class DisplayArgument(Structure):
    _fields_ = fields(
        (c_void_p, "picture table confidence out"),
        (c_int, "width channels red green blue out_width knots is_light"),
        (c_float, "gain lift top"),
    )


KERNELS = {"display": DisplayArgument}


class Table(NamedTuple):
    entries: DeviceArray
    is_light: bool


def bake(device: Device, transform: Callable[[Picture], object], *, is_light: bool) -> Table:
    """`transform` takes an array of RGB values to the display's, from 0 to 1, in place."""
    if is_light:
        stops, quarters = np.divmod(np.arange(4 * _LIGHT_STOPS + 1), 4)
        knots = _LIGHT_LIFT * (2.0**stops * (1 + quarters / 4) - 1)
    else:
        knots = np.arange(-_CODE_MARGIN, _CODE_STEPS + _CODE_MARGIN + 1) / _CODE_STEPS
    colours = np.stack(np.meshgrid(knots, knots, knots, indexing="ij"), axis=-1).astype(np.float32)
    transform(colours)
    entries = np.zeros((*colours.shape[:3], 4), np.float32)
    # Not held to 0-1, since the corner where a channel clips would then be rounded off.
    entries[..., :3] = 255 * np.nan_to_num(colours).clip(-4, 4)
    return Table(device.upload(entries), is_light)


def display(
    device: Device,
    picture: DeviceArray,
    rgb: Sequence[int],
    table: Table,
    out: DeviceArray,
    *,
    gain: float = 1.0,
    confidence: DeviceArray | None = None,
) -> None:
    """Encode the channels `rgb` into the left of `out`, which has a 32-bit word for each pixel and may be wider."""
    height, width, channels = picture.shape
    if table.is_light:
        shaper = gain, _LIGHT_LIFT, _LIGHT_LIFT * 2**_LIGHT_STOPS * _JUST_UNDER
    else:
        shaper = gain * _CODE_STEPS, _CODE_MARGIN, (len(table.entries) - 1) * _JUST_UNDER
    addresses = (address_of(device, array) for array in (picture, table.entries, confidence, out))
    sizes = width, channels, *rgb, out.shape[1], len(table.entries), table.is_light
    device.launch("display", DisplayArgument(*addresses, *sizes, *shaper), -(-width // device.lanes), height)
