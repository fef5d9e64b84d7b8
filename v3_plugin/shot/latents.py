"""A frame's voxels, encoded tile by tile as views need them."""

import math
import threading
from collections.abc import Hashable
from itertools import pairwise, product

import numpy as np

from v3_plugin.field.features import make_features
from v3_plugin.field.model import Model
from v3_plugin.field.voxels import channel_terms, pack, voxel_width
from v3_plugin.kernels import DeviceArray
from v3_plugin.motion.planes import grow
from v3_plugin.shot.analysis import Analysis
from v3_plugin.shot.frames import Frames
from v3_plugin.view import View, Window

TILE = 256
"""The longest side of a tile. The grid depends on the frame's size alone, so the view never changes a pixel."""


def _spans(size: int, start: float, end: float) -> list[tuple[int, int]]:
    """The tiles along one axis that hold a voxel from `start` to `end`, each as (first voxel, voxels)."""
    count = math.ceil(size / TILE)
    edges = (size * index // count for index in range(count + 1))
    return [(low, high - low) for low, high in pairwise(edges) if high > start and low <= end]


def tiles_in_view(width: int, height: int, view: View, reach: float) -> list[Window]:
    """The tiles that a view reads when content may come from `reach` pixels away."""
    reach += 2
    columns = _spans(width, view.left - reach, view.left + view.width * view.step_x + reach)
    rows = _spans(height, view.top - reach, view.top + view.height * view.step_y + reach)
    return [Window(x, y, across, down) for (y, down), (x, across) in product(rows, columns)]


class _Store:
    def __init__(self, array: DeviceArray) -> None:
        self.array, self.nbytes = array, array.nbytes
        self.locks: dict[Window, threading.Lock] = {}
        self.encoded: set[Window] = set()


class Latents:
    def __init__(self, frames: Frames, analysis: Analysis, model: Model) -> None:
        self._frames, self._analysis, self._model = frames, analysis, model

    def key(self, index: int) -> Hashable:
        analysis, neighbours = self._analysis, self._model.shape.neighbours
        seen = analysis.frames.names(index - neighbours, index + neighbours)
        return "voxels", self._model.digest, analysis.flow, analysis.device.name, seen, self._frames.frame_key(index)

    def voxels(self, index: int, view: View, reach: float) -> DeviceArray:
        """The frame's voxels, of which at least those that the view reads are filled."""
        device, layout, shape = self._analysis.device, self._frames.layout, self._model.shape
        size = layout.height, layout.width, voxel_width(shape.latent_width, len(layout.roles))
        store = self._frames.remember(self.key(index), lambda: _Store(device.empty(size, np.uint16)))
        wanted = [tile for tile in tiles_in_view(layout.width, layout.height, view, reach) if tile not in store.encoded]
        if wanted:
            self._encode(index, wanted, store)
        return store.array

    def _encode(self, index: int, tiles: list[Window], store: _Store) -> None:
        from v3_plugin.field.network import encode  # Only here does a shot pay for importing torch.

        analysis, shape = self._analysis, self._model.shape
        chains = analysis.chains(index, shape.neighbours)
        picture, guide = self._frames.frame(index).finite, analysis.guide(index)
        # Threads that want the same frame share its tiles: each first takes those that no other is working on.
        for wait, tile in product((False, True), tiles):
            self._frames.check_wanted()
            lock = store.locks.setdefault(tile, threading.Lock())
            if not lock.acquire(wait):
                continue
            try:
                if tile not in store.encoded:
                    features = make_features(guide, chains, grow(tile, shape.halo), shape)
                    latents = encode(self._model, features, analysis.device.name)
                    voxels = pack(latents, channel_terms(picture, guide, self._frames.layout.roles, tile))
                    store.array[tile.y : tile.y + tile.height, tile.x : tile.x + tile.width] = analysis.device.upload(
                        voxels
                    )
                    store.encoded.add(tile)
            finally:
                lock.release()
