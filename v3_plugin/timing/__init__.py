"""Curves, and the one map from output frames to source times. Only timelines need more than the standard library."""

from v3_plugin.timing.curve import MAX_KEYS, Curve
from v3_plugin.timing.curve_text import parse_curve, read_curve_file
from v3_plugin.timing.frame_list import NO_FRAMES, FrameList
from v3_plugin.timing.number import MAX_FRAME, Number, exact_text, format_number, parse_number, to_number
from v3_plugin.timing.rate import exact_rate
from v3_plugin.timing.time_map import MAX_LENGTH, TimeMap, Timing

__all__ = [
    "MAX_FRAME",
    "MAX_KEYS",
    "MAX_LENGTH",
    "NO_FRAMES",
    "Curve",
    "FrameList",
    "Number",
    "TimeMap",
    "Timing",
    "exact_rate",
    "exact_text",
    "format_number",
    "parse_curve",
    "parse_number",
    "read_curve_file",
    "to_number",
]
