"""The structs agree on every side, and the kernels compile for a GPU even where there is none."""

import ctypes
import subprocess
from importlib.util import find_spec

import pytest
import torch
from gpu_stand_in import Card, cupy_on

from v3_plugin.cli.main import main
from v3_plugin.errors import DeviceError
from v3_plugin.kernels import cuda, nvrtc, open_device
from v3_plugin.kernels.arguments import all_kernels
from v3_plugin.kernels.cpu import instruction_sets, library
from v3_plugin.kernels.device import built_file
from v3_plugin.kernels.paths import CarryArgument

needs_cupy = pytest.mark.skipif(not find_spec("cupy"), reason="needs CuPy and NVRTC, which .ci/run installs")


@pytest.mark.parametrize("instruction_set", instruction_sets())
def test_the_cpu_kernels_take_structs_of_the_size_that_python_packs(instruction_set):
    for name, struct in all_kernels().items():
        assert library(instruction_set)[f"v3_{name}_argument_bytes"]() == ctypes.sizeof(struct)


def test_the_cpus_compiler_lays_out_every_field_as_python_does():
    command = ["c++", "-std=c++17", "-fsyntax-only", "-w", "-xc++", "-", "-I", built_file("shaders")]
    subprocess.run(command, input=f'#include "kernels.h"\n{nvrtc.layout_checks()}', text=True, check=True)


@needs_cupy
def test_doctor_compiles_every_kernel_for_the_oldest_and_newest_gpus_without_a_warning(capsys, monkeypatch):
    monkeypatch.setattr(nvrtc, "ARCHITECTURES", (nvrtc.ARCHITECTURES[0], nvrtc.ARCHITECTURES[-1]))
    assert main(["doctor", "--compile-cuda"]) == 0
    report = capsys.readouterr().out
    assert "note" not in report
    assert all(f"ok      sm_{number}: {len(all_kernels())} kernels compile" in report for number in (75, 90))


@needs_cupy
@pytest.mark.parametrize(
    "old, new, fault",
    [
        ("int terms, latent_width;", "int latent_width, terms;", "Field.terms"),
        ("int table_steps;", "unsigned char table_steps;", "Field.table_steps"),
        ("float source_time,", "int source_time; float", "Field.source_time"),
    ],
)
def test_a_nested_struct_that_differs_only_inside_is_a_problem(monkeypatch, old, new, fault):
    source = cuda.kernel_source()
    monkeypatch.setattr(cuda, "kernel_source", lambda: source.replace(old, new, 1).replace("f.source_time", "f.time"))
    with pytest.raises(DeviceError, match=f"Python differs in {fault}"):
        nvrtc.compile_for("sm_75")


def test_a_cuda_launch_covers_every_pixel_and_passes_the_struct_whole():
    argument = CarryArgument(columns=33, rows=8, share=0.25)
    grid, block, (packed, columns, rows) = cuda.launch_arguments(argument, 33, 8)
    assert (grid, block, columns, rows) == ((2, 2), (32, 4), 33, 8)
    assert packed.size == 1 and packed.tobytes() == bytes(argument)


def test_cuda_never_falls_back_to_the_cpu():
    if open_device("auto").name == "cuda":
        pytest.skip("needs a machine without a usable GPU")
    with pytest.raises(DeviceError, match="choose the device cpu"):
        open_device("cuda")


def test_a_gpu_that_torch_cannot_use_is_refused_so_that_the_encoder_never_runs_elsewhere(pytestconfig):
    if torch.cuda.is_available():
        pytest.skip("needs a torch without CUDA")
    with pytest.raises(DeviceError, match="install a build of torch for this GPU, or choose the device cpu"):
        cuda.Cuda(cupy_on(Card(), pytestconfig.cache.mkdir("gpu_stand_in")), torch)
