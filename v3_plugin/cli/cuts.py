"""List the cuts and duplicates of a shot, with any settings applied.

For example: v3 cuts reel.mov --not-cuts 48
"""

import argparse
import math
from dataclasses import replace

from v3_plugin.cli.flags import INPUT_HELP, add_settings, read_settings
from v3_plugin.timing import FrameList


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=INPUT_HELP)
    add_settings(parser)


def run(args: argparse.Namespace) -> None:
    from tqdm import trange

    from v3_plugin.render.job import open_source
    from v3_plugin.render.opening import chosen_model, shot_for
    from v3_plugin.shot.cache import Cache
    from v3_plugin.shot.shot import default_memory

    settings = replace(read_settings(args), device="cpu")
    model = chosen_model(settings)
    cuts, duplicates = [], []
    with open_source(args.input, settings) as footage:
        # Duplicates are listed even where they are kept, and the cuts are those that a render would find.
        cache = Cache(default_memory(footage.layout, model))
        with (
            shot_for(footage, settings, model, cache) as shot,
            shot_for(footage, replace(settings, duplicates="replace"), model, cache) as replacing,
        ):
            for index in trange(len(footage.times), desc="Looking", unit="frame", leave=False, disable=None):
                if (time := shot.cut_time(index)) is not None:
                    cuts.append(math.floor(time))
                if replacing.is_replaced(index):
                    duplicates.append(round(footage.times[index]))
    for name, frames in (("Cuts", cuts), ("Duplicates", duplicates)):
        print(f"{name}: {str(FrameList((frame, frame) for frame in frames)) or 'none'}")
