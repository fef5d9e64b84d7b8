"""From the analysis of a pair of frames to the grids that one picture between them is drawn by."""

from functools import partial
from typing import NamedTuple

from v3_plugin.kernels import DeviceArray
from v3_plugin.kernels.grain import weave
from v3_plugin.kernels.paths import carry
from v3_plugin.kernels.sample import STILL, Motion, Movement
from v3_plugin.shot.analysis import Analysis, Layer, Paths
from v3_plugin.shot.neighbours import guide_of
from v3_plugin.view import View

ZOOM_FADE = 10
"""A view counts as wholly zoomed when its step is off 1 by one part in this many."""
REFINING_BYTES = 3000
"""About what the learned step holds for each cell."""


class Movements(NamedTuple):
    guesses: list[Movement]
    """The picture is the average of one drawn by each."""
    masks: tuple[DeviceArray, ...] = ()


def _motion(analysis: Analysis, layer: Layer | None, share: float, view: View, match: bool) -> Motion:
    if layer is None:
        return STILL
    device, texture = analysis.device, layer.texture
    offsets = carry(device, layer.paths, analysis.size, share)
    if texture.calm is None or not match:
        return Motion(offsets)
    enlarged = min(max(2 * (1 - min(view.step_x, view.step_y)), 0), 1)
    return Motion(offsets, weave(device, texture.calm, offsets, analysis.size, texture.coarseness, enlarged))


def _refined(analysis: Analysis, indices: range, paths: Paths, share: float, motion: Motion) -> list[Motion]:
    from v3_plugin.field.refiner import refine  # It needs torch.

    device, guides = analysis.device, [guide_of(analysis, index, analysis.flow_size) for index in indices]
    work = partial(refine, device, paths.back.paths, guides, analysis.size, share, motion, paths.reach, paths.masks)
    return device.with_room(work, REFINING_BYTES * analysis.grid[0] * analysis.grid[1])


def movements(analysis: Analysis, indices: range, share: float, view: View, *, match: bool, refine: bool) -> Movements:
    """For the time `share` of the way between two frames. `refine` allows the learned step, if the quality has it."""
    paths = analysis.paths(indices[0])
    back, front = (_motion(analysis, layer, share, view, match) for layer in (paths.back, paths.front))
    # Zoomed, real frames are interpolated and given detail too, so neither makes them differ from made ones.
    unzoomed = max(1 - ZOOM_FADE * max(abs(view.step_x - 1), abs(view.step_y - 1)), 0)
    crisp = match * paths.back.texture.crisp * unzoomed * min(16 * share * (1 - share), 1)
    field_yield = 1.0 if min(view.step_x, view.step_y) > 1 else unzoomed
    backs = [back]
    if refine and analysis.refines and not paths.front:
        backs = _refined(analysis, indices, paths, share, back)
    return Movements([Movement(guess, front, crisp, field_yield) for guess in backs], paths.masks)
