"""Which frames follow which: cuts and duplicates. Each answer depends on a few frames round it, and on no others."""

import math
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import TypeVar

from v3_plugin.motion.likeness import Change, change, distance, thumbnail
from v3_plugin.motion.planes import Plane
from v3_plugin.shot.controls import Controls
from v3_plugin.shot.frames import Frames
from v3_plugin.timing import FrameList

Value = TypeVar("Value")

SNAP = 1e-6
"""A time this near a frame's, in frames, is that frame's."""
CUT_DISTANCE = 0.42
CUT_RISE = 0.2
"""A cut stands this far above the pairs on both sides of it. A flash, a whip pan and heavy grain spoil several."""
MOST_REPEATS = 2
"""Motion on threes. A picture that stays longer is still."""
REPEAT_SHARE = 0.25
"""Of the motion before and after it, a duplicate changes by less than this, which leaves room for compression."""
LEAST_MOTION = 2 / 255
"""Above the steps in which a dark fade is rounded."""


def _first_listed(frames: FrameList, start: float, end: float) -> int | None:
    """The first that is after `start`, and no later than `end`."""
    low, high = math.floor(start) + 1, math.floor(end)
    return next((max(first, low) for first, last in frames.spans if max(first, low) <= min(last, high)), None)


class Edit:
    """Frames are addressed by index. A *kept* frame is any but a duplicate that is to be replaced."""

    def __init__(self, frames: Frames, controls: Controls, guide: Callable[[int], Plane], guide_key: Hashable) -> None:
        self._frames, self._controls, self._guide, self._guide_key = frames, controls, guide, guide_key
        self._times = frames.source.times
        self.replaces = controls.duplicates == "replace"

    def window(self, index: int, before: int, after: int) -> range:
        """All that is read to walk so many kept frames each way from a kept one. It may pass the shot's ends."""
        stride = 1 + MOST_REPEATS * self.replaces
        return range(index - before * stride - self.replaces, index + after * stride + 1)

    def key(self, window: range) -> Hashable:
        """Stands for all but the pixels that the answers inside a window depend on."""
        controls = self._controls
        pairs = pairwise(self._times[max(window.start, 0) : window.stop])
        gaps = [
            (end - start, *(_first_listed(frames, start, end) is None for frames in (controls.cuts, controls.not_cuts)))
            for start, end in pairs
        ]
        return controls.find_cuts, self.replaces, *gaps

    def kept(self, index: int) -> int:
        """The frame, or the one that it repeats."""
        for repeats in range(MOST_REPEATS, 0, -1) if self.replaces else ():
            for first in range(index - repeats + 1, index + 1):
                if self._is_run(first, first + repeats - 1):
                    return first - 1
        return index

    def beside(self, index: int, direction: int) -> int | None:
        """The kept frame after (1) or before (-1) a kept one, cut or no cut."""
        other = index + direction
        for repeats in range(MOST_REPEATS, 0, -1) if self.replaces else ():
            if self._is_run(*sorted((other, index + direction * repeats))):
                other += direction * repeats
                break
        return other if 0 <= other < self._frames.count else None

    def listed_cut(self, earlier: int, later: int) -> int | None:
        """The frame's number. Where bad frames are left out, it may be one of theirs."""
        return _first_listed(self._controls.cuts, self._times[earlier], self._times[later])

    def cut_time(self, earlier: int, later: int) -> float | None:
        """When the next shot starts, if there is a cut between two neighbouring kept frames."""
        if (listed := self.listed_cut(earlier, later)) is not None:
            return listed
        if not self._may_be_cut(earlier, later):
            return None
        sides = [self._stands_out(earlier, later), self._stands_out(later, earlier)]
        return self._times[later] if any(sides) and False not in sides else None

    def walk(self, index: int, direction: int, most: int) -> list[int]:
        """Kept frames on one side of a kept one, nearest first, up to anything that may be a cut.

        That is judged from the near side alone, so that no frame beyond the last one is read.
        """
        found = [index]
        while len(found) <= most and (other := self.beside(near := found[-1], direction)) is not None:
            pair = sorted((near, other))
            if self.listed_cut(*pair) is not None or (self._may_be_cut(*pair) and self._stands_out(near, other)):
                break
            found.append(other)
        return found[1:]

    def _may_be_cut(self, earlier: int, later: int) -> bool:
        controls = self._controls
        allowed = _first_listed(controls.not_cuts, self._times[earlier], self._times[later]) is None
        return controls.find_cuts and allowed and self._compare(distance, earlier, later) > CUT_DISTANCE

    def _stands_out(self, near: int, far: int) -> bool | None:
        """Whether a pair differs much more than the next pair on the side of `near`. None if there is no such pair."""
        if (behind := self.beside(near, 1 if near > far else -1)) is None:
            return None
        across, beside = (self._compare(distance, *sorted((near, other))) for other in (far, behind))
        return across > beside + CUT_RISE

    def _is_run(self, first: int, last: int) -> bool:
        """Whether these frames all repeat the one before, with motion before and after."""
        if first < 1 or last >= self._frames.count or self.listed_cut(first - 1, last) is not None:
            return False
        bounds = [self._change(index).motion for index in (first - 1, last + 1) if 0 < index < self._frames.count]
        motion = min(bounds, default=0)
        return motion > LEAST_MOTION and all(
            self._change(index).whole < REPEAT_SHARE * motion for index in range(first, last + 1)
        )

    def _change(self, index: int) -> Change:
        return self._compare(change, index - 1, index)

    def _compare(self, measure: Callable[[Plane, Plane], Value], earlier: int, later: int) -> Value:
        key = measure, self._key(earlier), self._key(later)
        return self._frames.remember(key, lambda: measure(self._thumbnail(earlier), self._thumbnail(later)))

    def _key(self, index: int) -> Hashable:
        return "thumbnail", self._guide_key, self._frames.names(index, index)

    def _thumbnail(self, index: int) -> Plane:
        return self._frames.remember(self._key(index), lambda: thumbnail(self._guide(index)))


class Hold:
    """Holds times inside the shot that one time shows. It looks for cuts only as far as it is asked to go."""

    def __init__(self, edit: Edit, times: Sequence[float], middle: float, index: int) -> None:
        self._edit, self._times, self._middle, self._index = edit, times, middle, index
        self._reached: dict[int, int] = {}

    def __call__(self, time: float) -> float:
        edit, times = self._edit, self._times
        if not self._reached:
            start = edit.kept(self._index)
            later = edit.beside(start, 1)
            if later is not None and (cut := edit.listed_cut(start, later)) is not None and cut <= self._middle:
                start = later
            self._reached = {1: start, -1: start}
        direction = 1 if time > times[self._reached[1]] else -1
        while (time - times[index := self._reached[direction]]) * direction > SNAP:
            other = edit.beside(index, direction)
            if other is None or edit.cut_time(*sorted((index, other))) is not None:
                return times[index]
            self._reached[direction] = other
        return time
