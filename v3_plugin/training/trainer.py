"""One training step. The batch at each step depends only on the seed and the step, so a resumed run is exact."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from v3_plugin.errors import ModelError
from v3_plugin.field import reference
from v3_plugin.field.model import PLANES_PER_NEIGHBOUR, Model, Shape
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
TUNING_PACE = 0.1
"""Of those rates, when training starts from trained weights."""
MADE_WEIGHT, TEMPORAL_MADE_WEIGHT = 0.2, 0.5
"""How much pictures between frames count, against those on frames."""


def joined(parts: Sequence[Any], device: torch.device) -> Any:  # noqa: ANN401  (a tensor, or any nest of them)
    """Examples as one, each tensor joined along its first axis."""
    if isinstance(parts[0], Tensor):
        return torch.cat(list(parts)).to(device)
    return type(parts[0])(*(joined(column, device) for column in zip(*parts, strict=True)))


def recent_examples(seed: int, step: int) -> list[tuple[int, int]]:
    """The seeds of a step's examples."""
    newest = step + BATCH
    recent = np.random.default_rng((seed, step, 1)).choice(min(newest, POOL), BATCH - 1, replace=False)
    return [(seed, number) for number in (newest, *(newest - 1 - recent).tolist())]


def picture_cost(errors: Tensor, floor: float = 2e-6) -> Tensor:
    """The square root of each picture's RMS error, averaged: like mean PSNR, it is not ruled by the few hardest."""
    return (errors.square().mean(-1) + floor).pow(0.25).mean()


def step_optimisers(optimisers: Sequence[torch.optim.Optimizer], step: int, steps: int) -> None:
    """At rates that rise quickly to the optimisers' own and then fall to nothing."""
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * min(1, (step + 1) / WARM_UP) * (1 - step / steps)
        optimiser.step()


def loss_of(network: Network, batch: Example) -> Tensor:
    voxels = reference.Voxels(network(batch.features, padding=1), *batch.terms.chunk(3, -1))

    def errors(points: Points) -> Tensor:
        detail = reference.field_values(network.frequencies, network.mixing, voxels.latents, points.at, points.optics)
        value, low, high = points.filtered.chunk(3, -1)
        values = reference.add_field((value, low, high), batch.pixels, points.at, voxels, detail, points.slack)
        return (values[..., 0] - points.truth) * points.share

    weight = TEMPORAL_MADE_WEIGHT if network.shape.temporal else MADE_WEIGHT
    return picture_cost(errors(batch.real)) + weight * picture_cost(errors(batch.made).unflatten(0, (-1, 2)).sum(1))


@torch.no_grad()
def _take_over(network: Network, model: Model) -> None:
    """Copy a model's weights. It may lack the gate or see fewer neighbours; what it lacks starts with no say."""
    shape, old = network.shape, model.shape
    if (
        not isinstance(old, Shape)
        or old.neighbours > shape.neighbours
        or shape != replace(old, neighbours=shape.neighbours, gate=old.gate or shape.gate)
    ):
        raise ModelError("The weights to start from are of another shape; give some of the same quality.")
    tensors = {name: torch.from_numpy(value) for name, value in model.tensors.items()}
    own, neighbours = tensors["stem"].unflatten(1, (9, -1)).tensor_split([2], 2)
    sides = functional.pad(
        neighbours.unflatten(2, (2, -1)), (0, (shape.neighbours - old.neighbours) * PLANES_PER_NEIGHBOUR)
    )
    network.load_state_dict(tensors | {"stem": torch.cat([own, sides.flatten(2)], 2).flatten(1)}, strict=False)


class Trainer:
    def __init__(
        self,
        recipe: Recipe,
        flow: FlowSettings,
        pictures: Pictures,
        seed: int,
        device: torch.device,
        start: Model | None = None,
    ) -> None:
        self.steps, self.seed, self.step = recipe.steps, seed, 0
        self.network = Network.untrained(recipe.shape, seed).to(device)
        pace = TUNING_PACE if start else 1
        if start:
            _take_over(self.network, start)
        self._device = device
        self.record: dict[str, float] = {}
        self._example = lru_cache(2 * POOL)(partial(make_example, pictures, recipe.shape, flow))
        network = self.network
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Muon([network.stem, *network.body], pace * MUON_RATE, weight_decay=0.02),
            torch.optim.Adam([network.head, network.mixing, network.frequencies], pace * ADAM_RATE, betas=(0.9, 0.99)),
            torch.optim.Adam(network.gate.parameters(), ADAM_RATE, betas=(0.9, 0.99)),
        ]

    def advance(self) -> float:
        """Take one step, and return its loss."""
        examples = [self._example(seed) for seed in recent_examples(self.seed, self.step)]
        loss = loss_of(self.network, joined(examples, self._device))
        self.network.zero_grad()
        loss.backward()
        step_optimisers(self.optimisers, self.step, self.steps)
        self.step += 1
        return loss.item()

    def weights(self) -> bytes:
        return self.network.to_model().to_bytes()
