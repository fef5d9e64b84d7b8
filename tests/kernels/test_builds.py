"""The structs agree on every side, and the kernels compile for a GPU even where there is none."""

import ctypes

import pytest

from v3_plugin.errors import DeviceError
from v3_plugin.kernels import arguments, cuda, open_device
from v3_plugin.kernels.cpu import instruction_sets, library


@pytest.mark.parametrize("instruction_set", instruction_sets())
def test_the_cpu_kernels_take_structs_of_the_size_that_python_packs(instruction_set):
    for name, struct in arguments.KERNELS.items():
        assert library(instruction_set)[f"v3_{name}_argument_bytes"]() == ctypes.sizeof(struct)


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_nvrtc_compiles_every_kernel_with_pythons_struct_sizes(architecture):
    pytest.importorskip("cupy", reason="needs CuPy and NVRTC, which .ci/run installs")
    from cupy_backends.cuda.libs import nvrtc

    structs = [arguments.Field, arguments.Side, *arguments.KERNELS.values()]
    checks = [f"static_assert(sizeof({struct.__name__}) == {ctypes.sizeof(struct)});" for struct in structs]
    program = nvrtc.createProgram("\n".join([cuda.kernel_source(), *checks]), "v3.cu", [], [])
    try:
        nvrtc.compileProgram(program, [*cuda.OPTIONS, f"-arch={architecture}"])
    except nvrtc.NVRTCError:
        pytest.fail(nvrtc.getProgramLog(program))
    assert not nvrtc.getProgramLog(program).strip()
    binary = nvrtc.getCUBIN(program)
    assert all(f"v3_{name}\0".encode() in binary for name in arguments.KERNELS)


def test_a_cuda_launch_covers_every_pixel_and_passes_the_struct_whole():
    argument = arguments.Carry(columns=33, rows=8, share=0.25)
    grid, block, (packed, columns, rows) = cuda.launch_arguments(argument, 33, 8)
    assert (grid, block, columns, rows) == ((2, 1), (32, 8), 33, 8)
    assert packed.size == 1 and packed.tobytes() == bytes(argument)


def test_cuda_never_falls_back_to_the_cpu():
    if open_device("auto").name == "cuda":
        pytest.skip("needs a machine without a usable GPU")
    with pytest.raises(DeviceError, match="choose the device cpu"):
        open_device("cuda")
