from numpy.testing import assert_array_equal
from small_paper import loud_network

from v3_plugin import Shot


def test_a_host_gets_the_papers_models_pictures(engine, make_clip, pixels, tmp_path):
    path = tmp_path / "paper.safetensors"
    path.write_bytes(loud_network().to_model().to_bytes())
    plate, clip = make_clip(12)
    shot = Shot.from_arrays(plate, 1, model=path)
    for frame in (12, 2, 7):
        picture = pixels(engine.render({"speed": 0.5, "scale": 2, "model": str(path)}, frame, clip))
        assert_array_equal(picture, shot.sample(0.5 + frame / 2, 2))
    assert (picture != Shot.from_arrays(plate, 1).sample(4, 2)).any()
