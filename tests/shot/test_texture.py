"""Made frames keep the grain and the sharpness of real ones."""

import cv2
import numpy as np
import pytest
from known_pictures import pan, psnr

from v3_plugin import Controls, Shot
from v3_plugin.source import Layout, Role
from v3_plugin.view import View

FLAT, BUSY = np.s_[8:-8, 8:70], np.s_[8:-8, 104:-12]


def grainy_pan(speed, grain, softness=0.0, levels=(0.3,)):
    """Flat on the left and blocks on the right, with new grain on each frame."""
    rng = np.random.default_rng(0)
    scene = np.repeat(np.float32(levels), 120 // len(levels))[:, None].repeat(220, 1)
    scene[:, 100:] = rng.uniform(0.1, 0.9, (12, 12)).repeat(10, 0).repeat(10, 1)
    scene = cv2.GaussianBlur(scene, (0, 0), 0.8)
    frames = []
    for number in range(4):
        noise = rng.standard_normal((120, 192, 3), np.float32)
        noise = cv2.GaussianBlur(noise, (0, 0), softness) if softness else noise
        shift = np.float32([[1, 0, -speed * number], [0, 1, 0]])
        picture = cv2.warpAffine(scene, shift, (192, 120), flags=cv2.INTER_LANCZOS4)[..., None]
        frames.append(picture + noise / noise.std() * (grain(picture) if callable(grain) else grain))
    return frames


def edges(picture):
    slopes = cv2.magnitude(*(cv2.Sobel(picture[..., 1], cv2.CV_32F, *order) for order in ((1, 0), (0, 1))))[BUSY]
    return slopes[slopes > np.quantile(slopes, 0.85)].mean()


@pytest.mark.parametrize("speed, grain, softness", [(1, 0.02, 0), (0, 0.005, 0), (2.6, 0.05, 0), (1, 0.02, 0.8)])
def test_grain_and_edges_do_not_pulse(shot_of, speed, grain, softness):
    frames = grainy_pan(speed, grain, softness)
    shot = shot_of(frames)
    assert np.array_equal(shot.sample(1), frames[1])
    for time in (1.25, 1.5, 1.75):
        picture = shot.sample(time)
        assert picture[FLAT].std() == pytest.approx(grain, rel=0.1)
        assert picture[FLAT].mean() == pytest.approx(0.3, abs=grain / 10)
        assert edges(picture) == pytest.approx(edges(frames[1]), rel=0.1)


@pytest.mark.parametrize("scale", [0.5, 2])
def test_grain_does_not_pulse_at_another_size(shot_of, scale):
    shot = shot_of(grainy_pan(1, 0.02))
    flat = tuple(slice(int(12 * scale), int(end * scale)) for end in (108, 70))
    assert shot.sample(1.5, scale)[flat].std() == pytest.approx(shot.sample(1, scale)[flat].std(), rel=0.1)


def test_grain_that_depends_on_the_light_is_kept_at_each_level():
    frames = grainy_pan(1, lambda light: 0.02 * np.sqrt(light), levels=(0.01, 8))
    picture = Shot.from_arrays(frames, linear=True).sample(1.5)
    for band in (np.s_[6:52, 8:70], np.s_[68:114, 8:70]):
        assert picture[band].std() == pytest.approx(frames[1][band].std(), rel=0.1)


def test_grain_changes_gradually_with_time():
    shot = Shot.from_arrays(grainy_pan(1, 0.02))
    for time in (1, 1.3, 1.4995, 1.999):
        assert (shot.sample(time + 0.001) - shot.sample(time))[FLAT].std() < 0.003


def test_a_fade_is_not_made_patchy():
    frames = [frame + 0.04 * number for number, frame in enumerate(grainy_pan(0, 0.01))]
    assert cv2.blur(Shot.from_arrays(frames).sample(1.5)[FLAT], (7, 7)).std() < 0.003


def test_clean_footage_is_left_alone():
    frames = pan(range(0, 21, 3))
    matched, plain = (Shot.from_arrays(frames[::2], controls=Controls(match=on)).sample(1.5) for on in (True, False))
    assert psnr(matched, plain) > 55


def test_without_matching_the_mix_is_even():
    picture = Shot.from_arrays(grainy_pan(0, 0.02), controls=Controls(match=False)).sample(1.5)
    assert picture[FLAT].std() < 0.75 * 0.02


def test_data_is_mixed_evenly_whatever_the_grain():
    frames = [
        np.dstack([frame, np.full(frame.shape[:2], n, np.float32)]) for n, frame in enumerate(grainy_pan(0, 0.02))
    ]

    class Source:
        layout, times, read = Layout(192, 120, (Role.COLOUR,) * 3 + (Role.DATA,)), range(4), frames.__getitem__

    np.testing.assert_allclose(Shot(Source()).picture(1.25, View(192, 120))[8:-8, 8:-8, 3], 1.25, atol=1e-5)
