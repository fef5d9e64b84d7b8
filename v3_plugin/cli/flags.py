"""Flags, and their table in the manual, generated from the settings' declaration."""

import argparse
from collections.abc import Callable

from v3_plugin.cli.timeline import add_timeline_flags, with_typed
from v3_plugin.declaration import Kind, Setting
from v3_plugin.settings import SETTINGS, Settings
from v3_plugin.settings_file import load_settings
from v3_plugin.timing import format_number

INPUT_HELP = "a movie, a sequence (plate.####.exr) or a folder of frames"
CURVE_HELP = (
    "K is a number (0.25, 1/3, 25%), keys joined by straight lines (1025:1,1041:0.25), "
    "a Nuke curve, or a text file with a frame and a value on each line."
)
_PLACEHOLDERS = {
    Kind.NUMBER: "N",
    Kind.RATE: "RATE",
    Kind.POINT: "X,Y",
    Kind.SIZE: "WxH",
    Kind.RANGE: "A-B",
    Kind.FRAMES: "LIST",
    Kind.FILE: "FILE",
    Kind.TEXT: "TEXT",
}


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", CURVE_HELP)
    group.add_argument("--settings", metavar="FILE", help="A file that `v3 settings` wrote. Other flags override it.")
    for setting in SETTINGS:
        default = f" Default: {_default(setting)}." if _default(setting) else ""
        text = f"{setting.label}. {setting.help}{default}".replace("%", "%%")
        if setting.kind is Kind.SWITCH:
            group.add_argument(setting.flag, action=argparse.BooleanOptionalAction, help=text)
        else:
            group.add_argument(setting.flag, metavar=_placeholder(setting), help=text)
    add_timeline_flags(parser)


def read_settings(args: argparse.Namespace) -> Settings:
    from v3_plugin.cli.render import showing_notes

    typed = {setting.name: getattr(args, setting.name) for setting in SETTINGS}
    saved = Settings() if args.settings is None else load_settings(args.settings)
    # An empty flag unsets what the file sets. Anywhere else it is more likely an unset shell variable.
    blank = [name for name, text in typed.items() if text == "" and getattr(Settings, name) is None]
    unset = [name for name in blank if getattr(saved, name) is not None]
    given = {name: text for name, text in typed.items() if text is not None and name not in unset}
    with showing_notes():
        return with_typed(saved.overridden(dict.fromkeys(unset)), given, args)


def whole_number(least: int) -> Callable[[str], int]:
    """The type of a flag that counts something."""

    def convert(text: str) -> int:
        if not (text.isdecimal() and int(text) >= least):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return convert


def settings_table() -> str:
    """The table in docs/render.md."""
    rows = ["| Flag | Label | Default | Accepts | Meaning |", "|---|---|---|---|---|"]
    for setting in SETTINGS:
        if setting.kind is Kind.SWITCH:
            flag = f"{setting.flag}`, `--no-{setting.flag[2:]}"
        else:
            flag = setting.flag if setting.choices else f"{setting.flag} {_placeholder(setting)}"
        accepts = ", ".join(setting.choices) or " to ".join(map(format_number, setting.limits or ()))
        rows.append(f"| `{flag}` | {setting.label} | {_default(setting)} | {accepts} | {setting.help} |")
    return "\n".join(rows)


def _placeholder(setting: Setting) -> str:
    return "K" if setting.keyable else "|".join(setting.choices) or _PLACEHOLDERS[setting.kind]


def _default(setting: Setting) -> str:
    if isinstance(setting.default, bool):
        return "on" if setting.default else "off"
    parts = setting.default if isinstance(setting.default, tuple) else (setting.default,)
    return ",".join(format_number(part) if isinstance(part, float) else str(part) for part in parts if part is not None)
