import numpy as np
from panel.hands import read, write_shot


def test_a_picture_of_files_heeds_the_settings_of_the_shot(engine, pixels, tmp_path):
    shot = write_shot(tmp_path, count=4)
    held = pixels(engine.picture(shot, 1.5, {"cuts": "2", "write_confidence": "true"}))
    assert np.array_equal(np.rint(255 * held[..., 2::-1]), read(shot, 1))
    assert (held[..., 3] == 1).all()
