"""Cuts, duplicates and ranges of another method."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_pictures import pan, psnr

from v3_plugin import Shot, V3Error
from v3_plugin.render import Renderer
from v3_plugin.settings import Settings
from v3_plugin.shot.arrays import ArraySource
from v3_plugin.shot.cache import Cache
from v3_plugin.shot.controls import Controls
from v3_plugin.view import View

DATA = Path(__file__).parents[3] / "shared" / "data"
TWO_SHOTS = pan([0, 4, 8, 12], 128, 96) + pan([0, 3, 6, 9], 128, 96, seed=1)
LOOKS = {
    "plain": (lambda frame: frame, False),
    "dark": (lambda frame: np.round(frame * 12) / 255, False),
    "log": (lambda frame: 0.35 + 0.2 * frame, False),
    "linear": (lambda frame: 40 * frame**2.4, True),
    "letterbox": (lambda frame: np.pad(frame, ((len(frame) // 5,) * 2, (0, 0), (0, 0))), False),
}


def shot_with(frames, linear=False, **controls):
    return Shot.from_arrays(frames, linear=linear, controls=Controls(**controls))


def cuts(shot):
    return [index for index in range(len(shot.times)) if shot.is_cut(index)]


def duplicates(frames):
    shot = shot_with(frames, duplicates="replace")
    return [index for index in range(len(frames)) if shot.is_replaced(index)]


@pytest.mark.parametrize("look", LOOKS)
def test_the_frame_before_a_cut_is_held(look):
    graded, linear = LOOKS[look]
    frames = [graded(frame) for frame in TWO_SHOTS]
    shot = Shot.from_arrays(frames, linear=linear)
    assert cuts(shot) == [4]
    for method in ("motion", "blend"):
        np.testing.assert_array_equal(shot.sample(3.9, method=method), frames[3])


@pytest.mark.parametrize("method", ["motion", "blend", "frame"])
def test_no_shutter_or_bend_crosses_a_cut(method):
    whole, first, second = map(Shot.from_arrays, (TWO_SHOTS, TWO_SHOTS[:4], TWO_SHOTS[4:]))
    for time, alone, offset in ((2.5, first, 0), (3.75, first, 0), (4, second, 4), (4.5, second, 4)):
        made = whole.sample(time, shutter=2, method=method)
        np.testing.assert_allclose(made, alone.sample(time - offset, shutter=2, method=method), atol=1e-5)


def test_the_encoder_sees_nothing_beyond_a_cut():
    whole, alone = Shot.from_arrays(TWO_SHOTS), Shot.from_arrays(TWO_SHOTS[:4])
    np.testing.assert_array_equal(whole.sample(2.5, scale=2), alone.sample(2.5, scale=2))


@pytest.mark.parametrize("length", [1, 2])
@pytest.mark.parametrize("flash", [lambda frame: frame * 4, lambda frame: (frame + 0.7).clip(0, 1), np.ones_like])
def test_a_flash_is_not_a_cut(flash, length):
    frames = pan(range(0, 16, 2), 128, 96)
    frames[3 : 3 + length] = map(flash, frames[3 : 3 + length])
    assert cuts(Shot.from_arrays(frames)) == []


@pytest.mark.parametrize("steps", [[2, 2, 50, 2, 2], [2, 10, 40, 110, 110, 40, 10, 2]])
def test_a_whip_pan_is_not_a_cut(steps):
    assert cuts(Shot.from_arrays(pan(np.cumsum([0, *steps]), 128, 96))) == []


def test_cuts_can_be_added_and_taken_away():
    assert cuts(shot_with(TWO_SHOTS, cuts="2")) == [2, 4]
    assert cuts(shot_with(TWO_SHOTS, cuts=[2], find_cuts=False)) == [2]
    assert cuts(shot_with(TWO_SHOTS, not_cuts="4")) == []
    with pytest.raises(V3Error, match="both Cuts and Not Cuts"):
        Controls(cuts="3-5", not_cuts="4")


@pytest.mark.parametrize(("listed", "shown"), [("", 3), ("5", 3), ("4", 5)])
def test_a_bad_frame_at_a_cut_holds_one_side(listed, shown):
    source = ArraySource(TWO_SHOTS[:4] + TWO_SHOTS[5:], 0, False)
    source.times = [0, 1, 2, 3, 5, 6, 7]
    shot = Shot(source, controls=Controls(cuts=listed))
    np.testing.assert_array_equal(shot.sample(4), TWO_SHOTS[shown])
    np.testing.assert_array_equal(shot.sample(3.5), TWO_SHOTS[3])


@pytest.fixture(scope="module")
def clips():
    folders = [*sorted(DATA.glob("clips/*")), *sorted(DATA.glob("vid4/*"))]
    folders = [sorted([*folder.glob("*.jpg"), *folder.glob("*.webp")])[:9] for folder in folders]
    if not folders:
        pytest.skip("The shared footage is not here.")
    read = (map(cv2.imread, map(str, files)) for files in folders if files)
    return [
        [cv2.resize(frame, (213, 120), interpolation=cv2.INTER_AREA) / np.float32(255) for frame in clip]
        for clip in read
    ]


@pytest.mark.parametrize(("look", "step"), [("plain", 2), ("plain", 3), *((look, 1) for look in LOOKS)])
def test_in_a_reel_of_real_clips_the_joins_are_the_cuts(clips, look, step):
    graded, linear = LOOKS[look]
    parts = [[graded(frame) for frame in clip[::step]] for clip in clips]
    reel = [frame for part in parts for frame in part]
    assert cuts(Shot.from_arrays(reel, linear=linear)) == list(np.cumsum([len(part) for part in parts[:-1]]))
    assert duplicates(reel) == []


@pytest.mark.parametrize("places", [[0, 0, 8, 8, 16, 16, 24], [0, 0, 0, 12, 12, 12, 24], [0, 4, 8, 8, 16, 20, 24]])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_duplicates_become_in_betweens_only_on_request(places, noise):
    rng = np.random.default_rng(0)
    frames = [frame + rng.normal(0, noise, frame.shape).astype(np.float32) for frame in pan(places)]
    repeats = [index for index, (a, b) in enumerate(pairwise(places), 1) if a == b]
    assert duplicates(frames) == repeats
    keeping, replacing = shot_with(frames), shot_with(frames, duplicates="replace")
    for index, truth in enumerate(pan(range(0, 28, 4))):
        np.testing.assert_array_equal(keeping.sample(index), frames[index])
        if index in repeats:
            assert psnr(replacing.sample(index), truth, 12) > 32
        else:
            np.testing.assert_array_equal(replacing.sample(index), frames[index])


def test_a_dark_fade_and_a_still_stretch_are_not_duplicates():
    still = pan([0])[0]
    for step in (0.3, 0.5, 1):
        assert duplicates([np.round(still * (8 - step * index)) / 255 for index in range(8)]) == []
    assert duplicates([np.full_like(still, index // 2 / 255) for index in range(8)]) == []
    assert duplicates(pan([0, 4, 8, 8, 8, 8, 12, 16])) == []


def test_ranges_take_another_method():
    frames = pan(range(0, 32, 4))
    plain, shot = shot_with(frames), shot_with(frames, frame_over="1-2", blend_over="5")
    for time, method in ((0.5, "motion"), (1.25, "frame"), (2.5, "motion"), (4.5, "blend"), (5.5, "blend")):
        np.testing.assert_array_equal(shot.sample(time), plain.sample(time, method=method))


class Fetched(ArraySource):
    """As a host's: only the frames that were asked for are there."""

    allowed = range(0)

    def frame_name(self, index):
        assert index in self.allowed
        return index

    def read(self, index):
        return super().read(self.frame_name(index))


