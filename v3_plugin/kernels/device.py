"""What the operations need from a device, and the choice of one."""

import ctypes
from collections.abc import Callable, Hashable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from numpy.typing import DTypeLike, NDArray

from v3_plugin.errors import DeviceError

if TYPE_CHECKING:
    from v3_plugin.kernels.cuda import Cuda

Result = TypeVar("Result")

DeviceArray = Any
"""A C-contiguous NumPy or CuPy array, as the device has it."""


def built_file(name: str) -> Path:
    """A file that the package build put in place."""
    return Path(str(files("v3_plugin") / "_native" / name))


def is_on_gpu(array: object) -> bool:
    return hasattr(type(array), "__cuda_array_interface__")


class Device(Hashable, Protocol):
    name: str
    lanes: int
    """Pixels in one column of a kernel that uses `shaders/lanes.h`."""

    def with_room(self, work: Callable[[], Result], size: int) -> Result:
        """Do work in torch or in kernels that needs about `size` bytes. A GPU that runs out evicts and repeats it.

        Such work takes turns on a GPU, so it must not wait for a cache.
        """
        ...

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray: ...

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray: ...

    def upload(self, array: NDArray[Any]) -> DeviceArray:
        """The array on the device. The CPU shares its memory, so neither may be changed afterwards."""
        ...

    def adopt(self, tensor: object) -> DeviceArray:
        """A contiguous torch tensor's own memory. `torch.from_dlpack` goes the other way."""
        ...

    def target(self, out: NDArray[Any]) -> DeviceArray:
        """A device array to compute into, which `download` then brings to `out`."""
        ...

    def download(self, target: DeviceArray, out: NDArray[Any]) -> None: ...

    def address(self, array: DeviceArray) -> int: ...

    def launch(self, kernel: str, argument: ctypes.Structure, columns: int, rows: int) -> None: ...


@cache
def _gpu_or_why_not() -> "Cuda | str":
    from v3_plugin.kernels.cuda import open_cuda

    try:
        return open_cuda()
    except DeviceError as error:
        return str(error)


def open_gpu() -> "Cuda":
    gpu = _gpu_or_why_not()
    if isinstance(gpu, str):
        raise DeviceError(gpu)
    return gpu


@cache
def _cpu() -> Device:
    from v3_plugin.kernels.cpu import Cpu

    return Cpu()


def open_device(name: str) -> Device:
    """`auto` takes CUDA if it works, for the kernels and for torch, else the CPU; `cuda` never falls back."""
    if name == "cpu" or (name == "auto" and isinstance(_gpu_or_why_not(), str)):
        return _cpu()
    return open_gpu()
