"""Retime and zoom a movie or an image sequence.

For example: v3 render plate.####.exr slow.####.exr --speed 0.25 --zoom 1.5
"""

import argparse
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from v3_plugin.cli.flags import INPUT_HELP, add_settings, read_settings
from v3_plugin.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=INPUT_HELP)
    parser.add_argument("output", metavar="OUTPUT", help="a movie (slow.mov) or a sequence (slow.####.exr)")
    add_settings(parser)


def run(args: argparse.Namespace) -> None:
    render(args.input, args.output, read_settings(args))


def render(source: str, destination: str, settings: Settings) -> None:
    """Run a job under a progress bar, and say what it wrote."""
    from tqdm import tqdm

    from v3_plugin.render.job import render_files

    started = time.monotonic()
    # The bar is drawn only on a terminal and is wiped at the end, so that logs and errors stay clean.
    with showing_notes(), tqdm(desc="Rendering", unit="frame", leave=False, disable=None, dynamic_ncols=True) as bar:

        def show(done: int, total: int) -> None:
            if not done:
                bar.reset(total)
            bar.update(done - bar.n)

        result = render_files(source, destination, settings, show)
    frames, (width, height) = result.frames, result.size
    count = f"{len(frames)} frames ({frames[0]} to {frames[-1]})" if len(frames) > 1 else f"frame {frames[0]}"
    if result.kept:
        count += f", {result.kept} kept from an earlier run"
    seconds = time.monotonic() - started
    try:
        print(f"Wrote {destination}: {count}, {width}x{height}, in {seconds:.1f} s on {result.device}.", flush=True)
    except BrokenPipeError:  # The job is done though nobody listens. Python would try the line again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def showing_notes() -> Iterator[None]:
    """Print logged warnings: at once to someone watching, else only on success, so that a failure is one line."""
    from tqdm import tqdm

    held: list[str] = []

    def flush() -> None:
        while held:
            tqdm.write(f"v3: note: {held.pop(0)}", sys.stderr)

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            held.append(record.getMessage())
            if sys.stderr.isatty():
                flush()

    logger, notes = logging.getLogger("v3_plugin"), Notes(logging.WARNING)
    logger.addHandler(notes)
    try:
        yield
    finally:
        logger.removeHandler(notes)
    flush()
