"""Output frame numbers in, pictures out."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from v3_plugin.render.layers import layer_names
from v3_plugin.settings import Settings
from v3_plugin.source import Picture
from v3_plugin.timing import Number, TimeMap
from v3_plugin.view import View, Window

if TYPE_CHECKING:
    from v3_plugin.kernels import DeviceArray
    from v3_plugin.shot import Shot


class Renderer:
    """Applies settings to a shot. A picture depends only on the source, the settings and its frame number."""

    def __init__(self, settings: Settings, time_map: TimeMap, shot: "Shot", window: Window | None = None) -> None:
        """`window` is the part of the output to make, with any overscan; by default, the whole frame."""
        self.settings, self.time_map, self.shot = settings, time_map, shot
        self.size = settings.output_size(shot.layout.frame)
        self.window = window or Window(0, 0, *self.size)
        # A zoom that cannot be drawn is refused now, not hours into the job.
        for extreme in (min, max):
            self._view(extreme(settings.zoom.values))

    def moment(self, output_frame: Number) -> tuple[Number, View]:
        """The source time and the view at any real output frame."""
        return self.time_map.source_time(output_frame), self._view(self.settings.zoom(output_frame))

    def picture(self, output_frame: Number, out: Picture | None = None) -> Picture:
        """The finished picture, followed by the channels of `layer_names`, in `out` if that is given."""
        if not layer_names(self.settings):
            return self._colour(output_frame, out)
        layers, method = [self._colour(output_frame)], self.settings.method
        now = self._instant(output_frame)
        if self.settings.write_vectors:
            layers += [self.shot.motion(now, self._instant(output_frame + step), method=method) for step in (1, -1)]
        if self.settings.write_confidence:
            layers.append(self.shot.confidence(*now, method=method))
        return np.concatenate(layers, axis=2, out=out)

    def on_device(self, output_frame: Number) -> "DeviceArray":
        """The finished picture, with no added layers, left on the shot's device."""
        if self.settings.shutter:
            return self.shot.draw_exposed(partial(self._across_shutter, output_frame), method=self.settings.method)
        return self.shot.draw(*self.moment(output_frame), method=self.settings.method)

    def _colour(self, output_frame: Number, out: Picture | None = None) -> Picture:
        if self.settings.shutter:
            return self.shot.expose(partial(self._across_shutter, output_frame), method=self.settings.method, out=out)
        return self.shot.picture(*self.moment(output_frame), method=self.settings.method, out=out)

    def _instant(self, output_frame: Number) -> tuple[float, View]:
        time, view = self.moment(output_frame)
        return float(time), view

    def _across_shutter(self, output_frame: Number, place: float) -> tuple[float, View]:
        return self._instant(output_frame + place * self.settings.shutter)

    def prefetch(self, output_frame: Number) -> None:
        """Start, in the background, the reading and analysis that this frame will need."""
        half = self.settings.shutter / 2
        for instant in (output_frame - half, output_frame, output_frame + half) if half else (output_frame,):
            self.shot.prefetch(*self.moment(instant), method=self.settings.method)

    def frames_needed(self, output_frame: Number) -> range:
        """The indices of the source frames that this picture may read. Reads none of them."""
        half, zoom, method = self.settings.shutter / 2, self.settings.zoom, self.settings.method
        if self.settings.write_vectors:
            half, method = max(half, 1), "motion"
        elif half and method == "frame":  # A shutter mixes frames, so it looks for cuts.
            method = "blend"
        start, end = (output_frame - half, output_frame + half) if half else (output_frame, output_frame)
        view = self._view(max(map(zoom, (start, end, *(key for key in zoom.frames if start < key < end)))))
        early, late = self.time_map.source_span(start, end)
        # A time between two frames needs more than either of them does.
        between = (early + min(math.floor(early) + 1, late)) / 2, (late + max(math.ceil(late) - 1, early)) / 2
        needs = [self.shot.frames_needed(time, view, method=method) for time in {early, late, *between}]
        return range(min(need.start for need in needs), max(need.stop for need in needs))

    def misses_source(self, output_frame: Number) -> bool:
        """Whether this frame's view lies wholly outside the source."""
        view, layout = self.moment(output_frame)[1], self.shot.layout
        return not (
            -view.width * view.step_x < view.left < layout.width
            and -view.height * view.step_y < view.top < layout.height
        )

    def _view(self, zoom: Number) -> View:
        return View.framing(self.shot.layout.frame, self.size, float(zoom), self.settings.center).crop(self.window)
