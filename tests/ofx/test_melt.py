"""The package's bundle in melt, a real host that shares no code or declarations with V3."""

import os
import subprocess

import cv2
import numpy as np
import pytest
from ofx.plates import moving

from v3_plugin import Shot
from v3_plugin.engine.client import default_executable
from v3_plugin.engine.parameters import PLUGIN_ID
from v3_plugin.kernels.device import built_file

pytestmark = pytest.mark.skipif("V3_MELT" not in os.environ, reason="V3_MELT does not name melt 7.42 or later")

PICTURE = np.rint(moving(1, 96, 64)[0] * 255).astype(np.uint8)


def melt(folder, *values):
    """Three frames of the picture through the plug-in, and what melt printed."""
    cv2.imwrite(str(folder / "in.png"), cv2.cvtColor(PICTURE, cv2.COLOR_RGBA2BGRA))
    environment = {"OFX_PLUGIN_PATH": built_file("V3.ofx.bundle").parent, "V3_ENGINE": default_executable()}
    output = "avformat:out%d.png", "vcodec=png", "pix_fmt=rgba", "mlt_image_format=rgba", "real_time=-1"
    words = "-silent", "in.png", "out=2", "-filter", f"openfx.{PLUGIN_ID}", *values, "-consumer", *output
    done = subprocess.run(
        [os.environ["V3_MELT"], *words],
        cwd=folder,
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
        timeout=300,
    )
    frames = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(folder.glob("out*.png"))]
    return [cv2.cvtColor(frame, cv2.COLOR_BGRA2RGBA) / 255 for frame in frames], done.stdout + done.stderr


def test_a_keyed_zoom_off_centre_matches_shot_sample(tmp_path):
    frames, _ = melt(tmp_path, "zoom=0=1;2=2", "center=0.25 0.75")
    shot = Shot.from_arrays([PICTURE])
    for frame, zoom in zip(frames, (1, 1.5, 2), strict=True):
        np.testing.assert_allclose(frame, shot.sample(0, zoom=zoom, center=(0.25, 0.75)).clip(0, 1), atol=1.01 / 255)


def test_a_retime_is_refused_where_it_shows_since_melt_has_no_other_frames(tmp_path):
    frames, printed = melt(tmp_path, "speed=0.5")
    assert set(map(tuple, frames[1].reshape(-1, 4).tolist())) == {(1, 0, 1, 1), (0, 0, 0, 1)}
    assert "cannot retime" in printed
