"""Alignment, features and voxel records on every back end, against plain NumPy."""

import encoder_reference as reference
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_pictures import texture

from v3_plugin.kernels.encoder import features
from v3_plugin.kernels.voxels import write_latents, write_terms
from v3_plugin.motion.planes import grow
from v3_plugin.source import Role
from v3_plugin.view import Window

pytestmark = pytest.mark.stand_in


def fetch(device, array):
    out = np.empty(array.shape, array.dtype)
    device.download(array, out)
    return out


@st.composite
def tiles(draw):
    """A frame's width and height, and a window inside it."""
    width, height = draw(st.sampled_from([1, 3, 21, 45])), draw(st.sampled_from([1, 2, 19, 30]))
    x, y = draw(st.integers(0, width - 1)), draw(st.integers(0, height - 1))
    return width, height, Window(x, y, draw(st.integers(1, width - x)), draw(st.integers(1, height - y)))


def shot(seed, width, height, lengths):
    """A guide, and chains of moved copies of it with rough flows to them."""
    rng, wide = np.random.default_rng(seed), texture(width + 8, height, 1, seed)[..., 0]

    def step(direction, distance):
        flow = np.float32([-direction * 5 / width, 0]) + rng.normal(0, 0.04, (4, 5, 2)).astype(np.float32)
        return flow, wide[:, 4 + direction * distance :][:, :width].copy()

    chains = [[step(way, far + 1) for far in range(length)] for way, length in zip((-1, 1), lengths, strict=True)]
    return wide[:, 4:-4].copy(), chains


def features_on(device, guide, chains, window, neighbours):
    chains = [[tuple(map(device.upload, step)) for step in chain] for chain in chains]
    return fetch(device, features(device, device.upload(guide), *chains, window, neighbours, 2 + 10 * neighbours))


@settings(max_examples=20)
@given(seed=st.integers(0, 99), tile=tiles(), lengths=st.tuples(*[st.integers(0, 2)] * 2), spare=st.integers(0, 1))
def test_features_match_the_reference(device, seed, tile, lengths, spare):
    width, height, window = tile
    (guide, chains), window, neighbours = shot(seed, width, height, lengths), grow(window, 3), 2 + spare
    made = reference.floats(features_on(device, guide, chains, window, neighbours))
    expected = reference.features(guide, chains, window, neighbours)
    count = expected.shape[2]
    # Rounding decides whether a place on the very edge of a neighbour lies in it.
    assert np.isclose(made[..., :count], expected, rtol=2**-8, atol=3e-4).all(2).mean() > 0.99
    assert not made[..., count:].any()


def test_features_do_not_depend_on_where_the_window_ends(device):
    guide, chains = shot(0, 60, 40, (2, 2))
    whole = features_on(device, guide, chains, Window(0, 0, 60, 40), 2)
    assert np.array_equal(features_on(device, guide, chains, Window(19, 17, 11, 6), 2), whole[17:23, 19:30])


@pytest.mark.parametrize("wild", [np.nan, np.inf, -1e30])
def test_a_wild_flow_reads_nothing_outside_the_frames_and_leaves_finite_differences(device, wild):
    guide, chains = shot(0, 30, 20, (2, 1))
    chains[0][0][0][:] = wild
    made = reference.floats(features_on(device, guide, chains, Window(0, 0, 30, 20), 2))
    assert not made[..., 2].any() and np.isfinite(made[..., 12:]).all()


@settings(max_examples=25)
@given(seed=st.integers(0, 99), tile=tiles(), roles=st.lists(st.sampled_from(Role), min_size=1, max_size=9))
def test_a_tile_of_voxels_matches_the_reference_and_leaves_the_rest_alone(device, seed, tile, roles):
    (width, height, window), rng = tile, np.random.default_rng(seed)
    picture, guide = rng.random((height, width, len(roles)), np.float32) * 1.4 - 0.1, texture(width, height, 1)[..., 0]
    latents = rng.standard_normal((window.height, window.width, 4 + seed % 3 * 4), np.float32)
    records = reference.pack(latents, reference.channel_terms(picture, guide, roles, window))
    expected = np.full((height, width, records.shape[2]), 0x4000, np.uint16)
    voxels = device.upload(expected.copy())
    expected[window.y : window.y + window.height, window.x : window.x + window.width] = records
    write_terms(device, device.upload(picture), device.upload(guide), roles, window, voxels)
    write_latents(device, device.upload(latents), window, voxels)
    np.testing.assert_allclose(reference.floats(fetch(device, voxels)), reference.floats(expected), 2**-7, 1e-4)
