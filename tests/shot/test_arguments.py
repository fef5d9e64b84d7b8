import cv2
import numpy as np
import pytest
from known_pictures import pan

import v3_plugin as v3

NAN = float("nan")


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"time": NAN}, "Time"),
        ({"time": float("inf")}, "Time"),
        ({"zoom": 0}, "Zoom"),
        ({"zoom": NAN}, "Zoom"),
        ({"scale": -1}, "Scale"),
        ({"scale": 4000}, "The output is"),
        ({"center": (NAN, 0)}, "Center"),
        ({"shutter": -1}, "Shutter"),
        ({"shutter": NAN}, "Shutter"),
        ({"method": "warp"}, "frame, blend, motion"),
        ({"out": np.zeros((2, 2, 3), np.float32)}, "contiguous float32"),
    ],
)
def test_a_bad_request_names_its_fault(arguments, message):
    with pytest.raises(v3.V3Error, match=message):
        v3.Shot.from_arrays(pan([0, 1])).sample(**{"time": 0.5} | arguments)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"frames": []}, "no frames"),
        ({"frames": [np.zeros((4, 4, 3)), np.zeros((4, 5, 3))], "first": 7}, "Frame 8 has the shape"),
        ({"frames": np.zeros((4, 4))}, "height x width x channels"),
        ({"frames": np.zeros((1, 4, 4, 3), np.int64)}, "int64"),
        ({"frames": np.zeros((1, 0, 4, 3))}, "4x0"),
        ({"quality": "fine"}, "draft, standard, best"),
        ({"device": "tpu"}, "auto, cpu, cuda"),
        ({"model": "absent.safetensors"}, "absent.safetensors"),
        ({"memory": -1}, "Memory"),
    ],
)
def test_a_bad_shot_names_its_fault(arguments, message):
    with pytest.raises(v3.V3Error, match=message):
        v3.Shot.from_arrays(**{"frames": pan([0])} | arguments)


def test_frames_may_be_any_float_or_unsigned_type_in_any_layout():
    codes = np.rint(np.array(pan([0, 2])) * 255)
    expected = v3.Shot.from_arrays(codes.astype(np.float32) / 255).sample(0.5)
    for frames in (codes / 255, codes.astype(np.uint8), np.asfortranarray(codes / 255), iter(codes / 255)):
        np.testing.assert_allclose(v3.Shot.from_arrays(frames).sample(0.5), expected, atol=1e-6)


def test_open_shot_samples_files_as_from_arrays_samples_their_pixels(tmp_path):
    frames = [np.rint(frame * 255).astype(np.uint8) for frame in pan([0, 2, 4])]
    for number, frame in enumerate(frames, 1001):
        cv2.imwrite(str(tmp_path / f"plate.{number}.png"), frame[..., ::-1])
    with v3.open_shot(tmp_path / "plate.####.png") as shot:
        assert (shot.first, shot.last) == (1001, 1003)
        expected = v3.Shot.from_arrays(frames, 1001).sample(1001.5, zoom=1.5)
        np.testing.assert_allclose(shot.sample(1001.5, zoom=1.5), expected, atol=2e-3)
