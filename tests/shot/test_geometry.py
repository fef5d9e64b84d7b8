"""Where things land, and what is left alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_pictures import centroid, dot, pan, psnr, texture

from v3_plugin import Shot


def test_a_whole_frame_at_zoom_1_is_the_source_bit_for_bit(shot_of):
    frames = np.random.default_rng(0).integers(2**32, size=(3, 20, 30, 5), dtype=np.uint32)  # NaN and all.
    shot = shot_of(frames.view(np.float32), first=1001)
    for time, index in [(1001, 0), (1002, 1), (1002 + 1e-7, 1), (1003, 2), (900, 0), (1003.5, 2)]:
        assert np.array_equal(shot.sample(time, center=(0.1, 0.9)).view(np.uint32), frames[index])


def test_changing_a_picture_changes_neither_the_source_nor_the_next(shot_of):
    frames = pan([0, 2])
    shot = shot_of(frames)
    shot.sample(0)[:] = 7
    assert np.array_equal(shot.sample(0), pan([0, 2])[0])


@pytest.mark.parametrize("change", ["later", "earlier", "in", "out", "both", "shutter"])
def test_the_picture_leaves_a_whole_frame_continuously(shot_of, change):
    frames = pan([0, 3, 7, 9, 12])
    shot = shot_of(frames)

    def departure(amount):
        time = 2 + amount * {"later": 1, "earlier": -1, "both": 1}.get(change, 0)
        zoom = 1 + amount / 10 * {"in": 1, "out": -1, "both": 1}.get(change, 0)
        error = np.abs(shot.sample(time, zoom=zoom, shutter=amount * (change == "shutter")) - frames[2])
        return error[1:-1, 1:-1].max() if change == "out" else error.max()  # Zooming out uncovers the rim.

    for amount in (1e-2, 1e-3, 1e-4):
        assert departure(amount) < 5 * amount


def test_the_picture_does_not_jump_where_the_field_comes_in_between_frames(shot_of):
    shot = shot_of(pan([0, 3, 7, 9, 12]))
    assert np.abs(shot.sample(1.4, zoom=1.00001) - shot.sample(1.4)).max() < 1e-3


@settings(max_examples=15)
@given(
    zoom=st.floats(0.4, 4),
    scale=st.sampled_from([1, 1.5, 2]),
    place=st.tuples(*[st.floats(61, 67)] * 2),
    center=st.tuples(*[st.floats(0.47, 0.53)] * 2),
)
def test_a_dot_lands_within_a_twentieth_of_a_pixel(shot_of, zoom, scale, place, center):
    picture = shot_of([dot(*place, 128, 128)]).sample(0, scale=scale, zoom=zoom, center=center)
    fixed = np.array([128 * center[0], 128 * (1 - center[1])])
    np.testing.assert_allclose(centroid(picture), (fixed + (place - fixed) * zoom) * scale, atol=0.05)


@pytest.mark.parametrize("zoom", [0.5, 1.5, 2, 4, 8])
def test_the_centre_counts_from_the_bottom_left(shot_of, zoom):
    picture = shot_of([dot(50.3, 150.6, 400, 240)] * 3).sample(1, zoom=zoom, center=(0.1, 0.375))
    np.testing.assert_allclose(centroid(picture), (40 + 10.3 * zoom, 150 + 0.6 * zoom), atol=0.05)


@pytest.mark.parametrize("time", [1.25, 1.5])
def test_a_moving_dot_is_on_its_way(shot_of, time):
    shot = shot_of([dot(30.5 + 4 * frame, 32, sigma=3) for frame in range(4)])
    picture = shot.sample(time)
    np.testing.assert_allclose(centroid(picture), (30.5 + 4 * time, 32), atol=0.05)
    assert picture.max() > 0.95  # One dot, and not a dissolve of two.


def test_a_pan_is_remade_up_to_the_frames_edges(shot_of):
    frames = pan([0, 4, 8, 12, 16, 20, 24])
    assert psnr(shot_of(frames[::2]).sample(1.5), frames[3]) > 40


def test_paths_curve_with_an_accelerating_pan(shot_of):
    frames = pan([0, 1, 4, 9, 16, 25, 36], width=320, height=192)
    straight = shot_of(frames[2:5:2]).sample(0.5)
    assert psnr(shot_of(frames[::2]).sample(1.5), frames[3], 30) > psnr(straight, frames[3], 30) + 8


@pytest.mark.parametrize("width, height, channels", [(1, 1, 1), (17, 9, 2), (3, 70, 4), (700, 2, 3), (33, 31, 7)])
def test_any_size_and_channel_count_keeps_a_flat_colour(shot_of, width, height, channels):
    colour = np.linspace(0.2, 0.9, channels, dtype=np.float32)
    shot = shot_of(np.tile(colour, (3, height, width, 1)))
    for scale in (0.3, 1, 2):
        picture = shot.sample(0.7, scale=scale, shutter=0.5)
        assert picture.shape == (max(1, int(height * scale + 0.5)), max(1, int(width * scale + 0.5)), channels)
        np.testing.assert_allclose(picture, np.broadcast_to(colour, picture.shape), atol=1e-5)


def test_both_ends_of_a_very_wide_frame_are_equally_good():
    frames = pan([0, 1, 2], width=4096, height=48, channels=1)
    made = Shot.from_arrays(frames[::2]).sample(0.5)
    assert min(psnr(made[:, part], frames[1][:, part], 4) for part in (slice(200), slice(-200, None))) > 45


def test_zooming_out_does_not_alias_and_leaves_nothing_round_the_frame(shot_of):
    checker = (np.indices((96, 96)).sum(0) % 2).astype(np.float32)[..., None]
    picture = shot_of([checker]).sample(0, zoom=1 / 3)
    np.testing.assert_allclose(picture[35:61, 35:61], 0.5, atol=0.01)
    assert not picture[:31].any() and not picture[:, 65:].any()


def test_frame_takes_the_nearest_and_blend_dissolves(shot_of):
    frames = pan([0, 5])
    shot = shot_of(frames)
    assert np.array_equal(shot.sample(0.49, method="frame"), frames[0])
    assert np.array_equal(shot.sample(0.5, method="frame"), frames[1])
    np.testing.assert_allclose(shot.sample(0.25, method="blend"), 0.75 * frames[0] + 0.25 * frames[1], atol=1e-6)


def test_a_pattern_that_repeats_is_not_sent_whole_periods_astray():
    wall = np.tile(texture(128, 96), (12, 16, 1))
    earlier, middle, later = (wall[:1080, left : left + 1920].copy() for left in range(3))
    assert psnr(Shot.from_arrays([earlier, later]).sample(0.5), middle, 8) > 40


def test_a_speck_that_goes_just_beyond_the_search_is_no_error():
    for step in range(46, 58):
        picture = Shot.from_arrays([dot(20 + step * n, 30, 200) for n in range(2)], quality="standard").sample(0.5)
        assert np.isfinite(picture).all() and picture.max() <= 1
