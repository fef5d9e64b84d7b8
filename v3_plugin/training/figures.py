"""Jointed figures for generated shots: a body with limbs that swing, as people and animals have."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from v3_plugin.motion.planes import Plane, coordinates
from v3_plugin.training.pictures import Pictures, smooth_noise, streaked
from v3_plugin.view import Window

Joint = Callable[[float], Plane]
"""Time to x and y."""


def _turn(angle: float) -> Plane:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


class Limb:
    """A rounded bar of `length` that swings about a joint, its tip at about `speed` pixels a frame."""

    def __init__(
        self,
        rng: np.random.Generator,
        cloth: Plane,
        joint: Joint,
        size: tuple[float, float],
        speed: float,
        shutter: float,
    ) -> None:
        self._length, girth = size
        self._side = side = int(self._length + 2 * girth + 24)
        x, y = (axis - side / 2 for axis in coordinates(Window(0, 0, side, side)))
        inside = girth * (1 + 0.22 * smooth_noise(rng, 6, side)) - np.hypot(np.maximum(np.abs(x) - size[0] / 2, 0), y)
        top, left = rng.integers(0, max(1, len(cloth) - side), 2)
        picture = cv2.resize(cloth[top : top + side, left : left + side], (side, side))
        level = picture.mean() if rng.random() < 0.5 else rng.random() ** 1.5
        picture = (picture - picture.mean()) * rng.uniform(0.2, 1.1) + level
        self._joint, self._angle, self._rate = joint, rng.uniform(0, math.tau), rng.uniform(0.2, 0.9)
        self._spin = np.clip(rng.normal(0, speed / max(self._length, 12)), -0.8, 0.8)
        self._shear = rng.normal(0, min(0.06, 0.25 * speed / side), (2, 2))
        self._creases = smooth_noise(rng, int(rng.integers(4, 20)), side) * min(0.12, 0.012 * speed) * rng.random()
        sprite = np.dstack([picture, inside * rng.uniform(0.4, 1) + 0.5]).clip(0, 1).astype(np.float32)
        self._sprite = streaked(sprite, _turn(-self._angle) @ (self._middle(0.5) - self._middle(-0.5)) * shutter)

    def _swing(self, time: float) -> float:
        """Like time at first, but it turns back."""
        return math.sin(self._rate * time) / self._rate

    def tip(self, time: float) -> Plane:
        return self._joint(time) + _turn(self._angle + self._spin * self._swing(time))[:, 0] * self._length

    def _middle(self, time: float) -> Plane:
        return (self._joint(time) + self.tip(time)) / 2

    def over(self, below: Plane, time: float) -> Plane:
        """Draws into `below`."""
        middle, swing = self._middle(time), self._swing(time)
        start, end = (np.clip(middle + way * 0.6 * self._side, 0, below.shape[::-1]).astype(int) for way in (-1, 1))
        if (part := below[start[1] : end[1], start[0] : end[0]]).size:
            matrix = _turn(self._angle + self._spin * swing) @ (np.eye(2) + self._shear * swing)
            sprite = self._sprite.copy()
            sprite[..., 0] += self._creases * swing
            placing = np.column_stack([matrix, middle - start - matrix.sum(1) * self._side / 2])
            drawn = cv2.warpAffine(sprite, placing, part.shape[::-1], flags=cv2.INTER_CUBIC)
            part += (drawn[..., 0] - part) * drawn[..., 1].clip(0, 1)
        return below


def make_figure(rng: np.random.Generator, pictures: Pictures, side: int, speed: float, shutter: float) -> list[Limb]:
    """Its parts, from back to front, somewhere in a square shot of `side` pixels."""
    cloth, height = pictures.patch(rng, 192), side / 16 * 5 ** rng.random()
    place, velocity = rng.uniform(0.1, 0.9, 2) * side, rng.normal(0, speed * rng.uniform(0.1, 0.9), 2)
    speed *= rng.uniform(0.1, 0.9)

    def hip(time: float) -> Plane:
        return place + velocity * time

    body = Limb(rng, cloth, hip, (height, height * rng.uniform(0.2, 0.55)), 0.3 * speed, shutter)
    parts = [body]
    for _ in range(rng.integers(5)):
        joint: Joint = hip if rng.random() < 0.5 else body.tip
        girth = height * rng.uniform(0.04, 0.18)
        for taper in (1, 0.75):
            limb = Limb(rng, cloth, joint, (height * rng.uniform(0.5, 0.9), max(girth * taper, 1.5)), speed, shutter)
            parts.insert(int(rng.integers(len(parts) + 1)), limb)
            joint = limb.tip
    return parts
