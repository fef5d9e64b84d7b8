"""Train a model: a quality's own, on shots generated from photographs, or the paper's, on your footage.

Run the same command again to carry on after a stop. Use the result with `v3 render --model`.
"""

import argparse
import os
from pathlib import Path
from typing import Any

from v3_plugin.cli.flags import whole_number
from v3_plugin.errors import SettingsError
from v3_plugin.settings import DEVICES, QUALITIES

PAPER_RECIPES = "paper", "paper-large", "paper-small"
FOOTAGE_WORKERS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", type=Path, help="a folder of sharp photographs; for paper and paper-large, of footage"
    )
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="where the checkpoint and the weights go")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--quality", choices=QUALITIES, help="train this quality's model (default: standard)")
    which.add_argument(
        "--recipe", choices=(*PAPER_RECIPES, "refiner"), help="a size of the paper's model, or the learned step in time"
    )
    parser.add_argument("--start-from", metavar="FILE", type=Path, help="a quality's weights, to tune gently")
    parser.add_argument("--steps", type=whole_number(1), help="default: the recipe's")
    parser.add_argument("--seed", type=whole_number(0), default=0, help="default: 0")
    parser.add_argument("--device", choices=DEVICES, default="auto", help="default: auto")
    paper = parser.add_argument_group("for the paper's model")
    paper.add_argument("--raft", metavar="FILE", type=Path, help="RAFT's pretrained weights, as safetensors")
    paper.add_argument("--batch", type=whole_number(1), help="examples in a step, over all processes (published: 16)")
    paper.add_argument("--stride", type=whole_number(1), help="give the model one frame in this many (default: 8)")
    paper.add_argument("--check-every", type=whole_number(1), help="steps between checkpoints (default: the recipe's)")
    paper.add_argument("--workers", type=whole_number(0), help="processes that read footage for each that trains")


def run(args: argparse.Namespace) -> None:
    for name in ("raft", "batch", "stride", "check_every", "workers"):
        if args.recipe not in PAPER_RECIPES and getattr(args, name) is not None:
            raise SettingsError(f"--{name.replace('_', '-')} is for the paper's model; give --recipe, or leave it out.")
    if args.recipe and args.start_from:
        raise SettingsError("--start-from is for a quality's model; leave it or --recipe out.")
    from tqdm import tqdm

    from v3_plugin.training.run import train, train_refiner

    follows = os.environ.get("RANK", "0") != "0"
    with tqdm(desc="Training", unit="step", leave=False, disable=follows or None, dynamic_ncols=True) as bar:

        def show(step: int, steps: int, loss: float) -> None:
            bar.total = steps
            bar.set_postfix_str(f"loss {loss:.4f}", refresh=False)
            bar.update(step - bar.n)

        def tell(line: str) -> None:
            with bar.external_write_mode():
                print(line, flush=True)

        options = {"seed": args.seed, "device": args.device, "progress": show}
        weights: Path | None
        if args.recipe == "refiner":
            weights = train_refiner(args.data, args.folder, steps=args.steps, **options)
        elif args.recipe:
            weights = _train_paper(args, **options, tell=tell)
        else:
            weights = train(
                args.data, args.folder, args.quality or "standard", steps=args.steps, start=args.start_from, **options
            )
    if weights:
        print(f"Wrote {weights}.")


def _train_paper(args: argparse.Namespace, **options: Any) -> Path | None:  # noqa: ANN401
    from v3_plugin.kernels.cpu import core_count
    from v3_plugin.training.paper.recipes import RECIPES
    from v3_plugin.training.paper.run import train

    changes = {name: value for name in ("steps", "batch", "stride", "check_every") if (value := getattr(args, name))}
    recipe, workers = RECIPES[args.recipe]._replace(**changes), args.workers
    if recipe.generated and (args.stride or workers):
        raise SettingsError(f"The recipe {args.recipe} reads no footage; leave out --stride and --workers.")
    if workers is None:
        cores = core_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = 0 if recipe.generated else max(0, min(FOOTAGE_WORKERS, cores - 1))
    return train(args.data, args.folder, args.recipe, recipe, raft=args.raft, workers=workers, **options)
