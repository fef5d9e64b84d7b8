"""The closed-form PSF against numerical integration of the field that it stands for."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from v3_plugin.field import psf, reference


@given(seed=st.integers(0, 1000), sigmas=st.tuples(*[st.floats(0, 0.6)] * 3), moving=st.booleans())
def test_the_gaussian_psf_matches_numerical_integration(seed, sigmas, moving):
    rng = np.random.default_rng(seed)
    frequencies, mixing = rng.uniform(-4, 4, (6, 3)), rng.standard_normal((6, 2, 4))
    latent, (x, y, time), velocity = rng.standard_normal(4), rng.random(3), rng.uniform(-1, 1, 2) * moving

    # The first voxel's field, carried along its path, averaged over a Gaussian in x, y and t.
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    dx, dy, dt = np.meshgrid(*(sigma * nodes for sigma in sigmas), indexing="ij")
    phase = np.stack([x + dx - velocity[0] * dt, y + dy - velocity[1] * dt, time + dt], -1) @ frequencies.T
    field = np.sin(phase) @ (mixing[:, 0] @ latent) + np.cos(phase) @ (mixing[:, 1] @ latent)
    integral = np.einsum("ijk,i,j,k", field, weights, weights, weights) / weights.sum() ** 3

    nothing_known = (0, 1e6, 1e6)
    inputs = (
        frequencies,
        mixing,
        np.tile(latent, (1, 2, 2, 1)),
        [[[x, y]]],
        [[time, *sigmas, *nothing_known]],
        [[velocity]],
    )
    closed = reference.field_values(*(torch.from_numpy(np.array(value)) for value in inputs))
    assert closed[0, 0, 0].item() == pytest.approx(integral * (1 - x) * (1 - y), abs=1e-6)


@pytest.mark.parametrize(
    "step, time, temporal, expected",
    [
        (1, 0, True, False),
        (2, 0, True, False),
        (1, 0.5, False, False),
        (1, 0.5, True, True),
        (2, 0.5, True, True),
        (0.99, 0, False, True),
    ],
)
def test_the_field_adds_only_what_the_source_lacks(step, time, temporal, expected):
    assert psf.adds_detail(psf.optics(step, step, time, temporal)) == expected
