"""Every back end against the torch reference."""

import numpy as np
import pytest
import torch
from encoder_reference import pack
from hypothesis import given
from hypothesis import strategies as st

from v3_plugin.field import reference
from v3_plugin.kernels.cpu import Cpu
from v3_plugin.kernels.field import TABLE_STEPS, Basis, Detail, Optics, tabulate
from v3_plugin.kernels.paths import carry
from v3_plugin.kernels.sample import Motion, Movement, Side, sample
from v3_plugin.kernels.shutter import Treatment, average
from v3_plugin.transfer import from_linear, to_linear
from v3_plugin.view import View


def brain(values):
    """Values that bfloat16 holds exactly."""
    return torch.from_numpy(values).to(torch.bfloat16).float().numpy()


def fetch(device, array):
    out = np.empty(array.shape, array.dtype)
    device.download(array, out)
    return out


class Case:
    """Two random frames with fields, offsets between them, and a view that lies on them."""

    def __init__(self, seed, channels, latent_width, size, step, sigma_t=0.0):
        rng = np.random.default_rng(seed)
        width, height = self.size = size
        self.pixels = rng.random((2, height, width, channels), np.float32)
        self.latents = brain(0.2 * rng.standard_normal((2, height, width, latent_width), np.float32))
        self.terms = brain(rng.random((2, 3, channels, height, width), np.float32))
        self.basis = Basis(
            3 * rng.standard_normal((12, 3), np.float32), rng.random((12, 2, latent_width), np.float32) - 0.5
        )
        self.offsets = 1.5 * rng.standard_normal((3, 4, 4), np.float32)
        self.share, self.slack = rng.uniform(0.1, 0.9), rng.random()
        self.optics = [Optics(time, 0.2, 0.3, sigma_t, 0.1, 0.5, 0.6) for time in (self.share, self.share - 1)]
        step = min(step[0], width), min(step[1], height)
        self.view = View(int(width / step[0]), int(height / step[1]), 0, 0, *step)

    def on(self, device, field, moving=True):
        sides = [Side(device.upload(pixels)) for pixels in self.pixels]
        basis = Basis(*map(device.upload, self.basis))
        for index, optics in enumerate(self.optics if field else ()):
            table = tabulate(device, basis, optics) if field == "tabled" else None
            voxels = device.upload(pack(self.latents[index], self.terms[index]))
            sides[index] = Side(sides[index].pixels, Detail(voxels, basis, optics, table))
        out = device.empty((self.view.height, self.view.width, self.pixels.shape[3]), np.float32)
        offsets = device.upload(self.offsets) if moving else None
        sample(device, sides, self.view, out, Movement(Motion(offsets)), share=self.share, slack=self.slack)
        return fetch(device, out)

    def expected(self, field):
        """The picture, and which pixels are clear of places where rounding picks another set of voxels."""
        view, pixels = self.view, torch.from_numpy(self.pixels)
        grid = torch.cartesian_prod(torch.arange(view.height), torch.arange(view.width)).flip(1)
        steps = torch.tensor([view.step_x, view.step_y], dtype=torch.float32)
        at, share = reference.locate((grid + 0.5) * steps - 0.5, self.size, torch.from_numpy(self.offsets), self.share)
        wide = steps.clamp(min=1)
        filtered = reference.interpolate(pixels, at, tuple(wide.tolist()))
        values = filtered[0].clamp(*filtered[1:])
        if field:
            terms = torch.from_numpy(self.terms).permute(1, 0, 3, 4, 2)
            voxels = reference.Voxels(torch.from_numpy(self.latents), *terms)
            basis, velocity = map(torch.from_numpy, self.basis), (at[1] - at[0]).expand(2, -1, -1)
            detail = reference.field_values(*basis, voxels.latents, at, torch.tensor(self.optics), velocity)
            values = reference.add_field(filtered, pixels, at, voxels, detail, torch.full((2,), self.slack))
        edges = torch.cat([at, at - wide, at + wide], -1)
        miss = (edges - edges.round()).abs()
        clear = ((miss > 1e-4) | (miss == 0)).all(-1).all(0)
        shape = view.height, view.width
        return values[0].lerp(values[1], share[:, None]).view(*shape, -1).numpy(), clear.view(shape).numpy()


cases = st.builds(
    Case,
    seed=st.integers(0, 1000),
    channels=st.integers(1, 9),
    latent_width=st.sampled_from([4, 8, 12, 16]),
    size=st.tuples(st.sampled_from([1, 2, 7, 23, 40]), st.sampled_from([1, 3, 11, 20])),
    step=st.tuples(*[st.sampled_from([1, 0.75, 0.5, 0.3, 1.1, 2, 3.7])] * 2),
    sigma_t=st.sampled_from([0, 0.3]),
)


@pytest.mark.parametrize("field", [None, "direct"])
@given(case=cases)
def test_sampling_matches_the_reference(device, field, case):
    expected, clear = case.expected(field)
    np.testing.assert_allclose(case.on(device, field)[clear], expected[clear], atol=2e-4)


