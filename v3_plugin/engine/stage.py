"""A shot that stays open for the panel: the one that renders, and quick plain ones beside it."""

import math
from bisect import bisect_right
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import cast

from v3_plugin.engine.giving_way import YieldingCache
from v3_plugin.engine.pyramid import Level, draft_levels
from v3_plugin.engine.viewing import Holdings, Subject
from v3_plugin.errors import MediaError
from v3_plugin.field import psf
from v3_plugin.field.model import Shape
from v3_plugin.kernels.device import open_gpu
from v3_plugin.media import Footage
from v3_plugin.render.job import open_source
from v3_plugin.render.opening import chosen_model, shot_for
from v3_plugin.shot import Shot
from v3_plugin.shot.analysis import FLOW_SETTINGS
from v3_plugin.shot.cache import Cache
from v3_plugin.shot.controls import Controls
from v3_plugin.view import View

PROXY_SHARE = 0.25
"""Of the memory. Reduced frames have a cache of their own, so that far more of a long shot can be scrubbed."""

_AFTER_SHOT = (
    "speed input_speed frame_curve frames fps keep scale size zoom center shutter method "
    "write_vectors write_confidence output_space sound codec compare resume"
)
_AFTER_FOOTAGE = (
    f"{_AFTER_SHOT} find_cuts cuts not_cuts duplicates frame_over blend_over match detail matte matte_channel vectors "
    "quality device model model_version"
)
"""Settings that need nothing opened again. Any other does, so one that is missing here costs only time."""

_DOT = View(1, 1)


def footage_key(subject: Subject) -> object:
    """Equal where the footage would be opened in the same way."""
    return _before(subject, _AFTER_FOOTAGE)


def _before(subject: Subject, later: str) -> object:
    ignored = later.split()
    return (
        subject.path,
        subject.opening,
        *(value for name, value in vars(subject.settings).items() if name not in ignored),
    )


class Plate:
    """Footage and its caches, which outlast most changes of settings."""

    def __init__(self, subject: Subject, budget: int) -> None:
        self.footage = open_source(subject.path, subject.settings)
        self.space, self.whole = self.footage.space, Level(self.footage)
        self.levels = draft_levels(self.whole)
        main, reduced = self.shares(budget)
        self.cache, self.proxies = YieldingCache(main), Cache(reduced)
        self.unreadable: set[int] = set()
        self._opened_as = footage_key(subject)

    def shares(self, budget: int) -> tuple[int, int]:
        """For the main cache, and for that of reduced frames."""
        reduced = int(budget * PROXY_SHARE * (len(self.levels) > 1))
        return budget - reduced, reduced

    def suits(self, subject: Subject) -> bool:
        return self._opened_as == footage_key(subject)

    def close(self) -> None:
        self.cache.clear()
        self.proxies.clear()
        self.footage.close()

    def index_at(self, time: float) -> int:
        return max(bisect_right(self.footage.times, time) - 1, 0)


class Layer:
    """A shot of one level, and how much of it can be drawn without waiting."""

    def __init__(self, plate: Plate, level: Level, shot: Shot) -> None:
        self.level, self.shot = level, shot
        self.cuts: dict[int, bool] = {}
        """For each frame that has been analysed, whether a cut follows it."""
        self._plate, self._times = plate, level.times

    def is_ready(self, index: int) -> bool:
        # Where a cut or a plainer method follows a frame, it has no paths to be cached.
        return (index in self.cuts and self.level.has(index)) or self.shot.is_analysed(index)

    def can_show(self, time: float) -> bool:
        index = self._plate.index_at(time)
        later = min(index + 1, len(self._times) - 1)
        return self.is_ready(index) and (self.level.has(later) or self.is_ready(later))

    def ready_frames(self) -> frozenset[int]:
        """With any bad frames that are rebuilt from them."""
        times, last = self._times, len(self._times) - 1
        spans = ((times[index], times[min(index + 1, last)]) for index in list(self.cuts) if self.is_ready(index))
        return frozenset(frame for start, end in spans for frame in (int(start), *range(int(start), int(end))))

    def read(self, index: int) -> None:
        """A frame that cannot be read is noted, and left for a picture that needs it to report."""
        try:
            self.shot.draw(self._times[index], _DOT, method="frame")
            self._plate.unreadable.discard(index)
        except MediaError:
            self._plate.unreadable.add(index)

    def analyse(self, index: int) -> None:
        """The way from a frame to the next."""
        later = min(index + 1, len(self._times) - 1)
        if self._plate.unreadable.isdisjoint(range(index - 1, index + 3)):
            with suppress(MediaError):
                # Unlike a picture, vectors need neither the field nor the learned step.
                between = (self._times[index] + self._times[later]) / 2, _DOT
                self.shot.motion(between, between)
                self.cuts[index] = later > index and self.shot.is_cut(later)


