"""Whole pictures on each device. On a real GPU, these prove what the stand-in can only imitate."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from known_pictures import pan, psnr

from v3_plugin import Shot
from v3_plugin.errors import DeviceError
from v3_plugin.kernels import open_device

REQUESTS = [{}, {"scale": 2}, {"zoom": 0.6}, {"shutter": 0.3}]


@pytest.mark.stand_in
def test_every_device_draws_what_the_cpu_does_from_any_thread(device_name):
    frames = pan([0, 2, 5, 7, 8], width=96, height=64)
    with Shot.from_arrays(frames, device=device_name) as shot, ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda request: shot.sample(1.4, **request), REQUESTS))
    with Shot.from_arrays(frames, device="cpu") as cpu:
        assert min(psnr(picture, cpu.sample(1.4, **asked)) for picture, asked in zip(made, REQUESTS, strict=True)) > 60


def test_under_a_cap_on_torchs_pool_a_cuda_shot_evicts_and_changes_no_pixel():
    try:
        open_device("cuda")
    except DeviceError as error:
        pytest.skip(str(error))

    def pictures():
        with Shot.from_arrays(pan(range(0, 120, 2), width=640, height=480), device="cuda") as shot:
            return [shot.sample(frame + 0.5, zoom=1.2) for frame in range(60)]  # Caches about 1 GB.

    expected, refusals = pictures(), torch.cuda.memory_stats()["num_ooms"]
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 5e8) / torch.cuda.mem_get_info()[1])
    try:
        assert all(map(np.array_equal, pictures(), expected))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > refusals
