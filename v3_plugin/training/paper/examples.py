"""Training examples: a reduced patch of a few frames, and the true picture on a lattice of places and times."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from v3_plugin.field import psf, reference
from v3_plugin.field.paper.flows import dis_flows
from v3_plugin.field.paper.reference import Lattice
from v3_plugin.motion.planes import Plane
from v3_plugin.training.paper.recipes import Recipe
from v3_plugin.training.resize import reduce_to_bytes


class Take(NamedTuple):
    """A square part of a shot, as it is and as the model is given it."""

    truths: Plane
    """Pictures x rows x columns x RGB, in bytes: a frame, those at each of `times` after it, the next frame..."""
    times: Sequence[float]
    frames: Plane
    flows: Plane | None
    """For a model without RAFT."""

    @classmethod
    def of(cls, truths: Plane, times: Sequence[float], side: int, recipe: Recipe) -> "Take":
        given = truths[:: len(times) + 1].astype(np.float32) / 255
        frames = np.stack([reduce_to_bytes(frame, side, side) for frame in given])
        return cls(truths, times, frames, None if recipe.shape.raft else dis_flows(frames))


class Example(NamedTuple):
    inputs: list[Tensor]
    """The network's arguments."""
    lattice: Lattice
    wanted: Tensor
    """The true picture less a dissolve of the frames, laid out as `field_values` gives it."""


def make_example(take: Take, recipe: Recipe, rng: np.random.Generator) -> Example:
    """A patch of the take. Of the true pictures it keeps some rows, at random: two for every three of voxels."""
    patch, side = recipe.patch, take.frames.shape[1]
    step, (top, left) = side / take.truths.shape[1], rng.integers(side - patch + 1, size=2).tolist()

    def first_pixels(start: int) -> Plane:
        """The first true pixel at or after each of the patch's voxels."""
        return np.ceil((start + np.arange(patch) + 0.5) / step - 0.5).astype(int)

    rows = rng.choice(np.arange(*first_pixels(top)[[0, -1]]), 2 * patch // 3, replace=False)
    edges = first_pixels(left)[:, None]
    columns = edges[:-1] + np.arange(math.floor(recipe.scales[1])) % np.diff(edges, axis=0)
    y, x = (torch.from_numpy((pixels + 0.5) * step - 0.5).float() for pixels in (rows, columns))

    frames, times = torch.from_numpy(take.frames), [0.0, *take.times, 1.0]
    at = torch.cartesian_prod(y, x.flatten()).flip(1).expand(len(frames), -1, -1)
    value, low, high = reference.interpolate(frames, at)
    enlarged = value.clamp(low, high).view(len(frames), 1, len(y), *x.shape, 3)
    dissolve = enlarged[:-1].lerp(enlarged[1:], torch.tensor(times).view(-1, 1, 1, 1, 1))
    pictures = np.arange(len(frames) - 1)[:, None] * (len(times) - 1) + np.arange(len(times))
    truths = torch.from_numpy(take.truths[:, rows][:, :, columns][pictures]) / 255

    optics = torch.tensor([[psf.optics(step, step, time - later, True) for later in (0, 1)] for time in times])
    lattice = Lattice(y - top, x - left - torch.arange(patch - 1)[:, None], optics)
    window = ..., slice(top, top + patch), slice(left, left + patch), slice(None)
    inputs = [torch.from_numpy(part[window]) for part in (take.frames, take.flows) if part is not None]
    return Example(inputs, lattice, truths - dissolve)
