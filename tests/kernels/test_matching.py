"""The kernels that keep texture and part layers, against what can be worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from v3_plugin.kernels.grain import weave
from v3_plugin.kernels.sample import Motion, Movement, Side, sample
from v3_plugin.kernels.still import CHANGED, SAME, SAME_EDGE, compare
from v3_plugin.motion.layers import kernel_mask
from v3_plugin.view import View

pytestmark = pytest.mark.stand_in
FRAMES = np.random.default_rng(0).random((2, 64, 96, 3), np.float32)
INSIDE = np.s_[6:-6, 6:-6]


def fetch(device, array):
    out = np.empty(array.shape, array.dtype)
    device.download(array, out)
    return out


def steady(device, *offsets):
    return device.upload(np.tile(np.float32(offsets), (32, 48, 1)))


def drawn(device, frames=FRAMES, mask=None, share=0, **movement):
    out = device.empty(frames[0].shape, np.float32)
    sides = [Side(device.upload(frame), mask=mask) for frame in frames]
    sample(device, sides, View(96, 64), out, Movement(**movement), share=share)
    return fetch(device, out)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.75])
def test_calm_places_are_copied_from_one_frame_and_each_frame_has_its_share_of_them(device, share):
    offsets = steady(device, -1.1, 0, 1.9, 0)
    grain = weave(device, device.upload(np.tile(np.float32([1, 0]), (2, 32, 48, 1))), offsets, (96, 64), 1, 0)
    picture = drawn(device, back=Motion(offsets, grain), share=share)
    earlier, later = (
        np.isclose(picture, np.roll(frame, shift, 1), atol=1e-5).all(2)[INSIDE].mean()
        for frame, shift in zip(FRAMES, (1, -2), strict=True)
    )
    assert earlier + later > 0.9
    black_to_white = np.zeros_like(FRAMES[0]), np.ones_like(FRAMES[0])
    assert drawn(device, black_to_white, back=Motion(offsets, grain), share=share).mean() == pytest.approx(
        share, abs=0.08
    )


@given(crisp=st.floats(0, 0.5), offset=st.floats(0, 1))
def test_crisp_interpolation_moves_a_ramp_by_exactly_its_offset(device, crisp, offset):
    ramp = np.tile(np.arange(96, dtype=np.float32)[:, None], (64, 1, 3))
    picture = drawn(device, [ramp], back=Motion(steady(device, offset, offset, 0, 0)), crisp=crisp)
    np.testing.assert_allclose(picture[:, 2:-3], ramp[:, 2:-3] + offset, atol=1e-4)


def test_crisp_interpolation_keeps_more_fine_detail_at_the_borders_as_well(device):
    wave = np.tile(np.cos(np.arange(96, dtype=np.float32) * np.pi / 2)[:, None], (64, 1, 3))
    plain, crisp = (drawn(device, [wave], back=Motion(steady(device, 0.5, 0, 0, 0)), crisp=by) for by in (0, 0.4))
    np.testing.assert_allclose([plain[0, 8], plain[30, 8]], 0.625, atol=1e-5)
    np.testing.assert_allclose([crisp[0, 8], crisp[30, 8]], 0.725, atol=1e-5)


def test_the_back_layer_comes_from_the_frame_in_which_the_front_does_not_hide_it(device):
    cover = np.zeros((64, 96), np.uint8)
    cover[:, 40:44] = 255
    mask = device.upload(kernel_mask(cover))
    row = drawn(device, mask=mask, back=Motion(steady(device, -5, 0, 5, 0)), share=0.5)[30]
    earlier, later = FRAMES[:, 30]
    np.testing.assert_allclose(row[40:44], (earlier + later)[40:44] / 2, atol=1e-6)
    np.testing.assert_allclose(row[45:49], later[50:54], atol=1e-4)
    np.testing.assert_allclose(row[35:39], earlier[30:34], atol=1e-4)
    np.testing.assert_allclose(row[20], (earlier[15] + later[25]) / 2, atol=1e-6)


def test_only_what_two_guides_share_is_marked(device):
    guides = np.zeros((2, 12, 40), np.float32)
    guides[:, :, 10:20], guides[1, :, 16:24] = 0.5, 0.2
    guides[:, :, 32] = [[0.9], [0.8]]
    marks = fetch(device, compare(device, list(map(device.upload, guides)), 0.01, 0.1))[6]
    assert marks[[4, 10, 13, 18, 32]].tolist() == [SAME, SAME_EDGE, SAME, CHANGED, SAME_EDGE]
