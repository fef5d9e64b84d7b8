"""The public face of a shot."""

import os
import threading
from collections.abc import Callable, Iterable
from typing import Self, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from v3_plugin.errors import MediaError, SettingsError
from v3_plugin.field.model import Model, load_model, shipped_model
from v3_plugin.field.paper.shape import PaperShape
from v3_plugin.field.voxels import voxel_width
from v3_plugin.kernels import Device, DeviceArray, open_device
from v3_plugin.kernels.cpu import core_count
from v3_plugin.settings import DEVICES, QUALITIES
from v3_plugin.shot import paper_latents
from v3_plugin.shot import shutter as shutters
from v3_plugin.shot.analysis import FLOW_SETTINGS, Analysis
from v3_plugin.shot.arrays import ArraySource
from v3_plugin.shot.cache import ENTRY_BYTES, Cache
from v3_plugin.shot.controls import DEFAULT_CONTROLS, Controls
from v3_plugin.shot.edit import MOST_REPEATS, SNAP, Hold
from v3_plugin.shot.frames import Frames
from v3_plugin.shot.paper_sampler import PaperSampler
from v3_plugin.shot.passes import Passes
from v3_plugin.shot.prefetch import Prefetcher
from v3_plugin.shot.sampler import Moment, Sampler
from v3_plugin.source import Layout, Picture, Source
from v3_plugin.view import View, scaled_size

MOST_ANALYSIS_THREADS = 8
LONGEST_SHUTTER = 10_000


def default_memory(layout: Layout, model: Model) -> int:
    """Room for 12 fully analysed frames, up to 2 GiB, but never for less than one picture works on."""
    pixels, channels = layout.width * layout.height, len(layout.roles)
    frame, voxels = pixels * 4 * (channels + 1), pixels * 2 * voxel_width(model.shape.latent_width, channels)
    working = (model.shape.neighbours + 4) * frame + 2 * voxels
    return max(working, min(12 * (frame + voxels), 2 * 2**30)) + 200 * ENTRY_BYTES


