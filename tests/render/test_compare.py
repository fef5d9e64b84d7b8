import cv2
import numpy as np
import pytest
from known_pictures import centroid, dot

from v3_plugin.cli.main import main
from v3_plugin.media import open_footage


def halves(path):
    return np.hsplit(cv2.imread(path), 2)


def test_a_dissolve_is_on_the_left_and_the_render_on_the_right(plate):
    flags = ["--speed", "1/2", "--frames", "2"]
    assert main(["render", plate, "both.png", *flags, "--compare"]) == main(["render", plate, "ours.png", *flags]) == 0
    plain, ours = halves("both.png")
    assert np.array_equal(ours, cv2.imread("ours.png"))
    np.testing.assert_allclose(plain, cv2.imread("in/a.1.png") / 2 + cv2.imread("in/a.2.png") / 2, atol=0.51)


@pytest.mark.parametrize("flags", [["--zoom", "2", "--center", "0.4,0.6"], ["--scale", "0.5"], ["--zoom", "0.5"]])
def test_both_halves_have_the_same_framing(tmp_path, flags):
    source, out = str(tmp_path / "dot.png"), str(tmp_path / "both.png")
    cv2.imwrite(source, (dot(40, 28, sigma=4) * 250).astype(np.uint8))
    assert main(["render", source, out, "--compare", *flags]) == 0
    plain, ours = halves(out)
    assert centroid(plain) == pytest.approx(centroid(ours), abs=0.1)


@pytest.mark.parametrize("name", ["both.mov", "both.#.exr"])
def test_a_comparison_has_twice_the_width_and_square_pixels(plate, capsys, name):
    assert main(["render", plate, "plate.#.exr"]) == main(["render", "plate.#.exr", name, "--compare"]) == 0
    assert "96x32" in capsys.readouterr().out
    with open_footage(name) as result:
        assert (result.layout.shape, result.pixel_aspect, len(result.times)) == ((32, 96, 3), 1, 4)
