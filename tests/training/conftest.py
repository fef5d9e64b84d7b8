import cv2
import numpy as np
import pytest
import torch
from known_pictures import texture

from v3_plugin.training import pictures


@pytest.fixture(autouse=True)
def one_thread():
    """On such small batches, threads spend their time waiting for each other, most of all on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "DRAWINGS", 1)
    (tmp_path / "photos").mkdir()
    for seed in range(2):
        cv2.imwrite(str(tmp_path / f"photos/{seed}.png"), np.rint(texture(300, 200, seed=seed) * 255).astype(np.uint8))
    return tmp_path / "photos"
