"""The structs agree on every side, and the kernels compile for a GPU even where there is none."""

import ctypes

import pytest

from v3_plugin.errors import DeviceError
from v3_plugin.kernels import cuda, open_device
from v3_plugin.kernels.arguments import all_kernels
from v3_plugin.kernels.cpu import instruction_sets, library
from v3_plugin.kernels.field import FieldArgument
from v3_plugin.kernels.paths import CarryArgument
from v3_plugin.kernels.sample import SideArgument


@pytest.mark.parametrize("instruction_set", instruction_sets())
def test_the_cpu_kernels_take_structs_of_the_size_that_python_packs(instruction_set):
    for name, struct in all_kernels().items():
        assert library(instruction_set)[f"v3_{name}_argument_bytes"]() == ctypes.sizeof(struct)


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_nvrtc_compiles_every_kernel_with_pythons_struct_sizes(architecture):
    pytest.importorskip("cupy", reason="needs CuPy and NVRTC, which .ci/run installs")
    from cupy_backends.cuda.libs import nvrtc

    structs = [FieldArgument, SideArgument, *all_kernels().values()]
    checks = [f"static_assert(sizeof({struct.__name__[:-8]}) == {ctypes.sizeof(struct)});" for struct in structs]
    program = nvrtc.createProgram("\n".join([cuda.kernel_source(), *checks]), "v3.cu", [], [])
    try:
        nvrtc.compileProgram(program, [*cuda.OPTIONS, f"-arch={architecture}"])
    except nvrtc.NVRTCError:
        pytest.fail(nvrtc.getProgramLog(program))
    assert not nvrtc.getProgramLog(program).strip()
    binary = nvrtc.getCUBIN(program)
    assert all(f"v3_{name}\0".encode() in binary for name in all_kernels())


def test_a_cuda_launch_covers_every_pixel_and_passes_the_struct_whole():
    argument = CarryArgument(columns=33, rows=8, share=0.25)
    grid, block, (packed, columns, rows) = cuda.launch_arguments(argument, 33, 8)
    assert (grid, block, columns, rows) == ((2, 1), (32, 8), 33, 8)
    assert packed.size == 1 and packed.tobytes() == bytes(argument)


def test_cuda_never_falls_back_to_the_cpu():
    if open_device("auto").name == "cuda":
        pytest.skip("needs a machine without a usable GPU")
    with pytest.raises(DeviceError, match="choose the device cpu"):
        open_device("cuda")
