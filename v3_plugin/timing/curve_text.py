"""Curves as people type them, and as people and spreadsheets save them."""

import csv
import re
import reprlib
from os import PathLike
from os.path import isfile
from typing import NamedTuple

from v3_plugin.errors import SettingsError
from v3_plugin.timing.curve import MAX_KEYS, Curve
from v3_plugin.timing.editorial import is_timeline
from v3_plugin.timing.nuke_text import NUKE_CURVE, parse_nuke_curve
from v3_plugin.timing.number import Number, to_number
from v3_plugin.timing.text_file import text_of

MAX_FILE_BYTES = 8 * 2**20
MAX_LINE = 1000

_NUMERIC = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d[-+\d.,eE/%\s]*")
_COMMENT = re.compile(r"(^|\s)(#|//).*")
_FRAME_HEADING = re.compile(r"((out(put)?|record)[ _]?)?frames?([ _]?(number|no\.?))?", re.IGNORECASE)
_VALUE_HEADING = re.compile(r".*(speed|zoom|value|source).*", re.IGNORECASE)
_EITHER_MARK = re.compile(r"\D?[1-9]\d{0,2}[.,]\d{3}\D*")
"""1,025 and 1.025 are each a thousand and twenty-five in one country and nearly one in another."""


class _Row(NamedTuple):
    line: int
    cells: list[str]


def parse_curve(text: str) -> Curve:
    """Read a number, keys such as `1025:1,1041:0.25`, a Nuke curve, or the curve file that `text` names."""
    if _NUMERIC.fullmatch(text.strip()) and "," not in text:
        return Curve.constant(text)
    if isfile(text):  # noqa: PTH113 - Path.is_file raises on a list of keys too long to be a name.
        return read_curve_file(text)
    if NUKE_CURVE.search(text):
        return parse_nuke_curve(text)
    keys = [key.split(":") for key in re.split(r"[,;\s]+", re.sub(r" ?([:/]) ?", r"\1", text)) if key]
    if not keys or any(len(key) != 2 or not _NUMERIC.fullmatch(key[0]) for key in keys):
        raise SettingsError(
            f"{text[:200]!r} is not a number such as 0.25, keys such as 1025:1,1041:0.25, or a curve file that exists."
        )
    return Curve((frame, value) for frame, value in keys)


def read_curve_file(path: str | PathLike[str]) -> Curve:
    """Read a Nuke curve, or rows of frame and value. Whatever could be read in two ways is refused, with its line."""
    if is_timeline(path):
        raise SettingsError(f"{path} is a timeline; give it to `v3 render` or `v3 settings` as --frame-curve.")
    with text_of(path, MAX_FILE_BYTES) as text:
        return parse_nuke_curve(text) if NUKE_CURVE.search(text) else Curve(_keys(_rows(text)))


def _rows(text: str) -> list[_Row]:
    rows = []
    for number, line in enumerate(text.splitlines(), 1):
        if len(line) > MAX_LINE:
            raise SettingsError(f"line {number} is over {MAX_LINE} characters long; put one key on each line.")
        if line and any(cells := _cells(_COMMENT.sub("", line))):
            rows.append(_Row(number, cells))
        if len(rows) > MAX_KEYS + 100:  # With room for titles; Curve checks the exact count.
            raise SettingsError(f"a curve takes {MAX_KEYS:,} keys at most.")
    return rows


def _cells(line: str) -> list[str]:
    """Split at the least ambiguous separator that the line has, so that a comma is left to be a decimal mark."""
    separator = next((mark for mark in "\t;|" if mark in line), None)
    if separator is None:
        line = re.sub(r" \(?%\)?", "%", " ".join(line.split()))
        spaced = re.match(r'("?[-+]?[\d.]+(,\d+)?"?) [^,:=]', line)
        separator = " " if spaced else next(iter(re.findall("[,:=]", line)), " ")
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    return [cell for cell in cells if cell] if separator == "\t" and "\t\t" in line else cells


