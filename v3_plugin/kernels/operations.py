"""The kernels as functions of device arrays: argument packing and launch sizes, shared by every device."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from v3_plugin.kernels import arguments
from v3_plugin.kernels.device import Device, DeviceArray
from v3_plugin.view import View

TABLE_STEPS = 48
"""Table entries per voxel side. Zooms of 1.5, 2, 3, 4, 6 and 8 fall on them exactly."""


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


class Side(NamedTuple):
    pixels: DeviceArray
    detail: Detail | None = None


class Treatment(IntEnum):
    """How the shutter combines a channel."""

    AVERAGE = 0
    AVERAGE_AS_LIGHT = 1
    KEEP_LAST = 2


def _address(device: Device, array: DeviceArray | None) -> int | None:
    return None if array is None else device.address(array)


def _field(device: Device, basis: Basis, optics: Optics) -> arguments.Field:
    terms, _, latent_width = basis.mixing.shape
    return arguments.Field(*map(device.address, basis), terms, latent_width, *optics, TABLE_STEPS)


def tabulate(device: Device, basis: Basis, optics: Optics) -> DeviceArray:
    """The table of the sum over terms. It cannot hold a temporal PSF, whose gain varies with each voxel's motion."""
    assert optics.sigma_t == 0
    side = TABLE_STEPS + 1
    table = device.empty((side, side, 4, basis.mixing.shape[2]), np.float32)
    device.launch("tabulate", arguments.Tabulate(_field(device, basis, optics), device.address(table)), side, side)
    return table


def carry(device: Device, paths: DeviceArray, size: tuple[int, int], share: float) -> DeviceArray:
    """Offsets into two frames of `size` (width, height), from the time `share` of the way between them."""
    _, rows, columns, _ = paths.shape
    sums = device.empty((rows + 2, columns + 2, 5), np.int64)
    sums.fill(0)
    offsets = device.empty((rows, columns, 4), np.float32)
    addresses = map(device.address, (paths, sums, offsets))
    argument = arguments.Carry(*addresses, columns, rows, columns / size[0], rows / size[1], share)
    device.launch("splat", argument, columns, 2 * rows)
    device.launch("resolve", argument, columns, rows)
    return offsets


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
    a = arguments.Sample(side_count=len(sides), share=share, slack=slack, out=device.address(out))
    a.is_tabled = all(detail is None or detail.table is not None for _, detail in sides)
    a.height, a.width, a.channels = sides[0].pixels.shape
    a.out_width = view.width
    a.left, a.top, a.step_x, a.step_y = view.left, view.top, view.step_x, view.step_y
    a.offsets, a.copied = _address(device, offsets), _address(device, copied)
    if offsets is not None:
        a.rows, a.columns, _ = offsets.shape
    for packed, (pixels, detail) in zip(a.sides, sides, strict=False):
        packed.pixels = device.address(pixels)
        if detail:
            packed.voxels, packed.table = device.address(detail.voxels), _address(device, detail.table)
            packed.field = _field(device, detail.basis, detail.optics)
    device.launch("sample", a, view.width, view.height)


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
        addresses = (_address(device, array) for array in (*arrays, row, alphas))
        device.launch(kernel, arguments.Expose(*addresses, width * channels, 1 / len(draws)), width * channels, height)

    for draw in draws:
        draw(out)
        launch("expose", out, total)
    launch("develop", total, out)
