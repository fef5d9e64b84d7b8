"""The encoder's features and the voxel record in plain NumPy and OpenCV, which the kernels are held to."""

import cv2
import numpy as np

from v3_plugin.field.voxels import voxel_width
from v3_plugin.motion.planes import blur, coordinates, cut, grow, trim
from v3_plugin.source import Role


def cubic(d):
    return np.where(d < 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (d - 1) * (d - 2) ** 2)


def tent(d):
    return np.maximum(1 - d, 0)


def look_up(plane, x, y, weight):
    """Unlike OpenCV's, it does not round the place."""

    def taps(place, size):
        whole = np.floor(place) + np.arange(-1, 3)[:, None, None]
        return whole.clip(0, size - 1).astype(int), weight(np.abs(whole - place))

    (columns, across), (rows, down) = taps(x, plane.shape[1]), taps(y, plane.shape[0])
    return (plane[rows[:, None], columns] * down[:, None] * across).sum((0, 1)).astype(np.float32)


def aligned(guide, chain, window):
    """Each neighbour's difference from the frame, and where it holds each pixel."""
    height, width = guide.shape
    frame = cut(guide, window)
    slope_x, slope_y = (cv2.Sobel(frame, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    xx, xy, yy = blur(slope_x * slope_x, 2.5), blur(slope_x * slope_y, 2.5), blur(slope_y * slope_y, 2.5)
    x, y = coordinates(window)
    coarse = np.dstack(np.broadcast_arrays(x.clip(0, width - 1), y.clip(0, height - 1)))
    for flow, neighbour in chain:
        cell = np.float32([width / flow.shape[1], height / flow.shape[0]])
        at = cv2.split((coarse + 0.5) / cell - 0.5)
        coarse = coarse + np.dstack([look_up(part, *at, tent) for part in cv2.split(flow)]) * cell
        x, y = cv2.split(coarse)
        for _ in range(2):
            error = blur(look_up(neighbour, x, y, cubic) - frame, 0.7)
            damping = 0.01 * (xx + yy) + 1e-12 + 0.3 * blur(error * error, 2.5)
            a, d, pull_x, pull_y = xx + damping, yy + damping, blur(slope_x * error, 2.5), blur(slope_y * error, 2.5)
            gain = 0.8 / (a * d - xy * xy)
            x, y = x - (d * pull_x - xy * pull_y) * gain, y - (a * pull_y - xy * pull_x) * gain
        yield (look_up(neighbour, x, y, cubic) - frame) * ((x > -1) & (x < width) & (y > -1) & (y < height)), x, y


def features(guide, chains, window, neighbours):
    """Rows x columns x features."""
    wide = grow(window, 17)
    frame = cut(guide, wide)
    planes = [frame - blur(frame, 1), frame - blur(frame, 2.5)]
    texture = 4 * blur(planes[0] ** 2, 1.5) + 1e-20
    for chain in chains:
        for difference, *places in aligned(guide, chain, wide):
            alias = difference * texture / (texture + blur(difference**2, 1))
            planes += [difference, *(alias * wave(2 * np.pi * place) for place in places for wave in (np.sin, np.cos))]
        planes += [0 * frame] * 5 * (neighbours - len(chain))
    return trim(np.dstack(planes), 17)


def channel_terms(picture, guide, roles, window):
    """(Gain, room above, room below) x channels x rows x columns."""

    def most(plane, side):
        return cv2.dilate(plane, np.ones((side, side), np.uint8))

    def ceiling(plane):
        return most(plane + 1.5 * np.maximum(plane - most(-most(-plane, 5), 9), 0), 3)

    def co_change(a, b):
        steps = [(axis, step) for axis in (0, 1) for step in (1, -1)]
        return cv2.blur(sum((np.roll(a, by, axis) - a) * (np.roll(b, by, axis) - b) for axis, by in steps), (3, 3))

    guide, terms = cut(guide, grow(window, 7)), np.zeros((3, len(roles), window.height, window.width), np.float32)
    change = co_change(guide, guide) + 1e-9
    bend = cv2.blur(cv2.Laplacian(guide, cv2.CV_32F) ** 2, (3, 3)) / (0.1 * change)
    for index, role in enumerate(roles):
        if role in (Role.COLOUR, Role.ALPHA):
            own = cut(picture[..., index], grow(window, 7))
            low = np.maximum(-ceiling(-own), 2 * np.minimum(-most(-own, 3), 0))
            high = np.maximum(ceiling(own) - (low + ceiling(-own)), most(own, 3))
            high = np.minimum(high, np.maximum(own, 1)) if role is Role.ALPHA else high
            gain = co_change(guide, own) / change * bend**2 / (1 + bend**2)
            terms[:, index] = [trim(plane, 7) for plane in (gain, high - own, own - low)]
    return terms


def pack(latents, terms):
    """Voxel records, from latents (rows x columns x width) and `channel_terms`."""
    rows, columns, latent_width = latents.shape
    channels = terms.shape[1]
    voxels = np.zeros((rows, columns, voxel_width(latent_width, channels)), np.float32)
    voxels[..., :latent_width] = latents
    for kind, channel in np.ndindex(3, channels):
        voxels[..., latent_width + channel // 4 * 12 + kind * 4 + channel % 4] = terms[kind, channel]
    return (voxels.view(np.uint32) >> 16).astype(np.uint16)


def floats(brains):
    return (brains.astype(np.uint32) << 16).view(np.float32)
