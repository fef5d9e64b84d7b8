"""Scrub a shot in the panel."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT")


def run(args: argparse.Namespace) -> None:
    raise NotImplementedError
