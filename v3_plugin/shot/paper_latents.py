"""The paper's model's voxels, encoded as views need them, a tile of a window of frames at a time."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from v3_plugin.field.model import Model
from v3_plugin.field.paper.shape import PaperShape
from v3_plugin.kernels import DeviceArray
from v3_plugin.kernels.paper import Block
from v3_plugin.motion.guide import compress
from v3_plugin.shot import paper_grid as grid
from v3_plugin.shot.analysis import Analysis
from v3_plugin.shot.paper_grid import Tile
from v3_plugin.source import Layout, Role
from v3_plugin.view import View

MOST_MEMORY = 4 * 2**30


def main_colours(layout: Layout) -> list[int]:
    """The channels that the model takes as red, green and blue, if there is any colour."""
    colours = [index for index, role in enumerate(layout.roles) if role is Role.COLOUR]
    return colours[:3] if len(colours) >= 3 else colours[:1] * 3


def default_memory(layout: Layout, shape: PaperShape) -> int:
    """Room for a window's frames, and for the voxels of two windows up to `MOST_MEMORY`."""
    seen, kept = grid.window(shape, 0)
    across, down = (sum(tile.kept.voxels for tile in grid.tiles(size)) for size in (layout.width, layout.height))
    frames = len(seen) * layout.width * layout.height * len(layout.roles) * 4
    return frames + min(2 * len(kept) * across * down * shape.width * 2, MOST_MEMORY)


class PaperLatents:
    def __init__(self, analysis: Analysis, model: Model[PaperShape]) -> None:
        self._frames, self._edit, self._device, self._model = analysis.frames, analysis.edit, analysis.device, model

    def frames_read(self, first: int, last: int) -> tuple[int, int]:
        """Of the frames that the voxels of `first` to `last` depend on, the first and the last. Reads none."""
        start, end = grid.window(self._model.shape, first)[0][0], grid.window(self._model.shape, last)[0][-1]
        return self._edit.window(start, 1, 0)[0], self._edit.window(end, 0, 1)[-1]  # A cut is judged by its neighbours.

    def _company(self, index: int) -> list[int]:
        """The frames of its window that are in the same shot, and are no duplicates."""
        seen, edit = grid.window(self._model.shape, index)[0], self._edit
        kept = [other for other in seen if 0 <= other < self._frames.count and edit.kept(other) == other]
        starts = [later for earlier, later in pairwise(kept) if edit.cut_time(earlier, later) is not None]
        return [other for other in kept if all((other < start) == (index < start) for start in starts)]

    def blocks(self, index: int, view: View) -> Iterator[Block]:
        """All that the view reads of a frame, in a fixed order. Each exists only until the next is asked for."""
        from v3_plugin.field.paper.network import coefficients  # Only here does a shot pay for importing torch.

        layout, shape, company = self._frames.layout, self._model.shape, self._company(index)
        kept = [other for other in company if other in grid.window(shape, index)[1]]
        names = tuple((self._frames.frame_key(other), other in kept) for other in company)
        columns = [tile for tile in grid.tiles(layout.width) if tile.kept.pixels(view.left, view.step_x, view.width)]
        for down in grid.tiles(layout.height):
            bands = [band for band in grid.bands(down.kept) if band.pixels(view.top, view.step_y, view.height)]
            for across in columns if bands else ():
                key = "paper", self._model.digest, self._device.name, names, across, down
                latents = self._frames.remember(key, partial(self._encode, company, kept, across, down))
                for band in bands:
                    self._frames.check_wanted()
                    rows = latents[kept.index(index), band.first - down.kept.first :][: band.voxels]
                    size = 16 * 4 * shape.terms * band.voxels * across.kept.voxels
                    work = partial(coefficients, self._model, rows, self._device)
                    yield Block(self._device.with_room(work, size), across.kept, band)

    def _encode(self, company: list[int], kept: list[int], across: Tile, down: Tile) -> DeviceArray:
        """Kept frames x rows x columns x width, of float16."""
        from v3_plugin.field.paper.network import encode, working_bytes

        frames, device = self._frames, self._device
        seen = tuple(slice(tile.seen.start, tile.seen.stop) for tile in (down, across))
        patches = np.stack([frames.frame(index).finite[seen].take(main_colours(frames.layout), 2) for index in company])
        first, top, left = company.index(kept[0]), *(tile.kept.first - tile.seen.start for tile in (down, across))

        def work() -> DeviceArray:
            latents = encode(self._model, compress(patches, frames.layout.linear), device)[first:, top:, left:]
            return device.adopt(latents[: len(kept), : down.kept.voxels, : across.kept.voxels].half().contiguous())

        return device.with_room(work, working_bytes(self._model.shape, len(company), patches[0, ..., 0].size))
