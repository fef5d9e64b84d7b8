"""One picture of an analysed shot, computed on the device."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from v3_plugin.errors import SettingsError
from v3_plugin.field import psf
from v3_plugin.field.model import Model
from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.kernels.field import Basis, Detail, Optics, tabulate
from v3_plugin.kernels.paths import carry
from v3_plugin.kernels.sample import UNMOVED, Side, sample
from v3_plugin.kernels.shutter import Treatment, average
from v3_plugin.motion.planes import Plane
from v3_plugin.settings import METHODS
from v3_plugin.shot.analysis import Analysis
from v3_plugin.shot.controls import Controls
from v3_plugin.shot.edit import MOST_REPEATS, SNAP
from v3_plugin.shot.frames import Frames
from v3_plugin.shot.latents import Latents
from v3_plugin.shot.motions import Movements, movements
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


@lru_cache(4)
def _basis(device: Device, model: Model, strength: float) -> Basis:
    return Basis(device.upload(model.tensors["frequencies"]), device.upload(model.tensors["mixing"] * strength))


@lru_cache(TABLES_KEPT)
def _tabled(device: Device, model: Model, optics: Optics, strength: float) -> tuple[Basis, Optics, DeviceArray]:
    basis = _basis(device, model, strength)
    return basis, optics, tabulate(device, basis, optics)


def _channel_rules(device: Device, roles: Sequence[Role]) -> dict[str, DeviceArray]:
    """What `sample` must know of channels that are not light."""
    rules = {}
    if Role.ID in roles:
        rules["copied"] = np.array([role is Role.ID for role in roles])
    if Role.DATA in roles:
        rules["grainy"] = np.array([*(role is not Role.DATA for role in roles), 0, 0, 0], np.float32)
    return {name: device.upload(rule) for name, rule in rules.items()}


class Sampler:
    def __init__(
        self, frames: Frames, analysis: Analysis, model: Model, prefetcher: Prefetcher, controls: Controls
    ) -> None:
        self._frames, self._analysis, self._model, self._prefetcher = frames, analysis, model, prefetcher
        self._controls = controls
        self._edit, self._times = analysis.edit, frames.source.times
        self._latents = Latents(frames, analysis, model)
        self._channels = _channel_rules(analysis.device, frames.layout.roles)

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

    def _optics(self, moment: Moment, view: View, layered: bool = False) -> list[Optics]:
        """For each frame, or nothing where the field has nothing to add. Its time counts gaps between frames."""
        times = (moment.share, moment.share - 1) if moment.moves else (0.0,) * len(moment.indices)
        temporal = self._model.shape.temporal and not layered  # Those terms mend what one layer of paths misses.
        optics = [psf.optics(view.step_x, view.step_y, time, temporal) for time in times]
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

    def _is_on_gpu(self, moment: Moment, encodes: bool) -> bool:
        """Whether the GPU has all that the picture reads, so that it does not matter what the host has dropped."""
        analysis = self._analysis
        keys = [self._frames.device_key(index, analysis.device) for index in moment.indices]
        keys += [analysis.paths_key(moment.indices[0])] if moment.moves else []
        keys += [self._latents.key(index) for index in moment.indices if encodes]
        return all(map(self._frames.keeps, keys))

    def _prefetch(self, moment: Moment, view: View) -> None:
        analysis, start = self._analysis, self._prefetcher.start
        first, encodes, margin = moment.indices[0], bool(self._optics(moment, view)), self._margin(moment, view)
        on_gpu = analysis.device.name != "cpu"
        if on_gpu and self._is_on_gpu(moment, encodes):
            return
        if self._edit.replaces:  # Only reading them tells which frames the links join.
            margin = 0
        needed = range(max(first - margin, 0), min(moment.indices.stop + margin, self._frames.count))
        for index in range(first, needed.stop if self._frames is analysis.frames else moment.indices.stop):
            start(self._frames.frame_key(index), partial(self._frames.frame, index))
        for index in moment.indices if on_gpu and not self.is_a_copy(moment, view) else ():
            start(
                self._frames.device_key(index, analysis.device), partial(self._frames.on_device, index, analysis.device)
            )
        for index in needed[:-1] if margin else ():
            start(analysis.links_key(index), partial(analysis.links, index))
        if moment.moves:
            start(analysis.paths_key(first), partial(analysis.paths, first))
        for index in moment.indices if encodes else ():
            start(self._latents.key(index), partial(self._voxels, moment, index, view))

    def offsets(self, moment: Moment) -> Plane:
        """The grid of offsets into the moment's two frames, brought from the device: in source pixels, y down."""
        if not moment.moves:
            return np.zeros((*self._analysis.grid[::-1], 4), np.float32)
        analysis = self._analysis
        carried = carry(analysis.device, analysis.whole_paths(moment.indices[0]), analysis.size, moment.share)
        offsets = np.empty(carried.shape, np.float32)
        analysis.device.download(carried, offsets)
        return offsets

    def draw(self, moment: Moment, view: View, out: DeviceArray, *, blurred: bool = False) -> None:
        """`blurred` says that the picture is one of a shutter's, which hides what the learned step would mend."""
        device, strength = self._analysis.device, self._controls.detail
        self._prefetch(moment, view)
        (guesses, masks), slack = Movements([UNMOVED]), 0.0
        if moment.moves:
            guesses, masks = movements(
                self._analysis, moment.indices, moment.share, view, match=self._controls.match, refine=not blurred
            )
        sides = [Side(self._frames.on_device(index, device)) for index in moment.indices]
        if masks:
            sides = [sides[end]._replace(mask=masks[end]) for end in (0, -1)]
        for side, optics in enumerate(self._optics(moment, view, bool(masks))):
            voxels = self._voxels(moment, moment.indices[side], view)
            sides[side] = sides[side]._replace(detail=Detail(voxels, *_tabled(device, self._model, optics, strength)))
            slack = psf.slack(optics) * min(strength, 1)
        draw = partial(sample, device, sides, view, share=moment.share, slack=slack, **self._channels)
        if len(guesses) == 1:
            draw(out=out, movement=guesses[0])
        else:
            roles = self._frames.layout.roles
            treatments = [Treatment.KEEP_LAST if role is Role.ID else Treatment.AVERAGE for role in roles]
            average(device, [partial(draw, movement=guess) for guess in guesses], out, treatments)
