"""Values: range, ringing, alpha, detail and the shutter."""

import cv2
import numpy as np
import pytest
from known_pictures import dot, pan, psnr, texture

from v3_plugin import Shot
from v3_plugin.training.protocols import Protocol, dissolve_and_lanczos, score, v3_method

VIEWS = [{}, {"zoom": 1.1}, {"scale": 2}, {"scale": 4}, {"scale": 0.6}]


@pytest.mark.parametrize("linear", [True, False])
def test_values_far_outside_0_to_1_pass_unclamped(shot_of, linear):
    values = [-0.1, 0.18, 16, 1000]
    row = np.repeat(np.float32(values), 32)
    shot = shot_of([np.tile(np.roll(row, shift)[:, None], (40, 1, 3)) for shift in (-3, 0, 3)], linear=linear)
    for options in [*VIEWS, {"shutter": 0.5}]:
        picture = shot.sample(0.6, **options)
        height, width, _ = picture.shape
        np.testing.assert_allclose(picture[height // 2, width // 8 :: width // 4, 1], values, rtol=1e-3)


@pytest.mark.parametrize("linear", [True, False])
@pytest.mark.parametrize("dark, bright", [(0.01, 100), (0.1, 0.9)])
def test_edges_do_not_ring(shot_of, linear, dark, bright):
    y, x = np.mgrid[:64, :96]
    covers = [np.clip(np.maximum(x - 70 - shift, 20 - np.hypot(x - 30 - shift, y - 32)), 0, 1) for shift in range(3)]
    shot = shot_of([np.dstack([dark + (bright - dark) * cover] * 3) for cover in covers], linear=linear)
    for options in VIEWS:
        picture = shot.sample(0.5, **options)
        assert picture.min() >= dark * 0.999 and picture.max() <= bright * 1.01


def test_a_tiny_highlight_makes_no_dark_rim(shot_of):
    frames = np.full((3, 48, 64, 3), 0.02, np.float32)
    for index, frame in enumerate(frames):
        frame[22:25, 28 + 2 * index : 31 + 2 * index] = 5000
    for options in VIEWS:
        assert shot_of(frames, linear=True).sample(0.5, **options).min() >= 0.02 * 0.999


def test_positive_pictures_stay_positive(shot_of):
    frames = [frame**8 * 500 for frame in pan([0, 1, 3])]
    assert min(shot_of(frames, linear=True).sample(0.5, **options).min() for options in VIEWS) >= 0


def test_nan_and_infinity_do_not_spread(shot_of):
    clean, spoilt = pan([0, 2, 4]), pan([0, 2, 4])
    spoilt[1][30, 40], spoilt[0][10, 10, 1] = np.nan, np.inf
    for options in VIEWS:
        assert psnr(shot_of(spoilt).sample(0.5, **options), shot_of(clean).sample(0.5, **options)) > 45


def test_the_largest_floats_stay_finite(shot_of):
    frames = [np.where(frame > 0.5, np.float32(3e38), np.float32(-3e38)) for frame in pan([0, 2])]
    for linear in (True, False):
        assert np.isfinite(shot_of(frames, linear=linear).sample(0.5, scale=2)).all()


@pytest.mark.parametrize("gain", [1 / 64, 64])
def test_exposure_does_not_change_the_result(shot_of, gain):
    frames = [frame**2.2 for frame in pan([0, 3, 6, 9])]
    plain = shot_of(frames, linear=True).sample(1.5, scale=2)
    assert psnr(shot_of([frame * gain for frame in frames], linear=True).sample(1.5, scale=2) / gain, plain, 8) > 42


def test_a_premultiplied_edge_keeps_its_colour(shot_of):
    colour = np.float32([0.8, 0.3, 4, 1])
    y, x = np.mgrid[:48, :64]
    frames = [np.clip(14 - np.hypot(x - 28 - 2.5 * n, y - 24), 0, 1)[..., None] * colour for n in range(3)]
    picture = shot_of(frames, linear=True).sample(0.5, scale=3)
    assert picture[..., 3].min() == 0 and picture[..., 3].max() <= 1 + 1e-6
    assert np.abs(picture / colour - picture[..., 3:]).max() < 0.01


@pytest.mark.parametrize("quality, gain", [("draft", 1), ("standard", 1.5), ("best", 1.5)])
@pytest.mark.parametrize("scale", [2, 3])
def test_enlarging_recovers_detail_that_lanczos_cannot(quality, gain, scale):
    sign = np.full((120, 200, 3), 220, np.uint8)
    for line in range(6):
        cv2.putText(sign, "Fourier field 0123456789", (4, 18 + 19 * line), 0, 0.5, (30, 20, 60), 1, cv2.LINE_AA)
    clip = [np.roll(sign, (shift // 2, shift), (0, 1)).astype(np.float32) / 255 for shift in range(5)]
    ours, plain = (score(clip, Protocol(scale, 1), method) for method in (v3_method(quality), dissolve_and_lanczos))
    assert ours.psnr > plain.psnr + gain


def test_only_best_corrects_a_plain_retime_with_the_fields_temporal_terms(tmp_path):
    from v3_plugin.field.model import Model, shipped_model

    frames = pan([0, 3, 5, 8])
    for quality in ("standard", "best"):
        model = shipped_model(quality)
        silent = Model(model.shape, model.tensors | {"mixing": 0 * model.tensors["mixing"]})
        (tmp_path / quality).write_bytes(silent.to_bytes())
        ours, paths_alone = (
            Shot.from_arrays(frames, quality=quality, model=model).sample(1.5) for model in (None, tmp_path / quality)
        )
        assert np.array_equal(ours, paths_alone) == (quality == "standard")


def test_the_shutter_draws_an_even_streak_and_keeps_the_light(shot_of):
    frames = [
        dot(20 + 12 * frame, 32, sigma=3) + 0.05 * texture(96 + 60, 64)[:, 60 - 12 * frame :][:, :96]
        for frame in range(5)
    ]
    sharp, blurred = (shot_of(frames, linear=True).sample(2, shutter=shutter) for shutter in (0, 2))
    streak = blurred[32, 38:50, 0]
    assert np.ptp(streak) < 0.1 * streak.mean() and streak.max() < 0.4
    assert blurred.sum() == pytest.approx(sharp.sum(), rel=0.02)


@pytest.mark.parametrize("linear, grey", [(True, 0.5), (False, 0.7354)])
def test_the_shutter_averages_in_linear_light(linear, grey):
    frames = np.zeros((2, 8, 8, 3), np.float32)
    frames[1] = 1
    shot = Shot.from_arrays(np.repeat(frames, 20, 0), linear=linear)
    pixel = shot.sample(19.5, shutter=38, method="blend")[4, 4]
    np.testing.assert_allclose(pixel, grey, atol=0.005)


def test_an_opaque_alpha_and_further_layers_do_not_change_the_colour(shot_of):
    frames = np.array(pan([0, 3, 5, 8]))
    expected = shot_of(frames).sample(1.4, scale=1.5)
    for extra in ([np.ones_like(frames[..., :1])], [np.ones_like(frames[..., :1]), frames * 9]):
        picture = shot_of(np.concatenate([frames, *extra], -1)).sample(1.4, scale=1.5)
        np.testing.assert_allclose(picture[..., :3], expected, atol=1e-6)
