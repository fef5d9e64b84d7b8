"""Failures that show in the picture itself."""

import cv2
import numpy as np
import pytest
from acceptance.studio import moved, numbers, pictures, pixels, plate, render, same, slopes, stored, v3
from known_pictures import centroid, dot, pan, psnr, texture

from v3_plugin.shot import latents

HALF = ["--speed", "0.5"]
QUARTER = ["--speed", "0.25"]
each_quality = pytest.mark.parametrize("quality", ["draft", "standard", "best"])


def grey(plane):
    return np.dstack([plane] * 3).astype(np.float32)


@each_quality
@pytest.mark.parametrize(("speed", "scale"), [(0.5, 1), (1, 2), (0.5, 2)])
def test_01_hdr_and_negative_values_are_not_clamped(quality, speed, scale):
    values = [-0.1, 0.18, 16, 1000]
    row = np.repeat(values, 32)
    source = plate(grey(np.tile(np.roll(row, shift), (96, 1))) for shift in (-3, 0, 3))
    render(source, "out", "--speed", speed, "--scale", scale, "--quality", quality, "--frames", 1002)
    patches = pixels("out", 1002).reshape(-1, 4, 32 * scale, 3)[:, :, 8 * scale : -8 * scale]
    np.testing.assert_allclose(patches, np.broadcast_to(np.reshape(values, (4, 1, 1)), patches.shape), rtol=1e-3)


@pytest.mark.parametrize("spoilt", [False, True])
@pytest.mark.parametrize("step", [2, 6, 8, 12, 25])
def test_02_a_very_bright_dot_stays_one_highlight(step, spoilt):
    frames = np.full((4, 96, 128, 3), 0.02, np.float32)
    for number, frame in enumerate(frames):
        frame[47:50, 40 + step * number :][:, :3] = 5000
    if spoilt:
        frames[1, 45, 40 + step] = np.nan
    render(plate(frames), "out", *HALF)
    made = pixels("out", 1004)
    assert np.isfinite(made).all() and made.min() >= 0.02 * 0.999
    assert cv2.connectedComponents(np.uint8(made[..., 1] > 1))[0] - 1 == 1
    assert centroid(made - 0.02) == pytest.approx((41.5 + 1.5 * step, 48.5), abs=0.25)
    assert made.sum() == pytest.approx(frames[0].sum(), rel=0.1)
    assert np.isnan(pictures("out")).sum() == 3 * spoilt


@each_quality
def test_03_an_edge_does_not_ring(quality):
    source = plate(grey(np.tile(np.where(np.arange(128) < 63 + shift, 0.01, 100), (96, 1))) for shift in range(4))
    render(source, "out", *HALF, "--zoom", 2, "--quality", quality, "--frames", "1003-1004")
    for picture in pictures("out"):
        assert picture.min() >= 0.01 * 0.999 and picture.max() <= 100 * 1.001


@pytest.mark.parametrize("scale", [1, 2])
def test_04_alpha_layers_and_ids_share_one_motion(scale):
    y, x = np.mgrid[-8:104, -8:136] + 0.5
    colour = np.float32([0.8, 0.3, 4, 1])

    def disc(time):
        cover = np.clip(20 - np.hypot(x - 6 - 4 * time, y - 48), 0, 1)  # It starts in the overscan.
        front, most = cover >= 0.5, np.maximum(cover, 1 - cover)
        layers = [np.where(front, 2, 30), np.where(front, 7, 900), np.where(front, most, -most), 0.5 * cover]
        return np.dstack([cover[..., None] * colour, *layers]).astype(np.float32)

    names = (*"RGBA", "Z", "crypto00.R", "crypto00.G", "diffuse.R")
    source = plate(map(disc, range(4)), names=names, origin=(-8, -8), display=(0, 0, 128, 96))
    render(source, "out", *HALF, "--scale", scale, "--frames", 1004)
    header, made = stored("out", 1004)
    assert (header.x, header.y, header.width, header.full_width) == (-8 * scale, -8 * scale, 144 * scale, 128 * scale)
    layer = dict(zip(header.channelnames, np.moveaxis(made, 2, 0), strict=True))
    np.testing.assert_allclose(made[..., :4] / colour, layer["A"][..., None].repeat(4, 2), atol=0.01)
    np.testing.assert_allclose(2 * layer["diffuse.R"], layer["A"], atol=0.01)
    np.testing.assert_allclose(centroid(made), np.multiply(centroid(disc(1.5)), scale), atol=0.1 * scale)
    front = layer["crypto00.R"] == 7
    assert np.all(front | (layer["crypto00.R"] == 900)) and np.array_equal(layer["Z"], np.where(front, 2, 30))
    assert np.array_equal(layer["crypto00.G"] > 0, front) and np.abs(layer["crypto00.G"]).min() >= 0.5
    assert front[layer["A"] > 0.95].all() and not front[layer["A"] < 0.05].any()


