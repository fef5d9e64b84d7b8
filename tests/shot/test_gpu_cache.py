"""What stays on the GPU, what crosses to it, and what happens when it is full. All against the stand-in."""

import gc

import numpy as np
import pytest
import torch
from gpu_stand_in import torch_on
from known_pictures import pan, psnr

from v3_plugin import Shot
from v3_plugin.errors import DeviceError, SettingsError
from v3_plugin.field import network
from v3_plugin.field.voxels import voxel_width
from v3_plugin.kernels import open_device
from v3_plugin.kernels.field import Basis, Optics, tabulate
from v3_plugin.kernels.gpu_memory import GpuMemory
from v3_plugin.shot.arrays import ArraySource
from v3_plugin.shot.cache import ENTRY_BYTES, Cache

FRAMES = pan([0, 2, 5, 7, 8, 11, 15, 16, 18], width=48, height=32)


def shot_on(device, cache=None):
    return Shot(ArraySource(FRAMES, 0, False), quality="draft", device=device, cache=cache)


def test_auto_takes_the_gpu(stand_in):
    assert (shot_on("auto").device, shot_on("cpu").device) == ("cuda", "cpu")


def test_each_thing_goes_up_once_and_only_pictures_come_back(stand_in):
    with shot_on("cuda", cache := Cache(2**30)) as shot:
        sizes = [shot.sample(frame + 0.5, scale=2).nbytes for frame in range(8)]
        voxels = len(FRAMES) * 48 * 32 * 2 * voxel_width(8, 3)
        assert stand_in.traffic["down"] == sum(sizes) and stand_in.traffic["up"] <= cache.gpu_used - voxels
        stand_in.traffic.clear()
        shot.sample(3.5, scale=2)
    assert stand_in.traffic == {"down": sizes[0]}


def test_scrubbing_a_shot_that_only_the_gpu_holds_reads_no_frame(stand_in, monkeypatch):
    with shot_on("cuda", Cache(250_000)) as shot:
        first = [shot.sample(frame + 0.5, scale=2) for frame in range(8)]
        shot._prefetcher.close()
        asked = []
        monkeypatch.setattr(shot._prefetcher, "start", lambda key, work: asked.append(key))
        monkeypatch.setattr(ArraySource, "read", None)
        assert all(np.array_equal(shot.sample(frame + 0.5, scale=2), first[frame]) for frame in (0, 5, 2))
        assert not asked


def test_a_large_upload_is_whole_when_it_returns_and_torch_shares_it_both_ways(stand_in):
    gpu, values = open_device("cuda"), np.arange(2**16, dtype=np.float32).reshape(-1, 2).T
    array = gpu.upload(values)
    tensor = torch.from_dlpack(array)
    assert np.array_equal(tensor, values) and gpu.address(gpu.adopt(tensor)) == tensor.data_ptr() == gpu.address(array)


def test_the_learned_step_hands_only_device_arrays_to_and_fro(stand_in):
    frames = pan([0, 9, 14, 30], width=48, height=32)
    on_gpu, on_cpu = (Shot.from_arrays(frames, quality="best", device=name).sample(1.5) for name in ("cuda", "cpu"))
    assert psnr(on_gpu, on_cpu) > 50 and stand_in.traffic["down"] == on_gpu.nbytes


def test_each_memory_has_its_own_budget(stand_in):
    gpu, size = open_device("cuda"), 1000 + ENTRY_BYTES
    cache = Cache(2 * size, 3 * size)
    for number in range(5):
        cache.get(("gpu", number), lambda: (gpu.empty((1000,), np.uint8), 0.5))
        cache.get(("host", number), lambda: np.empty(1000, np.uint8))
    assert (cache.used, cache.gpu_used) == (2 * size, 3 * size)
    kept = {side: [number for number in range(5) if cache.touch((side, number))] for side in ("gpu", "host")}
    assert kept == {"gpu": [2, 3, 4], "host": [3, 4]}
    before = stand_in.used
    cache.clear()
    assert before - stand_in.used == 3000 and stand_in.traffic["released"] == 1


def test_a_full_gpu_evicts_from_any_cache_and_changes_no_pixel(stand_in):
    times = (0.5, 4.5, 7.5, 0.5)
    with shot_on("cuda") as shot:
        expected = [shot.sample(time, scale=2) for time in times]
    gc.collect()
    stand_in.limit = stand_in.used + 2_400_000
    idle = Cache(0)
    idle.get("hoard", lambda: open_device("cuda").empty((2_000_000,), np.uint8))
    with shot_on("cuda") as shot:
        assert all(np.array_equal(shot.sample(time, scale=2), made) for time, made in zip(times, expected, strict=True))
    assert stand_in.traffic["refused"] and not idle.gpu_used


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("CUBLAS_STATUS_ALLOC_FAILED")]
)
def test_an_encoder_that_runs_out_starts_again_once_the_cache_has_given_way(stand_in, monkeypatch, error):
    with shot_on("cuda") as shot:
        expected = shot.sample(4, scale=2)
    idle, forward = Cache(0), network.Network.forward
    idle.get("hoard", lambda: open_device("cuda").empty((8,), np.uint8))

    def greedy(*arguments):
        if idle.gpu_used:
            raise error
        return forward(*arguments)

    monkeypatch.setattr(network.Network, "forward", greedy)
    with shot_on("cuda") as shot:
        assert np.array_equal(shot.sample(4, scale=2), expected) and not idle.gpu_used


def test_a_gpu_too_small_for_the_picture_says_what_is_needed_and_recovers(stand_in):
    gc.collect()
    stand_in.limit = stand_in.used + 400_000
    with shot_on("cuda") as shot:
        with pytest.raises(DeviceError, match=r"out of memory: .* needs at least \d+M more, with \d+M free; close"):
            shot.sample(4, scale=2)
        stand_in.limit = 2**30
        assert psnr(shot.sample(4, scale=2), shot_on("cpu").sample(4, scale=2)) > 65


def test_the_budget_is_half_of_what_is_free_unless_a_variable_sets_it(stand_in, monkeypatch):
    monkeypatch.delenv("V3_GPU_MEMORY", raising=False)
    gc.collect()
    stand_in.limit = stand_in.used + 1000
    assert GpuMemory(torch_on(stand_in).cuda, 0).budget == 500
    monkeypatch.setenv("V3_GPU_MEMORY", " 1.5 gb")
    assert GpuMemory(torch_on(stand_in).cuda, 0).budget == 3 * 2**29
    monkeypatch.setenv("V3_GPU_MEMORY", "12")
    with pytest.raises(SettingsError, match="V3_GPU_MEMORY is '12'; give an amount with its unit"):
        GpuMemory(torch_on(stand_in).cuda, 0)


def test_the_stand_in_notices_host_memory_and_a_missed_download(stand_in, monkeypatch):
    gpu, basis = open_device("cuda"), Basis(np.zeros((1, 3), np.float32), np.zeros((1, 2, 4), np.float32))
    with pytest.raises(TypeError, match="Implicit conversion"):
        np.asarray(gpu.upload(basis.mixing))
    monkeypatch.setattr(gpu, "address", lambda array: basis.mixing.ctypes.data)
    with pytest.raises(AssertionError, match="host memory"):
        tabulate(gpu, basis, Optics(0, 0, 0, 0, 0, 0, 0))
