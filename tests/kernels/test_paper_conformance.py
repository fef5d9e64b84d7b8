"""The kernels of the paper's model, on every back end, against the sampler that training optimises."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from v3_plugin.field import reference
from v3_plugin.field.paper.reference import Lattice, field_values
from v3_plugin.kernels.field import Optics
from v3_plugin.kernels.paper import Block, Extent, add_block, compose
from v3_plugin.motion.guide import TOE, compress
from v3_plugin.view import View

pytestmark = pytest.mark.stand_in
WIDTH, HEIGHT = 7, 5


def fetch(device, array):
    out = np.empty(array.shape, array.dtype)
    device.download(array, out)
    return out


def centres(start, step, count, size):
    return (start + (torch.arange(count) + 0.5) * step - 0.5).clamp(0, size - 1)


@given(seed=st.integers(0, 999), slots=st.integers(1, 4), step_y=st.floats(0.15, 1.5), sigma_t=st.floats(0, 0.4))
def test_the_sum_of_terms_matches_the_reference(device, seed, slots, step_y, sigma_t):
    torch.manual_seed(seed)
    frequencies, projection, latents = 3 * torch.randn(9, 3), torch.randn(4, 9, 4), torch.randn(2, HEIGHT, WIDTH, 3)
    share, shift = torch.rand(2).tolist()
    view = View(slots * (WIDTH - 1), int(HEIGHT / step_y), 0.5 + 0.9 * (shift - 0.5) / slots, 0, 1 / slots, step_y)
    sides = [Optics(time, 0.1, 0.2, sigma_t, 0.0, 0.5, 0.6) for time in (share, share - 1)]

    terms = torch.tensordot(latents, projection[:-1], 1) + projection[-1]
    pairs = torch.stack([terms * terms[..., 3:].cos(), terms * terms[..., 3:].sin()], -2).numpy()
    sums, basis = device.upload(np.zeros((view.height, view.width, 4), np.float32)), device.upload(frequencies.numpy())
    for frame, optics in zip(pairs, sides, strict=True):
        # Two blocks that fade into each other are the whole frame.
        for across in (Extent(0, 5, 4, fall=4, fade=2), Extent(2, 5, 5, rise=2, fade=2)):
            part = device.upload(frame[:, across.first : across.first + across.voxels])
            block = Block(part, across, Extent(0, HEIGHT, HEIGHT))
            add_block(device, basis, block, optics, 1 - abs(optics.time), (WIDTH, HEIGHT), view, sums)

    x = centres(view.left, view.step_x, view.width, WIDTH).view(1, -1, slots) % 1
    lattice = Lattice(centres(0, step_y, view.height, HEIGHT)[None], x, torch.tensor([[sides]]))
    wanted = field_values(frequencies, projection, latents[None], lattice)[0, 0, 0].flatten(1, 2)
    np.testing.assert_allclose(fetch(device, sums)[..., :3], wanted, atol=2e-4)


@pytest.mark.parametrize("linear, gain", [(False, 1), (False, 3), (True, 1 / 64), (True, 64)])
@pytest.mark.parametrize("step", [0.25, 0.6, 1.25])
def test_the_field_is_added_to_a_dissolve_under_the_guides_curve(device, linear, gain, step):
    rng, view = np.random.default_rng(0), View(int(WIDTH / step), int(HEIGHT / step), 0, 0, step, step)
    frames = gain * (0.2 + rng.random((2, HEIGHT, WIDTH, 4), np.float32))
    sums = 0.005 * rng.standard_normal((view.height, view.width, 4), np.float32)
    out = device.upload(np.full(sums.shape, 0.7 * gain, np.float32))
    on_device = [device.upload(frame) for frame in frames]
    compose(device, on_device, device.upload(sums), view, out, colours=[3, 0, 1], share=0.3, toe=TOE * linear)

    at = torch.cartesian_prod(centres(0, step, view.height, HEIGHT), centres(0, step, view.width, WIDTH)).flip(1)
    value, low, high = reference.interpolate(torch.from_numpy(frames), at.expand(2, -1, -1), (max(step, 1),) * 2)
    earlier, later = compress(value.clamp(low, high).numpy().reshape(2, *sums.shape), linear)[..., [3, 0, 1]]
    made = fetch(device, out)
    np.testing.assert_allclose(
        compress(made[..., [3, 0, 1]], linear), 0.7 * earlier + 0.3 * later + sums[..., :3], atol=2e-5
    )
    assert (made[..., 2] == np.float32(0.7 * gain)).all()
