import numpy as np
import pytest

from v3_plugin.engine.screen import Screen
from v3_plugin.engine.viewing import Look
from v3_plugin.kernels import open_device
from v3_plugin.media import colour


@pytest.mark.parametrize("stops", [0, -2, 1.5])
@pytest.mark.parametrize("space", ["ACEScg", "Linear Rec.709 (sRGB)", "ARRI LogC3 (EI800)", "sRGB - Display"])
def test_the_screen_agrees_with_opencolorio(device_name, space, stops):
    device = open_device(device_name)
    random = np.random.default_rng(0)
    light = (2 ** random.uniform(-9, 5, (64, 64, 1)) * random.uniform(0.3, 1, (64, 64, 3))).astype(np.float32)
    light[0] = light[0, :, :1]
    to_light, from_light = colour.linear_processors(space)
    picture = light.copy()
    from_light.applyRGB(picture)
    picture = picture.clip(0, 1 if space.endswith("Display") else None)
    name, views = next(iter(colour.displays(space).items()))
    expected = picture.copy()
    to_light.applyRGB(expected)
    expected *= 2**stops
    from_light.applyRGB(expected)
    colour.display_processor(space, name, views[0]).applyRGB(expected)

    screen = Screen(device, space, colour.named(space).linear, Look(name, views[0], stops))
    target = device.target(words := np.empty((64, 64), np.uint32))
    screen.encode(device.upload(picture), (0, 1, 2), target)
    device.download(target, words)
    shown = words[..., None] >> np.array([16, 8, 0]) & 255
    error = np.abs(shown - 255 * expected.clip(0, 1))
    assert error[0].max() < 1.5
    assert error.mean() < 0.5
    assert np.quantile(error, 0.99) < 2.5
