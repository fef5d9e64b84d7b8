"""One training step, shared among processes. Its batch depends only on the seed and the step, so resuming is exact."""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, default_collate

from v3_plugin.errors import ModelError, V3Error
from v3_plugin.field.paper.network import PaperNetwork
from v3_plugin.field.paper.reference import Lattice, field_values
from v3_plugin.training.paper.examples import Example, Take, make_example
from v3_plugin.training.paper.recipes import Recipe
from v3_plugin.training.paper.team import Team


class Takes(Protocol):
    digest: str
    """Names the data."""

    def take(self, rng: np.random.Generator, seed: int, number: int, validating: bool) -> Take: ...


class Examples(Dataset[Example | V3Error]):
    def __init__(self, takes: Takes, recipe: Recipe, seed: int, validating: bool) -> None:
        self._takes, self._recipe, self._seed, self._validating = takes, recipe, seed, validating

    def __getitem__(self, numbers: list[int]) -> Example | V3Error:
        """The examples as one. An error is returned, since a worker would bury its message in a traceback."""
        try:
            joined: Example = default_collate([self._example(number) for number in numbers])
        except V3Error as error:
            return error
        return joined

    def _example(self, number: int) -> Example:
        rng = np.random.default_rng((self._seed, number, self._validating))
        return make_example(self._takes.take(rng, self._seed, number, self._validating), self._recipe, rng)


def errors_of(network: PaperNetwork, batch: Example) -> Tensor:
    """Examples x gaps x times x the rest."""
    values = field_values(network.frequencies, network.projection(), network(*batch.inputs), batch.lattice)
    return (values - batch.wanted).flatten(3)


class Trainer:
    def __init__(self, recipe: Recipe, takes: Takes, seed: int, team: Team, workers: int = 0) -> None:
        """`workers` is the number of processes that prepare this one's examples."""
        self.recipe, self.step = recipe, 0
        self.record: dict[str, float] = {}
        """The best validation score so far, and its step."""
        self.network = PaperNetwork.untrained(recipe.shape, seed).to(team.device)
        self._takes, self._seed, self._team, self._workers = takes, seed, team, workers
        self._chunks: Iterator[Example] | None = None
        inner: list[Tensor] = []
        rest: list[Tensor] = []
        for name, value in self.network.named_parameters():
            is_inner = value.ndim == 2 and not {"head", "reach", "frequencies"} & set(name.split("."))
            (inner if recipe.muon_rate and is_inner else rest).append(value)
        self.optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(rest, recipe.rate, fused=True)]
        if inner:
            self.optimisers.append(torch.optim.Muon(inner, recipe.muon_rate, weight_decay=0.02))

    def _own_chunks(self, first: int, count: int) -> list[list[int]]:
        """The numbers of this process's share of `count` examples."""
        own, size = range(first + self._team.rank, first + count, self._team.size), self.recipe.chunk
        return [list(own[start : start + size]) for start in range(0, len(own), size)]

    def _load(self, chunks: Iterator[list[int]], validating: bool) -> Iterator[Example]:
        examples = Examples(self._takes, self.recipe, self._seed, validating)
        context = "spawn" if self._workers else None  # Decoders' threads do not survive a fork.
        loader = DataLoader(examples, None, sampler=chunks, num_workers=self._workers, multiprocessing_context=context)
        device = self._team.device
        for batch in loader:
            if isinstance(batch, V3Error):
                raise batch
            inputs, lattice, wanted = batch
            on_device = Lattice(*(part.to(device) for part in lattice))
            yield Example([part.to(device) for part in inputs], on_device, wanted.to(device))

    def advance(self) -> float:
        """Take one step, and return its mean absolute error."""
        recipe, network = self.recipe, self.network
        if self._chunks is None:
            firsts = range(self.step * recipe.batch, recipe.steps * recipe.batch, recipe.batch)
            self._chunks = self._load((own for first in firsts for own in self._own_chunks(first, recipe.batch)), False)
        if network.raft is not None:
            network.raft.requires_grad_(self.step >= recipe.steps - round(recipe.steps * recipe.raft_share))
        network.zero_grad()
        total = torch.zeros((), device=self._team.device)
        for _ in self._own_chunks(0, recipe.batch):
            loss = errors_of(network, next(self._chunks)).abs().mean((1, 2, 3)).sum() / recipe.batch
            loss.backward()
            total += loss.detach()
        self._team.add_up([total, *(value.grad for value in network.parameters() if value.grad is not None)])
        if not torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
            raise ModelError(f"Training broke down at step {self.step + 1}; the best weights so far are kept.")
        pace = min(1, (self.step + 1) / (recipe.warm_up + 1)) * (1 + math.cos(math.pi * self.step / recipe.steps)) / 2
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * pace
            optimiser.step()
        self.step += 1
        return total.item()

    @torch.no_grad()
    def validate(self) -> float:
        """The mean PSNR of RGB, in dB, over examples that are never trained on."""
        total = torch.zeros((), device=self._team.device)
        for batch in self._load(iter(self._own_chunks(0, self.recipe.checks)), True):
            total -= 10 * (errors_of(self.network, batch).square().mean((1, 2, 3)) + 1e-6).log10().sum()
        self._team.add_up([total])
        return total.item() / self.recipe.checks
