"""Train a model on shots generated from photographs.

Run the same command again to carry on after a stop. Use the result with `v3 render --model`.
"""

import argparse
from pathlib import Path

from v3_plugin.cli.flags import whole_number
from v3_plugin.settings import DEVICES, QUALITIES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", metavar="PHOTOS", type=Path, help="a folder of sharp photographs")
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="where the checkpoint and the weights go")
    parser.add_argument("--quality", choices=QUALITIES, default="standard", help="which model (default: standard)")
    parser.add_argument("--steps", type=whole_number(1), help="default: the quality's recipe")
    parser.add_argument("--seed", type=whole_number(0), default=0, help="default: 0")
    parser.add_argument("--device", choices=DEVICES, default="auto", help="default: auto")


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from v3_plugin.training.run import train

    with tqdm(desc="Training", unit="step", leave=False, disable=None, dynamic_ncols=True) as bar:

        def show(step: int, steps: int, loss: float) -> None:
            bar.total = steps
            bar.set_postfix_str(f"loss {loss:.4f}", refresh=False)
            bar.update(step - bar.n)

        options = {"steps": args.steps, "seed": args.seed, "device": args.device}
        weights = train(args.photos, args.folder, args.quality, **options, progress=show)
    print(f"Wrote {weights}.")
