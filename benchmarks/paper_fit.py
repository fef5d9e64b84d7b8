"""Fit the paper's model, at full size, to one patch of one generated shot. Prints the error as it falls.

This shows that gradients reach through the whole model. RAFT has random weights, and stays as it is.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from v3_plugin.training.paper.examples import Take
from v3_plugin.training.paper.generated import GeneratedTakes
from v3_plugin.training.paper.recipes import RECIPES
from v3_plugin.training.paper.team import Team
from v3_plugin.training.paper.trainer import Trainer
from v3_plugin.training.run import torch_device


class OneTake:
    digest = ""

    def __init__(self, take: Take) -> None:
        self._take = take

    def take(self, *_: object) -> Take:
        return self._take


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--patch", type=int, default=16)
    parser.add_argument("--frames", type=int, default=4)
    args = parser.parse_args()

    recipe = RECIPES["paper"]._replace(steps=args.steps, batch=1, patch=args.patch, rate=3e-4, raft_share=0, checks=1)
    small = RECIPES["paper-small"]
    shot = small._replace(shape=replace(small.shape, frames=args.frames), patch=args.patch, scales=(4, 4))
    whole = GeneratedTakes(args.photos, shot).take(np.random.default_rng(0), 0, 1, True)
    take = Take.of(whole.truths[:, : 4 * args.patch, : 4 * args.patch], whole.times, args.patch, recipe)
    trainer = Trainer(recipe, OneTake(take), 0, Team(torch_device("auto")))
    print(f"{sum(value.numel() for value in trainer.network.parameters()):,} parameters")
    print(f"| Step | dB | Processor seconds |\n|---|---|---|\n| 0 | {trainer.validate():.2f} | |")
    while trainer.step < recipe.steps:
        trainer.advance()
        if trainer.step % max(recipe.steps // 6, 1) == 0:
            print(f"| {trainer.step} | {trainer.validate():.2f} | {time.process_time():.0f} |", flush=True)


if __name__ == "__main__":
    main()
