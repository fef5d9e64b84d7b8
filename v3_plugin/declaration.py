"""How a setting is declared, and how a value of each kind is checked."""

import re
from dataclasses import dataclass
from enum import Enum
from os import PathLike, fspath
from typing import Any

from v3_plugin.errors import SettingsError
from v3_plugin.timing import (
    MAX_LENGTH,
    Curve,
    FrameList,
    Number,
    exact_rate,
    format_number,
    parse_curve,
    read_curve_file,
    to_number,
)
from v3_plugin.view import check_size


class Kind(Enum):
    """The type of a setting's value, which decides its widget."""

    NUMBER = "number"
    RATE = "rate"
    POINT = "point"
    SIZE = "size"
    RANGE = "range"
    FRAMES = "frames"
    CHOICE = "choice"
    FILE = "file"
    TEXT = "text"
    SWITCH = "switch"


_PAIRS = {
    Kind.POINT: (r"([^,]+),([^,]+)", "x and y, such as 0.5,0.5"),
    Kind.SIZE: (r"(\d+) ?[xX\N{MULTIPLICATION SIGN}] ?(\d+)", "a width and height, such as 1920x1080"),
    Kind.RANGE: (r"(-?\d+)(?: ?- ?(-?\d+))?", "a range of whole frames, such as 1001-1096"),
}


@dataclass(frozen=True)
class Setting:
    """What a front end needs to know to offer one setting."""

    label: str
    kind: Kind
    help: str
    limits: tuple[float, float] | None = None
    """What is accepted, ends included: for each key of a curve, and for each half of a pair."""
    display_range: tuple[float, float] | None = None
    """What a slider spans."""
    choices: tuple[str, ...] = ()
    keyable: bool = False
    group: str | None = None
    """Of the settings in one group, at most one may be given."""
    default: Any = None
    """What a control starts at: the field's default, unless declared. None depends on the footage."""
    name: str = ""
    """The field of `Settings`."""

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def check(self, value: object) -> object:
        """`value`, which may be typed text, in the form that `Settings` holds. Errors start with the label."""
        try:
            return self._convert(value)
        except SettingsError as error:
            raise SettingsError(f"{self.label}: {error}") from error

    def _convert(self, value: object) -> object:
        if self.kind is Kind.CHOICE:
            if (choice := str(value).strip().lower()) not in self.choices:
                raise SettingsError(f"{value!r} is not one of {', '.join(self.choices)}.")
            return choice
        if self.kind is Kind.TEXT:
            return str(value)
        if self.kind is Kind.SWITCH:
            if (word := str(value).strip().lower()) not in ("true", "false"):
                raise SettingsError(f"{value!r} is not true or false.")
            return word == "true"
        if self.kind is Kind.FILE:
            if not isinstance(value, str | PathLike) or not fspath(value):
                raise SettingsError(f"{value!r} is not a file name.")
            return fspath(value)
        if self.kind is Kind.FRAMES:
            return FrameList.parse(",".join(map(str, value)) if isinstance(value, list | tuple) else str(value))
        if self.kind in _PAIRS:
            return self._pair(value)
        if self.kind is Kind.RATE:
            return exact_rate(self._limited(to_number(value)))
        if not self.keyable:
            return float(self._limited(to_number(value)))
        curve = _curve(value)
        self._limited(min(curve.values))
        self._limited(max(curve.values))
        return curve

    def _pair(self, value: object) -> tuple[float, float]:
        pattern, wanted = _PAIRS[self.kind]
        if isinstance(value, str) and (match := re.fullmatch(pattern, value.strip())):
            value = match[1], match[2] or match[1]
        if not isinstance(value, tuple | list) or len(value) != 2:
            raise SettingsError(f"{value!r} is not {wanted}.")
        a, b = (self._limited(to_number(half)) for half in value)
        if self.kind is Kind.POINT:
            return float(a), float(b)
        if a % 1 or b % 1:
            raise SettingsError(f"{value!r} is not {wanted}.")
        if self.kind is Kind.SIZE:
            check_size(int(a), int(b), "the output")
        elif not 0 <= b - a < MAX_LENGTH:
            raise SettingsError(f"{a}-{b} must rise, and span {MAX_LENGTH:,} frames at most.")
        return int(a), int(b)

    def _limited(self, number: Number) -> Number:
        if self.limits and not self.limits[0] <= float(number) <= self.limits[1]:
            low, high = map(format_number, self.limits)
            raise SettingsError(f"{format_number(number)} is out of range; give a number from {low} to {high}.")
        return number


def _curve(value: object) -> Curve:
    if isinstance(value, Curve):
        return value
    if isinstance(value, PathLike):
        return read_curve_file(value)
    return parse_curve(value) if isinstance(value, str) else Curve.constant(to_number(value))
