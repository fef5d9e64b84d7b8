"""The voxel record that the kernels read: a latent, and how each channel takes the field's one value."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from v3_plugin.motion.planes import Plane, cut, grow, trim
from v3_plugin.source import Picture, Role
from v3_plugin.view import Window

PEAK = 1.5
"""A thin line or a dot may be enlarged to this much more than it stands out from its surroundings."""
MARGIN = 7


def voxel_width(latent_width: int, channels: int) -> int:
    """bfloat16 numbers per voxel."""
    return latent_width + 12 * -(-channels // 4)


def _gain(guide: Plane, channel: Plane) -> Plane:
    """The least-squares slope of a channel against the guide, over each pixel's 3x3 neighbourhood."""
    return _co_change(guide, channel) / (_co_change(guide, guide) + 1e-9)


def _co_change(a: Plane, b: Plane) -> Plane:
    # From differences between neighbours, which lose nothing to cancellation however high the level is.
    across, down = np.diff(a, axis=1) * np.diff(b, axis=1), np.diff(a, axis=0) * np.diff(b, axis=0)
    at_pixel = across[1:-1, 1:] + across[1:-1, :-1] + down[1:, 1:-1] + down[:-1, 1:-1]
    return trim(cv2.blur(at_pixel, (3, 3)), MARGIN - 1)


def _square(side: int) -> Plane:
    return np.ones((side, side), np.uint8)


def _ceiling(channel: Plane) -> Plane:
    """The brightest of each pixel's neighbours, and more at thin lines and dots. An edge gets no more."""
    broad = cv2.dilate(cv2.erode(channel, _square(5)), _square(9))
    return trim(cv2.dilate(channel + PEAK * np.maximum(channel - broad, 0), _square(3)), MARGIN)


def channel_terms(picture: Picture, guide: Plane, roles: Sequence[Role], window: Window) -> Plane:
    """(Gain, room above, room below) x channels x rows x columns.

    The field holds the guide's detail. A channel takes it by its local slope against the guide, which undoes the
    guide's curve, keeps an edge's two colours and its premultiplication, and leaves a flat channel flat.
    """
    wide = grow(window, MARGIN)
    local_guide = cut(guide, wide)
    terms = np.zeros((3, len(roles), window.height, window.width), np.float32)
    for index, role in enumerate(roles):
        if role in (Role.COLOUR, Role.ALPHA):
            channel = cut(picture[..., index], wide)
            gain, above, below = terms[:, index]
            gain[:] = _gain(local_guide, channel)
            own, floor, ceiling = trim(channel, MARGIN), -_ceiling(-channel), _ceiling(channel)
            if role is Role.ALPHA:
                np.minimum(ceiling, np.maximum(own, 1), out=ceiling)
            np.maximum(floor, 2 * np.minimum(trim(cv2.erode(channel, _square(3)), MARGIN), 0), out=floor)  # Keeps sign.
            above[:], below[:] = ceiling - own, own - floor
    return terms


def pack(latents: Plane, terms: Plane) -> NDArray[Any]:
    """Rows x columns x `voxel_width` of bfloat16, from latents (rows x columns x width) and `channel_terms`.

    Dropping a float's lower half rounds towards zero, so no room grows.
    """
    rows, columns, latent_width = latents.shape
    channels = terms.shape[1]
    voxels = np.zeros((rows, columns, voxel_width(latent_width, channels)), np.uint16)
    voxels[..., :latent_width] = latents.view(np.uint16)[..., 1::2]
    for kind, channel in np.ndindex(3, channels):
        place = latent_width + channel // 4 * 12 + kind * 4 + channel % 4
        voxels[..., place] = terms[kind, channel].view(np.uint16)[..., 1::2]
    return voxels
