"""The pictures of one wish: a draft at once, and the render's own when there is time."""

import math
from collections.abc import Sequence
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from v3_plugin.engine.screen import Screen
from v3_plugin.engine.stage import Layer, Stage
from v3_plugin.engine.viewing import ARROW_SPACING, Look, Wish
from v3_plugin.kernels import DeviceArray
from v3_plugin.kernels.display import CONFIDENCE_SQUARE
from v3_plugin.render import Renderer
from v3_plugin.settings import Settings
from v3_plugin.timing import Number, to_number
from v3_plugin.view import View, Window

Words = NDArray[np.uint32]
"""A picture for the screen."""

QUICK_SECONDS = 0.012
"""A finished picture that takes no longer, as on a GPU, needs no draft."""


def seen_through(view: View, viewport: View) -> View:
    """The view of the source that a viewport on the output gives."""
    left, top = view.left + viewport.left * view.step_x, view.top + viewport.top * view.step_y
    return View(
        viewport.width, viewport.height, left, top, view.step_x * viewport.step_x, view.step_y * viewport.step_y
    )


def _coarse(view: View, square: int) -> View:
    """A pixel for each square of the view's."""
    size = math.ceil(view.width / square), math.ceil(view.height / square)
    return seen_through(view, View(*size, step_x=square, step_y=square))


def _screen(stage: Stage, look: Look) -> Screen:
    return Screen(stage.final.shot.kernels, stage.plate.space, stage.plate.whole.layout.linear, look)


class _ViewportRenderer(Renderer):
    viewport: View

    def moment(self, output_frame: Number) -> tuple[Number, View]:
        time, view = super().moment(output_frame)
        return time, seen_through(view, self.viewport)


class Showing:
    def __init__(self, stage: Stage, settings: Settings, wish: Wish) -> None:
        footage = stage.plate.footage
        self.stage, self.wish = stage, wish
        self.frame = to_number(f"{wish.frame:.6f}")  # Exact, as a render's frames are.
        self.renderer = _ViewportRenderer(
            settings, settings.time_map(footage.first, footage.last, footage.rate), stage.final.shot
        )
        self.renderer.viewport = wish.viewport
        time, self.view = self.renderer.moment(self.frame)
        self.time, self.index = float(time), stage.plate.index_at(float(time))
        self.drafts = stage.drafts_for(self.view)
        self.needs_field = stage.needs_field(self.view, self.time)
        self._method = settings.method
        self._between_needs_field = stage.needs_field(self.view, 0.5)
        self._kind = len(self.drafts), self._between_needs_field, wish.wipe > 0, wish.motion, wish.confidence

    def at_once(self, out: Words) -> tuple[str, Sequence[float]]:
        """Fill `out` with the best that needs no analysis. Returns its stage, and its arrows."""
        if self._is_quick():
            return "sharp", self.sharp(out)
        if layer := next((layer for layer in self.drafts if layer.can_show(self.time)), None):
            picture = layer.shot.draw(self.time, layer.level.scaled(self.view), method=self._method)
            return "draft", self._finish(picture, layer, layer, out)
        layer = self.drafts[0]
        picture = layer.shot.draw(self.time, layer.level.scaled(self.view), method="frame")
        self._finish(picture, layer, None, out)
        return "cold", ()

    def sharp(self, out: Words) -> Sequence[float]:
        started = perf_counter()
        arrows = self._finish(self.renderer.on_device(self.frame), self.stage.final, self.stage.drafts[0], out)
        if self.time % 1:  # Real frames are quicker, but a shot would pulse if they alone were sharp.
            self.stage.sharp_seconds[self._kind] = (perf_counter() - started) / out.size
        return arrows

    def _is_quick(self) -> bool:
        stage, pair = self.stage, {self.index, min(self.index + 1, len(self.stage.final.level.times) - 1)}
        return (
            stage.sharp_seconds.get(self._kind, math.inf) * self.view.width * self.view.height <= QUICK_SECONDS
            and not self.renderer.settings.shutter
            and stage.final.can_show(self.time)
            and (not self._between_needs_field or pair <= stage.encoded)
        )

    def _finish(self, picture: DeviceArray, layer: Layer, plain: Layer | None, out: Words) -> Sequence[float]:
        """Without a `plain` layer nothing is analysed yet, so there is no wipe and no overlay."""
        wish, shot, view = self.wish, layer.shot, layer.level.scaled(self.view)
        screen, target = _screen(self.stage, wish.look), shot.kernels.target(out)
        confidence, arrows = None, []
        if plain and wish.confidence:
            confidence = shot.confidence(self.time, _coarse(view, CONFIDENCE_SQUARE), method=self._method)
        screen.encode(picture, layer.level.rgb, target, confidence)
        if plain and wish.wipe:
            left = plain.level.scaled(self.view).crop(Window(0, 0, min(wish.wipe, view.width), view.height))
            screen.encode(plain.shot.draw(self.time, left, method="blend"), plain.level.rgb, target)
        if plain and wish.motion:
            grid = _coarse(view, ARROW_SPACING)
            forward = shot.motion((self.time, grid), (self.time + 1, grid))
            arrows = (forward * (ARROW_SPACING, -ARROW_SPACING)).ravel().tolist()
        shot.kernels.download(target, out)
        return arrows


def draw_thumbnail(stage: Stage, index: int, look: Look, out: Words) -> None:
    layer, (height, width) = stage.drafts[-1], out.shape
    view = layer.level.scaled(View.framing(stage.plate.whole.layout.frame, (width, height)))
    picture = layer.shot.draw(layer.level.times[index], view, method="frame")
    target = layer.shot.kernels.target(out)
    _screen(stage, look).encode(picture, layer.level.rgb, target)
    layer.shot.kernels.download(target, out)
