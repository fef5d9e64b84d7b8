"""What a shot can show beside its picture: motion vectors and confidence, from the analysis's coarse grids."""

import cv2
import numpy as np

from v3_plugin.motion.confidence import confidence
from v3_plugin.motion.planes import Plane, coordinates, look_up
from v3_plugin.shot.analysis import Analysis
from v3_plugin.shot.sampler import Moment, Sampler
from v3_plugin.source import Picture
from v3_plugin.view import View, Window


class Passes:
    def __init__(self, sampler: Sampler, analysis: Analysis) -> None:
        self._sampler, self._analysis = sampler, analysis
        self._times = analysis.frames.source.times
        self._size: Plane = np.array(analysis.size, np.float32)

    def motion(self, start: tuple[float, View], end: tuple[float, View], method: str) -> Picture:
        """From each pixel of one picture to where its content lies in another: in output pixels, y up."""
        (time, view), (end_time, end_view) = start, end
        travel = self._seen(self._travel(self._shown(time, method), self._shown(end_time, method)), view)
        x, y = coordinates(Window(0, 0, view.width, view.height))
        travel[..., 0] += view.left - end_view.left + (x + 0.5) * (view.step_x - end_view.step_x)
        travel[..., 1] += view.top - end_view.top + (y + 0.5) * (view.step_y - end_view.step_y)
        travel /= np.array([end_view.step_x, -end_view.step_y], np.float32)
        return travel

    def confidence(self, moment: Moment, view: View) -> Picture:
        if len(moment.indices) == 1:
            return np.ones((view.height, view.width, 1), np.float32)
        size = self._analysis.flow_size
        offsets = cv2.resize(self._sampler.offsets(moment), size) * np.tile(np.array(size, np.float32) / self._size, 2)
        guides = [self._analysis.guide(index, size) for index in moment.indices]
        return self._seen(confidence(guides, offsets, moment.share), view)[..., None]

    def _shown(self, time: float, method: str) -> Moment:
        """A dissolve has no motion of its own, so it takes the footage's."""
        moment = self._sampler.moment(time, method)
        return moment._replace(moves=len(moment.indices) == 2)

    def _time(self, moment: Moment) -> float:
        earlier, later = self._times[moment.indices[0]], self._times[moment.indices[-1]]
        return earlier + moment.share * (later - earlier)

    def _travel(self, start: Moment, end: Moment) -> Plane:
        """On the grid, in source pixels: frame by frame along the links, as far as the end or a cut."""
        analysis, now, then = self._analysis, self._time(start), self._time(end)
        direction = 1 if then > now else -1
        columns, rows = analysis.grid
        cell: Plane = self._size / np.array(analysis.grid, np.float32)
        x, y = coordinates(Window(0, 0, columns, rows))
        travel = np.zeros((rows, columns, 2), np.float32)

        def part_before(index: int) -> float:
            return min((then - now) / (self._times[index] - now), 1)

        index = start.indices[direction > 0 and start.moves]
        if start.moves:
            offsets = self._sampler.offsets(start)
            travel += (offsets[..., 2:] if direction > 0 else offsets[..., :2]) / cell * part_before(index)
        while (then - (now := self._times[index])) * direction > 0:
            other = analysis.edit.beside(index, direction)
            if other is None or analysis.edit.cut_time(*sorted((index, other))) is not None:
                break
            flow = analysis.links(min(index, other))[direction < 0].flow
            travel += look_up(flow, x + travel[..., 0], y + travel[..., 1]) * part_before(other)
            index = other
        return travel * cell

    def _seen(self, grid: Plane, view: View) -> Plane:
        """A plane that covers the source, at each pixel of a view. Its edges run on outside."""
        x, y = coordinates(Window(0, 0, view.width, view.height))
        x = (view.left + (x + 0.5) * view.step_x) * (grid.shape[1] / self._size[0]) - 0.5
        y = (view.top + (y + 0.5) * view.step_y) * (grid.shape[0] / self._size[1]) - 0.5
        x, y = np.broadcast_arrays(x.clip(0, grid.shape[1] - 1), y.clip(0, grid.shape[0] - 1))
        return look_up(grid, np.ascontiguousarray(x), np.ascontiguousarray(y))
