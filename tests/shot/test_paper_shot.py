"""The paper's model through `Shot`. Its weights are untrained, so these promises hold for any."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from known_pictures import dot, pan, texture
from small_paper import TINY, loud_network

from v3_plugin import Shot
from v3_plugin.cli.main import main
from v3_plugin.errors import SettingsError
from v3_plugin.field.paper import network
from v3_plugin.shot import paper_grid
from v3_plugin.shot.arrays import ArraySource
from v3_plugin.shot.controls import Controls
from v3_plugin.source import Role
from v3_plugin.training.paper.examples import Take, make_example
from v3_plugin.training.paper.recipes import Recipe
from v3_plugin.training.paper.trainer import errors_of
from v3_plugin.view import View, Window

MODEL = loud_network().to_model()


def shot_of(frames, model=MODEL, linear=False, device="cpu", **options):
    source = frames if isinstance(frames, ArraySource) else ArraySource(frames, 0, linear)
    return Shot(source, quality="draft", device=device, model=model, **options)


def test_a_shot_shows_what_training_optimised():
    recipe = Recipe(TINY, patch=12, scales=(3, 3))
    take = Take.of(np.rint(255 * np.stack(pan(range(7), 36, 36))).astype(np.uint8), [0.5], 12, recipe)
    example = make_example(take, recipe, np.random.default_rng(0))
    errors = errors_of(loud_network(), torch.utils.data.default_collate([example]))[0, 1, 1].view(8, 11, 3, 3)
    rows, columns = (example.lattice.y * 3 + 1).round().long(), slice(1, 34)
    # The take's frames are 1 to 4 here, which is the window of frames 2 and 3.
    picture = shot_of([take.frames[0], *take.frames]).sample(2.5, 3)
    made = picture[rows, columns] - take.truths[3][rows, columns] / 255
    np.testing.assert_allclose(made, errors.flatten(1, 2), atol=1e-3)
    assert np.abs(picture - shot_of([take.frames[0], *take.frames], None).sample(2.5, 3)).mean() > 5e-3


def test_whole_frames_are_the_source_and_pictures_grow_from_them():
    frames = pan(range(4), 40, 24)
    shot = shot_of(frames)
    assert np.array_equal(shot.sample(2), frames[2])
    for near in (shot.sample(2.001), shot.sample(1.999), shot.sample(2, zoom=1.0002)):
        assert 0 < np.abs(near - frames[2]).max() < 3e-3


@pytest.mark.parametrize("size", [1, 24, 127, 128, 129, 232, 233, 1920])
def test_the_weights_of_tiles_and_bands_add_up_to_one(size):
    places, total = np.arange(0, size - 0.75, 0.25), 0
    for tile in paper_grid.tiles(size):
        for band in paper_grid.bands(tile.kept):
            assert band.first in tile.seen and min(band.first + band.cells, size - 1) == band.first + band.voxels - 1
            weight = np.clip(np.minimum(places - band.rise, band.fall - places) / band.fade, 0, 1)
            total += weight * (places >= band.first) * (places < band.first + band.cells)
        assert len(tile.seen) <= 128 and tile.kept.first + tile.kept.voxels <= tile.seen.stop
    assert (total == 1).all()


def test_tiles_leave_no_seam(monkeypatch):
    frames = pan(range(3), 150, 20)
    tiled, carried = (shot_of(frames, model).sample(0.5, 2) for model in (MODEL, None))
    monkeypatch.setattr(paper_grid, "STRIDE", 400)
    assert np.abs(tiled - shot_of(frames).sample(0.5, 2)).mean((0, 2)).max() < 0.1 * np.abs(tiled - carried).mean()


@pytest.mark.stand_in
def test_neither_view_nor_order_nor_memory_changes_a_pixel(device_name):
    frames, view = pan(range(6), 140, 20), View(280, 40, 0, 0, 0.5, 0.5)
    played = shot_of(frames, device=device_name)
    whole = [played.picture(time, view) for time in (0.5, 2, 3.25)][-1]
    part = shot_of(frames, device=device_name, memory=0).picture(3.25, view.crop(Window(200, 7, 50, 30)))
    assert np.array_equal(part, whole[7:37, 200:250])


def test_a_window_is_encoded_once_and_only_where_the_view_looks(monkeypatch):
    encoded, encode = [], network.encode
    monkeypatch.setattr(network, "encode", lambda *given: encoded.append(given[1].shape) or encode(*given))
    shot = shot_of(pan(range(6), 250, 20))
    for time in (2, 2.3, 3, 2.7):
        shot.sample(time, zoom=4, center=(0, 0.5))
    assert encoded == [(4, 20, 128, 3)]


@pytest.mark.parametrize("controls", [Controls(), Controls(duplicates="replace"), Controls(cuts=[13])])
@pytest.mark.parametrize("time, scale, method", [(12, 2, "motion"), (13.5, 1, "motion"), (12.7, 2, "frame")])
def test_only_the_frames_needed_are_read(controls, time, scale, method):
    read = set()

    class Watched(ArraySource):
        def read(self, index):
            read.add(index)
            return super().read(index)

    places = [place - (place % 4 == 1) for place in range(30)]
    with shot_of(Watched(pan(places, 24, 16), 0, False), controls=controls) as shot:
        view = View(24 * scale, 16 * scale, 0, 0, 1 / scale, 1 / scale)
        needed = shot.frames_needed(time, view, method=method)
        assert not read
        shot.picture(time, view, method=method)
    assert {11, 12, 13, 14} <= read <= set(needed) and len(needed) < 30
    assert controls.duplicates == "replace" or len(needed) <= 8


def test_windows_stop_at_cuts():
    model, first = loud_network(replace(TINY, frames=8)).to_model(), pan(range(4), 48, 32)
    alone = shot_of(first, model).sample(2.5, 2)
    assert np.array_equal(shot_of(first + pan(range(4), 48, 32, seed=1), model).sample(2.5, 2), alone)
    same_scene = first + [frame[::-1].copy() for frame in first]
    assert np.array_equal(shot_of(same_scene, model, controls=Controls(cuts=[4])).sample(2.5, 2), alone)
    assert not np.array_equal(shot_of(first + first[::-1], model).sample(2.5, 2), alone)


def test_other_channels_are_carried_and_colour_keeps_to_alphas_edges():
    frames = []
    for index, colour in enumerate(pan(range(4), 48, 32)):
        alpha = np.clip(6 * dot(20 + index, 16, 48, 32, sigma=6)[..., :1] - 1, 0, 1)
        frames.append(np.dstack([colour * alpha, alpha, colour, np.floor(colour[..., 0] * 5)]))
    source = ArraySource(frames, 0, True)
    source.layout = replace(source.layout, roles=(*source.layout.roles[:6], Role.DATA, Role.ID))
    paper, carried = (shot_of(source, model).sample(1.5, 2) for model in (MODEL, None))
    assert np.array_equal(paper[..., 3:], carried[..., 3:])
    edge_or_empty = carried[..., 3] < 0.9
    assert np.array_equal(paper[edge_or_empty], carried[edge_or_empty])
    assert np.abs(paper - carried)[carried[..., 3] == 1, :3].mean() > 1e-3


@pytest.mark.parametrize("gain", [1 / 64, 64])
def test_scene_linear_light_is_not_clipped_and_flat_areas_stay_flat(gain):
    frame = texture(48, 32) * np.float32(gain)
    frame[:, :16], frame[4, 30] = -gain / 8, np.inf
    picture = shot_of([frame] * 3, linear=True).sample(0.5, 2)
    assert np.isfinite(picture).all() and picture[:, 40:].min() >= 0
    np.testing.assert_allclose(picture[:, :24], -gain / 8, rtol=1e-6)
    assert np.median(picture[:, 40:]) == pytest.approx(np.median(frame[:, 20:]), rel=0.1)


@pytest.mark.parametrize("count, size, channels", [(1, (9, 7), 3), (3, (1, 1), 3), (2, (5, 2), 1), (2, (6, 6), 2)])
def test_the_smallest_shots_render_and_outside_the_frame_is_empty(count, size, channels):
    picture = shot_of(pan(range(count), *size, channels)).sample(0.5, 8, zoom=0.5)
    assert not picture[0].any() and 0.05 < picture[4 * size[1], 4 * size[0], 0] < 1.2


def test_a_model_with_raft_renders_from_its_file(tmp_path):
    model, frames = loud_network(replace(TINY, raft=True)).to_model(), pan(range(3), 21, 13)
    (tmp_path / "paper.safetensors").write_bytes(model.to_bytes())
    picture = shot_of(frames, tmp_path / "paper.safetensors").sample(0.5, 2)
    model.tensors["raft.update_block.flow_head.conv2.bias"] += 1
    assert 0 < np.abs(picture - shot_of(frames, model).sample(0.5, 2)).max() < 0.5


def test_a_shutter_averages_the_models_pictures():
    frames = pan(range(4), 24, 16)
    shot = shot_of(frames, linear=True)
    mean = np.mean([shot.sample(time, 2) for time in np.linspace(1.25, 1.75, 9)], 0)
    paper, carried = (each.sample(1.5, 2, shutter=0.5) - mean for each in (shot, shot_of(frames, None, linear=True)))
    assert np.abs(paper).mean() < 0.2 * np.abs(carried).mean()


def test_motion_from_elsewhere_is_followed_or_refused():
    frames = pan(range(3), 24, 16)
    paper, carried = (shot_of(frames, model, motion=ArraySource(frames, 0, False)) for model in (MODEL, None))
    assert np.array_equal(paper.sample(0.5, 2), carried.sample(0.5, 2))
    with pytest.raises(SettingsError, match="finds its own motion"):
        shot_of(frames, matte=ArraySource(pan(range(3), 24, 16, 1), 0, False))


def test_the_command_renders_with_a_file_of_the_paper_model(tmp_path):
    (tmp_path / "paper.safetensors").write_bytes(MODEL.to_bytes())
    frames = np.rint(255 * np.stack(pan(range(3), 24, 16))).astype(np.uint8)
    for number, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"in.{number}.png"), frame[..., ::-1])
    words = [tmp_path / "in.#.png", tmp_path / "out.#.png", "--model", tmp_path / "paper.safetensors"]
    assert main(["render", *map(str, words), "--speed", "0.5", "--scale", "2", "--device", "cpu"]) == 0
    written = cv2.imread(str(tmp_path / "out.1.png"))[..., ::-1] / 255
    assert np.abs(written - shot_of(frames).sample(0.5, 2).clip(0, 1)).max() < 1.1 / 255
