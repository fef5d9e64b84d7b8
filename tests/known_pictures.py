"""Pictures whose answer can be calculated."""

import cv2
import numpy as np


def dot(x, y, width=96, height=64, sigma=2.0):
    """A soft dot. Pixel centres are at +0.5, and y points down."""
    rows, columns = np.mgrid[:height, :width] + 0.5
    plane = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))
    return np.repeat(plane[..., None], 3, 2).astype(np.float32)


def centroid(picture):
    plane = picture[..., 0].astype(float)
    rows, columns = np.mgrid[: plane.shape[0], : plane.shape[1]] + 0.5
    return (plane * columns).sum() / plane.sum(), (plane * rows).sum() / plane.sum()


def texture(width, height, channels=3, seed=0):
    """Detail at every size, from about 0.1 to 0.9, much the same in all channels."""
    rng = np.random.default_rng(seed)
    layers = [cv2.GaussianBlur(rng.standard_normal((height, width)), (0, 0), sigma) * sigma for sigma in (1, 2.5, 6)]
    plane = np.tanh(sum(layers))[..., None]
    return (0.5 + plane * np.linspace(0.4, 0.3, channels)).astype(np.float32)


def pan(places, width=96, height=64, channels=3, seed=0):
    """Frames of one texture, each moved left by a whole number of pixels."""
    wide = texture(width + max(places), height, channels, seed)
    return [wide[:, place : place + width].copy() for place in places]


def psnr(a, b, rim=0):
    error = (a - b)[rim : a.shape[0] - rim, rim : a.shape[1] - rim]
    return -10 * np.log10(np.square(error, dtype=float).mean() + 1e-20)
