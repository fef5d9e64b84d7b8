"""What the operations need from a device, and the choice of one."""

import ctypes
from collections.abc import Hashable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import DTypeLike, NDArray

from v3_plugin.errors import DeviceError

DeviceArray = Any
"""A C-contiguous NumPy or CuPy array, as the device has it."""


def built_file(name: str) -> Path:
    """A file that the package build put in place."""
    return Path(str(files("v3_plugin") / "_native" / name))


class Device(Hashable, Protocol):
    name: str

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray: ...

    def upload(self, array: NDArray[Any]) -> DeviceArray:
        """The array on the device. The CPU shares its memory, so neither may be changed afterwards."""
        ...

    def target(self, out: NDArray[Any]) -> DeviceArray:
        """A device array to compute into, which `download` then brings to `out`."""
        ...

    def download(self, target: DeviceArray, out: NDArray[Any]) -> None: ...

    def address(self, array: DeviceArray) -> int: ...

    def launch(self, kernel: str, argument: ctypes.Structure, columns: int, rows: int) -> None: ...


@cache
def open_device(name: str) -> Device:
    """`auto` takes CUDA if it works, else the CPU; `cuda` never falls back."""
    from v3_plugin.kernels.cpu import Cpu
    from v3_plugin.kernels.cuda import Cuda

    if name != "cpu":
        try:
            return Cuda()
        except DeviceError:
            if name == "cuda":
                raise
    return Cpu()
