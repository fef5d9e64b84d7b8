"""Generated shots: layers of still pictures that move, turn, bend and hide each other, and exist at any time."""

import cv2
import numpy as np

from v3_plugin.motion.planes import Plane, blur, coordinates, look_up
from v3_plugin.training.figures import Limb, make_figure
from v3_plugin.training.pictures import Pictures, smooth_noise, streaked
from v3_plugin.view import Window


def _outline(rng: np.random.Generator, side: int) -> Plane:
    """The matte of a layer in front: blobs, poles or foliage."""
    if (kind := rng.random()) < 0.7:
        blobs = smooth_noise(rng, int(rng.integers(3, 10)), side) - rng.uniform(0.2, 1)
        return np.clip(blobs * side * rng.uniform(0.03, 0.15), 0, 1, dtype=np.float32)
    if kind < 0.8:
        leaves = smooth_noise(rng, int(rng.integers(15, 50)), side) + 1.5 * smooth_noise(rng, 4, side)
        return np.clip(6 * (leaves - 1.3), 0, 1)
    poles, angle = np.zeros((side, side), np.uint8), rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    for lean in rng.normal(angle, 0.1, rng.integers(1, 7)):
        middle, along = rng.uniform(0, side, 2), side * np.array([np.cos(lean), np.sin(lean)])
        ends = (tuple((middle + way * along).astype(int)) for way in (-1, 1))
        cv2.line(poles, next(ends), next(ends), 255, int(2 * 14 ** rng.random()), cv2.LINE_AA)
    return blur(poles.astype(np.float32) / 255, 0.6)


class _Layer:
    def __init__(
        self,
        rng: np.random.Generator,
        pictures: Pictures,
        side: int,
        speed: float,
        shutter: float,
        jolt: float,
        solid: bool,
    ) -> None:
        self._margin = min(side // 2, int(4 * speed) + 8)
        extent = side + 2 * self._margin
        self._picture = pictures.patch(rng, extent)
        if rng.random() < 0.15:
            self._picture = blur(self._picture, rng.uniform(0.5, 2))
        self._matte = None if solid else _outline(rng, extent)
        self._velocity, self._acceleration = rng.normal(0, speed, 2), rng.normal(0, 0.1 * jolt * speed, 2)
        self._shake, self._shake_rate = (
            rng.normal(0, 0.4 * jolt * speed * rng.random() ** 2, 2),
            rng.uniform(0.8, 2.5, 2),
        )
        self._shear = rng.normal(0, 0.6 * min(speed, 8) / side, (2, 2))
        bend = speed * rng.random() ** 2 * 0.5
        self._bend = [bend * smooth_noise(rng, int(rng.integers(3, 8)), side) for _ in range(2)]
        self._bend_phase, self._side = rng.uniform(0, 6.3), side
        self._picture = streaked(self._picture, shutter * self._velocity)
        if self._matte is not None:
            self._matte = streaked(self._matte, shutter * self._velocity)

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
    """A square shot of `side` pixels that moves by about `speed` pixels a frame. Times within a few frames of 0.

    `figures` is how many it has on average. `jolt` scales the camera's shake and every layer's acceleration.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        pictures: Pictures,
        side: int,
        speed: float,
        figures: float = 0.3,
        jolt: float = 1,
    ) -> None:
        self._rng = rng
        shutter = rng.uniform(0.1, 0.6) * (rng.random() < 0.3)
        self._ground = _Layer(rng, pictures, side, speed * (rng.random() > 0.08), shutter, jolt, solid=True)
        self._layers: list[_Layer | Limb] = []
        for _ in range(rng.poisson(figures)):
            self._layers += make_figure(rng, pictures, side, speed, shutter)
        for _ in range(rng.choice(3, p=(0.52, 0.38, 0.1))):
            layer = _Layer(rng, pictures, side, speed * rng.uniform(0.5, 2), shutter, jolt, solid=False)
            self._layers.insert(len(self._layers) * int(rng.integers(2)), layer)
        self._grain = rng.uniform(0, 0.015) * (rng.random() < 0.4)
        self._flicker = 0.015 * (rng.random() < 0.15)
        self._fade = rng.normal(0, 0.02) * (rng.random() < 0.15)

    def at(self, time: float) -> Plane:
        picture = self._ground.over(None, time)
        for layer in self._layers:
            picture = layer.over(picture, time)
        picture *= 1 + self._flicker * self._rng.normal() + self._fade * time
        if self._grain:
            picture += self._grain * self._rng.standard_normal(picture.shape, np.float32)
        return np.clip(picture, 0, 1)
