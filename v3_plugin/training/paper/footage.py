"""Takes from high-frame-rate footage, read from its files as they are needed."""

import math
import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np

from v3_plugin.errors import MediaError
from v3_plugin.media.formats import MOVIE_SUFFIXES, STILL_FORMATS
from v3_plugin.training.paper.examples import Take
from v3_plugin.training.paper.recipes import Recipe
from v3_plugin.training.protocols import open_clip

VALIDATION_FOLDERS = {"val", "valid", "validation"}
TEST_FOLDERS = {"test"}
HELD_OUT = 20
"""Without a validation folder, one clip in this many is held out."""


class _Entry(NamedTuple):
    path: Path
    starts: int
    """Frames at which a take can start."""


def _clips_in(folder: Path) -> Iterator[Path]:
    """Every movie, and every folder of frames, in a fixed order."""
    for place, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if name[0] != "." and name.lower() not in TEST_FOLDERS)
        files = [Path(place, name) for name in sorted(names) if name[0] != "."]
        yield from (file for file in files if file.suffix.lower() in MOVIE_SUFFIXES)
        if sum(file.suffix.lower() in STILL_FORMATS for file in files) > 1:
            yield Path(place)


class FootageTakes:
    def __init__(self, folder: Path, recipe: Recipe) -> None:
        self._recipe, self._length = recipe, (recipe.shape.frames - 1) * recipe.stride + 1
        side, entries, described = math.ceil(recipe.patch * recipe.scales[1]), [], []
        self.left_out: list[Path] = []
        """Clips that are too short or too small."""
        for path in _clips_in(folder):
            with open_clip(path) as clip:
                if len(clip) < self._length or min(clip[0].shape[:2]) < side:
                    self.left_out.append(path)
                    continue
                entries.append(_Entry(path, len(clip) - self._length + 1))
                described.append((path.relative_to(folder).as_posix(), len(clip), clip[0].shape))
        named = [e for e in entries if VALIDATION_FOLDERS & {part.lower() for part in e.path.relative_to(folder).parts}]
        self.validation = named or entries[::-HELD_OUT]
        held = set(self.validation)
        self.training = [entry for entry in entries if entry not in held]
        if not self.training:
            raise MediaError(
                f"{folder} holds no clip to train on besides those to validate on; give two or more movies or folders "
                f"of frames, each of at least {self._length} frames and {side} pixels a side."
            )
        self.digest = sha256(repr(described).encode()).hexdigest()

    def take(self, rng: np.random.Generator, seed: int, number: int, validating: bool) -> Take:
        """Every frame is as likely as any other to start it. It is turned, mirrored and reversed at random."""
        recipe, entries = self._recipe, self.validation if validating else self.training
        starts = np.array([entry.starts for entry in entries])
        entry = entries[rng.choice(len(entries), p=starts / starts.sum())]
        first, side = int(rng.integers(entry.starts)), round(recipe.patch * rng.uniform(*recipe.scales))
        with open_clip(entry.path) as clip:
            top, left = (rng.integers(size - side + 1) for size in clip[first].shape[:2])
            crops = (frame[top : top + side, left : left + side] for frame in clip[first : first + self._length])
            truths = np.stack([np.rint(crop.clip(0, 1) * 255).astype(np.uint8) for crop in crops])
        truths = np.rot90(np.flip(truths, tuple(np.flatnonzero(rng.random(2) < 0.5))), int(rng.integers(4)), (1, 2))
        times = [index / recipe.stride for index in range(1, recipe.stride)]
        return Take.of(np.ascontiguousarray(truths), times, recipe.patch, recipe)
