"""Numbers as people type them, kept exact."""

import re
import reprlib
from fractions import Fraction
from numbers import Rational, Real

from v3_plugin.errors import SettingsError

Number = Fraction | float
"""Text and integers become exact fractions. A float stays a float, because its last digits mean nothing."""

MAX_FRAME = 10**9
"""The largest size of any number. Up to here a float64 still resolves the 1e-6 of a frame that times snap by."""

# Digits are counted so that no text, such as 1e999999999, can ask for an enormous integer.
_DECIMAL = r"(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,2})?"
_NUMBER = re.compile(rf"([-+]?{_DECIMAL})\s*(?:/\s*({_DECIMAL})|(%))?")


def parse_number(text: str) -> Fraction:
    """Read `0.25`, `1/4` or `25%`."""
    match = _NUMBER.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))
    if not match or not (divisor := Fraction(100 if match[3] else match[2] or 1)):
        raise SettingsError(f"{reprlib.repr(text)} is not a number such as 0.25, 1/3 or 25%.")
    return Fraction(match[1]) / divisor


def to_number(value: object) -> Number:
    """Text or any real number, checked to be finite and within `MAX_FRAME`."""
    number: Number
    if isinstance(value, str):
        number = parse_number(value)
    elif isinstance(value, Rational):
        number = Fraction(int(value.numerator), int(value.denominator))
    elif isinstance(value, Real):
        number = float(value)
    else:
        raise SettingsError(f"{reprlib.repr(value)} is not a number.")
    if not -MAX_FRAME <= number <= MAX_FRAME:
        raise SettingsError(f"{reprlib.repr(value)} is not a number from {-MAX_FRAME:,} to {MAX_FRAME:,}.")
    return number


def exact_text(value: Number) -> str:
    """Text that `parse_number` reads as this fraction, or as one that rounds to this float."""
    decimal = repr(float(value)).removesuffix(".0")
    return decimal if isinstance(value, float) or Fraction(decimal) == value else str(value)


def format_number(value: Number) -> str:
    return f"{float(value):.10g}"
