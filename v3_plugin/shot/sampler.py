"""One picture of an analysed shot, computed on the device."""

import math
from bisect import bisect_right
from collections.abc import Hashable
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
from v3_plugin.motion.planes import Plane
from v3_plugin.settings import METHODS
from v3_plugin.shot.analysis import Analysis
from v3_plugin.shot.controls import Controls
from v3_plugin.shot.edit import MOST_REPEATS, SNAP
from v3_plugin.shot.frames import Frames
from v3_plugin.shot.latents import Latents
from v3_plugin.shot.prefetch import Prefetcher
from v3_plugin.source import Role
from v3_plugin.view import View

TABLES_KEPT = 16


class Moment(NamedTuple):
    """A time, as the one or two frames that show it."""

    indices: range
    """Its step passes over any duplicates between the two."""
    share: float = 0.0
    """Of the later frame."""
    moves: bool = False
    """Whether content is carried along its paths."""

    @classmethod
    def of(cls, index: int) -> "Moment":
        return cls(range(index, index + 1))


@lru_cache(TABLES_KEPT)
def _tabled(device: Device, model: Model, optics: Optics, strength: float) -> tuple[Basis, Optics, DeviceArray]:
    basis = Basis(device.upload(model.tensors["frequencies"]), device.upload(model.tensors["mixing"] * strength))
    return basis, optics, tabulate(device, basis, optics)


class _Latents(Latents):
    def key(self, index: int) -> Hashable:
        neighbours = self._model.shape.neighbours
        return super().key(index), self._analysis.context(index, neighbours, neighbours)


