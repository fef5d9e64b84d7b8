"""One picture of an analysed shot, computed on the device."""

import math
from bisect import bisect_right
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from v3_plugin.errors import SettingsError
from v3_plugin.field import psf
from v3_plugin.field.model import Model
from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.kernels.field import Basis, Detail, Optics, tabulate
from v3_plugin.kernels.paths import carry
from v3_plugin.kernels.sample import Side, sample
from v3_plugin.settings import METHODS
from v3_plugin.shot.analysis import Analysis
from v3_plugin.shot.frames import Frames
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


@lru_cache(TABLES_KEPT)
def _tabled(device: Device, model: Model, optics: Optics) -> tuple[Basis, Optics, DeviceArray]:
    basis = Basis(*(device.upload(model.tensors[name]) for name in Basis._fields))
    return basis, optics, tabulate(device, basis, optics)


class Sampler:
    def __init__(self, frames: Frames, analysis: Analysis, model: Model, prefetcher: Prefetcher) -> None:
        self._frames, self._analysis, self._model, self._prefetcher = frames, analysis, model, prefetcher
        self._latents = Latents(frames, analysis, model)
        device, roles = analysis.device, frames.layout.roles
        self._copied = device.upload(np.array([role is Role.ID for role in roles])) if Role.ID in roles else None

    def moment(self, time: float, method: str) -> Moment:
        if method not in METHODS:
            raise SettingsError(f"Method is {method!r}; choose one of {', '.join(METHODS)}.")
        if not math.isfinite(time):
            raise SettingsError(f"Time is {time}; give a finite number of source frames.")
        times = self._frames.source.times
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
        optics = [psf.optics(view.step_x, view.step_y, time, self._model.shape.temporal) for time in times]
        return optics if psf.adds_detail(optics[0]) else []

    def is_a_copy(self, moment: Moment, view: View) -> bool:
        return len(moment.indices) == 1 and view == View(self._frames.layout.width, self._frames.layout.height)

    def reach(self, moment: Moment) -> float:
        """A bound on how far anything moves between the moment's frames, in source pixels."""
        return self._analysis.paths(moment.indices[0]).reach if moment.moves else 0.0

    def _voxels(self, moment: Moment, index: int, view: View) -> DeviceArray:
        return self._latents.voxels(index, view, self.reach(moment))

    def frames_needed(self, moment: Moment, view: View) -> range:
        margin = self._model.shape.neighbours if self._optics(moment, view) else int(moment.moves)
        return range(max(moment.indices.start - margin, 0), min(moment.indices.stop + margin, self._frames.count))

    def prefetch(self, moment: Moment, view: View) -> None:
        analysis, start = self._analysis, self._prefetcher.start
        needed, first, encodes = self.frames_needed(moment, view), moment.indices[0], bool(self._optics(moment, view))
        for index in range(first, needed.stop if self._frames is analysis.frames else moment.indices.stop):
            start(self._frames.frame_key(index), partial(self._frames.frame, index))
        for index in needed[:-1] if encodes or moment.moves else ():
            start(analysis.links_key(index), partial(analysis.links, index))
        if moment.moves:
            start(analysis.paths_key(first), partial(analysis.paths, first))
        for index in moment.indices if encodes else ():
            start(self._latents.key(index), partial(self._voxels, moment, index, view))

    def draw(self, moment: Moment, view: View, out: DeviceArray) -> None:
        analysis, device = self._analysis, self._analysis.device
        self.prefetch(moment, view)
        offsets, slack = None, 0.0
        if moment.moves:
            size = self._frames.layout.width, self._frames.layout.height
            offsets = carry(device, analysis.paths(moment.indices[0]).on_device, size, moment.share)
        sides = [Side(self._frames.on_device(index, device)) for index in moment.indices]
        for side, optics in enumerate(self._optics(moment, view)):
            voxels = self._voxels(moment, moment.indices[side], view)
            sides[side] = sides[side]._replace(detail=Detail(voxels, *_tabled(device, self._model, optics)))
            slack = psf.slack(optics)
        sample(device, sides, view, out, offsets=offsets, share=moment.share, slack=slack, copied=self._copied)