class Stage:
    def __init__(self, plate: Plate, subject: Subject) -> None:
        self.plate, settings = plate, subject.settings
        model, self._detail = chosen_model(settings), settings.detail
        self.shape = model.shape if isinstance(model.shape, Shape) else None
        """The paper's model has none. Its field is too large to encode ahead."""
        self.is_guided = bool(settings.matte or settings.matte_channel or settings.vectors)
        self.encoded: set[int] = set()
        """Frames whose whole field is cached."""
        self.sharp_seconds: dict[object, float] = {}
        """What each kind of finished picture last took to draw, for each pixel."""
        self._opened_as = _before(subject, _AFTER_SHOT)
        plain = Controls.of(replace(settings, detail=0, match=False))
        with ExitStack() as stack:
            shot = stack.enter_context(shot_for(cast(Footage, plate.whole), settings, model, plate.cache))
            self.final = Layer(plate, plate.whole, shot)
            if shot.device == "cuda":
                plate.cache.gpu_budget, plate.proxies.gpu_budget = plate.shares(open_gpu().memory.budget)
            # At its own size a draft takes the render's motion, unless that has a network to run for every picture.
            own = "standard" if FLOW_SETTINGS[settings.quality].learned_step else settings.quality
            self.drafts: list[Layer] = []
            for level in plate.levels:
                quality, cache = (own, plate.cache) if level.factor == 1 else ("draft", plate.proxies)
                shot = Shot(level, quality=quality, device=shot.device, controls=plain, cache=cache)
                self.drafts.append(Layer(plate, level, stack.enter_context(shot)))
            self.close = stack.pop_all().close

    def suits(self, subject: Subject) -> bool:
        return self._opened_as == _before(subject, _AFTER_SHOT)

    def abort(self) -> None:
        for layer in (self.final, *self.drafts):
            layer.shot.abort()

    def drafts_for(self, view: View) -> list[Layer]:
        """Those that the view does not reduce, or else the smallest. The largest comes first."""
        halvings = math.ceil(math.log2(max(view.step_x, view.step_y)) - 1e-6)
        return self.drafts[min(max(halvings, 0), len(self.drafts) - 1) :]

    def budget(self, cache: Cache) -> int:
        """What it keeps is of use only if the GPU, where there is one, can keep it too."""
        return min(cache.budget, cache.gpu_budget or 0) if self.final.shot.device == "cuda" else cache.budget

    def needs_field(self, view: View, time: float) -> bool:
        optics = psf.optics(view.step_x, view.step_y, time % 1, self.shape.temporal if self.shape else True)
        return bool(self._detail) and psf.adds_detail(optics)

    def holdings(self) -> Holdings:
        times = self.plate.footage.times
        cuts = {index: cut for layer in (*self.drafts[::-1], self.final) for index, cut in layer.cuts.copy().items()}
        return Holdings(
            drafted=self.drafts[-1].ready_frames(),
            analysed=self.final.ready_frames(),
            unreadable=frozenset(int(times[index]) for index in self.plate.unreadable.copy()),
            cuts=frozenset(math.ceil(times[index + 1]) for index, cut in cuts.items() if cut),
        )