class Shot:
    """Footage as a continuous function of place and time. Any number of threads may sample it at once.

    `quality` is draft, standard or best. `device` is cpu, cuda, or auto, which takes CUDA where it works.
    `model` is a weights file to use in place of the quality's own. `memory` is the budget, in bytes, for cached
    frames and analysis; it changes speed, and never a pixel. `motion` is footage to analyse in place of the source,
    so that several layers move as one. `cache` is one that several shots share, in place of a budget of its own.
    `matte` has one channel, which is 1 on the foreground. `vectors` has Nuke's four, and replaces estimated motion.
    """

    def __init__(
        self,
        source: Source,
        *,
        quality: str = "standard",
        device: str = "auto",
        model: str | os.PathLike[str] | Model | None = None,
        memory: int | None = None,
        controls: Controls = DEFAULT_CONTROLS,
        motion: Source | None = None,
        matte: Source | None = None,
        vectors: Source | None = None,
        cache: Cache | None = None,
    ) -> None:
        for name, value, choices in (("Quality", quality, QUALITIES), ("Device", device, DEVICES)):
            if value not in choices:
                raise SettingsError(f"{name} is {value!r}; choose one of {', '.join(choices)}.")
        if memory is not None and not memory >= 0:
            raise SettingsError(f"Memory is {memory}; give a number of bytes, 0 or more.")
        self.layout, self.quality, self.controls, self.times = source.layout, quality, controls, source.times
        self.first, self.last = source.times[0], source.times[-1]
        self.on_close: Callable[[], object] = lambda: None
        weights = model if isinstance(model, Model) else shipped_model(quality) if model is None else load_model(model)
        paper = None
        if isinstance(weights.shape, PaperShape):
            if matte is not None or vectors is not None:
                raise SettingsError("The paper's model finds its own motion; leave out the matte and the vectors.")
            # It cannot follow another clip's motion either, so a layer that must is carried, as extra channels are.
            paper = weights if motion is None else None
            weights = shipped_model(quality)
        self._device = open_device(device)
        if memory is None:
            memory = default_memory(self.layout, weights)
            memory += paper_latents.default_memory(self.layout, paper.shape) if paper else 0
        self._own_cache = Cache(memory)
        cache, self._aborted = cache or self._own_cache, threading.Event()
        self._cache, self._frames = cache, Frames(source, cache, self._aborted)
        guiding = self._companion(motion, "motion clip") or self._frames
        self._analysis = analysis = Analysis(
            guiding,
            FLOW_SETTINGS[quality],
            self._device,
            controls,
            matte=self._companion(matte, "matte", 1),
            vectors=self._companion(vectors, "vectors clip", 4),
        )
        self._prefetcher = Prefetcher(cache, min(core_count(), MOST_ANALYSIS_THREADS))
        parts = self._frames, analysis, weights, self._prefetcher, controls
        self._sampler = PaperSampler(*parts, paper) if paper else Sampler(*parts)
        self._passes = Passes(self._sampler, analysis)
        self._last_time, self._process = float("nan"), os.getpid()

    def _companion(self, clip: Source | None, name: str, channels: int | None = None) -> Frames | None:
        if clip is None:
            return None
        if clip.layout.shape[:2] != self.layout.shape[:2] or list(clip.times) != list(self.times):
            raise MediaError(f"The {name} differs from the source in size or frames; give one that matches.")
        if channels and len(clip.layout.roles) != channels:
            raise MediaError(f"The {name} has {len(clip.layout.roles)} channels; give one with {channels}.")
        return Frames(clip, self._cache, self._aborted)

    @classmethod
    def from_arrays(
        cls,
        frames: Iterable[ArrayLike],
        first: int = 0,
        linear: bool = False,
        quality: str = "standard",
        device: str = "auto",
        *,
        model: str | os.PathLike[str] | None = None,
        memory: int | None = None,
        controls: Controls = DEFAULT_CONTROLS,
        matte: Iterable[ArrayLike] | None = None,
        vectors: Iterable[ArrayLike] | None = None,
    ) -> Self:
        """A shot of frames numbered from `first`, each height x width x channels, top row first.

        `linear` says that colour is scene-linear. Frames are not copied: leave them unchanged while the shot is in use.
        """
        return cls(
            ArraySource(frames, first, linear),
            quality=quality,
            device=device,
            model=model,
            memory=memory,
            controls=controls,
            matte=None if matte is None else ArraySource(matte, first, False),
            vectors=None if vectors is None else ArraySource(vectors, first, False),
        )

    @property
    def kernels(self) -> Device:
        """What holds the arrays that `draw` returns, and runs kernels on them."""
        return self._device

    @property
    def device(self) -> str:
        """The device that was taken: cpu or cuda."""
        return self._device.name

    def sample(
        self,
        time: SupportsFloat,
        scale: float = 1.0,
        zoom: float = 1.0,
        center: tuple[float, float] = (0.5, 0.5),
        shutter: float = 0.0,
        *,
        method: str = "motion",
        out: Picture | None = None,
    ) -> Picture:
        """The picture at `time`, in source frames. Beyond the shot's ends, the end frame is held.

        `scale` multiplies the output's size. `zoom` magnifies inside it about the fixed point `center`, in fractions
        of the frame from the bottom left; what lies outside the source is 0. `shutter` is the exposure in source
        frames, centred on `time`. `out` is an array to fill in place of a new one.
        """
        if not 0 <= shutter <= LONGEST_SHUTTER:
            raise SettingsError(f"Shutter is {shutter}; give 0 to {LONGEST_SHUTTER} source frames.")
        now, frame = float(time), self.layout.frame
        view = View.framing(frame, scaled_size(frame, float(scale)), float(zoom), center)
        stride, self._last_time = now - self._last_time, now
        self.prefetch(now, view, method=method)
        if SNAP < abs(stride) <= 1:  # The shot is being played, so start on what comes next.
            self.prefetch(now + round(1 / abs(stride)) * stride, view, method=method)
        if shutter:
            return self.expose(lambda place: (now + place * shutter, view), method=method, out=out)
        return self.picture(now, view, method=method, out=out)

    def picture(
        self, time: SupportsFloat, view: View, *, method: str = "motion", out: Picture | None = None
    ) -> Picture:
        """`sample` for any view, with the shutter closed."""
        self.prefetch(time, view, method=method)
        moment, out = self._moment(time, method), self._output(view, out)
        if self._sampler.is_a_copy(moment, view):
            finite, original = self._frames.frame(moment.indices[0])
            out[...] = finite if original is None else original
        else:
            target = self._device.target(out)
            self._sampler.draw(moment, view, target)
            self._device.download(target, out)
        return out

    def draw(self, time: SupportsFloat, view: View, *, method: str = "motion") -> DeviceArray:
        """`picture`, in a new array that is left on the device. It is finite even where the source is not."""
        self.prefetch(time, view, method=method)
        moment, target = self._moment(time, method), self._target(view)
        self._sampler.draw(moment, view, target)
        return target

    def expose(self, shutter: shutters.Shutter, *, method: str = "motion", out: Picture | None = None) -> Picture:
        """The average over an open shutter, across which both time and view may change, though not the size."""
        shutter, places = self._open(shutter, method)
        time, view = shutter(0)
        if len(places) == 1:
            return self.picture(time, view, method=method, out=out)
        out = self._output(view, out)
        target = self._device.target(out)
        shutters.expose(self._sampler, self._device, self.layout, shutter, places, method, target)
        self._device.download(target, out)
        return out

    def draw_exposed(self, shutter: shutters.Shutter, *, method: str = "motion") -> DeviceArray:
        """`expose`, in a new array that is left on the device."""
        shutter, places = self._open(shutter, method)
        time, view = shutter(0)
        if len(places) == 1:
            return self.draw(time, view, method=method)
        target = self._target(view)
        shutters.expose(self._sampler, self._device, self.layout, shutter, places, method, target)
        return target

    def _open(self, shutter: shutters.Shutter, method: str) -> tuple[shutters.Shutter, list[float]]:
        """The shutter, held inside the shot that its middle shows, and the places at which to sample it."""
        self._check_process()
        hold = Hold(self._analysis.edit, self.times, shutter(0)[0], self._sampler.index_at(shutter(0)[0]))

        def held(place: float) -> tuple[float, View]:
            time, view = shutter(place)
            return hold(time), view

        return held, shutters.sample_places(self._sampler, held, method)

    def vectors(self, time: SupportsFloat, view: View, *, method: str = "motion") -> Picture:
        """forward.u, .v and backward.u, .v: to one source frame later and earlier, in the view's pixels, y up."""
        now = float(time)
        return np.dstack([self.motion((now, view), (now + step, view), method=method) for step in (1, -1)])

    def motion(self, start: tuple[float, View], end: tuple[float, View], *, method: str = "motion") -> Picture:
        """Vectors (u, v) from the picture at one time and view to that at another. Content stands still at a cut."""
        self._check_process()
        return self._passes.motion(start, end, method)

    def confidence(self, time: SupportsFloat, view: View, *, method: str = "motion") -> Picture:
        """One channel: 1 on a real frame, and towards 0 where a made one is doubtful."""
        return self._passes.confidence(self._moment(time, method), view)

    def is_cut(self, index: int) -> bool:
        """Whether the frame at this index starts a new shot. May read frames."""
        return self.cut_time(index) is not None

    def cut_time(self, index: int) -> float | None:
        """When the shot starts that this frame is the first of: its own time, or that of a listed bad frame."""
        edit = self._analysis.edit
        earlier = None if self.is_replaced(index) else edit.beside(index, -1)
        return None if earlier is None else edit.cut_time(earlier, index)

    def is_replaced(self, index: int) -> bool:
        """Whether the frame at this index is a duplicate, and the controls replace those. May read frames."""
        self._check_process()
        return self._analysis.edit.kept(index) != index

    def is_analysed(self, index: int) -> bool:
        """Whether the frame at this index, and the paths that lead on from it, are cached. Reads nothing."""
        starts = range(max(index - MOST_REPEATS * self._analysis.edit.replaces, 0), index + 1)
        kept = self._cache
        return self._frames.device_key(index, self._device) in kept and (
            index == len(self.times) - 1 or any(self._analysis.paths_key(start) in kept for start in starts)
        )

    def prefetch(self, time: SupportsFloat, view: View, *, method: str = "motion") -> None:
        """Start, in the background, the reading and analysis that this picture will need."""
        self._check_process()
        self._sampler.prefetch(float(time), view, method)

    def frames_needed(self, time: SupportsFloat, view: View, *, method: str = "motion") -> range:
        """The indices of the source frames that this picture depends on. Reads none of them."""
        return self._sampler.frames_needed(float(time), view, method)

    def _target(self, view: View) -> DeviceArray:
        return self._device.empty((view.height, view.width, len(self.layout.roles)), np.float32)

    def _check_process(self) -> None:
        if os.getpid() != self._process:  # Analysis and decoding threads do not survive a fork.
            raise SettingsError("This shot belongs to another process; open it in each process that samples it.")

    def _moment(self, time: SupportsFloat, method: str) -> Moment:
        self._check_process()
        return self._sampler.moment(float(time), method)

    def _output(self, view: View, out: Picture | None) -> Picture:
        shape = view.height, view.width, len(self.layout.roles)
        if out is None:
            return np.empty(shape, np.float32)
        if out.shape != shape or out.dtype != np.float32 or not out.flags.carray:
            raise SettingsError(
                f"`out` is {out.dtype} {out.shape}; give a writable, contiguous float32 array of {shape}."
            )
        return out

    def abort(self) -> None:
        """Make pictures under way in other threads, and all later ones, raise `AbortedError` soon."""
        self._aborted.set()

    def close(self) -> None:
        """Stop background work, drop the shot's own cache, and close the files that `open_shot` opened."""
        if os.getpid() != self._process:  # The threads to wait for, and the files, are the parent process's.
            return
        self.abort()
        self._prefetcher.close()
        self._own_cache.clear()
        self.on_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
