"""Amounts of memory as people write them. Standard library only."""

import math
import re
from collections.abc import Mapping

from v3_plugin.errors import SettingsError

_UNITS = {"M": 2**20, "G": 2**30, "T": 2**40}


def read_amount(environment: Mapping[str, str], name: str) -> int | None:
    """The bytes that a variable gives, or None where it is unset or empty."""
    text = environment.get(name, "").strip()
    amount = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) ?([MGT])(?:I?B)?", text.upper())
    if text and not (amount and float(amount[1])):
        raise SettingsError(f"{name} is {text!r}; give an amount with its unit, such as 8G or 512M.")
    return int(float(amount[1]) * _UNITS[amount[2]]) if amount else None


def megabytes(size: int) -> str:
    return f"{math.ceil(size / _UNITS['M'])}M"