@each_quality
def test_08_sharpness_and_grain_do_not_pulse(quality):
    rng = np.random.default_rng(0)
    scene = np.full((96, 128), 0.3, np.float32)
    scene[48:] = rng.uniform(0.1, 0.9, (6, 16)).repeat(8, 0).repeat(8, 1)
    scene = grey(cv2.GaussianBlur(scene, (0, 0), 0.7))
    source = plate(moved(scene, 0.7 * n) + 0.02 * rng.standard_normal(scene.shape, np.float32) for n in range(5))
    render(source, "out", *QUARTER, "--quality", quality, "--frames", "1001-1017")

    def grain_and_edges(picture):
        edges = slopes(picture)[54:-4, 8:-8]
        return picture[4:38, 4:-4].std(), edges[edges > np.quantile(edges, 0.85)].mean()

    made = pictures("out")
    assert same(made[::4], pictures(source))
    for number, picture in enumerate(made):
        assert grain_and_edges(picture) == pytest.approx(grain_and_edges(made[number // 4 * 4]), rel=0.1)


@each_quality
@pytest.mark.parametrize("zoom", [1.5, 2, 4])
def test_09_pixel_centres_do_not_shift(quality, zoom):
    render(plate([dot(66.3, 45.6, 128, 96)]), "out", "--zoom", zoom, "--quality", quality)
    assert centroid(pixels("out", 1001)) == pytest.approx((64 + 2.3 * zoom, 48 - 2.4 * zoom), abs=0.05)


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2)], ids=["wide", "tall"])
def test_10_both_ends_of_a_long_frame_are_equally_good(axes):
    scene = np.tile(texture(256, 64), (1, 16, 1))
    render(plate(moved(scene, 0.5 * n).transpose(axes) for n in range(4)), "out", *HALF, "--frames", 1004)
    made, true = pixels("out", 1004).transpose(axes), moved(scene, 0.75)
    near, far = (psnr(made[:, start : start + 256], true[:, start : start + 256], 4) for start in (128, 3712))
    assert near > 40 and far == pytest.approx(near, abs=1)


@pytest.mark.parametrize("tile", [64, 96])
def test_12_tiles_leave_no_seams(monkeypatch, tile):
    scene = grey(np.add.outer(np.linspace(0.1, 0.4, 120), np.linspace(0, 0.3, 160)))
    scene[::5, ::7] += 0.3
    flags = [plate(np.roll(scene, n, 1) for n in range(4)), *HALF, "--scale", 2, "--frames", "1003-1004"]
    render(*flags, "whole")
    monkeypatch.setattr(latents, "TILES", dict.fromkeys(latents.TILES, tile))
    render(*flags, "tiled")
    np.testing.assert_allclose(pictures("tiled"), pictures("whole"), atol=1e-3)


def test_15_a_cut_is_held_listed_and_editable(capsys):
    frames = pan([0, 4, 8, 12], 128, 96) + pan([0, 3, 6, 9], 128, 96, seed=1)
    render(plate(frames), "out", *QUARTER)
    made = pictures("out")
    assert len(made) == 32 and same(made[12:17], [frames[3]] * 4 + [frames[4]])
    edits = ["--cuts", 1003, "--not-cuts", 1005]
    for flags, listed in (([], 1005), (edits, 1003)):
        v3("cuts", "in", *flags)
        assert f"Cuts: {listed}\n" in capsys.readouterr().out
    render("in", "out", *QUARTER, *edits)
    assert np.array_equal(pixels("out", 1007), frames[1]) and not np.array_equal(pixels("out", 1015), frames[3])


@pytest.mark.parametrize(("steps", "flash"), [([2] * 7, 4), ([2, 10, 40, 110, 110, 40, 10, 2], 1)])
def test_15_a_flash_and_a_whip_pan_are_not_cuts(capsys, steps, flash):
    frames = pan(np.cumsum([0, *steps]), 128, 96)
    frames[3] *= flash
    v3("cuts", plate(frames))
    assert "Cuts: none" in capsys.readouterr().out


