"""Some frames of a shot, such as `1017,1030-1031`."""

import re
import reprlib
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from v3_plugin.errors import SettingsError

_SPAN = re.compile(r"(-?\d{1,10})(?:-(-?\d{1,10}))?")


@dataclass(frozen=True, init=False)
class FrameList:
    """Held as spans, so that a long range costs no more than one frame."""

    spans: tuple[tuple[int, int], ...]
    """First and last frames, rising, with a gap between each span and the next."""

    def __init__(self, spans: Iterable[tuple[int, int]] = ()) -> None:
        merged: list[tuple[int, int]] = []
        for first, last in sorted(spans):
            if last < first:
                raise SettingsError(f"{first}-{last} must rise; give the earlier frame first.")
            if merged and first <= merged[-1][1] + 1:
                merged[-1] = merged[-1][0], max(merged[-1][1], last)
            else:
                merged.append((first, last))
        object.__setattr__(self, "spans", tuple(merged))

    @classmethod
    def parse(cls, text: str) -> "FrameList":
        """Frames and ranges, parted by commas, semicolons or spaces. Empty text lists none."""
        spans = []
        for word in re.findall(r"[^,;\s]+", text.replace("\N{EN DASH}", "-").replace(" - ", "-")):
            if not (match := _SPAN.fullmatch(word)):
                raise SettingsError(f"{reprlib.repr(word)} is not a frame or a range; list them as 1017,1030-1031.")
            spans.append((int(match[1]), int(match[2] or match[1])))
        return cls(spans)

    def __contains__(self, frame: int) -> bool:
        index = bisect_right(self.spans, frame, key=lambda span: span[0])
        return index > 0 and frame <= self.spans[index - 1][1]

    def __str__(self) -> str:
        return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in self.spans)


NO_FRAMES = FrameList()
