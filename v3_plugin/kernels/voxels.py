"""Packs and launches `shaders/voxels.h`."""

from collections.abc import Sequence
from ctypes import Structure, c_int, c_void_p

from v3_plugin.kernels.arguments import fields
from v3_plugin.kernels.device import Device, DeviceArray
from v3_plugin.kernels.scratch import Scratch, ScratchArgument
from v3_plugin.source import Role
from v3_plugin.view import Window

GROUP_CHANNELS, GROUP_BRAINS = 4, 12
GUIDE_PLANES, CHANNEL_PLANES = 3, 6
RIM = 7
TAKES = {Role.COLOUR: 1, Role.ALPHA: 2}


class TermsArgument(Structure):
    _fields_ = fields(
        (ScratchArgument, "scratch"),
        (c_void_p, "pixels guide voxels"),
        (c_int, "width height channels first_channel count"),
        (c_int * GROUP_CHANNELS, "takes"),
        (c_int, "columns voxel_width place"),
    )


class TileLatentsArgument(Structure):
    _fields_ = fields((c_void_p, "latents voxels"), (c_int, "left top columns latent_width width voxel_width"))


_MARGINS = {"narrow_down": 2, "narrow_across": 2, "broaden_down": 6, "broaden_across": 6}
KERNELS = {
    **dict.fromkeys(("cut_channels", *_MARGINS, "write_terms"), TermsArgument),
    "write_latents": TileLatentsArgument,
}


def terms_width(channels: int) -> int:
    """The bfloat16 numbers that follow the latent in a voxel."""
    return GROUP_BRAINS * -(-channels // GROUP_CHANNELS)


def write_terms(
    device: Device, pixels: DeviceArray, guide: DeviceArray, roles: Sequence[Role], tile: Window, voxels: DeviceArray
) -> None:
    """Fill in each channel's gain, room above and room below, in one tile of a frame's voxels."""
    scratch = Scratch(device, tile, RIM, GUIDE_PLANES + min(len(roles), GROUP_CHANNELS) * CHANNEL_PLANES)
    a = TermsArgument(scratch.argument, *map(device.address, (pixels, guide, voxels)), voxel_width=voxels.shape[2])
    a.height, a.width, a.channels = pixels.shape
    for first in range(0, len(roles), GROUP_CHANNELS):
        group = roles[first : first + GROUP_CHANNELS]
        a.first_channel, a.count, a.takes = first, len(group), tuple(TAKES.get(role, 0) for role in group)
        a.place = a.voxel_width - terms_width(len(roles) - first)
        scratch.launch("cut_channels", a, 0)
        for kernel, margin in _MARGINS.items():
            scratch.launch(kernel, a, margin, len(group))
        scratch.finish("write_terms", a)


def write_latents(device: Device, latents: DeviceArray, tile: Window, voxels: DeviceArray) -> None:
    """Put a tile's latents, rows x columns x width of float32, in a frame's voxels."""
    addresses = map(device.address, (latents, voxels))
    a = TileLatentsArgument(*addresses, tile.x, tile.y, tile.width, latents.shape[2], *voxels.shape[1:])
    device.launch("write_latents", a, tile.width, tile.height)
