"""A node's timing, in the core's terms: which part of the host's curves to read, and how its frames are numbered."""

import math
from functools import lru_cache
from typing import Any

from v3_plugin.engine.conversation import Conversation
from v3_plugin.engine.curves import MAX_SPAN, constant, is_keyed, read_curve
from v3_plugin.engine.node import Node
from v3_plugin.engine.parameters import TIMINGS
from v3_plugin.errors import SettingsError
from v3_plugin.settings import Settings
from v3_plugin.timing import MAX_FRAME, Curve, Number, TimeMap

_BLOCK = 64
"""Speeds are read in whole blocks of frames, so that neighbouring frames share one time map."""
_LONGEST_WAIT = 4096
"""Frames that a freeze is followed for, to learn which way it leaves or that it does."""
_GUESSED_HANDLES = 128
"""More than a shutter and the encoder's neighbours reach."""


class Clock:
    """The core's output starts at the Input Range's first frame, so the host's frame `n` is its `n + shift`."""

    def __init__(self, conversation: Conversation, node: Node) -> None:
        self._conversation, self._node = conversation, node
        self._name = TIMINGS[node["timing"]]
        self._temporal = bool(conversation.request.number("temporal"))
        self._guessed = False
        self.first, self.last = self._input_range()
        self._start = self.first
        if node["use_first_output_frame"] and self._temporal:
            (self._start,) = node.host_frames("first_output_frame")
        # A Frame curve gives the times itself, so with no Input Range there is no start to line up.
        self._shift = 0 if self.first == -MAX_FRAME else self.first - self._start
        self.frame = node.frame + self._shift
        # Vectors lead to the output frames on both sides.
        self._half = half = 1 if node["result"] == "vectors" else node["shutter"] / 2
        self._opens, self._closes = math.floor(node.frame - half), math.ceil(node.frame + half)

    def _input_range(self) -> tuple[int, int]:
        node, now = self._node, round(self._node.frame)
        if not self._temporal:
            if node[self._name] != (now if self._name == "frame_curve" else 1):
                raise SettingsError("This host gives plug-ins no other frames, so V3 cannot retime in it; use speed 1.")
            return now, now
        if node["use_input_range"]:
            first, last = node.host_frames("input_range_first", "input_range_last")
            return first, last
        reported = self._conversation.request.numbers("clip_range")
        if len(reported) == 2 and -MAX_FRAME <= reported[0] <= reported[1] <= MAX_FRAME:
            first, last = math.ceil(reported[0]), math.floor(reported[1])
            if first <= now <= last or not node.range_is_doubtful:
                return first, last
        self._guessed = True
        if self._name == "frame_curve":
            return -MAX_FRAME, MAX_FRAME
        return now - _GUESSED_HANDLES, now + _GUESSED_HANDLES

    def zoom(self) -> Curve:
        return self._while_open("zoom")

    def time_map(self) -> TimeMap:
        """Right while this frame's shutter is open."""
        if self._name == "frame_curve":
            return self._map(self._while_open(self._name, self._node["time_offset"]))
        span = _whole_blocks(self._closes - self._start) if self._name == "speed" else _BLOCK
        while self._needs_more(time_map := self._over(span), span):
            span = _doubled(span)
        if self._guessed and (time_map.curve.values != (1,) or self._shift):
            raise SettingsError(
                f"The host does not say where the clip starts (this is frame {float(self._node.frame):g}, outside "
                "the range that it reports); tick Set Input Range and give the clip's first and last frame."
            )
        return time_map

    def _needs_more(self, time_map: TimeMap, span: int) -> bool:
        if self._name == "speed":
            return not any(time_map.curve.values) and span < _LONGEST_WAIT
        return time_map.source_time(self._closes + self._shift) > self.first + span

    def output_range(self) -> tuple[int, int]:
        """In the host's frames. A timing that never leaves the source lasts as long as the Input Range."""
        if self._node["use_frames"]:
            first, last = self._node.host_frames("frames_first", "frames_last")
            Settings(frames=(first, last))
            return first, last
        if self._guessed:
            raise SettingsError("The host reports no frame range for the source; tick Set Input Range and give one.")
        count, span = self.last - self.first + 1, _BLOCK
        while True:
            time_map = self._over(span)
            try:
                length = len(time_map.frames)
            except SettingsError:
                length, known = count, span >= min(max(_LONGEST_WAIT, 4 * count), MAX_SPAN)
            else:
                known = span >= (count if self._name == "input_speed" else length)
            if known:
                return self._start, self._start + length - 1
            span = _doubled(span)

    def _over(self, span: int) -> TimeMap:
        """The time map of the first `span` frames of the timing curve."""
        if self._name == "input_speed":
            return self._map(self._read(self._name, self.first, min(self.first + span, self.last + 1), 0))
        start = self._start - _whole_blocks(self._start - self._opens) if self._opens < self._start else self._start
        lift = self._node["time_offset"] if self._name == "frame_curve" else 0
        return self._map(self._read(self._name, start, self._start + span, self._shift, lift))

    def _while_open(self, name: str, lift: int = 0) -> Curve:
        if self._half:
            return self._read(name, self._opens, self._closes, self._shift, lift)
        return constant(self._node[name], lift)

    def _read(self, name: str, start: int, end: int, shift: int, lift: int = 0) -> Curve:
        if self._temporal and is_keyed(self._conversation, name):
            return read_curve(self._conversation, name, start, end, shift, lift)
        return constant(self._node[name], lift)

    def _map(self, curve: Curve) -> TimeMap:
        return _time_map(self._name, curve, self.first, self.last)


def _whole_blocks(frames: Number) -> int:
    return max(1, math.ceil(frames / _BLOCK)) * _BLOCK


def _doubled(span: int) -> int:
    """Stops once at the limit before it passes it."""
    return min(2 * span, MAX_SPAN) if span < MAX_SPAN else 2 * span


@lru_cache(32)
def _time_map(name: str, curve: Curve, first: int, last: int) -> TimeMap:
    timing: dict[str, Any] = {name: curve}
    return Settings(**timing).time_map(first, last)
