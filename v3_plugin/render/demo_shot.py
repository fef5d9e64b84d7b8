"""A small shot drawn from nothing: a balloon over layered hills at dusk, with lettering to zoom in on."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from v3_plugin.source import Picture

WIDTH, HEIGHT, FRAMES = 640, 360, 24
SUBJECT = (0.5, 0.56)
"""Where the balloon's sign ends up, in fractions of the frame from the bottom left."""

_OVERSAMPLE = 2
"""Layers are drawn larger and then reduced, so that frames hold detail finer than a pixel, as a camera's do."""
_ROWS, _COLUMNS = HEIGHT * _OVERSAMPLE, WIDTH * _OVERSAMPLE
_HILLS = (
    # Height of the ridge from the top, pixels a frame, colour.
    (0.60, 0.7, (0.52, 0.36, 0.50)),
    (0.71, 1.9, (0.28, 0.25, 0.42)),
    (0.84, 4.3, (0.10, 0.19, 0.26)),
)


def demo_frames() -> Iterator[NDArray[np.uint8]]:
    """The shot's RGB frames, the same on every call."""
    random = np.random.default_rng(3)
    sky = _sky(random)
    hills = [(_hill(random, ridge, speed, colour), speed) for ridge, speed, colour in _HILLS]
    balloon = _balloon(random)
    for frame in range(FRAMES):
        picture = sky.copy()
        for hill, speed in hills:
            _over(picture, hill, np.array([[1, 0, -speed * _OVERSAMPLE * frame], [0, 1, _ROWS - len(hill)]]))
        remaining = 1 - frame / (FRAMES - 1)
        pose = cv2.getRotationMatrix2D((200, 170), 5 * np.sin(frame / 4), 1)
        pose[0, 2] += _COLUMNS * SUBJECT[0] - 200 - 210 * remaining
        pose[1, 2] += _ROWS * (1 - SUBJECT[1]) - 190 + 70 * remaining**2
        _over(picture, balloon, pose)
        reduced = cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        yield (reduced.clip(0, 1) * 255 + 0.5).astype(np.uint8)


def _over(picture: Picture, layer: Picture, pose: NDArray[np.generic]) -> None:
    """Lay a premultiplied RGBA layer on the picture."""
    moved = cv2.warpAffine(layer, pose.astype(np.float64), (_COLUMNS, _ROWS))
    picture *= 1 - moved[..., 3:]
    picture += moved[..., :3]


def _noise(random: np.random.Generator, rows: int, columns: int, cell: int, falloff: float) -> Picture:
    """Noise of about unit strength, from features `cell` pixels wide down to the finest, each weaker by `falloff`."""
    total = np.zeros((rows, columns), np.float32)
    for octave in range(cell.bit_length() - 1):
        grid = random.standard_normal((rows // (cell >> octave) + 2, columns // (cell >> octave) + 2), np.float32)
        total += falloff**octave * cv2.resize(grid, (columns, rows), interpolation=cv2.INTER_CUBIC)
    return total


def _premultiplied(colour: NDArray[np.floating], alpha: NDArray[np.floating]) -> Picture:
    return np.dstack([colour * alpha[..., None], alpha]).astype(np.float32)


def _sky(random: np.random.Generator) -> Picture:
    y, x = np.mgrid[:_ROWS, :_COLUMNS] / _ROWS
    stops = np.array([(0.10, 0.17, 0.40), (0.50, 0.38, 0.60), (1.00, 0.68, 0.45)])
    sky = np.dstack([np.interp(y, (0, 0.33, 0.62), channel) for channel in stops.T])
    clouds = cv2.resize(_noise(random, _ROWS, _COLUMNS // 5, 64, 0.55), (_COLUMNS, _ROWS)).clip(0, 2)
    from_sun = np.hypot(x - 1.38, y - 0.5)
    light = 0.1 * clouds + 0.4 * np.exp(-6 * from_sun) + ((0.05 - from_sun) * 300).clip(0, 1)
    return (sky + light[..., None] * (1.0, 0.75, 0.5)).clip(0, 1).astype(np.float32)


def _hill(random: np.random.Generator, ridge: float, speed: float, colour: tuple[float, float, float]) -> Picture:
    """The bottom of the frame, wide enough for the whole pan."""
    margin = 100
    rows, columns = round(_ROWS * (1 - ridge)) + margin, _COLUMNS + round(speed * _OVERSAMPLE * FRAMES)
    depth = np.arange(rows)[:, None] - margin - 22 * _noise(random, 1, columns, 256, 0.5)
    shade = 1 + 0.05 * _noise(random, rows, columns, 32, 0.9) + depth / 700
    return _premultiplied(shade[..., None] * colour, depth.clip(0, 1))


def _balloon(random: np.random.Generator) -> Picture:
    y, x = np.mgrid[:440, :400] - np.array([170.0, 200.0])[:, None, None]
    # A sphere above, tapering along its tangent to the mouth.
    radius = np.where(y < 90, np.sqrt((150**2 - y**2).clip(1e-6)), (120 - 0.85 * (y - 90)).clip(1e-6))
    across = (x / radius).clip(-1, 1)
    gores = np.array([(0.90, 0.22, 0.20), (0.99, 0.75, 0.25), (0.10, 0.58, 0.62)])
    cloth = (gores[np.floor(np.arcsin(across) * 4.5).astype(int) % 3] * 255).astype(np.uint8)
    cloth[:] = cv2.GaussianBlur(cloth, (0, 0), 0.8)  # Hard edges would show their steps once zoomed.
    cloth[140:245] = (250, 242, 222)
    for text, size, baseline, weight in (
        ("V3", 1.7, 190, 4),
        ("retime and zoom", 0.75, 215, 2),
        ("any time, any scale: 0123456789", 0.45, 235, 1),
    ):
        (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, weight)
        origin = (200 - width // 2, baseline)
        cv2.putText(cloth, text, origin, cv2.FONT_HERSHEY_SIMPLEX, size, (30, 35, 70), weight, cv2.LINE_AA)
    cloth[370:] = (150, 100, 55)
    cover = ((radius - abs(x)).clip(0, 1) * (y < 195) * 255).astype(np.uint8)
    for side in (-1, 1):
        cv2.line(cover, (200 + 29 * side, 364), (200 + 18 * side, 398), (255,), 2, cv2.LINE_AA)
    cover[398:428, 179:222] = 255
    shade = 0.62 + 0.36 * np.sqrt(1 - across**2) + 0.1 * across + 0.015 * _noise(random, 440, 400, 8, 1)
    return _premultiplied(cloth / 255 * shade[..., None], cover / 255)
