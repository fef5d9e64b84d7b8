"""Motion blur: whole pictures averaged in linear light, as many as the motion needs."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.kernels.shutter import Treatment, average
from v3_plugin.shot.sampler import Sampler
from v3_plugin.source import Layout, Role
from v3_plugin.view import View

Shutter = Callable[[float], tuple[float, View]]
"""The source time and the view, from the shutter's opening at -0.5 to its closing at 0.5."""

SPACING = 1.5
"""Output pixels between samples of the fastest thing. The sampling filter is wider, so copies do not show."""
SAMPLES_PER_FRAME = 4
"""At least, for what changes without moving."""
MOST_SAMPLES = 129
PROBES = 8


def _view_travel(a: View, b: View) -> float:
    """How far, in output pixels, a change of view moves the corner that it moves most."""
    across = (abs(b.left - a.left + x * (b.step_x - a.step_x)) / a.step_x for x in (0, a.width))
    down = (abs(b.top - a.top + y * (b.step_y - a.step_y)) / a.step_y for y in (0, a.height))
    return math.hypot(max(across), max(down))


def sample_places(sampler: Sampler, shutter: Shutter, method: str) -> list[float]:
    """Places evenly spread over the open shutter, with the nearest to its middle last."""
    needed = 0.0
    for (start, a), (end, b) in pairwise(shutter(probe / PROBES - 0.5) for probe in range(PROBES + 1)):
        # Off the middle, so that an even speed does not put every probe on a whole frame, where nothing moves.
        speed = sampler.reach(sampler.moment(start + 0.382 * (end - start), method)) / min(a.step_x, a.step_y)
        needed += abs(end - start) * max(speed / SPACING, SAMPLES_PER_FRAME) + _view_travel(a, b) / SPACING
    return _places(max(2, math.ceil(min(needed, MOST_SAMPLES)))) if needed > 0.25 else [0.0]


def _places(count: int) -> list[float]:
    """A little further apart than the middles of equal shares, so that even two have the whole shutter's variance."""
    places = ((step - (count - 1) / 2) / math.sqrt(count * count - 1) for step in range(count))
    return sorted(places, key=abs, reverse=True)


def expose(
    sampler: Sampler,
    device: Device,
    layout: Layout,
    shutter: Shutter,
    places: list[float],
    method: str,
    out: DeviceArray,
) -> None:
    light = Treatment.AVERAGE if layout.linear else Treatment.AVERAGE_AS_LIGHT
    treatments = [
        {Role.COLOUR: light, Role.ID: Treatment.KEEP_LAST}.get(role, Treatment.AVERAGE) for role in layout.roles
    ]
    alpha = layout.roles.index(Role.ALPHA) if Role.ALPHA in layout.roles and not layout.linear else None
    if Role.ID in layout.roles and places[-1]:  # IDs are those of the frame's own time.
        places = _places(len(places) + 1)
    draws = [
        partial(sampler.draw, sampler.moment(time, method), view, blurred=True) for time, view in map(shutter, places)
    ]
    average(device, draws, out, treatments, alpha, layout.curve)
