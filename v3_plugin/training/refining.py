"""Training the learned step in time, on generated shots whose picture is known between two frames."""

import math
import threading
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from v3_plugin.field.refiner import Evidence, Guesses, Refiner, gather, look_up
from v3_plugin.kernels.cpu import Cpu
from v3_plugin.motion.planes import reduce
from v3_plugin.shot.analysis import FLOW_SETTINGS, Analysis
from v3_plugin.shot.arrays import ArraySource
from v3_plugin.shot.cache import Cache
from v3_plugin.shot.frames import Frames
from v3_plugin.training.pictures import Pictures
from v3_plugin.training.scenes import Scene
from v3_plugin.training.trainer import ADAM_RATE, MUON_RATE, joined, picture_cost, recent_examples, step_optimisers

SIDE, GRID = 288, 72


class Example(NamedTuple):
    evidence: Evidence
    frames: Tensor
    """Bytes."""
    truth: Tensor
    """At every second pixel each way."""


def make_example(pictures: Pictures, seed: tuple[int, int]) -> Example:
    rng = np.random.default_rng(seed)
    scene = Scene(rng, pictures, SIDE, math.exp(rng.uniform(*np.log((3, 28)))), figures=1.6, jolt=0.15)
    share = float(np.clip(rng.normal(0.5, 0.2), 0.05, 0.95))
    earlier, later, truth = (np.rint(255 * scene.at(time - 0.5)).astype(np.uint8) for time in (0, 1, share))
    # A small frame is analysed at full size, with a cell for each pixel.
    side, flow_pixels = (GRID, GRID**2) if rng.random() < 0.2 else (SIDE, SIDE**2 // 10)
    frames = [reduce(frame / np.float32(255), (side, side))[..., None] for frame in (earlier, later)]
    flow, device = FLOW_SETTINGS["best"]._replace(full_size_pixels=flow_pixels), Cpu(threads=1)
    analysis = Analysis(Frames(ArraySource(frames, 0, False), Cache(2**30), threading.Event()), flow, device)
    guides = [analysis.guide(index, analysis.flow_size) for index in (0, 1)]
    evidence = gather(device, analysis.whole_paths(0), guides, analysis.size, share)
    evidence = evidence._replace(guides=functional.interpolate(evidence.guides, 2 * GRID))
    return Example(
        evidence, torch.from_numpy(np.stack([earlier, later]))[None], torch.from_numpy(truth[::2, ::2].copy())[None]
    )


def draw(guesses: Guesses, frames: Tensor, share: Tensor) -> Tensor:
    """The guesses' average at every second pixel, as the sampler makes it but for the filter."""
    total, summed = 0 * share.sum(), 0 * share.sum()
    for side, part in enumerate((1 - share, share)):
        offsets, weights = (
            functional.interpolate(planes.flatten(1, 2), SIDE // 2, mode="bilinear")
            for planes in (
                guesses.offsets[:, :, 2 * side : 2 * side + 2] - 0.5 * GRID / SIDE,
                guesses.weights[:, :, side, None],
            )
        )
        values, beyond = look_up(frames[:, side, None], offsets.unflatten(1, (-1, 2)), (GRID, GRID))
        weight = weights * (part.view(-1, 1, 1, 1) / (1 + 2 * (beyond.detach() * SIDE / GRID + 0.5).relu() ** 2))
        total, summed = total + weight, summed + weight * values
    return (summed / total).mean(1)


class RefinerTrainer:
    def __init__(self, steps: int, pictures: Pictures, seed: int, device: torch.device) -> None:
        self.steps, self.seed, self.step, self._device = steps, seed, 0, device
        self.record: dict[str, float] = {}
        self._example = lru_cache(1200)(partial(make_example, pictures))
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            self.network = Refiner().to(device)
        named = dict(self.network.named_parameters())
        self._kernels = [named.pop(name) for name in list(named) if name.endswith("weight") and name != "head.weight"]
        # Muon takes matrices, so it works on views of the kernels.
        self._matrices = [torch.nn.Parameter(kernel.data.flatten(1)) for kernel in self._kernels]
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Muon(self._matrices, MUON_RATE, weight_decay=0.02),
            torch.optim.Adam(named.values(), ADAM_RATE, betas=(0.9, 0.99)),
        ]

    def advance(self) -> float:
        """Take one step, and return its loss."""
        batch = joined([self._example(seed) for seed in recent_examples(self.seed, self.step)], self._device)
        picture = draw(self.network(batch.evidence), batch.frames / 255, batch.evidence.share)
        loss = picture_cost((picture - batch.truth / 255).flatten(1), floor=5e-5)
        self.network.zero_grad()
        loss.backward()
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            matrix.grad = None if kernel.grad is None else kernel.grad.flatten(1)
        step_optimisers(self.optimisers, self.step, self.steps)
        self.step += 1
        return loss.item()

    def weights(self) -> bytes:
        return safetensors.torch.save(self.network.state_dict())
