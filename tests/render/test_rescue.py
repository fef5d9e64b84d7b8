"""Vectors, confidence, mattes and the strength of detail."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from known_pictures import pan, psnr, texture

from v3_plugin import Shot, V3Error, open_shot
from v3_plugin.cli.main import main
from v3_plugin.render import Renderer
from v3_plugin.render.farm import write_template
from v3_plugin.render.job import render_files
from v3_plugin.render.layers import layer_names
from v3_plugin.settings import Settings
from v3_plugin.shot.controls import Controls
from v3_plugin.view import View

WIDE = texture(140, 100)
DRIFT = [WIDE[2 * index : 2 * index + 64, 4 * index : 4 * index + 96] for index in range(8)]
"""Content moves 4 pixels left and 2 up in each frame."""
WHOLE = View(96, 64)


def renderer(frames=DRIFT, **chosen):
    settings = Settings(detail=0, **chosen)
    shot = Shot.from_arrays(frames, controls=Controls.of(settings))
    return Renderer(settings, settings.time_map(0, len(frames) - 1), shot)


def middle(picture):
    return np.median(picture[20:-20, 20:-20], axis=(0, 1))


@pytest.mark.parametrize("time", [3, 3.25])
def test_vectors_lead_a_source_frame_each_way_with_y_up(time):
    np.testing.assert_allclose(middle(Shot.from_arrays(DRIFT).vectors(time, WHOLE)), [-4, 2, 4, -2], atol=0.1)


@pytest.mark.parametrize(("speed", "scale"), [(0.25, 1), (2.5, 1), (-1, 1), (0.5, 2)])
def test_written_vectors_follow_speed_and_scale(speed, scale):
    made = renderer(speed=speed, scale=scale, write_vectors=True, write_confidence=True)
    picture = made.picture(1)
    assert picture.shape[2] == 3 + len(layer_names(made.settings)) == 8
    np.testing.assert_allclose(middle(picture[..., 3:7]), np.array([-4, 2, 4, -2]) * speed * scale, atol=0.15)


def test_written_vectors_follow_a_zoom():
    vectors = renderer([DRIFT[0]] * 3, zoom="0:1,2:3", write_vectors=True).picture(1)[..., 3:]
    np.testing.assert_allclose(vectors[0, -1], [23.75, 15.75, -23.75, -15.75], atol=0.05)


def test_no_vector_crosses_a_cut():
    vectors = Shot.from_arrays(DRIFT[:4] + pan([0, 2, 4], seed=3)).vectors(3, WHOLE)
    assert not vectors[..., :2].any()
    np.testing.assert_allclose(middle(vectors[..., 2:]), [4, -2], atol=0.1)


def test_given_vectors_replace_estimated_motion():
    still = Shot.from_arrays(DRIFT, vectors=np.zeros((8, 64, 96, 4)), controls=Controls(match=False))
    np.testing.assert_allclose(still.sample(3.5), (DRIFT[3] + DRIFT[4]) / 2, atol=1e-4)
    true = Shot.from_arrays(DRIFT, vectors=np.broadcast_to([-4.0, 2, 4, -2], (8, 64, 96, 4)))
    assert psnr(true.sample(3.5), WIDE[7:71, 14:110], 8) > 50


def test_vectors_that_were_written_can_be_read_back(plate):
    render_files(plate, "with.#.exr", Settings(write_vectors=True))
    with open_shot("with.#.exr") as estimated, open_shot("with.#.exr", vectors="with.#.exr") as given:
        assert psnr(given.sample(2.5)[..., :3], estimated.sample(2.5)[..., :3]) > 45


def test_confidence_is_low_only_where_the_frames_disagree():
    frames = [frame.copy() for frame in DRIFT]
    frames[4][8:24, 8:24] = 1
    shot = Shot.from_arrays(frames)
    assert (shot.confidence(4, WHOLE) == 1).all()
    made = shot.confidence(3.5, WHOLE)
    assert made.shape == (64, 96, 1)
    assert 0 <= made[12:20, 14:22].mean() < 0.2 < 0.9 < made[40:56, 50:80].mean() <= 1


@pytest.mark.parametrize("shutter", [0, 1])
def test_the_picture_on_the_device_is_the_finished_one(shutter):
    made = renderer(speed=0.5, shutter=shutter)
    assert not made.shot.is_analysed(1)
    picture = np.empty((64, 96, 3), np.float32)
    made.shot.kernels.download(made.on_device(3), picture)
    np.testing.assert_array_equal(picture, made.picture(3))
    assert made.shot.is_analysed(1)


def test_detail_scales_what_the_field_adds():
    none, half, full = (
        Shot.from_arrays(DRIFT, controls=Controls(detail=detail)).sample(3, scale=2) for detail in (0, 0.5, 1)
    )
    assert np.abs(half - none).mean() / np.abs(full - none).mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(("quality", "time"), [("standard", 0.5), ("best", 1)])
def test_no_detail_needs_no_torch(quality, time):
    script = (
        "import sys, numpy as np; from v3_plugin import Shot; from v3_plugin.shot.controls import Controls;"
        f"Shot.from_arrays(np.ones((3, 9, 9, 3)), quality={quality!r}, controls=Controls(detail=0)).sample({time}, 2);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def write(name, frames):
    for frame, picture in enumerate(frames, 1):
        cv2.imwrite(f"{name}.{frame}.png", (picture * 255).astype("uint8"))
    return f"{name}.#.png"


@pytest.mark.parametrize(
    ("count", "width", "chosen", "message"),
    [
        (4, 48, {"matte_channel": "mask"}, "The source has no channel mask, only R, G, B"),
        (4, 48, {"vectors": "m.#.png"}, "Vectors has no channel forward.u"),
        (4, 40, {"matte": "m.#.png"}, "Matte is 40x32 and the source is 48x32"),
        (3, 48, {"matte": "m.#.png"}, "Matte .*1-4"),
    ],
)
def test_footage_that_does_not_go_with_the_source_is_refused(plate, count, width, chosen, message):
    write("m", np.ones((count, 32, width)))
    with pytest.raises(V3Error, match=message):
        render_files(plate, "out.#.png", Settings(**chosen))


def test_a_matte_is_a_source_to_the_writer_to_resuming_and_to_the_farm(plate):
    settings = Settings(matte=write("m", np.ones((4, 32, 48))), resume=True)
    with pytest.raises(V3Error, match="source"):
        render_files(plate, "m.#.png", settings)
    assert [render_files(plate, "out.#.png", settings).kept for _ in range(2)] == [0, 4]
    write("m", np.zeros((1, 32, 48)))
    assert render_files(plate, "out.#.png", settings).kept == 0
    write_template(Path("job.json"), plate, "out.#.png", settings)
    template = json.loads(Path("job.json").read_text())
    assert {"name": "Matte", "type": "STRING", "default": str(Path("m.#.png").absolute())} in template[
        "parameterDefinitions"
    ]
    assert "--matte={{Param.Matte}}" in template["steps"][0]["script"]["actions"]["onRun"]["args"]


def test_the_command_lists_cuts_and_duplicates(plate, capsys):
    reel = write("reel", pan([0, 4, 4, 12, 16]) + pan([0, 4, 8, 12], seed=1))
    main(["cuts", reel])
    main(["cuts", reel, "--not-cuts", "6", "--cuts", "8"])
    assert capsys.readouterr().out == "Cuts: 6\nDuplicates: 3\nCuts: 8\nDuplicates: 3\n"
