"""What is laid over a shot and must stay still while it moves: letterbox bars, titles and logos.

Each is found in the full-size guides of two frames, and given as bytes of cover.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from v3_plugin.kernels.cpu import Cpu
from v3_plugin.kernels.still import CHANGED, SAME_EDGE, compare
from v3_plugin.motion.flow import Link, length, scale_vectors
from v3_plugin.motion.layers import widened
from v3_plugin.motion.planes import Plane, reduce

TOLERANCE, CONTRAST = 1.5 / 255, 0.08
"""How far an overlay's pixels may change, and how far its edges stand out."""
BAR_PROBES, THICKEST_BAR = 48, 0.4
LEAST_SPEED, LEAST_TEXTURE = 0.5, 0.02
SQUARE, LEAST_IN_SQUARE, LEAST_SQUARES = 9, 10, 3
"""A title has several squares of this side, each with this many still edge pixels. Chance scatters them."""
PASSED, PLAINLY_PASSED = 0.1, 0.25
CODED_TOLERANCE, CODED_CONTRAST = 5 / 255, 0.16
"""A title's stronger edges may change by as much as a codec changes them."""
STILL_SHARE = 0.4
"""Of the strong edges in a title's square. Something sharp that drifts slowly keeps fewer."""
LEAST_STROKE, LEAST_ALONG = 8, 6
"""The still edge pixels in a stroke, and in a square that carries a line of text on."""
WORD_GAP, LONGEST_RUN = 0.05, 0.4
"""In frame heights: the gap that a line leaps, and how far it goes on from where it was found."""
MOST_UNWALLED = 0.5
"""The share of a patch's rim that may be open to the moving picture, if it is the inside of a letter."""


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


def _passing(guides: Sequence[Plane], x: Plane, y: Plane, around: Plane) -> Plane:
    """The share of each place that the moving picture fills, as it does round a title and not round a slow object."""
    across, down = (axis.ravel() for axis in np.meshgrid(*[np.arange(-SQUARE, SQUARE + 1, 2)] * 2))
    still, moved = (_change(guides, x[:, None] + across, y[:, None] + down, flow) for flow in (None, around))
    return (still > np.maximum(4 * moved, 3 * TOLERANCE)).mean(1)


def find_titles(guides: Sequence[Plane], reduced_guide: Plane, link: Link, bars: Plane | None) -> Plane | None:
    """What keeps its edges while the picture round it moves. The link and the reduced guide are the earlier frame's."""
    (height, width), (rows, columns) = guides[0].shape, link.trust.shape
    flow = scale_vectors(link.flow, width / columns, height / rows)
    if (around := _surrounding(flow, link.trust, reduced_guide)) is None:
        return None

    def marked(pair: Sequence[Plane], tolerance: float, contrast: float) -> Plane:
        marks = compare(Cpu(threads=1), pair, tolerance, contrast)
        return marks if bars is None else marks & ~bars

    exact = marked(guides, TOLERANCE, CONTRAST) == SAME_EDGE
    x, y = _against_motion(guides, exact, flow, around)
    passing = _passing_squares(guides, _counts(x, y, exact.shape) >= LEAST_IN_SQUARE, around)
    if (passing > PASSED).sum() < LEAST_SQUARES:
        return None
    coded = marked(guides, CODED_TOLERANCE, CODED_CONTRAST)
    strong = marked([guides[0]] * 2, CODED_TOLERANCE, CODED_CONTRAST) == SAME_EDGE
    steady = _in_squares(strong & (coded != CHANGED)) > STILL_SHARE * _in_squares(strong)
    seeds = passing > np.where(steady, PASSED, PLAINLY_PASSED)
    if (passing > PLAINLY_PASSED).sum() < LEAST_SQUARES and seeds.sum() < 2 * LEAST_SQUARES:
        return None
    # Chance often leaves one pixel within that tolerance, but seldom a patch.
    same = cv2.morphologyEx((coded != CHANGED).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))) > 0
    strokes = _along_lines(_strokes(exact | (same & (coded == SAME_EDGE))), seeds)
    # Full stops and the thinnest letters are specks too, but they lie beside strokes or seeds.
    near = cv2.dilate(strokes, np.ones((SQUARE, SQUARE))) | _round_squares(seeds, exact.shape)
    strokes[y, x] |= near[y, x]
    return widened(_filled(strokes, same))


