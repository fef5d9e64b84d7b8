"""Generated shots: layers of still pictures that move, turn, bend and hide each other, and exist at any time."""

import cv2
import numpy as np

from v3_plugin.motion.planes import Plane, blur, coordinates, look_up
from v3_plugin.training.pictures import Pictures
from v3_plugin.view import Window


def _smooth_noise(rng: np.random.Generator, cells: int, side: int) -> Plane:
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)


class _Layer:
    def __init__(self, rng: np.random.Generator, pictures: Pictures, side: int, speed: float, solid: bool) -> None:
        self._margin = min(side // 2, int(4 * speed) + 8)
        extent = side + 2 * self._margin
        self._picture = pictures.patch(rng, extent)
        if rng.random() < 0.15:
            self._picture = blur(self._picture, rng.uniform(0.5, 2))
        self._matte = None
        if not solid:
            outline = _smooth_noise(rng, int(rng.integers(3, 10)), extent) - rng.uniform(0.2, 1)
            self._matte = np.clip(outline * extent * rng.uniform(0.03, 0.15), 0, 1, dtype=np.float32)
        self._velocity, self._acceleration = rng.normal(0, speed, 2), rng.normal(0, 0.1 * speed, 2)
        self._shake, self._shake_rate = rng.normal(0, 0.4 * speed * rng.random() ** 2, 2), rng.uniform(0.8, 2.5, 2)
        self._shear = rng.normal(0, 0.6 * min(speed, 8) / side, (2, 2))
        bend = speed * rng.random() ** 2 * 0.5
        self._bend = [bend * _smooth_noise(rng, int(rng.integers(3, 8)), side) for _ in range(2)]
        self._bend_phase, self._side = rng.uniform(0, 6.3), side
        if rng.random() < 0.2:
            self._picture = self._motion_blurred(rng.uniform(0.2, 0.7))

    def _motion_blurred(self, shutter: float) -> Plane:
        x, y = np.broadcast_arrays(*coordinates(Window(0, 0, *self._picture.shape)))
        shifts = (np.linspace(-0.5, 0.5, 5)[:, None] * np.clip(shutter * self._velocity, -8, 8)).tolist()
        return np.mean([look_up(self._picture, x + dx, y + dy) for dx, dy in shifts], 0)

    def over(self, below: Plane | None, time: float) -> Plane:
        shift = self._velocity * time + self._acceleration * time**2 + self._shake * np.sin(self._shake_rate * time + 1)
        matrix = (np.eye(2) + self._shear * time).tolist()
        u, v = (axis - self._side / 2 for axis in coordinates(Window(0, 0, self._side, self._side)))
        bent = float(np.sin(0.7 * time + self._bend_phase))
        x, y = (
            row[0] * u + (row[1] * v + float(moved + self._side / 2 + self._margin)) + bend * bent
            for row, moved, bend in zip(matrix, shift, self._bend, strict=True)
        )
        picture = cv2.remap(self._picture, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        if below is None or self._matte is None:
            return picture
        return below + (picture - below) * look_up(self._matte, x, y)


class Scene:
    """A square shot of `side` pixels that moves by about `speed` pixels a frame. Times within a few frames of 0."""

    def __init__(self, rng: np.random.Generator, pictures: Pictures, side: int, speed: float) -> None:
        self._rng = rng
        self._layers = [_Layer(rng, pictures, side, speed * (rng.random() > 0.06), solid=True)]
        for _ in range(rng.choice(3, p=(0.45, 0.4, 0.15))):
            self._layers.append(_Layer(rng, pictures, side, speed * rng.uniform(0.5, 2), solid=False))
        self._grain = rng.uniform(0, 0.015) * (rng.random() < 0.4)
        self._flicker = 0.015 * (rng.random() < 0.2)

    def at(self, time: float) -> Plane:
        picture = self._layers[0].over(None, time)
        for layer in self._layers[1:]:
            picture = layer.over(picture, time)
        picture *= 1 + self._flicker * self._rng.normal()
        if self._grain:
            picture += self._grain * self._rng.standard_normal(picture.shape, np.float32)
        return np.clip(picture, 0, 1)
