"""Score V3 on your footage: reduce it or drop frames, remake it, and compare with the original.

Prints luma PSNR, its gain over a dissolve with a Lanczos enlargement, and sharpness (1 is the original's).
"""

import argparse
from pathlib import Path

from v3_plugin.cli.flags import whole_number
from v3_plugin.errors import SettingsError
from v3_plugin.settings import DEVICES, QUALITIES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clips", metavar="CLIP", nargs="+", type=Path, help="a movie, a sequence or a folder of frames")
    parser.add_argument("--space", type=whole_number(1), default=4, help="reduce by this factor (default: 4)")
    parser.add_argument("--time", type=whole_number(1), default=2, help="keep one frame in this many (default: 2)")
    parser.add_argument("--length", type=whole_number(1), default=50, help="frames to take of each clip (default: 50)")
    parser.add_argument("--quality", choices=QUALITIES, default="standard", help="default: standard")
    parser.add_argument("--model", type=Path, help="weights to use in place of the quality's own")
    parser.add_argument("--device", choices=DEVICES, default="auto", help="default: auto")


def run(args: argparse.Namespace) -> None:
    if args.space == args.time == 1:
        raise SettingsError("With --space 1 and --time 1 nothing is remade; raise one of them.")
    from v3_plugin.training.protocols import Protocol, Score, dissolve_and_lanczos, read_clip, score, v3_method

    def show(name: object, ours: Score, plain: Score) -> None:
        print(f"{ours.psnr:6.2f} dB  gain {ours.psnr - plain.psnr:+.2f} dB  sharpness {ours.sharpness:.2f}  {name}")

    methods, rows = (v3_method(args.quality, args.device, args.model), dissolve_and_lanczos), []
    for path in args.clips:
        clip = read_clip(path, args.length)
        rows.append([score(clip, Protocol(args.space, args.time), method) for method in methods])
        show(path, *rows[-1])
    show("mean", *map(Score.mean, zip(*rows, strict=True)))
