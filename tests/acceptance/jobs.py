"""Jobs 1, 2 and 4 at any picture size: small for the tests, and as stated for `benchmarks/jobs.py`."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import OpenImageIO as oiio
import pytest
from acceptance.studio import FILM, files, numbers, pixels, plate, render, stored, time_shown
from known_pictures import centroid, dot, texture

RAMP = ["--speed", "1025:1,1041:0.25"]
AP1 = (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)
_CHANNELS = (*"RGBA", "Z", *(f"CryptoObject00.{name}" for name in "RGBA"))
_IDS = np.float32([-3.1e-21, 7.7e19])
"""Cryptomatte's IDs are hashes, read as floats."""


def ramp_time(frame):
    """The integral of `RAMP`, worked out by hand."""
    falling = min(max(frame - 1025, 0), 16)
    return min(frame, 1025) + falling - Fraction(3, 128) * falling**2 + Fraction(max(frame - 1041, 0), 4)


def _disc_x(time, width):
    return width * (0.12 + (time - 1001) / 128)


def ramp_plate(width, height, frames=range(1001, 1097)):
    """A bright disc that crosses a still ground, with depth and Cryptomatte."""
    y, x = np.ogrid[:height, :width]
    ground = (texture(width, height) - 0.1) ** 2
    ground[: height // 8, : width // 8] = -0.05
    Path("in").mkdir()
    for frame in frames:
        distance = np.hypot(x + 0.5 - _disc_x(frame, width), y + 0.5 - height / 2, dtype=np.float32)
        cover = np.clip(height / 6 - distance, 0, 1)
        front, most = cover >= 0.5, np.maximum(cover, 1 - cover)
        colour = ground + (200 - ground) * cover[..., None]
        layers = [cover, np.where(front, np.float32(3), 50), _IDS[1 * front], most, _IDS[1 * ~front], 1 - most]
        image = oiio.ImageBuf(np.dstack([colour, *layers]).astype(np.float32))
        header = image.specmod()
        header.channelnames, header.alpha_channel = _CHANNELS, 3
        header.attribute("chromaticities", oiio.TypeDesc("float[8]"), AP1)
        header.attribute("FramesPerSecond", oiio.TypeRational, (24, 1))
        header["cryptomatte/3ae39a5/name"], header["compression"] = "CryptoObject", "zip:1"
        image.set_write_format((oiio.TypeHalf,) * 4 + (oiio.TypeFloat,) * 5)
        assert image.write(f"in/a.{frame}.exr")
    return "in"


def check_ramp(folder, frames, source="in"):
    assert numbers(folder) == list(frames)
    for frame in frames:
        time, (header, picture) = ramp_time(frame), stored(folder, frame)
        before, real = stored(source, int(time))
        assert time_shown(folder, frame) == time
        for name in ("channelnames", "channelformats", "roi", "roi_full"):
            assert getattr(header, name) == getattr(before, name)
        for name in ("chromaticities", "FramesPerSecond", "cryptomatte/3ae39a5/name"):
            assert header[name] == before[name]
        if time == int(time):
            assert np.array_equal(picture, real)
            continue
        assert centroid(picture[..., 3:])[0] == pytest.approx(_disc_x(float(time), header.width), abs=0.05)
        assert (picture[..., :3].min(), picture[..., :3].max()) == pytest.approx((-0.05, 200), rel=0.01)
        depth, first, most, second, rest = np.moveaxis(picture[..., 4:], 2, 0)
        front = depth == 3
        assert np.all(front | (depth == 50))
        assert np.array_equal(first, _IDS[1 * front]) and np.array_equal(second, _IDS[1 * ~front])
        assert np.array_equal(rest, 1 - most) and most.min() >= 0.5


def log_movie(width, height):
    """A pan in 10-bit log with a still grey card, and a click at the start of frame 48."""
    ground = texture(width + 192, height, 1)[..., 0]

    def paint(planes, number):
        planes[0][:] = 200 + 500 * ground[:, 2 * number :][:, :width]
        planes[1][:], planes[2][:] = 490, 540
        for plane, code in zip(planes, (407, 512, 512), strict=True):
            plane[: height // 2, : plane.shape[1] // 2] = code

    sound = np.zeros((192_192, 2), np.int16)
    sound[48 * 2002] = 20000, -10000
    tags = {"color_primaries": 9, "color_trc": 2, "colorspace": 9, "color_range": 1, "timecode": "01:00:00:00"}
    options = {"size": (width, height), "rate": FILM, "options": {"profile": "3"}}
    return files.movie(Path("in.mov"), 96, fill=paint, sound=sound, **options, **tags)


def _tags(frame):
    return frame.format.name, frame.colorspace, frame.color_range, frame.color_primaries, frame.color_trc


def check_slow_motion(movie, source="in.mov"):
    """ProRes is lossy, so here a real frame is held only to one more generation of it."""
    with av.open(movie) as after, av.open(source) as before:
        video, real_frames = after.streams.video[0], before.decode(video=0)
        assert (video.codec_context.name, video.profile, video.frames) == ("prores", "HQ", 384)
        assert (video.average_rate, video.duration * video.time_base) == (FILM, Fraction("16.016"))
        assert video.metadata["timecode"] == "01:00:00:00"
        width, height = video.codec_context.width, video.codec_context.height
        card = np.s_[height // 8 : height * 3 // 8, width // 16 : width * 3 // 16]
        for number, frame in enumerate(after.decode(video)):
            if number % 4 == 0:
                real = next(real_frames)
            assert _tags(frame) == _tags(real)
            planes = list(zip(files.planes(frame), files.planes(real), strict=True))
            assert max(cv2.absdiff(ours[card], theirs[card]).max() for ours, theirs in planes) <= 1
            assert (cv2.absdiff(*planes[0]).mean() < 1) == (number % 4 == 0 or number > 380)
    heard = files.sound(movie)
    assert (len(heard), heard[:, 0].argmax(), heard[:, 1].argmin()) == (768_768, 192 * 2002, 192 * 2002)


def punch_in(width, height, corner=(0, 0)):
    """Render and check the job on the part of the 1920x1080 frame that has this size and bottom left corner."""
    left, bottom = corner

    def seen(x, y):
        return x - left, height - (y - bottom)

    def square(x, y, reach):
        column, row = map(round, seen(x, y))
        return np.s_[row - reach : row + reach, column - reach : column + reach]

    colour, picture = np.float32([0.6, 0.18, 0.05]), dot(*seen(1300.5, 650.5), width, height)
    picture[square(1200, 600, 12)] = colour
    picture[square(1250, 610, 16)] = texture(32, 32)
    picture[square(1215, 655, 22)] = cv2.GaussianBlur(texture(44, 44, seed=1), (0, 0), 4)
    center = f"{1200 - left}/{width},{600 - bottom}/{height}"
    render(plate([picture] * 49), "out", "--zoom", "1001:1,1049:2", "--center", center)

    assert numbers("out") == list(range(1001, 1050))
    assert np.array_equal(pixels("out", 1001), picture)
    sharpness = []
    for frame in range(1001, 1050):
        made, zoom = pixels("out", frame), 1 + (frame - 1001) / 48
        x, y = 1200 + 100.5 * zoom, 600 + 50.5 * zoom  # (1350.75, 675.75) on 1025, and (1401, 701) on 1049.
        rows, columns = square(x, y, 20)
        assert np.add(centroid(made[rows, columns]), (columns.start, rows.start)) == pytest.approx(seen(x, y), abs=0.05)
        np.testing.assert_allclose(made[square(1200, 600, 8)], np.broadcast_to(colour, (16, 16, 3)), rtol=1e-3)
        column, row = np.subtract(seen(1200, 600), 0.5) * (1 - zoom)
        transform = np.float32([[zoom, 0, column], [0, zoom, row]])
        plain = cv2.warpAffine(picture, transform, (width, height), flags=cv2.INTER_LANCZOS4)
        soft, busy = square(1200 + 15 * zoom, 600 + 55 * zoom, 14), square(1200 + 50 * zoom, 600 + 10 * zoom, 12)
        assert np.abs(made - plain)[soft].max() < 0.005
        sharpness.append(np.divide(*(np.abs(cv2.Laplacian(one[busy], -1)).mean() for one in (made, plain))))
    assert np.abs(np.diff(sharpness)).max() < 0.05
