"""Takes from shots that are generated from photographs, for training without footage."""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np

from v3_plugin.training.paper.examples import Take
from v3_plugin.training.paper.recipes import Recipe
from v3_plugin.training.pictures import Pictures
from v3_plugin.training.scenes import Scene

POOL = 300
USES = 6
"""Making a shot costs more than a step, so each gives this many examples, while it is among the `POOL` newest."""
SPEEDS = 0.15, 2.0
"""Voxels a frame."""


class GeneratedTakes:
    def __init__(self, photos: Path, recipe: Recipe) -> None:
        self._pictures, self._recipe = Pictures(photos), recipe
        self.digest = self._pictures.digest
        self._shot = lru_cache(POOL + 1)(self._make)

    def take(self, rng: np.random.Generator, seed: int, number: int, validating: bool) -> Take:
        if validating:
            return self._make(seed, number, True)
        return self._shot(seed, int(rng.integers(max(0, number // USES - POOL), number // USES + 8)), False)

    def _make(self, seed: int, number: int, validating: bool) -> Take:
        recipe, rng = self._recipe, np.random.default_rng((seed, number, validating, 1))
        side, scale = 2 * recipe.patch + 8, rng.uniform(*recipe.scales)
        scene = Scene(rng, self._pictures, round(side * scale), scale * math.exp(rng.uniform(*np.log(SPEEDS))))
        between, gaps = [rng.uniform(0.1, 0.5), rng.uniform(0.5, 0.9)], recipe.shape.frames - 1
        times = [*(frame + time for frame in range(gaps) for time in (0, *between)), gaps]
        greys = np.rint(np.stack([scene.at(time - gaps / 2) for time in times]) * 255).astype(np.uint8)
        # Scenes are grey, so each level is given a tint.
        levels = np.linspace(0, 1, 256)[:, None]
        tints = rng.normal(0, 0.2 * rng.random(), 3) * np.sin(levels * rng.uniform(0, 9, 3) + rng.uniform(0, 7, 3))
        palette = np.rint(np.clip(levels + tints * np.sin(np.pi * levels), 0, 1) * 255).astype(np.uint8)
        return Take.of(palette.take(greys, 0), between, side, recipe)
