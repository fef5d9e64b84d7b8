"""The public face of a shot."""

import os
import threading
from collections.abc import Callable, Iterable
from typing import Self, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from v3_plugin.errors import MediaError, SettingsError
from v3_plugin.field.model import Model, load_model, shipped_model
from v3_plugin.field.voxels import voxel_width
from v3_plugin.kernels import open_device
from v3_plugin.kernels.cpu import core_count
from v3_plugin.settings import DEVICES, QUALITIES
from v3_plugin.shot import shutter as shutters
from v3_plugin.shot.analysis import FLOW_SETTINGS, Analysis
from v3_plugin.shot.arrays import ArraySource
from v3_plugin.shot.cache import ENTRY_BYTES, Cache
from v3_plugin.shot.frames import Frames
from v3_plugin.shot.prefetch import Prefetcher
from v3_plugin.shot.sampler import SNAP, Moment, Sampler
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
    """

    def __init__(
        self,
        source: Source,
        *,
        quality: str = "standard",
        device: str = "auto",
        model: str | os.PathLike[str] | Model | None = None,
        memory: int | None = None,
        motion: Source | None = None,
        cache: Cache | None = None,
    ) -> None:
        for name, value, choices in (("Quality", quality, QUALITIES), ("Device", device, DEVICES)):
            if value not in choices:
                raise SettingsError(f"{name} is {value!r}; choose one of {', '.join(choices)}.")
        if memory is not None and not memory >= 0:
            raise SettingsError(f"Memory is {memory}; give a number of bytes, 0 or more.")
        self.layout, self.quality = source.layout, quality
        self.first, self.last = source.times[0], source.times[-1]
        self.on_close: Callable[[], object] = lambda: None
        weights = model if isinstance(model, Model) else shipped_model(quality) if model is None else load_model(model)
        self._device = open_device(device)
        self._own_cache = Cache(default_memory(self.layout, weights) if memory is None else memory)
        cache, self._aborted = cache or self._own_cache, threading.Event()
        self._frames = guiding = Frames(source, cache, self._aborted)
        if motion is not None:
            if motion.layout.shape[:2] != self.layout.shape[:2] or motion.times != source.times:
                raise MediaError("The motion clip differs from the source in size or frames; give one that matches.")
            guiding = Frames(motion, cache, self._aborted)
        self._prefetcher = Prefetcher(cache, min(core_count(), MOST_ANALYSIS_THREADS))
        analysis = Analysis(guiding, FLOW_SETTINGS[quality], self._device)
        self._sampler = Sampler(self._frames, analysis, weights, self._prefetcher)
        self._last_time, self._process = float("nan"), os.getpid()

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
    ) -> Self:
        """A shot of frames numbered from `first`, each height x width x channels, top row first.

        `linear` says that colour is scene-linear. Frames are not copied: leave them unchanged while the shot is in use.
        """
        return cls(ArraySource(frames, first, linear), quality=quality, device=device, model=model, memory=memory)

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
        moment, out = self._moment(time, method), self._output(view, out)
        if self._sampler.is_a_copy(moment, view):
            finite, original = self._frames.frame(moment.indices[0])
            out[...] = finite if original is None else original
        else:
            target = self._device.target(out)
            self._sampler.draw(moment, view, target)
            self._device.download(target, out)
        return out

    def expose(self, shutter: shutters.Shutter, *, method: str = "motion", out: Picture | None = None) -> Picture:
        """The average over an open shutter, across which both time and view may change, though not the size."""
        self._check_process()
        time, view = shutter(0)
        places = shutters.sample_places(self._sampler, shutter, method)
        if len(places) == 1:
            return self.picture(time, view, method=method, out=out)
        out = self._output(view, out)
        target = self._device.target(out)
        shutters.expose(self._sampler, self._device, self.layout, shutter, places, method, target)
        self._device.download(target, out)
        return out

    def prefetch(self, time: SupportsFloat, view: View, *, method: str = "motion") -> None:
        """Start, in the background, the reading and analysis that this picture will need."""
        self._sampler.prefetch(self._moment(time, method), view)

    def frames_needed(self, time: SupportsFloat, view: View, *, method: str = "motion") -> range:
        """The indices of the source frames that this picture depends on. Reads none of them."""
        return self._sampler.frames_needed(self._moment(time, method), view)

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
