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


def write_frames(folder, name, frames, first, channels="RGBA", overscan=0, aspect=1):
    """Returns the sequence's pattern."""
    for number, frame in enumerate(frames, first):
        header = oiio.ImageSpec(frame.shape[1], frame.shape[0], len(channels), "float")
        header.channelnames = tuple(channels)
        header.x = header.y = -overscan
        header.full_width, header.full_height = header.width - 2 * overscan, header.height - 2 * overscan
        header.attribute("PixelAspectRatio", float(aspect))
        file = oiio.ImageOutput.create("exr")
        assert file.open(str(folder / f"{name}.{number:04}.exr"), header) and file.write_image(frame) and file.close()
    return str(folder / f"{name}.####.exr")


def v3_render(frames, first, *flags, overscan=0, aspect=1, channels="RGBA"):
    """Output frames by number. The frames reach `overscan` pixels beyond their format on every side."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = write_frames(folder, "in", frames, first, overscan=overscan, aspect=aspect)
        assert main(["render", source, str(folder / "out.####.exr"), *map(str, flags)]) == 0
        return {int(path.suffixes[0][1:]): _read(path, channels) for path in folder.glob("out.*")}


def _read(path, channels):
    file = oiio.ImageInput.open(str(path))
    pixels = file.read_image("float")[..., [file.spec().channelnames.index(name) for name in channels]]
    file.close()
    return pixels