def test_16_duplicates_are_replaced_only_on_request():
    true = pan(range(0, 18, 2), 128, 96)
    source = plate(true[number // 2 * 2] for number in range(9))
    render(source, "kept")
    render(source, "out", "--duplicates", "replace")
    assert same(pictures("kept"), pictures(source))
    assert numbers("out") == numbers(source) and same(pictures("out")[::2], true[::2])
    assert min(map(psnr, pictures("out"), true)) > 38


def test_16_a_dark_fade_has_no_duplicates():
    source = plate((np.uint8(texture(128, 96) * level) for level in np.linspace(6, 0, 16)), suffix="png")
    render(source, "out", "--duplicates", "replace")
    assert same(pictures("out"), pictures(source))


def fence(shift):
    scene = texture(256, 96)
    scene[30:66, 80:140:8] = scene[30:66, 81:140:8] = 1
    return moved(scene, shift - 64)[:, :128]


@each_quality
def test_21_bars_travel_with_their_surroundings(quality):
    render(plate(map(fence, range(0, 20, 5))), "out", "--speed", 0.4, "--frames", 1004, "--quality", quality)
    assert psnr(pixels("out", 1004)[30:66, 22:82], fence(6)[30:66, 22:82]) > 30


def test_21_the_artist_can_override_bad_motion():
    frames = [np.tile(np.roll(np.arange(128) % 8 < 2, 5 * n)[:, None], (96, 1, 3)).astype("f") for n in range(6)]
    vectors = np.tile(np.float32([5, 0, -5, 0]), (96, 128, 1))
    plate([vectors] * 4, "vectors", names=("forward.u", "forward.v", "backward.u", "backward.v"))
    flags = [plate(frames[:4]), "out", "--speed", 0.4, "--frames", 1004]
    overrides = {"--vectors": np.roll(frames[1], 1, 1), "--frame-over": frames[1]}
    overrides["--blend-over"] = 0.8 * frames[1] + 0.2 * frames[2]
    for flag, expected in overrides.items():
        render(*flags, flag, "vectors" if flag == "--vectors" else "1002-1003")
        np.testing.assert_allclose(pixels("out", 1004)[:, 8:-8], expected[:, 8:-8], atol=1e-3)


@each_quality
def test_22_titles_and_a_letterbox_stay_as_they_are(quality):
    text = np.zeros((96, 128), np.uint8)
    cv2.putText(text, "The End 1984", (8, 48), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)
    opaque, frames = text > 127, [0.8 * frame for frame in pan(range(0, 40, 3), 128, 96)]
    for frame in frames:
        frame[opaque], frame[:12], frame[-12:] = 1, 0, 0
    opaque[:12] = opaque[-12:] = True
    render(plate(frames[::4]), "out", *QUARTER, "--quality", quality, "--frames", "1001-1013")
    for made, true in zip(pictures("out"), frames, strict=False):
        np.testing.assert_allclose(made[opaque], true[opaque], atol=1e-6)
        assert psnr(made, true, 8) > 30


def scaled_down(picture):
    """By half, as a good resizer does: bicubic, widened so that it does not alias."""
    taps = np.float32([-3, -9, 29, 111, 111, 29, -9, -3]) / 256
    return cv2.sepFilter2D(picture, -1, taps, taps, anchor=(3, 3))[::2, ::2]


@each_quality
@pytest.mark.parametrize(("contrast", "halo"), [(0.2, 8), (1, 16)])
def test_28_zoom_shifts_no_colour_and_invents_no_texture(quality, contrast, halo):
    """`halo` is how near the checker the defocused patch may be touched, in source pixels."""
    scene = cv2.GaussianBlur(texture(128, 96), (0, 0), 5)
    scene[:, :64] = grey(0.5 + contrast * (np.indices((96, 64)).sum(0) % 2 - 0.5))
    plate([scene] * 3)
    for detail in (0, 0.5, 1):
        render("in", f"out{detail}/", "--scale", 2, "--frames", 1002, "--quality", quality, "--detail", detail)
    plain, some, made = (pixels(f"out{detail}", 1002) for detail in (0, 0.5, 1))
    back, checker, soft = scaled_down(made), np.s_[8:-8, 8:56], np.s_[:, 64 + halo :]
    assert np.ptp(made[:, :112], axis=2).max() < 1e-5
    assert back[checker].mean() == pytest.approx(0.5, rel=1e-3)
    assert psnr(back[checker], scene[checker]) > psnr(scaled_down(plain)[checker], scene[checker])
    assert np.abs(back - scene)[soft].max() < 1 / 255 > np.abs(made - plain)[:, 2 * (64 + halo) :].max()
    assert 0 < np.abs(some - plain).mean() < np.abs(made - plain).mean()
