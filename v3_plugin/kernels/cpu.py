"""The kernels as compiled into the package."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from v3_plugin.errors import DeviceError
from v3_plugin.kernels.device import built_file

Result = TypeVar("Result")

LEAST_SHARE = 1024
"""Starting a thread costs more than it saves on fewer of a launch's (column, row) pairs than this."""


def core_count() -> int:
    """The cores that this process may use, within its affinity, its container's quota and OpenCV's thread limit."""
    return max(1, cv2.getNumThreads())


@cache
def library(instruction_set: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(built_file(f"{instruction_set}.kernels")))
    except OSError as error:
        raise DeviceError(f"The compiled kernels do not load ({error}); install V3 again with pip.") from error


def instruction_sets() -> tuple[str, ...]:
    """Those that this processor runs, fastest first."""
    return ("avx2", "baseline") if library("baseline").v3_has_avx2() else ("baseline",)


class Cpu:
    name = "cpu"

    def __init__(self, instruction_set: str | None = None, threads: int | None = None) -> None:
        self._library = library(instruction_set or instruction_sets()[0])
        self._threads = threads
        self.lanes: int = self._library.v3_lanes()

    def with_room(self, work: Callable[[], Result], size: int) -> Result:
        return work()

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        return np.empty(shape, dtype)

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        return np.zeros(shape, dtype)

    def upload(self, array: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(array)

    def adopt(self, tensor: Any) -> NDArray[Any]:  # noqa: ANN401  (torch is not imported here)
        return np.from_dlpack(tensor)

    def target(self, out: NDArray[Any]) -> NDArray[Any]:
        return out

    def download(self, target: NDArray[Any], out: NDArray[Any]) -> None:
        if target is not out:
            out[...] = target

    def address(self, array: NDArray[Any]) -> int:
        return array.ctypes.data

    def launch(self, kernel: str, argument: ctypes.Structure, columns: int, rows: int) -> None:
        threads = min(self._threads or core_count(), columns * rows // LEAST_SHARE)
        getattr(self._library, f"v3_{kernel}")(ctypes.byref(argument), columns, rows, threads)
