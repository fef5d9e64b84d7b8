"""One training step. The batch at each step depends only on the seed and the step, so a resumed run is exact."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from v3_plugin.field import reference
from v3_plugin.field.network import Network
from v3_plugin.motion.flow import FlowSettings
from v3_plugin.training.examples import Example, Points, make_example
from v3_plugin.training.pictures import Pictures
from v3_plugin.training.recipes import Recipe

BATCH = 4
POOL = 600
"""A step takes one new example and the rest from this many recent ones, since making one costs more than using it."""
MUON_RATE, ADAM_RATE = 0.01, 0.004
WARM_UP = 50
MADE_WEIGHT, TEMPORAL_MADE_WEIGHT = 0.2, 0.7
"""How much pictures between frames count, against those on frames."""


def _joined(parts: Sequence[Any], device: torch.device) -> Any:  # noqa: ANN401  (a tensor, or any nest of them)
    """Examples as one, each tensor joined along its first axis."""
    if isinstance(parts[0], Tensor):
        return torch.cat(list(parts)).to(device)
    return type(parts[0])(*(_joined(column, device) for column in zip(*parts, strict=True)))


def loss_of(network: Network, batch: Example) -> Tensor:
    """The square root of each picture's RMS error, averaged: like mean PSNR, it is not ruled by the few hardest."""
    voxels = reference.Voxels(network(batch.features, padding=1), *batch.terms.chunk(3, -1))

    def errors(points: Points) -> Tensor:
        detail = reference.field_values(network.frequencies, network.mixing, voxels.latents, points.at, points.optics)
        value, low, high = points.filtered.chunk(3, -1)
        values = reference.add_field((value, low, high), batch.pixels, points.at, voxels, detail, points.slack)
        return (values[..., 0] - points.truth) * points.share

    def cost(error: Tensor) -> Tensor:
        return (error.square().mean(-1) + 1e-5).pow(0.25).mean()

    weight = TEMPORAL_MADE_WEIGHT if network.shape.temporal else MADE_WEIGHT
    return cost(errors(batch.real)) + weight * cost(errors(batch.made).unflatten(0, (-1, 2)).sum(1))


class Trainer:
    def __init__(self, recipe: Recipe, flow: FlowSettings, pictures: Pictures, seed: int, device: torch.device) -> None:
        self.recipe, self.seed, self.step = recipe, seed, 0
        self.network = Network.untrained(recipe.shape, seed).to(device)
        self.record: dict[str, float] = {}
        self._device = device
        self._example = lru_cache(2 * POOL)(partial(make_example, pictures, recipe.shape, flow))
        network = self.network
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Muon([network.stem, *network.body], MUON_RATE, weight_decay=0.02),
            torch.optim.Adam([network.head, network.mixing, network.frequencies], ADAM_RATE, betas=(0.9, 0.99)),
        ]

    def advance(self) -> float:
        """Take one step, and return its loss."""
        newest = self.step + BATCH
        recent = np.random.default_rng((self.seed, self.step, 1)).choice(min(newest, POOL), BATCH - 1, replace=False)
        numbers = [newest, *(newest - 1 - recent).tolist()]
        loss = loss_of(self.network, _joined([self._example((self.seed, number)) for number in numbers], self._device))
        self.network.zero_grad()
        loss.backward()
        pace = min(1, (self.step + 1) / WARM_UP) * (1 - self.step / self.recipe.steps)
        for optimiser, rate in zip(self.optimisers, (MUON_RATE, ADAM_RATE), strict=True):
            optimiser.param_groups[0]["lr"] = rate * pace
            optimiser.step()
        self.step += 1
        return loss.item()
