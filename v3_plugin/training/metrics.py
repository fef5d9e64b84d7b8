"""Measures of a made picture against the true one. Both are luma, in code values from 16 to 235."""

import math

import cv2
import numpy as np

from v3_plugin.motion.flow import length
from v3_plugin.motion.planes import Plane, trim


def psnr(made: Plane, truth: Plane) -> float:
    return 10 * math.log10(255**2 / max(float(np.square(made - truth).mean()), 1e-10))


def sharpness(made: Plane, truth: Plane) -> float:
    made_edges, true_edges = (np.abs(cv2.Laplacian(plane, cv2.CV_32F)).mean() + 1e-6 for plane in (made, truth))
    return float(made_edges / true_edges)


def ssim(made: Plane, truth: Plane) -> float:
    """Wang et al. 2004: an 11x11 Gaussian window, wherever it lies wholly on the picture."""

    def mean(plane: Plane) -> Plane:
        return trim(cv2.GaussianBlur(plane, (11, 11), 1.5), min(5, (min(plane.shape) - 1) // 2))

    a, b = made.astype(float), truth.astype(float)
    mean_a, mean_b = mean(a), mean(b)
    product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
    level, contrast = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    structure = (2 * (mean(a * b) - product) + contrast) / (mean(a * a + b * b) - squares + contrast)
    return float(np.mean((2 * product + level) / (squares + level) * structure))


def flow_error(made: tuple[Plane, Plane], truth: tuple[Plane, Plane]) -> float:
    """tOF (Chu et al. 2020): the mean distance, in pixels, between Farneback's flows over two pairs of frames."""

    def flow(pair: tuple[Plane, Plane]) -> Plane:
        earlier, later = (np.rint((plane - 16) * (255 / 219)).clip(0, 255).astype(np.uint8) for plane in pair)
        return cv2.calcOpticalFlowFarneback(earlier, later, np.empty(0), 0.5, 3, 15, 3, 5, 1.2, 0)

    return float(length(flow(made) - flow(truth)).mean())
