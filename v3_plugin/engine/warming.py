"""Filling the caches round the playhead, in steps so small that a new wish never waits long for the processor."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from v3_plugin.engine.showing import Showing
from v3_plugin.engine.stage import Layer, Stage
from v3_plugin.errors import MediaError
from v3_plugin.field.voxels import voxel_width
from v3_plugin.shot.analysis import FLOW_SETTINGS
from v3_plugin.shot.latents import TILES, tiles_in_view
from v3_plugin.view import View

Steps = Iterator[None]

MOST_FRAMES = 2000
PLAYING_AHEAD = 24
_FRAMES_SHARE, _FIELD_SHARE = 0.55, 0.35
"""Of the main cache. The rest is slack, so that filling it never evicts what it has just made."""
_USUAL_REACH = 32
_CELL_BYTES, _NOTES_BYTES = 112, 60_000
"""What links and paths take for each cell of their grid, and what else a frame's analysis takes."""


def for_sharp(showing: Showing) -> Steps:
    """What the finished picture needs."""
    stage = showing.stage
    needed = showing.renderer.frames_needed(showing.frame)
    for index in needed:
        stage.final.read(index)
        yield
    for index in needed[1:-2]:  # The paths of these take in every link of the window, and no frame outside it.
        stage.final.analyse(index)
        yield
    if stage.shape and showing.needs_field:
        for index in range(showing.index, showing.index + 1 + (showing.time > stage.final.level.times[showing.index])):
            yield from _encode(stage, min(index, needed[-1]), showing.view)


def for_playing(showing: Showing, direction: int) -> Steps:
    ahead = range(showing.index, showing.index + direction * PLAYING_AHEAD, direction)
    layer = showing.drafts[0]
    for index in ahead[: _room(showing.stage, [layer])]:
        if 0 <= index < len(layer.level.times):
            yield from _prepare([layer], index)


def for_idling(showing: Showing) -> Steps:
    """Nearest first: frames at every size, then more of them reduced, then the field for zooming in."""
    stage, layout = showing.stage, showing.stage.plate.whole.layout

    def nearest(count: int) -> list[int]:
        frames = len(stage.final.level.times)
        first = max(min(showing.index - (count - 1) // 2, frames - count), 0)
        return [first + index for index in _outwards(showing.index - first, min(count, frames))] if count > 0 else []

    layers = [stage.final, *stage.drafts]
    full_size, every_size = _room(stage, layers[:2]), set(nearest(_room(stage, layers[2:])))
    for index in nearest(full_size):
        yield from _prepare(layers if index in every_size else layers[:2], index)
    proxies = [layer for layer in showing.drafts if layer.level.factor > 1]
    for index in nearest(_room(stage, proxies)) if proxies else ():
        yield from _prepare(proxies, index)
    whole = View(2 * layout.width, 2 * layout.height, step_x=0.5, step_y=0.5)
    if stage.shape and stage.needs_field(whole, 0):
        voxel_bytes = 2 * voxel_width(stage.shape.latent_width, len(layout.roles))
        fitting = int(_FIELD_SHARE * stage.budget(stage.plate.cache) / (layout.width * layout.height * voxel_bytes))
        wanted = nearest(min(fitting, full_size - 2 * stage.shape.neighbours, MOST_FRAMES))
        stage.encoded &= set(wanted)
        for index in wanted:
            if index not in stage.encoded and (yield from _encode(stage, index, whole)):
                stage.encoded.add(index)


def _outwards(start: int, count: int) -> Iterable[int]:
    """In ever longer rising runs, since every change of side costs a movie a pass from its last keyframe."""
    for near, far in pairwise([0, *(2**power for power in range(1, count.bit_length() + 1))]):
        yield from range(start + near, min(start + far, count))
        yield from range(max(start - far, 0), max(start - near, 0))


def _room(stage: Stage, layers: list[Layer]) -> int:
    """How many frames of these layers, all in one cache, fit beside their analysis and their neighbours."""
    if not layers:
        return MOST_FRAMES
    share, cache = (_FRAMES_SHARE, stage.plate.cache) if layers[0].level.factor == 1 else (0.9, stage.plate.proxies)
    budget = share * stage.budget(cache)
    return min(max(int(budget / frame_bytes(stage, layers)) - 3, 0), MOST_FRAMES)


def frame_bytes(stage: Stage, layers: list[Layer]) -> int:
    """What one more frame adds to the cache, with its analysis. Layers share what they have in common."""
    parts: dict[object, int] = {}
    for layer in layers:
        level, quality, guided = layer.level, layer.shot.quality, layer is stage.final and stage.is_guided
        pixels = level.layout.width * level.layout.height
        flow, cells = map(math.prod, FLOW_SETTINGS[quality].sizes(level.layout.width, level.layout.height))
        parts[level] = 4 * pixels * (len(level.layout.roles) + 1)  # With its guide.
        motion = 4 * flow + _CELL_BYTES * cells + _NOTES_BYTES
        # A matte gives three sets of links and its masks; given vectors are four more channels.
        parts[level, quality, guided] = 3 * motion + 16 * pixels if guided else motion
    return sum(parts.values())


def _prepare(layers: list[Layer], index: int) -> Steps:
    """Even a frame that is ready is read, which counts it as just used."""
    for layer in layers:
        if index in layer.cuts and layer.is_ready(index):
            layer.read(index)
            continue
        for near in range(max(index - 1, 0), min(index + 3, len(layer.level.times))):
            layer.read(near)
            yield
        layer.analyse(index)
        yield
    yield


def _encode(stage: Stage, index: int, view: View) -> Generator[None, None, bool]:
    """Returns whether the frames that it needs could be read."""
    layer, layout = stage.final, stage.plate.whole.layout
    with suppress(MediaError):
        for tile in tiles_in_view(layout.width, layout.height, TILES[layer.shot.device], view, _USUAL_REACH):
            dot = View(1, 1, tile.x + tile.width / 2, tile.y + tile.height / 2, 0.5, 0.5)
            layer.shot.draw(layer.level.times[index], dot, method="frame")
            yield
        return True
    return False
