"""One picture through the paper's model."""

import numpy as np

from v3_plugin.field import psf
from v3_plugin.field.model import Model
from v3_plugin.field.paper.shape import PaperShape
from v3_plugin.kernels import DeviceArray
from v3_plugin.kernels.field import Optics
from v3_plugin.kernels.paper import add_block, compose
from v3_plugin.motion.guide import TOE
from v3_plugin.shot.analysis import Analysis
from v3_plugin.shot.controls import Controls
from v3_plugin.shot.edit import MOST_REPEATS
from v3_plugin.shot.frames import Frames
from v3_plugin.shot.paper_latents import PaperLatents, main_colours
from v3_plugin.shot.prefetch import Prefetcher
from v3_plugin.shot.sampler import Moment, Sampler
from v3_plugin.source import Role
from v3_plugin.view import View


class PaperSampler(Sampler):
    """The paper's model knows only RGB. A carried model draws every channel, and the main colours are then replaced."""

    def __init__(
        self,
        frames: Frames,
        analysis: Analysis,
        carried: Model,
        prefetcher: Prefetcher,
        controls: Controls,
        paper: Model[PaperShape],
    ) -> None:
        super().__init__(frames, analysis, carried, prefetcher, controls)
        self._voxel_blocks, self._colours = PaperLatents(analysis, paper), main_colours(frames.layout)
        self._frequencies = analysis.device.upload(paper.tensors["frequencies"])

    def _paper_optics(self, moment: Moment, view: View) -> list[Optics]:
        """For each frame, or nothing where the field has nothing to add."""
        times = (moment.share, moment.share - 1) if moment.moves else (0.0,) * len(moment.indices)
        optics = [psf.optics(view.step_x, view.step_y, time, temporal=True) for time in times]
        return optics if self._colours and self._controls.detail and psf.adds_detail(optics[0]) else []

    def frames_needed(self, time: float, view: View, method: str) -> range:
        carried, moment, index = (
            super().frames_needed(time, view, method),
            self._plain_moment(time, method),
            self.index_at(time),
        )
        repeats = MOST_REPEATS * self._edit.replaces
        if repeats:  # Even a whole frame may turn out to lie between two others.
            moment = Moment(range(index, index + 2), 0.5, method == "motion")
        if not self._paper_optics(moment, view):
            return carried
        # A listed cut may put either of the frames round the time on show.
        last_shown = index + (time > self._times[index] or repeats > 0)
        first, last = self._voxel_blocks.frames_read(index - repeats, last_shown + repeats)
        return range(max(min(first, carried.start), 0), min(max(last + 1, carried.stop), self._frames.count))

    def draw(self, moment: Moment, view: View, out: DeviceArray, *, blurred: bool = False) -> None:
        super().draw(moment, view, out, blurred=blurred)
        if not (sides := self._paper_optics(moment, view)):
            return
        device, layout = self._analysis.device, self._frames.layout
        sums = device.upload(np.zeros((view.height, view.width, 4), np.float32))
        for index, optics, share in zip(moment.indices, sides, (1 - moment.share, moment.share), strict=False):
            for block in self._voxel_blocks.blocks(index, view):
                add_block(device, self._frequencies, block, optics, share, self._analysis.size, view, sums)
        compose(
            device,
            [self._frames.on_device(index, device) for index in moment.indices],
            sums,
            view,
            out,
            colours=self._colours,
            alpha=layout.roles.index(Role.ALPHA) if Role.ALPHA in layout.roles else None,
            share=moment.share,
            toe=TOE * layout.linear,
            strength=min(self._controls.detail, 1),
        )
