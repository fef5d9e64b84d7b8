"""Finds what flow loses: a small thing, such as a spark or a ball, that moves far across a plain ground."""

from collections.abc import Sequence

import cv2
import numpy as np

from v3_plugin.motion.planes import Plane, blur, cut, grow, look_up
from v3_plugin.view import Window

RADIUS, SEARCH = 7, 48
"""Of a speck with its surroundings, and of how far it may go, in the guides' pixels."""
LEAST_MISFIT = 6
"""In 255ths of the pair's range."""
MOST_SPECKS, MOST_FAILURES = 32, 3
MENDED = 0.1
"""A speck's motion is taken if it leaves this little of the squared error along its whole way."""


def _match(start: Plane, end: Plane, x: int, y: int) -> Plane:
    """How far the patch round a pixel has gone, to a fraction of a pixel."""
    patch = grow(Window(x, y, 1, 1), RADIUS)
    errors = cv2.matchTemplate(blur(cut(end, grow(patch, SEARCH)), 1), blur(cut(start, patch), 1), cv2.TM_SQDIFF)
    column, row = (place + 1 for place in cv2.minMaxLoc(errors[1:-1, 1:-1])[2])
    before, best, after = np.array([errors[row, column - 1 : column + 2], errors[row - 1 : row + 2, column]]).T
    part = (before - after) / np.maximum(2 * (before + after - 2 * best), 1e-6)
    return np.array([column, row]) - SEARCH + part.clip(-0.5, 0.5)


def _mend(guides: Sequence[Plane], flows: Sequence[Plane], x: int, y: int) -> bool:
    """Give the speck at a pixel of the first guide its motion, if that explains the two guides far better."""
    move = _match(guides[0], guides[1], x, y)
    (height, width), (rows, columns) = guides[0].shape, flows[0].shape[:2]
    cell = np.array([width / columns, height / rows])
    # The ground is carried with it, all along its way, or the ground's own paths would be mixed with the speck's.
    way = np.zeros((rows, columns), np.uint8)
    start, end = (tuple((place / cell).astype(int).tolist()) for place in (np.array([x, y]), move + (x, y)))  # noqa: RUF005
    cv2.line(way, start, end, 1, round(2 * RADIUS / cell[0]) + 1)
    down, across = np.nonzero(way)
    places = (np.dstack([across, down]) + 0.5) * cell - 0.5

    def error(side: int, moves: Plane) -> float:
        own, other = (
            look_up(guides[index], *np.moveaxis(at, 2, 0).astype(np.float32))
            for index, at in ((side, places), (1 - side, places + moves))
        )
        return float(np.square(other - own).sum())

    if error(0, move) + error(1, -move) >= MENDED * sum(
        error(side, flows[side][down, across] * cell) for side in (0, 1)
    ):
        return False
    flows[0][down, across], flows[1][down, across] = move / cell, -move / cell
    return True


def mend_specks(levels: Sequence[Plane], flows: Sequence[Plane], misfit: Plane) -> None:
    """Changes both flows. `levels` are the guides as bytes, and `misfit`, on the grid, is the first one's."""
    guides, failures = [level.astype(np.float32) for level in levels], 0
    cell = guides[0].shape[1] / misfit.shape[1], guides[0].shape[0] / misfit.shape[0]
    for _ in range(MOST_SPECKS):
        _, worst, _, (column, row) = cv2.minMaxLoc(misfit)
        if worst < LEAST_MISFIT or failures == MOST_FAILURES:
            return
        failures += not _mend(guides, flows, int((column + 0.5) * cell[0]), int((row + 0.5) * cell[1]))
        cv2.circle(misfit, (column, row), round(RADIUS / cell[0]), 0, -1)
