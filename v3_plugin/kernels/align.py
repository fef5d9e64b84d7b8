"""Packs and launches `shaders/align.h`."""

from collections.abc import Sequence
from ctypes import Structure, c_int, c_void_p

from v3_plugin.kernels.arguments import fields
from v3_plugin.kernels.device import Device, DeviceArray
from v3_plugin.kernels.scratch import Scratch, ScratchArgument
from v3_plugin.view import Window

MOST_STEPS = 32
OWN_PLANES, STEP_PLANES = 9, 7
REFINEMENTS = 2
REFINEMENT_REACH = 6

Chain = Sequence[tuple[DeviceArray, DeviceArray]]
"""The flow to each neighbour on one side and its guide, nearest first. All flows share one grid."""


class AlignArgument(Structure):
    _fields_ = fields(
        (ScratchArgument, "scratch"),
        (c_void_p, "guide"),
        (c_void_p * MOST_STEPS, "guides flows"),
        (c_int, "earlier_steps steps width height columns rows is_last"),
    )


KERNELS = {
    "follow_chains": AlignArgument,
    "find_slopes": AlignArgument,
    "pool_slopes_down": AlignArgument,
    "pool_slopes_across": AlignArgument,
    "measure_misfit": AlignArgument,
    "soften_misfit": AlignArgument,
    "pool_misfit_down": AlignArgument,
    "refine_alignment": AlignArgument,
}


def align(device: Device, guide: DeviceArray, earlier: Chain, later: Chain, window: Window, rim: int) -> Scratch:
    """Where each neighbour holds each pixel, and how it differs there, over the window and `rim` pixels round it.

    The refinement looks further still, so that a window's result does not depend on where it ends.
    """
    steps, reach = [*earlier, *later], REFINEMENTS * REFINEMENT_REACH
    scratch = Scratch(device, window, reach + rim, OWN_PLANES + len(steps) * STEP_PLANES)
    a = AlignArgument(scratch.argument, device.address(guide), earlier_steps=len(earlier), steps=len(steps))
    a.height, a.width = guide.shape
    for index, (flow, neighbour) in enumerate(steps):
        a.flows[index], a.guides[index] = device.address(flow), device.address(neighbour)
        a.rows, a.columns, _ = flow.shape
    scratch.launch("follow_chains", a, 0)
    scratch.launch("find_slopes", a, 1)
    scratch.launch("pool_slopes_down", a, REFINEMENT_REACH)
    scratch.launch("pool_slopes_across", a, REFINEMENT_REACH)
    for margin in range(0, reach, REFINEMENT_REACH):
        scratch.launch("measure_misfit", a, margin, len(steps))
        scratch.launch("soften_misfit", a, margin + 1, len(steps))
        scratch.launch("pool_misfit_down", a, margin + REFINEMENT_REACH, len(steps))
        scratch.launch("refine_alignment", a, margin + REFINEMENT_REACH, len(steps))
    a.is_last = True
    scratch.launch("measure_misfit", a, reach, len(steps))
    return scratch
