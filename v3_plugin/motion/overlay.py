"""What is laid over a shot and must stay still while it moves: letterbox bars, titles and logos.

Each is found in the full-size guides of two frames, and given as bytes of cover.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from v3_plugin.kernels.cpu import Cpu
from v3_plugin.kernels.still import SAME_EDGE, compare
from v3_plugin.motion.flow import Link, length, scale_vectors
from v3_plugin.motion.layers import widened
from v3_plugin.motion.planes import Plane, reduce

TOLERANCE, CONTRAST = 1.5 / 255, 0.08
"""How far an overlay's pixels may change, and how far its edges stand out."""
BAR_PROBES, THICKEST_BAR = 48, 0.4
LEAST_SPEED, LEAST_TEXTURE = 0.5, 0.02
SQUARE, LEAST_IN_SQUARE, LEAST_SQUARES = 9, 10, 3
"""A title has several squares of this side, each with this many still edge pixels. Chance scatters them."""
PASSING_SHARE = 0.25


def _bar_depth(earlier: Plane, later: Plane) -> int:
    """How many of the first rows are a bar: alike in both frames, mostly of one level, and ending in a full edge."""
    for rows in (2, int(THICKEST_BAR * len(earlier)) + 3):  # The first two rule out most frames.
        probes = np.stack([frame[:rows, :: -(-frame.shape[1] // BAR_PROBES)] for frame in (earlier, later)])
        plain = (np.abs(probes - earlier[0, 0]) <= 2 * TOLERANCE).mean(2) > 0.5
        if not plain[:, :2].all():
            return 0
    depth = int(plain.all(0).argmin())
    if depth < 2 or plain[:, depth + 2 : depth + 3].any():
        return 0
    inner = slice(depth - min(depth // 2, 8))  # A codec rings in the last rows.
    return depth if np.abs(earlier[inner] - later[inner]).max() <= 2 * TOLERANCE else 0


def find_bars(guides: Sequence[Plane]) -> Plane | None:
    depths = [_bar_depth(*(np.rot90(guide, turns) for guide in guides)) for turns in range(4)]
    if not any(depths):
        return None
    cover = np.zeros(guides[0].shape, np.uint8)
    for turns, depth in enumerate(depths):
        np.rot90(cover, turns)[:depth] = 255
    return cover


def _surrounding(flow: Plane, trust: Plane, reduced_guide: Plane) -> Plane | None:
    """How the picture round each cell moves, and zero where most of it stands still. None if that is everywhere."""
    small = reduce(reduced_guide, trust.shape[::-1])
    textured = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3))) > LEAST_TEXTURE
    moving = textured & (length(flow) > LEAST_SPEED)
    wide = (max(trust.shape) // 2 | 1,) * 2
    if not (mostly := cv2.blur(moving * np.float32(2) - textured, wide) > 0.01).any():
        return None
    weights = trust * moving
    return cv2.blur(flow * weights[..., None], wide) * (mostly / (cv2.blur(weights, wide) + 1e-9))[..., None]


def _change(guides: Sequence[Plane], x: Plane, y: Plane, flow: Plane | None = None) -> Plane:
    """How far these pixels of the earlier guide differ from the later one, where a grid of flow in pixels leads."""
    height, width = guides[0].shape
    x, y = x.clip(0, width - 1), y.clip(0, height - 1)
    own = guides[0].take(y * width + x)
    if flow is not None:
        rows, columns, _ = flow.shape
        moves = np.rint(flow.reshape(-1, 2).take(y * rows // height * columns + x * columns // width, 0)).astype(int)
        x, y = (x + moves[..., 0]).clip(0, width - 1), (y + moves[..., 1]).clip(0, height - 1)
    return np.abs(guides[1].take(y * width + x) - own)


def _is_passed(guides: Sequence[Plane], x: Plane, y: Plane, around: Plane) -> Plane:
    """Whether the moving picture comes right up to each place, as it does to a title and not to a slow object."""
    across, down = (axis.ravel() for axis in np.meshgrid(*[np.arange(-SQUARE, SQUARE + 1, 2)] * 2))
    still, moved = (_change(guides, x[:, None] + across, y[:, None] + down, flow) for flow in (None, around))
    return (still > np.maximum(4 * moved, 3 * TOLERANCE)).mean(1) > PASSING_SHARE


def find_titles(guides: Sequence[Plane], reduced_guide: Plane, link: Link, bars: Plane | None) -> Plane | None:
    """What keeps its edges while the picture round it moves. The link and the reduced guide are the earlier frame's."""
    (height, width), (rows, columns) = guides[0].shape, link.trust.shape
    flow = scale_vectors(link.flow, width / columns, height / rows)
    if (around := _surrounding(flow, link.trust, reduced_guide)) is None:
        return None
    marks = compare(Cpu(threads=1), guides, TOLERANCE, CONTRAST)
    if bars is not None:
        marks &= ~bars
    y, x = np.divmod(np.flatnonzero(marks == SAME_EDGE), width)
    # An edge that runs along the motion is still too, and so is a pattern that moves by its own period.
    for motion in (around, np.where(length(flow)[..., None] > 2, flow, around)):
        against = _change(guides, x, y, motion) > CONTRAST
        y, x = y[against], x[against]
    across = width // SQUARE + 1
    dense = np.flatnonzero(np.bincount(y // SQUARE * across + x // SQUARE) >= LEAST_IN_SQUARE)
    squares = np.stack(np.divmod(dense, across))
    middles = squares * SQUARE + SQUARE // 2
    squares = squares[:, _is_passed(guides, middles[1], middles[0], around)]
    return _grown(marks, x, y, squares) if squares.shape[1] >= LEAST_SQUARES else None


def _grown(marks: Plane, x: Plane, y: Plane, squares: Plane) -> Plane:
    """The unchanged patches that hold such pixels close to these squares, as far as a thick letter or logo reaches."""
    height, width = marks.shape
    apart = np.ones((height // SQUARE + 1, width // SQUARE + 1), np.uint8)
    apart[squares[0], squares[1]] = 0
    distances = cv2.distanceTransform(apart, cv2.DIST_C, 3)
    close = distances[y // SQUARE, x // SQUARE] <= 2
    labels: Plane = cv2.connectedComponents(marks)[1]
    chosen = np.zeros(labels.max() + 1, np.uint8)
    chosen[labels[y[close], x[close]]] = 255
    reach = (distances <= 2 + height / 10 / SQUARE).repeat(SQUARE, 0).repeat(SQUARE, 1)
    return widened(chosen[labels] * reach[:height, :width])
