"""A frame's voxels, encoded tile by tile as views need them."""

import math
import threading
from collections.abc import Hashable
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from v3_plugin.field.features import make_features, working_bytes
from v3_plugin.field.model import GATE_CELL, Model
from v3_plugin.field.voxels import voxel_width
from v3_plugin.kernels import DeviceArray
from v3_plugin.kernels.align import Chain
from v3_plugin.kernels.voxels import write_latents, write_terms
from v3_plugin.motion.planes import grow
from v3_plugin.shot.analysis import Analysis
from v3_plugin.shot.frames import Frames
from v3_plugin.shot.neighbours import chains_of, guide_of
from v3_plugin.view import View, Window

TILES = {"cpu": 256, "cuda": 1024}
"""The longest side of a tile. Only that and the frame's size decide the grid, so no view changes a pixel."""


def _spans(size: int, tile: int, start: float, end: float) -> list[tuple[int, int]]:
    """The tiles along one axis that hold a voxel from `start` to `end`, each as (first voxel, voxels)."""
    count = math.ceil(size / tile)
    edges = *(size * index // count // GATE_CELL * GATE_CELL for index in range(count)), size
    return [(low, high - low) for low, high in pairwise(edges) if high > start and low <= end]


def tiles_in_view(width: int, height: int, tile: int, view: View, reach: float) -> list[Window]:
    """The tiles that a view reads when content may come from `reach` pixels away."""
    reach += 2
    columns = _spans(width, tile, view.left - reach, view.left + view.width * view.step_x + reach)
    rows = _spans(height, tile, view.top - reach, view.top + view.height * view.step_y + reach)
    return [Window(x, y, across, down) for (y, down), (x, across) in product(rows, columns)]


class _Store(NamedTuple):
    array: DeviceArray
    locks: dict[Window, threading.Lock]
    encoded: set[Window]


class _Inputs(NamedTuple):
    """All that encoding a frame reads, on the device."""

    pixels: DeviceArray
    guide: DeviceArray
    chains: list[Chain]


class Latents:
    def __init__(self, frames: Frames, analysis: Analysis, model: Model) -> None:
        self._frames, self._analysis, self._model = frames, analysis, model

    def key(self, index: int) -> Hashable:
        analysis, neighbours = self._analysis, self._model.shape.neighbours
        seen = analysis.context(index, neighbours, neighbours)
        return "voxels", self._model.digest, analysis.device.name, seen, self._frames.frame_key(index)

    def voxels(self, index: int, view: View, reach: float) -> DeviceArray:
        """The frame's voxels, of which at least those that the view reads are filled."""
        device, layout, shape = self._analysis.device, self._frames.layout, self._model.shape
        size = layout.height, layout.width, voxel_width(shape.latent_width, len(layout.roles))
        store = self._frames.remember(self.key(index), lambda: _Store(device.empty(size, np.uint16), {}, set()))
        tiles = tiles_in_view(layout.width, layout.height, TILES[device.name], view, reach)
        if wanted := [tile for tile in tiles if tile not in store.encoded]:
            self._encode(index, wanted, store)
        return store.array

    def _encode(self, index: int, tiles: list[Window], store: _Store) -> None:
        analysis, shape = self._analysis, self._model.shape
        chains = chains_of(analysis, index, shape.neighbours)
        inputs = _Inputs(self._frames.on_device(index, analysis.device), guide_of(analysis, index), chains)
        # Threads that want the same frame share its tiles: each first takes those that no other is working on.
        for wait, tile in product((False, True), tiles):
            self._frames.check_wanted()
            lock = store.locks.setdefault(tile, threading.Lock())
            if not lock.acquire(wait):
                continue
            try:
                if tile not in store.encoded:
                    work = partial(self._encode_tile, inputs, tile, store.array)
                    analysis.device.with_room(work, working_bytes(grow(tile, shape.halo), shape))
                    store.encoded.add(tile)
            finally:
                lock.release()

    def _encode_tile(self, inputs: _Inputs, tile: Window, voxels: DeviceArray) -> None:
        from v3_plugin.field.network import encode  # Only here does a shot on the CPU pay for importing torch.

        device, shape = self._analysis.device, self._model.shape
        features = make_features(device, inputs.guide, inputs.chains, grow(tile, shape.halo), shape)
        write_latents(device, encode(self._model, features, device), tile, voxels)
        write_terms(device, inputs.pixels, inputs.guide, self._frames.layout.roles, tile, voxels)