def _keys(rows: list[_Row]) -> list[tuple[Number, Number]]:
    start = next((index for index, row in enumerate(rows) if len(_numbers(row)) >= 2), None)
    if start is None:
        raise SettingsError(
            "no row holds a frame and a value, such as '1001, 0.5'; a list of values needs a column of frames too."
        )
    # A lone number just above the keys is a damaged key, not a title.
    while start and _NUMERIC.fullmatch(next(filter(None, rows[start - 1].cells))):
        start -= 1
    header = rows[start - 1].cells if start else []
    body = [row for row in rows[start:] if row.cells != header]
    if len(header) != max(len(row.cells) for row in body):
        header = []  # A title, whose words say nothing about the columns.
    columns = _named_columns(header)
    pairs = [_Row(row.line, _pair(row, columns)) for row in body]
    mark = _decimal_mark(pairs)
    in_percent = re.search(r"(?<!\d)%", header[columns[1]] if columns else "".join(header[1:]))
    keys: dict[Number, Number] = {}
    for line, (frame_text, value_text) in pairs:
        if in_percent and "%" not in value_text:
            value_text += "%"
        try:
            frame, value = (to_number(_plain(text, mark)) for text in (frame_text, value_text))
        except SettingsError as error:
            raise SettingsError(f"line {line}: {error}") from error
        if keys.setdefault(frame, value) != value:
            raise SettingsError(f"line {line} gives frame {frame_text} a second value; keep one.")
    return list(keys.items())


def _numbers(row: _Row) -> list[str]:
    """The numbers in a row that starts with one, after any empty cells."""
    cells = list(filter(None, row.cells))
    return list(filter(_NUMERIC.fullmatch, cells)) if _NUMERIC.fullmatch(cells[0]) else []


def _named_columns(header: list[str]) -> tuple[int, int] | None:
    """The frame's column and the value's, if the header leaves no doubt."""
    frames = [index for index, cell in enumerate(header) if _FRAME_HEADING.fullmatch(cell)]
    values = [index for index, cell in enumerate(header) if _VALUE_HEADING.fullmatch(cell)]
    return (frames[0], values[0]) if len(frames) == len(values) == 1 else None


def _pair(row: _Row, columns: tuple[int, int] | None) -> list[str]:
    if columns and max(columns) < len(row.cells):
        return [row.cells[column] for column in columns]
    numbers = _numbers(row)
    if len(numbers) > 2:
        raise SettingsError(
            f"line {row.line} has {len(numbers)} numbers; keep only the frame and the value, and write decimals "
            "with a point."
        )
    if columns or len(numbers) < 2 or numbers != list(filter(None, row.cells))[:2]:
        raise SettingsError(
            f"line {row.line} ({reprlib.repr(' '.join(row.cells))}) is not a frame and a value; "
            "correct it, or start it with # to skip it."
        )
    return numbers


def _decimal_mark(pairs: list[_Row]) -> str:
    """The file's decimal mark, as shown by the numbers that can be read in only one way."""
    shown = set()
    doubtful = []
    for line, cells in pairs:
        for column, cell in enumerate(cells):
            marks = re.findall("[.,]", cell)
            if _EITHER_MARK.fullmatch(cell):
                # A value of 1.025 is ordinary, but a key on frame 1.025 is not.
                doubtful.append((line, cell, "." in cell and (column == 1 or cell.endswith("000"))))
            elif marks and marks.count(marks[-1]) == 1:
                shown.add(marks[-1])
    for line, cell, ordinary in doubtful:
        if len(shown) == 2 or not (shown or ordinary):
            raise SettingsError(
                f"line {line}: {cell} could be a decimal or thousands; "
                "write decimals with a point, and no thousands separators."
            )
    return "," if "," in shown else "."


def _plain(text: str, mark: str) -> str:
    """The number with a decimal point and without thousands separators."""
    group = r"[,\s]" if mark == "." else r"[.\s]"
    if re.fullmatch(rf"\D?[1-9]\d{{0,2}}({group}\d{{3}})+([{mark}]\d*)?\D*", text):
        text = re.sub(group, "", text)
    return text.replace(mark, ".")
