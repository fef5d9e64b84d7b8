"""The sRGB curve (IEC 61966-2-1), mirrored below 0 and continued above 1, so that no value is clamped."""

import numpy as np
from numpy.typing import NDArray


def to_linear(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Display-encoded values as linear light."""
    size = np.abs(values)
    return np.copysign(np.where(size <= 0.04045, size / 12.92, ((size + 0.055) / 1.055) ** 2.4), values)


def from_linear(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Linear light encoded for a display."""
    size = np.abs(values)
    return np.copysign(np.where(size <= 0.04045 / 12.92, size * 12.92, 1.055 * size ** (1 / 2.4) - 0.055), values)
