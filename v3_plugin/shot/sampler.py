"""One picture of an analysed shot, computed on the device."""

import math
from bisect import bisect_right
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from v3_plugin.errors import SettingsError
from v3_plugin.field import psf
from v3_plugin.field.model import Model
from v3_plugin.kernels import DeviceArray, operations
from v3_plugin.kernels.operations import Basis, Detail, Optics, Side
from v3_plugin.settings import METHODS
from v3_plugin.shot.analysis import Analysis
from v3_plugin.shot.latents import Latents
from v3_plugin.shot.prefetch import Prefetcher
from v3_plugin.source import Role
from v3_plugin.view import View

SNAP = 1e-6
"""A time this near a frame's, in frames, is that frame's."""
TABLES_KEPT = 16


class Moment(NamedTuple):
    """A time, as the one or two frames that show it."""

    indices: range
    share: float = 0.0
    """Of the later frame."""
    moves: bool = False
    """Whether content is carried along its paths."""


class Sampler:
    def __init__(self, analysis: Analysis, model: Model, prefetcher: Prefetcher) -> None:
        self._analysis, self._shape, self._prefetcher = analysis, model.shape, prefetcher
        self._latents = Latents(analysis, model)
        device, roles = analysis.device, analysis.layout.roles
        self._basis = Basis(*(device.upload(model.tensors[name]) for name in Basis._fields))
        self._table = lru_cache(TABLES_KEPT)(partial(operations.tabulate, device, self._basis))
        self._copied = device.upload(np.array([role is Role.ID for role in roles])) if Role.ID in roles else None

    def moment(self, time: float, method: str) -> Moment:
        if method not in METHODS:
            raise SettingsError(f"Method is {method!r}; choose one of {', '.join(METHODS)}.")
        if not math.isfinite(time):
            raise SettingsError(f"Time is {time}; give a finite number of source frames.")
        times = self._analysis.source.times
        index = max(bisect_right(times, time + SNAP) - 1, 0)
        if index == len(times) - 1 or time <= times[index] + SNAP:
            return Moment(range(index, index + 1))
        share = float((time - times[index]) / (times[index + 1] - times[index]))
        if method == "frame":
            index += share >= 0.5
            return Moment(range(index, index + 1))
        return Moment(range(index, index + 2), share, method == "motion")

    def _optics(self, moment: Moment, view: View) -> list[Optics]:
        """For each frame, or nothing where the field has nothing to add. Its time counts gaps between frames."""
        times = (moment.share, moment.share - 1) if moment.moves else (0.0,) * len(moment.indices)
        optics = [psf.optics(view.step_x, view.step_y, time, self._shape.temporal) for time in times]
        return optics if psf.adds_detail(optics[0]) else []

    def is_a_copy(self, moment: Moment, view: View) -> bool:
        return len(moment.indices) == 1 and view == View(self._analysis.layout.width, self._analysis.layout.height)

    def reach(self, moment: Moment) -> float:
        """A bound on how far anything moves between the moment's frames, in source pixels."""
        return self._analysis.paths(moment.indices[0]).reach if moment.moves else 0.0

    def _voxels(self, moment: Moment, index: int, view: View) -> DeviceArray:
        return self._latents.voxels(index, view, self.reach(moment))

    def prefetch(self, moment: Moment, view: View) -> None:
        analysis, encodes = self._analysis, bool(self._optics(moment, view))
        margin = self._shape.neighbours if encodes else int(moment.moves)
        frames = range(max(moment.indices.start - margin, 0), min(moment.indices.stop + margin, analysis.count))
        for index in analysis.missing("frame", range(moment.indices.start, frames.stop)):
            self._prefetcher.start(("frame", index), partial(analysis.frame, index))
        for index in analysis.missing("links", frames[:-1] if margin else ()):
            self._prefetcher.start(("links", index), partial(analysis.links, index))
        for index in analysis.missing("paths", moment.indices[:1] if moment.moves else ()):
            self._prefetcher.start(("paths", index), partial(analysis.paths, index))
        for index in analysis.missing("voxels", moment.indices if encodes else ()):
            self._prefetcher.start(("voxels", index), partial(self._voxels, moment, index, view))

    def draw(self, moment: Moment, view: View, out: DeviceArray) -> None:
        analysis, device = self._analysis, self._analysis.device
        self.prefetch(moment, view)
        offsets = None
        if moment.moves:
            size = analysis.layout.width, analysis.layout.height
            offsets = operations.carry(device, analysis.paths(moment.indices[0]).on_device, size, moment.share)
        sides = [Side(analysis.pixels(index)) for index in moment.indices]
        for side, optics in enumerate(self._optics(moment, view)):
            voxels = self._voxels(moment, moment.indices[side], view)
            sides[side] = sides[side]._replace(detail=Detail(voxels, self._basis, optics, self._table(optics)))
        slack = psf.slack(view.step_x, view.step_y)
        operations.sample(device, sides, view, out, offsets=offsets, share=moment.share, slack=slack, copied=self._copied)
