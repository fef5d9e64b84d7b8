"""Retime and zoom film and video."""

import argparse
import io
import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module, metadata
from typing import NoReturn

from v3_plugin.errors import SettingsError, V3Error

COMMANDS = ("render", "preview", "settings", "timing", "cuts", "farm", "demo", "install", "doctor", "train", "evaluate")
"""Modules of this package."""


class _Stopped(KeyboardInterrupt):
    """Carries the number of the signal that asked us to stop."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message}; see `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A problem that the user can put right is one line on stderr."""
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: PTH123, SIM115  (a service may start us without one)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A file's name may not fit the console's encoding.
    try:
        with _stopping_cleanly():
            args = _parser().parse_args(_attach_negative_values(sys.argv[1:] if argv is None else argv))
            return args.run(args) or 0
    except _Stopped as stop:
        return _fail("stopped before the end.", 128 + stop.args[0])
    except MemoryError:
        return _fail("out of memory; close other programs, or ask for a smaller size.", 1)
    except V3Error as error:
        return _fail(str(error), 2 if isinstance(error, SettingsError) else 1)


def _parser() -> argparse.ArgumentParser:
    # Abbreviated flags would break people's scripts whenever a flag is added.
    parser = _Parser(prog="v3", description=__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"v3 {metadata.version('v3-plugin')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"v3_plugin.cli.{name}")
        text = module.__doc__ or ""
        command = commands.add_parser(name, help=text.partition("\n")[0], description=text, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _attach_negative_values(argv: Sequence[str]) -> list[str]:
    """Turn `--speed -1/2` into `--speed=-1/2`, since argparse takes such a value for a flag."""
    joined: list[str] = []
    for word in argv:
        if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-\.?\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """Raise Ctrl-C, SIGTERM and a hang-up as an exception, so that temporary files are removed on the way out."""
    stopping = False

    def stop(number: int, _: object) -> None:
        nonlocal stopping
        if not stopping:  # A second signal must not cut the clean-up short.
            stopping = True
            raise _Stopped(number)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _fail(message: str, status: int) -> int:
    with suppress(OSError):  # After a hang-up there is no terminal to tell.
        print("v3:", *message.splitlines(), file=sys.stderr)
    return status