REEL = pan([0, 2, 4, 4, 8, 8, 8, 14, 14, 14, 20, 22], 48, 32) + pan([0, 0, 0, 6, 6, 6, 12, 12, 12, 18], 48, 32, seed=1)
SHARED = Cache(2**26)


@settings(max_examples=60)
@given(
    frame=st.integers(0, 4 * len(REEL)),
    chosen=st.fixed_dictionaries(
        {
            "duplicates": st.sampled_from(["keep", "replace"]),
            "method": st.sampled_from(["motion", "blend", "frame"]),
            "shutter": st.sampled_from([0, 6]),
            "cuts": st.sampled_from(["", "2,10"]),
            "zoom": st.sampled_from([1, 2]),
            "write_vectors": st.booleans(),
        }
    ),
)
def test_a_frame_needs_only_what_it_says_and_is_the_same_in_a_shared_cache(frame, chosen):
    job, pictures = Settings(speed=0.25, quality="draft", **chosen), []
    for cache in (None, SHARED):
        source = Fetched(REEL, 0, False)
        with Shot(source, quality="draft", controls=Controls.of(job), cache=cache) as shot:
            renderer = Renderer(job, job.time_map(0, len(REEL) - 1), shot)
            source.allowed = renderer.frames_needed(frame)
            pictures.append(renderer.picture(frame))
    np.testing.assert_array_equal(*pictures)


def test_finding_cuts_needs_no_more_frames_than_motion_does():
    assert Shot.from_arrays(TWO_SHOTS).frames_needed(3.5, View(128, 96)) == range(2, 6)
