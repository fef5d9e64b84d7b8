"""Tiny footage, and what `v3 render` makes of it."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import OpenImageIO as oiio

from v3_plugin.cli.main import main


def moving(count, width=48, height=32, seed=1):
    """An opaque texture that slides a pixel a frame and flickers, so that no two frames are alike."""
    random = np.random.default_rng(seed)
    texture = cv2.resize(random.random((height // 4, (width + count) // 4, 3), np.float32), (width + count, height))
    frames = np.ones((count, height, width, 4), np.float32)
    for index, frame in enumerate(frames):
        frame[..., :3] = texture[:, index : index + width] * random.uniform(0.9, 1)
    return frames


def v3_render(frames, first, *flags, overscan=0, aspect=1):
    """Output frames by number. The frames reach `overscan` pixels beyond their format on every side."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, frame in enumerate(frames, first):
            header = oiio.ImageSpec(frame.shape[1], frame.shape[0], 4, "float")
            header.x = header.y = -overscan
            header.full_width, header.full_height = header.width - 2 * overscan, header.height - 2 * overscan
            header.attribute("PixelAspectRatio", float(aspect))
            file = oiio.ImageOutput.create("exr")
            assert file.open(str(folder / f"in.{number:04}.exr"), header) and file.write_image(frame) and file.close()
        assert main(["render", str(folder / "in.####.exr"), str(folder / "out.####.exr"), *map(str, flags)]) == 0
        return {int(path.suffixes[0][1:]): _read(path) for path in folder.glob("out.*")}


def _read(path):
    file = oiio.ImageInput.open(str(path))
    pixels = file.read_image("float")
    file.close()
    return pixels
