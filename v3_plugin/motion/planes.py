"""Small operations on float32 planes that flow, paths and alignment share. Pixel centres are whole numbers."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from v3_plugin.view import Window

Plane = NDArray[Any]
"""Rows x columns of float32, with or without a third axis."""


def look_up(plane: Plane, x: Plane, y: Plane, interpolation: int = cv2.INTER_LINEAR) -> Plane:
    return cv2.remap(plane, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)


def blur(plane: Plane, sigma: float) -> Plane:
    """A Gaussian that reaches `round(2 * sigma)` pixels."""
    size = 2 * round(2 * sigma) + 1
    return cv2.GaussianBlur(plane, (size, size), sigma, borderType=cv2.BORDER_REPLICATE)


def reduce(plane: Plane, size: tuple[int, int]) -> Plane:
    return cv2.resize(plane, size, interpolation=cv2.INTER_AREA)


def coordinates(window: Window) -> tuple[Plane, Plane]:
    """A row of x and a column of y, which broadcast to the window."""
    x = np.arange(window.x, window.x + window.width, dtype=np.float32)
    return x[None, :], np.arange(window.y, window.y + window.height, dtype=np.float32)[:, None]


def grow(window: Window, margin: int) -> Window:
    return Window(window.x - margin, window.y - margin, window.width + 2 * margin, window.height + 2 * margin)


def cut(plane: Plane, window: Window) -> Plane:
    """A window that overlaps the plane, whose edge pixels repeat outwards."""
    x, y, width, height = window
    inside = plane[max(y, 0) : y + height, max(x, 0) : x + width]
    top, left = max(-y, 0), max(-x, 0)
    rim = [(top, height - top - inside.shape[0]), (left, width - left - inside.shape[1])]
    return np.pad(inside, rim + [(0, 0)] * (plane.ndim - 2), mode="edge")


def trim(plane: Plane, margin: int) -> Plane:
    return plane[margin : plane.shape[0] - margin, margin : plane.shape[1] - margin]
