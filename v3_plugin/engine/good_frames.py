"""The frames of a host's clip that are not Bad Frames. A host's range may be too long to list."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import overload

from v3_plugin.timing import FrameList


class GoodFrames(Sequence[int]):
    def __init__(self, frames: range, bad: FrameList) -> None:
        self._bad = bad
        starts = [frames.start, *(last + 1 for _, last in bad.spans)]
        stops = [*(first for first, _ in bad.spans), frames.stop]
        runs = (range(max(a, frames.start), min(b, frames.stop)) for a, b in zip(starts, stops, strict=True))
        self.runs = [run for run in runs if run]
        """Of frames that follow one another."""
        self._before = [0, *accumulate(map(len, self.runs))]

    def __len__(self) -> int:
        return self._before[-1]

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self.runs)

    @overload
    def __getitem__(self, index: int) -> int: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[int]: ...

    def __getitem__(self, index: int | slice) -> int | Sequence[int]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[one] for one in chosen]
        run = bisect_right(self._before, chosen) - 1
        return self.runs[run][chosen - self._before[run]]

    def between(self, first: int, last: int) -> "GoodFrames":
        """Both ends are included."""
        return GoodFrames(range(max(first, self[0]), min(last, self[-1]) + 1), self._bad)
