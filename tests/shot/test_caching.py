"""Caches, tiles, threads and order change speed, and never a pixel."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_pictures import pan, psnr

from v3_plugin import Shot
from v3_plugin.errors import AbortedError
from v3_plugin.shot import latents
from v3_plugin.shot.arrays import ArraySource
from v3_plugin.shot.cache import ENTRY_BYTES, Cache
from v3_plugin.source import Layout, Role
from v3_plugin.view import View, Window

FRAMES = pan([0, 2, 5, 7, 8, 11, 15, 16, 18], width=64, height=48)
REQUESTS = [(0.25, 1, 1), (3.5, 2, 1), (4, 1, 1.5), (7.75, 1, 0.7), (3.5, 1, 3)]


def test_a_frame_is_the_same_in_any_order_under_any_budget_from_any_thread(shot_of):
    alone = [shot_of(FRAMES).sample(*request) for request in REQUESTS]
    for memory in (None, 0, 300_000):
        shot = shot_of(FRAMES, memory=memory)
        backwards = [shot.sample(*request) for request in reversed(REQUESTS)][::-1]
        with ThreadPoolExecutor(4) as pool, shot_of(FRAMES, memory=memory) as shared:
            at_once = list(pool.map(lambda request, shared=shared: shared.sample(*request), REQUESTS))
        assert all(map(np.array_equal, alone * 2, backwards + at_once))


def test_a_window_has_the_pixels_of_the_whole_view(shot_of, monkeypatch):
    monkeypatch.setattr(latents, "TILES", dict.fromkeys(latents.TILES, 32))
    frames, view = pan([0, 9, 18], width=128), View(256, 128, step_x=0.5, step_y=0.5)
    part = shot_of(frames).picture(0.5, view.crop(Window(70, 70, 50, 40)))
    assert np.array_equal(part, shot_of(frames).picture(0.5, view)[70:110, 70:120])


def test_tiles_leave_no_seams(shot_of, monkeypatch):
    whole = shot_of(FRAMES).sample(4, scale=2)
    monkeypatch.setattr(latents, "TILES", dict.fromkeys(latents.TILES, 24))
    assert np.abs(shot_of(FRAMES).sample(4, scale=2) - whole).max() < 1e-3


@given(budget=st.integers(0, 10), keys=st.lists(st.integers(0, 12), max_size=40))
def test_the_cache_keeps_the_most_recent_entries_that_fit(budget, keys):
    cache = Cache(budget * (ENTRY_BYTES + 80))
    for key in keys:
        assert cache.get(key, lambda key=key: np.full(10, key, np.int64))[0] == key
        assert cache.used <= cache.budget
    assert {key for key in set(keys) if cache.touch(key)} == set(list(dict.fromkeys(reversed(keys)))[:budget])


def test_arrays_do_not_push_out_notes_and_notes_are_bounded_too():
    cache = Cache(80 * ENTRY_BYTES)
    for number in range(30):
        cache.get(("note", number), lambda: 0.5)
    for number in range(30):
        cache.get(number, lambda: np.empty(9 * ENTRY_BYTES, np.uint8))
    assert [number for number in range(30) if ("note", number) in cache] == list(range(20, 30))
    assert cache.used == cache.budget


class Named(ArraySource):
    def __init__(self, frames):
        super().__init__(frames, 0, False)
        self.frames, self.reads = frames, set()

    def frame_name(self, index):
        return self.frames[index].tobytes()

    def read(self, index):
        self.reads.add(index)
        return super().read(index)


@pytest.mark.parametrize("step", [1, 0.5])
def test_a_shared_cache_answers_only_while_every_frame_needed_is_unchanged(step):
    cache, view = Cache(2**30), View(64, 48, step_x=step, step_y=step)
    source = Named(FRAMES)
    shot = Shot(source, cache=cache)
    first, needed = shot.picture(4.5, view), shot.frames_needed(4.5, view)
    assert source.reads == set(needed)

    again = Named(FRAMES)
    assert np.array_equal(Shot(again, cache=cache).picture(4.5, view), first) and not again.reads
    for index in (needed[0], needed[-1]):
        edited = [np.roll(frame, 1, 0) if number == index else frame for number, frame in enumerate(FRAMES)]
        picture = Shot(Named(edited), cache=cache).picture(4.5, view)
        assert np.array_equal(picture, Shot.from_arrays(edited).picture(4.5, view))
        assert not np.array_equal(picture, first)


def test_a_motion_clip_moves_another_layer_and_ids_are_never_mixed():
    frames = pan([0, 4, 8])
    layers = ArraySource(
        [np.where(frame[..., :1] > 0.5, np.float32(900), np.float32(7)) for frame in frames[::2]], 0, True
    )
    layers.layout = Layout(96, 64, (Role.ID,))
    shot = Shot(layers, motion=ArraySource(frames[::2], 0, False))
    assert np.mean((shot.sample(0.5) == 900) == (frames[1][..., :1] > 0.5)) > 0.995
    assert set(np.unique(shot.sample(0.3, scale=1.7, shutter=0.5))) == {7, 900}


def test_frames_at_uneven_times_are_placed_by_them():
    frames = pan(list(range(0, 21, 3)))
    source = ArraySource([frames[index] for index in (0, 1, 4, 6)], 0, False)
    source.times = [0, 1, 4, 6]
    assert psnr(Shot(source).sample(2), frames[2], 8) > 40


def test_an_aborted_shot_gives_up():
    shot = Shot.from_arrays(FRAMES)
    shot.abort()
    with pytest.raises(AbortedError):
        shot.sample(0.5)
