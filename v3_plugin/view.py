"""Where output pixels lie in the source. Pixel centres are at +0.5 and y points down, unless a name says otherwise."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from v3_plugin.errors import SettingsError

MAX_SIDE = 32000  # OpenCV addresses pixels with 16-bit integers when it warps.
MAX_PIXELS = 2**28
MAGNIFICATION_LIMITS = (1 / 4096, 4096.0)


class Window(NamedTuple):
    """A rectangle of pixels, from its top left corner."""

    x: int
    y: int
    width: int
    height: int


def check_size(width: int, height: int, what: str) -> None:
    if not (1 <= width <= MAX_SIDE and 1 <= height <= MAX_SIDE and width * height <= MAX_PIXELS):
        raise SettingsError(
            f"{what} is {width}x{height}; V3 takes 1 to {MAX_SIDE} pixels a side and {MAX_PIXELS:,} in all."
        )


def _check_factor(name: str, value: float) -> None:
    low, high = MAGNIFICATION_LIMITS
    if not low <= value <= high:
        raise SettingsError(f"{name} is {value}; give a number from 1/{1 / low:g} to {high:g}.")


def scaled_size(frame: Window, scale: float) -> tuple[int, int]:
    """The output's width and height at `scale`, to the nearest pixel."""
    _check_factor("Scale", scale)
    return max(1, math.floor(frame.width * scale + 0.5)), max(1, math.floor(frame.height * scale + 0.5))


@dataclass(frozen=True)
class View:
    """An output picture of `width` x `height`, whose point (x, y) shows the source at (left + x * step_x, ...)."""

    width: int
    height: int
    left: float = 0.0
    top: float = 0.0
    step_x: float = 1.0
    """Source pixels per output pixel: below 1 enlarges."""
    step_y: float = 1.0

    def __post_init__(self) -> None:
        check_size(self.width, self.height, "The output")
        for step in (self.step_x, self.step_y):
            _check_factor("Scale times zoom", 1 / step)

    @classmethod
    def framing(
        cls, frame: Window, size: tuple[int, int], zoom: float = 1.0, center: tuple[float, float] = (0.5, 0.5)
    ) -> "View":
        """Fill `size` with `frame`, then magnify by `zoom` about `center` (fractions, from the bottom left)."""
        check_size(*size, "The output")
        _check_factor("Zoom", zoom)
        if len(center) != 2 or not all(abs(value) <= 1000 for value in center):
            raise SettingsError(f"Center is {center}; give x and y as fractions of the frame, such as 0.5, 0.5.")
        drift = 1 - 1 / zoom
        return cls(
            *size,
            left=frame.x + frame.width * center[0] * drift,
            top=frame.y + frame.height * (1 - center[1]) * drift,
            step_x=frame.width / size[0] / zoom,
            step_y=frame.height / size[1] / zoom,
        )

    def crop(self, window: Window) -> "View":
        """The view of a window of this output. The window may reach outside it, as overscan does."""
        left, top = self.left + window.x * self.step_x, self.top + window.y * self.step_y
        return View(window.width, window.height, left, top, self.step_x, self.step_y)
