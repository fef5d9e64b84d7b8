import numpy as np
import pytest

from v3_plugin.kernels.display import bake, display


def codes(words):
    return (words[..., None] >> np.array([16, 8, 0]) & 255).astype(int)


def encoded(device, encode, shape):
    out = np.zeros(shape, np.uint32)
    target = device.upload(out)
    encode(target)
    device.download(target, out)
    return out


def test_every_code_passes_an_empty_transform_unchanged(device):
    values = np.random.default_rng(1).integers(0, 256, (40, 50, 4))
    picture, table = device.upload((values / 255).astype(np.float32)), bake(device, lambda _: None, is_light=False)
    words = encoded(device, lambda out: display(device, picture, (2, 0, 1), table, out), (40, 60))
    assert np.array_equal(codes(words[:, :50]), values[..., [2, 0, 1]])
    assert (words[:, :50] >> 24 == 255).all()
    assert not words[:, 50:].any()


@pytest.mark.parametrize("is_light", [False, True])
def test_wild_values_stay_inside_the_table(device, is_light):
    picture = device.upload(np.array([[[np.nan], [-np.inf], [-5], [np.inf], [3e38]]], np.float32))
    table = bake(device, lambda _: None, is_light=is_light)
    words = encoded(device, lambda out: display(device, picture, (0, 0, 0), table, out, gain=4), (1, 5))
    assert codes(words)[0, :, 0].tolist() == [0, 0, 0, 255, 255]
