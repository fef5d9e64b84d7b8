"""The same kernels as CuPy raw kernels. All work goes to the default stream, so it runs in the order given."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from v3_plugin.errors import DeviceError
from v3_plugin.kernels.device import DeviceArray, built_file

BLOCK = (32, 8)
OPTIONS = ("--std=c++17",)


def kernel_source() -> str:
    """`cuda.cu` with its headers pasted in, since CuPy's disk cache would not notice that an included file changed."""
    seen: set[str] = set()

    def paste(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        lines = built_file(f"shaders/{name}").read_text(encoding="utf-8").splitlines()
        kept = (line for line in lines if line != "#pragma once")
        return "\n".join(paste(line.split('"')[1]) if line.startswith('#include "') else line for line in kept)

    return paste("cuda.cu")


def launch_arguments(argument: ctypes.Structure, columns: int, rows: int) -> tuple[Any, ...]:
    """Grid, block and arguments for a raw kernel. CuPy passes a NumPy array of one element by value."""
    packed = np.frombuffer(bytes(argument), np.dtype([("bytes", np.uint8, ctypes.sizeof(argument))]))
    return (-(-columns // BLOCK[0]), -(-rows // BLOCK[1])), BLOCK, (packed, np.int32(columns), np.int32(rows))


@cache
def _load() -> tuple[Any, Any]:
    import cupy

    cupy.cuda.runtime.getDeviceCount()  # Raises at once where there is no GPU or driver.
    module = cupy.RawModule(code=kernel_source(), options=OPTIONS)
    module.compile()
    return cupy, module


class Cuda:
    name = "cuda"

    def __init__(self) -> None:
        try:
            self._cupy, self._module = _load()
        except Exception as error:  # CuPy's errors for a missing driver, library or compiler share no narrower class.
            cause = str(error).strip().partition("\n")[0]
            raise DeviceError(
                f"CUDA cannot be used ({cause}); install an NVIDIA driver and V3's cuda12 or cuda13 extra, "
                "or choose the device cpu."
            ) from error

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        return self._cupy.empty(shape, dtype)

    def upload(self, array: NDArray[Any]) -> DeviceArray:
        return self._cupy.asarray(array, order="C", blocking=True)

    def target(self, out: NDArray[Any]) -> DeviceArray:
        return self.empty(out.shape, out.dtype)

    def download(self, target: DeviceArray, out: NDArray[Any]) -> None:
        target.get(out=out)

    def address(self, array: DeviceArray) -> int:
        return int(array.data.ptr)

    def launch(self, kernel: str, argument: ctypes.Structure, columns: int, rows: int) -> None:
        self._module.get_function(f"v3_{kernel}")(*launch_arguments(argument, columns, rows))
