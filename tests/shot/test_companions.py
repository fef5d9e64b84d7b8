"""Mattes and vectors, as programs save them."""

from contextlib import ExitStack

import numpy as np
import OpenImageIO as oiio
import pytest
from known_files import Files

from v3_plugin.media import open_footage
from v3_plugin.shot.companions import open_companions

SHAPE = (np.arange(48).reshape(6, 8) % 8 < 3).astype(np.float32)
FULL, EMPTY = np.ones_like(SHAPE), np.zeros_like(SHAPE)


def read(path, kind, channel=None):
    with ExitStack() as stack:
        paths = {"matte": None, "vectors": None, kind: path}
        return getattr(open_companions(stack, open_footage(path), matte_channel=channel, **paths), kind).read(0)


@pytest.mark.parametrize(
    ("planes", "matte"),
    [
        ([SHAPE] * 3 + [FULL], SHAPE),
        ([SHAPE] * 3 + [EMPTY], SHAPE),
        ([1 - SHAPE] * 3 + [SHAPE], SHAPE),
        ([SHAPE, EMPTY, EMPTY, FULL], FULL),
        ([SHAPE, EMPTY, EMPTY], SHAPE),
    ],
)
def test_a_matte_is_its_alpha_unless_that_is_blank_under_a_grey_picture(tmp_path, planes, matte):
    assert np.array_equal(read(Files.still(tmp_path / "m.exr", np.dstack(planes)), "matte")[..., 0], matte)


def multi_part(path, parts):
    """Each part is its name, its view and its channels. A channel holds its own number."""
    headers = []
    for name, view, channels in parts:
        headers.append(oiio.ImageSpec(4, 4, len(channels), "float"))
        headers[-1].channelnames, headers[-1]["name"], headers[-1]["view"] = tuple(channels), name, view
    file, count = oiio.ImageOutput.create(str(path)), 0
    file.open(str(path), tuple(headers))
    for header in headers:
        assert count == 0 or file.open(str(path), header, "AppendSubimage")
        file.write_image(np.tile(np.arange(count, count := count + header.nchannels, dtype=np.float32), (4, 4, 1)))
    file.close()
    return path


@pytest.mark.parametrize("ending", ["", ".main", "_main"])
def test_layers_may_be_named_only_by_their_parts(tmp_path, ending):
    layers = {"rgba": "RGB", "forward": "uv", "backward": "uv", "roto": "R"}
    path = multi_part(tmp_path / "a.exr", [(name + ending, "main", channels) for name, channels in layers.items()])
    assert read(path, "vectors")[0, 0].tolist() == [3, 4, 5, 6]
    assert read(path, "matte", "roto.R")[0, 0] == 7


def test_vectors_are_those_of_the_main_pictures_view(tmp_path):
    vectors = ["backward.u", "backward.v", "forward.u", "forward.v"]
    parts = [("rgba_right", "right", "RGB"), ("motion_left", "left", vectors), ("motion_right", "right", vectors)]
    assert read(multi_part(tmp_path / "a.exr", parts), "vectors")[0, 0].tolist() == [9, 10, 7, 8]
