"""Names of numbered frames, as people spell them."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from v3_plugin.errors import MediaError
from v3_plugin.media.formats import STILL_FORMATS

_PLACEHOLDER = re.compile(r"(.*)(?:(?<!#)(#+)|%(\d?\d?)d)(.*)")
# The last number in a name is the frame. A hyphen is its sign only after a separator: "a.-001", but not "a-001".
_NUMBERED = re.compile(r"(.*?)((?:(?<=[._])-)?[0-9]+)([^0-9]*)")


class Pattern(NamedTuple):
    """The names of a sequence's frames. With a padding of 0 it is the name of one still."""

    folder: Path
    prefix: str
    padding: int
    suffix: str

    def path(self, frame: int) -> Path:
        number = f"{frame:0{self.padding}d}" if self.padding else ""
        return self.folder / f"{self.prefix}{number}{self.suffix}"

    @property
    def extension(self) -> str:
        return "." + self.suffix.rpartition(".")[2].lower()

    def __str__(self) -> str:
        return str(self.folder / f"{self.prefix}{'#' * self.padding}{self.suffix}")


def pattern_of(path: Path) -> Pattern:
    """The pattern that `####` or `%04d` spells; any other name is a single still."""
    if match := _PLACEHOLDER.fullmatch(path.name):
        prefix, hashes, digits, suffix = match.groups()
        return Pattern(path.parent, prefix, len(hashes) if hashes else max(1, int(digits or 1)), suffix)
    return _single(path)


def find_sequence(path: Path) -> tuple[Pattern, set[int]]:
    """The sequence that a pattern, a frame's name or a folder stands for, and the frames of it that exist."""
    if path.is_dir():
        found = _sequences_in(path)
        found = {pattern: frames for pattern, frames in found.items() if pattern.padding} or found
    elif path.is_file():
        found = {
            pattern: frames
            for pattern, frames in _sequences_in(path.parent).items()
            if any(pattern.path(frame) == path for frame in frames)
        } or {_single(path): {0}}
    else:
        found = _matching(pattern_of(path)) if path.parent.is_dir() else {}
    if not found:
        raise MediaError(f"There are no frames at {path}; check the name, and the number of digits in a pattern.")
    if len(found) > 1:
        names = sorted(Path(str(pattern)).name for pattern in found)
        listed = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
        raise MediaError(f"{path} holds {len(names)} sequences ({listed}); name the one that you want.")
    return found.popitem()


def _single(path: Path) -> Pattern:
    return Pattern(path.parent, path.stem, 0, path.suffix)


def _matching(pattern: Pattern) -> dict[Pattern, set[int]]:
    if not pattern.padding:
        return {}
    shape = re.compile(f"{re.escape(pattern.prefix)}(-?[0-9]+){re.escape(pattern.suffix)}")
    numbers = [match[1] for path in pattern.folder.iterdir() if (match := shape.fullmatch(path.name))]
    frames = {int(number) for number in numbers if number == f"{int(number):0{pattern.padding}d}"}
    if numbers and pattern.padding == 1 and len({len(number) for number in numbers}) == 1:
        # In many tools a lone # stands for the whole number, however it is padded.
        return {pattern._replace(padding=len(numbers[0])): set(map(int, numbers))}
    return {pattern: frames} if frames else {}


def _sequences_in(folder: Path) -> dict[Pattern, set[int]]:
    found: dict[Pattern, set[int]] = defaultdict(set)
    numbered: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path in folder.iterdir():
        if path.name.startswith(".") or path.suffix.lower() not in STILL_FORMATS:
            continue
        if match := _NUMBERED.fullmatch(path.name):
            numbered[match[1], match[3]].append(match[2])
        else:
            found[_single(path)].add(0)
    for (prefix, suffix), numbers in numbered.items():
        padding = 0
        # Shortest first, so that 9, 10 and 0999, 1000 each stay together, while 1 and 0001 part.
        for number in sorted(numbers, key=lambda text: (len(text), text)):
            if not padding or number != f"{int(number):0{padding}d}":
                padding = len(number)
            found[Pattern(folder, prefix, padding, suffix)].add(int(number))
    return dict(found)