class Sampler:
    def __init__(
        self, frames: Frames, analysis: Analysis, model: Model, prefetcher: Prefetcher, controls: Controls
    ) -> None:
        self._frames, self._analysis, self._model, self._prefetcher = frames, analysis, model, prefetcher
        self._controls, self.match = controls, controls.match
        self._edit, self._times = analysis.edit, frames.source.times
        self._latents = _Latents(frames, analysis, model)
        device, roles = analysis.device, frames.layout.roles
        self._copied = device.upload(np.array([role is Role.ID for role in roles])) if Role.ID in roles else None

    def index_at(self, time: float) -> int:
        """The last frame that is no later, or else the first."""
        if not math.isfinite(time):
            raise SettingsError(f"Time is {time}; give a finite number of source frames.")
        return max(bisect_right(self._times, time + SNAP) - 1, 0)

    def _between(self, earlier: int, later: int | None, time: float, method: str) -> Moment:
        if method not in METHODS:
            raise SettingsError(f"Method is {method!r}; choose one of {', '.join(METHODS)}.")
        times, method = self._times, self._controls.method_at(time, method)
        if later is None or time <= times[earlier] + SNAP:
            return Moment.of(earlier)
        share = float((time - times[earlier]) / (times[later] - times[earlier]))
        if method == "frame":
            return Moment.of(later if share >= 0.5 else earlier)
        return Moment(range(earlier, later + 1, later - earlier), share, method == "motion")

    def _plain_moment(self, time: float, method: str) -> Moment:
        """What `moment` gives where there are no cuts or duplicates. Reads no frames."""
        index = self.index_at(time)
        return self._between(index, index + 1 if index + 1 < len(self._times) else None, time, method)

    def moment(self, time: float, method: str) -> Moment:
        """May read frames. The method `frame` mixes none, so it looks for no cuts, and keeps to those listed."""
        edit = self._edit
        earlier = edit.kept(self.index_at(time))
        later = edit.beside(earlier, 1)
        moment = self._between(earlier, later, time, method)
        if later is None or time <= self._times[earlier] + SNAP:
            return moment
        cut = edit.listed_cut(earlier, later) if method == "frame" else edit.cut_time(earlier, later)
        return moment if cut is None else Moment.of(later if time + SNAP >= cut else earlier)

    def _optics(self, moment: Moment, view: View) -> list[Optics]:
        """For each frame, or nothing where the field has nothing to add. Its time counts gaps between frames."""
        times = (moment.share, moment.share - 1) if moment.moves else (0.0,) * len(moment.indices)
        optics = [psf.optics(view.step_x, view.step_y, time, self._model.shape.temporal) for time in times]
        return optics if self._controls.detail and psf.adds_detail(optics[0]) else []

    def is_a_copy(self, moment: Moment, view: View) -> bool:
        return len(moment.indices) == 1 and view == View(self._frames.layout.width, self._frames.layout.height)

    def reach(self, moment: Moment) -> float:
        """A bound on how far anything moves between the moment's frames, in source pixels."""
        return self._analysis.paths(moment.indices[0]).reach if moment.moves else 0.0

    def _voxels(self, moment: Moment, index: int, view: View) -> DeviceArray:
        return self._latents.voxels(index, view, self.reach(moment))

    def _margin(self, moment: Moment, view: View) -> int:
        """How many kept frames on each side the moment's motion and detail come from."""
        return self._model.shape.neighbours if self._optics(moment, view) else int(moment.moves)

    def frames_needed(self, time: float, view: View, method: str) -> range:
        moment, index = self._plain_moment(time, method), self.index_at(time)
        first, last = moment.indices[0], moment.indices[-1]
        if self._edit.replaces:  # Even a whole frame may turn out to lie between two others.
            margin = max(self._margin(Moment(range(2), 0.5, method == "motion"), view), method != "frame")
            first = self._edit.window(index - MOST_REPEATS, margin, 0)[0]
            last = self._edit.window(index, 0, margin + 1)[-1]
        else:
            margin = self._margin(moment, view)
            first, last = first - margin, last + margin
            if self._controls.find_cuts and method != "frame" and self._times[index] + SNAP < time < self._times[-1]:
                first, last = min(first, index - 1), max(last, index + 2)
            if self._edit.listed_cut(index, min(index + 1, len(self._times) - 1)) is not None:
                first, last = min(first, index - margin), max(last, index + 1 + margin)
        return range(max(first, 0), min(last + 1, self._frames.count))

    def prefetch(self, time: float, view: View, method: str) -> None:
        """Reads nothing on this thread."""
        moment = self._plain_moment(time, method)
        if self._edit.replaces:
            self._prefetcher.start((self, time, view, method), lambda: self._prefetch(self.moment(time, method), view))
        else:
            self._prefetch(moment, view)

    def _prefetch(self, moment: Moment, view: View) -> None:
        analysis, start = self._analysis, self._prefetcher.start
        first, encodes, margin = moment.indices[0], bool(self._optics(moment, view)), self._margin(moment, view)
        if self._edit.replaces:  # Only reading them tells which frames the links join.
            margin = 0
        needed = range(max(first - margin, 0), min(moment.indices.stop + margin, self._frames.count))
        for index in range(first, needed.stop if self._frames is analysis.frames else moment.indices.stop):
            start(self._frames.frame_key(index), partial(self._frames.frame, index))
        for index in needed[:-1] if margin else ():
            start(analysis.links_key(index), partial(analysis.links, index))
        if moment.moves:
            start(analysis.paths_key(first), partial(analysis.paths, first))
        for index in moment.indices if encodes else ():
            start(self._latents.key(index), partial(self._voxels, moment, index, view))

    def _carried(self, moment: Moment) -> DeviceArray:
        analysis = self._analysis
        return carry(analysis.device, analysis.paths(moment.indices[0]).on_device, analysis.size, moment.share)

    def offsets(self, moment: Moment) -> Plane:
        """The grid of offsets into the moment's two frames, brought from the device: in source pixels, y down."""
        if not moment.moves:
            return np.zeros((*self._analysis.grid[::-1], 4), np.float32)
        carried = self._carried(moment)
        offsets = np.empty(carried.shape, np.float32)
        self._analysis.device.download(carried, offsets)
        return np.ascontiguousarray(offsets[..., :4])

    def draw(self, moment: Moment, view: View, out: DeviceArray) -> None:
        device, strength = self._analysis.device, self._controls.detail
        self._prefetch(moment, view)
        offsets, slack = self._carried(moment) if moment.moves else None, 0.0
        sides = [Side(self._frames.on_device(index, device)) for index in moment.indices]
        for side, optics in enumerate(self._optics(moment, view)):
            voxels = self._voxels(moment, moment.indices[side], view)
            sides[side] = sides[side]._replace(detail=Detail(voxels, *_tabled(device, self._model, optics, strength)))
            slack = psf.slack(optics) * min(strength, 1)
        sample(device, sides, view, out, offsets=offsets, share=moment.share, slack=slack, copied=self._copied)