def _places(pixels: Plane) -> tuple[Plane, Plane]:
    y, x = np.divmod(np.flatnonzero(pixels), pixels.shape[1])
    return x, y


def _counts(x: Plane, y: Plane, shape: tuple[int, ...]) -> Plane:
    """How many of these places lie in each square."""
    rows, columns = (side // SQUARE + 1 for side in shape)
    return np.bincount(y // SQUARE * columns + x // SQUARE, minlength=rows * columns).reshape(rows, columns)


def _in_squares(pixels: Plane) -> Plane:
    return _counts(*_places(pixels), pixels.shape)


def _round_squares(squares: Plane, shape: tuple[int, ...]) -> Plane:
    """The pixels of these squares and of their neighbours."""
    return widened(squares.astype(np.uint8)).repeat(SQUARE, 0).repeat(SQUARE, 1)[: shape[0], : shape[1]]


def _against_motion(guides: Sequence[Plane], edges: Plane, flow: Plane, around: Plane) -> tuple[Plane, Plane]:
    """Where the still edges are that the motion would have changed."""
    x, y = _places(edges)
    # An edge that runs along the motion is still too, and so is a pattern that moves by its own period.
    for motion in (around, np.where(length(flow)[..., None] > 2, flow, around)):
        against = _change(guides, x, y, motion) > CONTRAST
        x, y = x[against], y[against]
    return x, y


def _passing_squares(guides: Sequence[Plane], squares: Plane, around: Plane) -> Plane:
    """`_passing` for each of these squares, and 0 for the rest."""
    (x, y), shares = _places(squares), np.zeros(squares.shape)
    shares[y, x] = _passing(guides, x * SQUARE + SQUARE // 2, y * SQUARE + SQUARE // 2, around)
    return shares


def _strokes(edges: Plane) -> Plane:
    """Without the lone pixels that chance leaves unchanged all over a moving texture."""
    labels: Plane = cv2.connectedComponents(edges.astype(np.uint8))[1]
    return edges & (np.bincount(labels.ravel()) >= LEAST_STROKE)[labels]


def _along_lines(edges: Plane, seeds: Plane) -> Plane:
    """The edges that run on sideways from the seeds' squares, as the rest of a line of text does."""
    run, gap = (round(share * len(edges) / SQUARE) for share in (LONGEST_RUN, WORD_GAP / 2))
    near: Plane = cv2.dilate(seeds.astype(np.uint8), np.ones((5, 1 + 2 * run)))
    busy = near & (seeds | (_in_squares(edges) >= LEAST_ALONG))
    lines: Plane = cv2.connectedComponents(cv2.dilate(busy.astype(np.uint8), np.ones((1, 3 + 2 * gap))))[1]
    return edges & _round_squares(np.isin(lines, lines[seeds]), edges.shape)


def _filled(edges: Plane, same: Plane) -> Plane:
    """The edges, with the unchanged patches that they enclose: the insides of letters, but not a plain wall beside."""
    inside = same & (edges == 0)
    count, labels = cv2.connectedComponents(inside.astype(np.uint8), connectivity=4)
    rim = inside & widened((~inside).astype(np.uint8))
    gaps = inside & widened((~same & (edges == 0)).astype(np.uint8))
    whole, unwalled = (np.bincount(labels[part > 0], minlength=count) for part in (rim, gaps))
    return (edges | (unwalled < MOST_UNWALLED * whole)[labels]) * np.uint8(255)
