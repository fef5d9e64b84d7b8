"""Titles and letterboxes stay still, and a matte gives the foreground its own motion."""

import cv2
import numpy as np
import pytest
from known_pictures import pan, psnr, texture

from v3_plugin import Shot


def titled(frame, line, scale=0.5, thickness=1):
    """The frame under a title, and the title's cover."""
    height, width = frame.shape[:2]
    cover = np.zeros((height, width), np.uint8)
    cv2.putText(cover, "The End 1984", (width // 16, height // 2), cv2.FONT_HERSHEY_SIMPLEX, scale, 255, thickness)
    cover = (cover if line == "smooth" else 255 * (cover > 127))[..., None].astype(np.float32) / 255
    return frame * (1 - cover) + cover, cover[..., 0]


@pytest.mark.parametrize("line", ["hard", "smooth"])
@pytest.mark.parametrize("width, height, scale, thickness", [(128, 96, 0.5, 1), (480, 270, 0.6, 1), (480, 270, 2, 9)])
def test_a_title_and_a_letterbox_stay_as_they_are_over_a_pan(shot_of, line, width, height, scale, thickness):
    frames, covers = zip(
        *(titled(0.8 * frame, line, scale, thickness) for frame in pan(range(0, 40, 3), width, height)), strict=True
    )
    bar = height // 8
    for frame in frames:
        frame[:bar] = frame[-bar:] = 0
    shot, opaque = shot_of(frames[::4]), covers[0] == 1
    opaque[:bar] = opaque[-bar:] = True
    for quarter in (5, 6, 7):
        picture = shot.sample(quarter / 4)
        np.testing.assert_allclose(picture[opaque], frames[quarter][opaque], atol=1e-6)
        assert psnr(picture, frames[quarter], 8) > 30


@pytest.mark.parametrize("codec_noise", [0, 1.2 / 255])
def test_a_whole_subtitle_stays_where_the_ground_moves_at_many_speeds(codec_noise):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:270, :480].astype(np.float32)
    ground, text = 0.8 * texture(600, 270), np.zeros((270, 480), np.uint8)
    cv2.putText(text, "I never said that we would go.", (20, 200), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 255, 2)
    frames = [cv2.remap(ground, x + number * (3 + x / 40), y, cv2.INTER_CUBIC) for number in range(2)]
    for frame in frames:
        frame[text > 127] = 1
        frame += rng.normal(0, codec_noise, (270, 480, 1))
    assert Shot.from_arrays(frames).sample(0.5)[text > 127].min() > 0.95


def test_a_tilt_brings_nothing_out_of_the_letterbox(shot_of):
    frames = [frame.transpose(1, 0, 2).copy() for frame in pan(range(0, 28, 4), 96, 128)]
    for frame in frames:
        frame[:14] = frame[-14:] = 0.06
    picture = shot_of(frames[::2]).sample(1.5)
    assert np.array_equal(picture[:14], frames[3][:14]) and np.array_equal(picture[-14:], frames[3][-14:])
    assert psnr(picture, frames[3]) > 36


@pytest.mark.parametrize("grain", [0, 0.005])
def test_a_still_background_is_not_taken_for_a_title_that_hides_what_passes_it(shot_of, grain):
    rng = np.random.default_rng(0)
    ground = titled(0.5 * texture(192, 128), "hard", 0.7)[0]
    frames = [ground + grain * rng.standard_normal(ground.shape, np.float32) for _ in range(7)]
    for number, frame in enumerate(frames):
        frame[35:85, 40 + 3 * number : 90 + 3 * number] = texture(50, 50, seed=1)
    assert psnr(shot_of(frames[::2]).sample(1.5)[40:80, 54:94], frames[3][40:80, 54:94]) > 32


def crossing(number):
    """A disc that goes right over a ground that goes left, and its matte."""
    y, x = np.mgrid[:96, :160]
    matte = np.clip(18 - np.hypot(x - 50 - 5 * number, y - 48), 0, 1).astype(np.float32)[..., None]
    disc = np.roll(texture(160, 96, seed=3)[..., ::-1], 5 * number, 1)
    return disc * matte + pan([4 * number, 40], 160, 96)[0] * (1 - matte), matte


def test_a_matte_keeps_the_foreground_from_dragging_its_surroundings(shot_of):
    frames, mattes = zip(*map(crossing, range(7)), strict=True)
    plain, matted = (shot_of(frames[::2], matte=matte) for matte in (None, mattes[::2]))
    assert psnr(matted.sample(1.5), frames[3], 6) > psnr(plain.sample(1.5), frames[3], 6) + 3
    assert np.array_equal(matted.sample(1), frames[2])
    assert psnr(matted.sample(1.001), frames[2]) > 50


@pytest.mark.parametrize("level", [0, 1])
def test_a_matte_that_parts_nothing_does_no_harm(level):
    frames = pan(range(0, 14, 2))
    shot = Shot.from_arrays(frames[::2], matte=np.full((4, 64, 96, 1), level, np.float32))
    assert psnr(shot.sample(1.5), frames[3], 6) > 38