@pytest.mark.parametrize("channels, latent_width", [(3, 8), (4, 8), (3, 16), (5, 12)])
def test_the_table_is_the_direct_sum_at_its_entries(device, channels, latent_width):
    case = Case(1, channels, latent_width, (21, 14), (16 / TABLE_STEPS, 12 / TABLE_STEPS))
    np.testing.assert_allclose(case.on(device, "tabled", False), case.on(device, "direct", False), atol=1e-4)


def test_between_its_entries_the_table_errs_by_a_small_part_of_the_detail(device):
    case = Case(2, 3, 8, (30, 20), (0.37, 0.41))
    tabled, direct, plain = (case.on(device, field) for field in ("tabled", "direct", None))
    assert np.std(tabled - direct) < 0.04 * np.std(direct - plain)


def test_a_view_beyond_the_frame_is_empty_there_and_partly_covered_at_its_edge(device):
    out = device.empty((1, 6, 3), np.float32)
    sample(device, [Side(device.upload(np.ones((4, 4, 3), np.float32)))], View(6, 1, -1.25, 1), out)
    np.testing.assert_allclose(fetch(device, out)[0, :, 0], [0, 0.75, 1, 1, 1, 0.25], atol=0.011)


def carried(device, paths, share):
    return fetch(device, carry(device, device.upload(paths), (80, 48), share))


@given(share=st.floats(0, 1), x=st.floats(-30, 30), y=st.floats(-30, 30), bend=st.floats(-5, 5))
def test_one_motion_for_the_whole_frame_is_carried_along_its_parabola(device, share, x, y, bend):
    paths = np.empty((2, 12, 20, 5), np.float32)
    paths[0], paths[1] = (x, y, bend, 0, 0.5), (-x, -y, bend, 0, 0.01)
    gone = np.array([share * x + share * (share - 1) * bend, share * y])
    assert np.abs(carried(device, paths, share) - [*-gone, *([x, y] - gone)]).max() < 2e-3


def test_where_paths_collide_the_trusted_one_wins(device):
    paths = np.zeros((2, 12, 20, 5), np.float32)
    paths[..., 4] = 1e-3
    paths[0, 4:9, 2:7], paths[1, 4:9, 10:15] = (32, 0, 0, 0, 1), (-32, 0, 0, 0, 1)
    offsets = carried(device, paths, 0.5)
    np.testing.assert_allclose(offsets[6, 8], [-16, 0, 16, 0], atol=0.05)
    np.testing.assert_allclose(offsets[1, 8], 0, atol=1e-6)


def test_carrying_is_repeatable_and_the_same_on_one_thread(device):
    paths = np.random.default_rng(0).standard_normal((2, 60, 90, 5), np.float32) * 4
    paths[..., 4] = np.random.default_rng(1).uniform(0.1, 1, paths.shape[:3])
    assert np.array_equal(carried(device, paths, 0.3), carried(device, paths, 0.3))
    np.testing.assert_allclose(carried(device, paths, 0.3), carried(Cpu(threads=1), paths, 0.3), atol=5e-3)


def averaged(device, pictures, treatments, alpha=None, curve=None):
    out = device.empty(pictures.shape[1:], np.float32)
    draws = [lambda target, picture=picture: target.__setitem__(..., device.upload(picture)) for picture in pictures]
    average(device, draws, out, treatments, alpha, curve)
    return fetch(device, out)


def test_the_shutter_keeps_a_premultiplied_colour_at_any_coverage(device):
    pictures = np.random.default_rng(0).uniform(-0.5, 1, (3, 5, 7, 1)).clip(0).astype(np.float32) * np.float32([0.5, 1])
    treatments = Treatment.AVERAGE_AS_LIGHT, Treatment.AVERAGE
    np.testing.assert_allclose(averaged(device, pictures, treatments, 1), pictures.mean(0), atol=2e-6)


@given(seed=st.integers(0, 1000), count=st.integers(1, 5), gain=st.sampled_from([0.01, 1, 1000]))
def test_the_shutter_averages_light_and_keeps_ids(device, seed, count, gain):
    pictures = gain * (np.random.default_rng(seed).random((count, 5, 7, 3), np.float32) - 0.02)
    treatments = Treatment.AVERAGE_AS_LIGHT, Treatment.AVERAGE, Treatment.KEEP_LAST
    light = from_linear(to_linear(pictures[..., 0].copy()).mean(0))
    expected = np.dstack([light, pictures[..., 1].mean(0), pictures[-1, ..., 2]])
    np.testing.assert_allclose(averaged(device, pictures, treatments), expected, rtol=2e-5, atol=2e-6 * gain)


@pytest.mark.parametrize("width", [1, 43, 128])
def test_the_shutter_averages_through_a_given_curve(device, width):
    pictures = np.random.default_rng(0).random((3, 5, width, 3), np.float32)
    result = averaged(device, pictures, [Treatment.AVERAGE_AS_LIGHT] * 3, curve=lambda codes: 2 ** (10 * codes))
    np.testing.assert_allclose(result, np.log2(np.mean(2 ** (10 * pictures), axis=0)) / 10, atol=1e-4)
