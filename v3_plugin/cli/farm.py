"""Write a render as an Open Job Description template, in chunks of frames.

For example: v3 farm plate.####.exr slow.####.exr job.json --speed 0.25 --chunk 7
"""

import argparse
from pathlib import Path

from v3_plugin.cli.flags import INPUT_HELP, add_settings, read_settings, whole_number
from v3_plugin.cli.render import showing_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=INPUT_HELP)
    parser.add_argument("output", metavar="OUTPUT", help="a sequence (slow.####.exr) or a folder")
    parser.add_argument("template", metavar="TEMPLATE", type=Path, help="the file to write (job.json)")
    parser.add_argument(
        "--chunk", metavar="N", type=whole_number(1), help="frames in each task. Default: 10, or more in a long job."
    )
    add_settings(parser)


def run(args: argparse.Namespace) -> None:
    from v3_plugin.render.farm import write_template

    with showing_notes():
        job = write_template(args.template, args.input, args.output, read_settings(args), args.chunk)
    tasks = "1 task" if job.tasks == 1 else f"{job.tasks} tasks"
    print(f"Wrote {args.template}: frames {job.frames[0]} to {job.frames[-1]} in {tasks}, to run on {job.device}.")
