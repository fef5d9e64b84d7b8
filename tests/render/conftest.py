from pathlib import Path

import cv2
import pytest
from known_pictures import pan


@pytest.fixture
def plate(tmp_path, monkeypatch):
    """Frames 1-4 of a pan, under the working folder."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for frame, picture in enumerate(pan([0, 4, 8, 12], 48, 32), 1):
        cv2.imwrite(f"in/a.{frame}.png", (picture * 255).astype("uint8"))
    return "in/a.#.png"
