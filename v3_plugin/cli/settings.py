"""Save settings in a file, for `--settings`.

For example: v3 settings ramp.json --speed 1025:1,1041:0.25 --frames 1001-1200
"""

import argparse

from v3_plugin.cli.flags import add_settings, read_settings
from v3_plugin.settings_file import save_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the file to write (ramp.json)")
    parser.add_argument("--source", dest="input", metavar="INPUT", help="the footage that an .edl or .otio refers to")
    add_settings(parser)


def run(args: argparse.Namespace) -> None:
    save_settings(args.file, read_settings(args))
    print(f"Wrote {args.file}; use it with --settings.")
