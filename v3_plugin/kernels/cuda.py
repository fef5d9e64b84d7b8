"""The same kernels as CuPy raw kernels.

Kernels and the encoder go to the default stream of one GPU, whichever thread asks, so they run in the order given and
an array may be dropped as soon as its last kernel is queued. Only large uploads have streams of their own.
"""

import ctypes
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from v3_plugin.errors import DeviceError
from v3_plugin.kernels.device import DeviceArray, built_file
from v3_plugin.kernels.gpu_memory import GpuMemory
from v3_plugin.kernels.worker import Worker

Result = TypeVar("Result")

BLOCK = (32, 4)
"""`sample` takes so many registers that a multiprocessor holds three such blocks, or one of twice the size."""
OPTIONS = ("--std=c++17",)
SMALL_UPLOAD = 2**16
"""The driver queues a copy of up to this many bytes like a kernel, and no one waits for it."""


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


@cache
def _whole(size: int) -> np.dtype[Any]:
    return np.dtype([("bytes", np.uint8, size)])


def launch_arguments(argument: ctypes.Structure, columns: int, rows: int) -> tuple[Any, ...]:
    """Grid, block and arguments for a raw kernel. CuPy passes a NumPy array of one element by value."""
    packed = np.frombuffer(bytes(argument), _whole(ctypes.sizeof(argument)))
    return (-(-columns // BLOCK[0]), -(-rows // BLOCK[1])), BLOCK, (packed, np.int32(columns), np.int32(rows))


@contextmanager
def or_else(way_out: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The errors for a missing driver, library or compiler share no narrower class.
        cause = str(error).strip().partition("\n")[0]
        raise DeviceError(f"CUDA cannot be used ({cause}); {way_out}, or choose the device cpu.") from error


def open_cuda() -> "Cuda":
    """CuPy's current GPU, which is the first that `CUDA_VISIBLE_DEVICES` allows unless a program chose another."""
    with or_else("install an NVIDIA driver and V3's cuda12 or cuda13 extra"):
        import cupy

        cupy.cuda.runtime.getDeviceCount()  # Raises at once where there is no GPU or driver.
    import torch

    return Cuda(cupy, torch)


class Cuda:
    name = "cuda"
    lanes = 1

    def __init__(self, cupy: Any, torch: Any) -> None:  # noqa: ANN401  (modules)
        self._cupy, self._torch = cupy, torch
        with or_else("update the NVIDIA driver, install the cuda12 or cuda13 extra that matches torch"):
            self._number = cupy.cuda.runtime.getDevice()
            module = cupy.RawModule(code=kernel_source(), options=OPTIONS)
            module.compile()
        with or_else("free some of the GPU's memory or install a build of torch for this GPU"):
            self._place = f"cuda:{self._number}"
            torch.ones(1, device=self._place).item()  # Fails in a build without CUDA, or without code for this GPU.
            self._stream = torch.cuda.default_stream(self._number)
            self.model = str(torch.cuda.get_device_name(self._number))
        self._kernel = cache(module.get_function)
        self.memory = GpuMemory(torch.cuda, self._number)
        self._worker = Worker("v3-gpu")

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Each thread has a current GPU, and a current stream in each library, which a caller may have changed."""
        with self._cupy.cuda.Device(self._number), self._cupy.cuda.Stream.null, self._torch.cuda.stream(self._stream):
            yield

    def with_room(self, work: Callable[[], Result], size: int) -> Result:
        """All on one thread: working memory then cannot add up, and torch keeps cuDNN's plans for each thread."""

        def run() -> Result:
            with self._current():
                return self.memory.with_room(work, size)

        return self._worker.do(run)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        size, cuda = math.prod(shape) * np.dtype(dtype).itemsize, self._cupy.cuda

        def allocate() -> DeviceArray:
            owner = self._torch.empty(size, dtype=self._torch.uint8, device=self._place)
            memory = cuda.UnownedMemory(owner.data_ptr(), size, owner, self._number)
            return self._cupy.ndarray(shape, dtype, cuda.MemoryPointer(memory, 0))

        with self._current(), suppress(self._torch.OutOfMemoryError):  # While there is room, no thread waits its turn.
            return allocate()
        return self.with_room(allocate, size)

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        array = self.empty(shape, dtype)
        with self._current():
            array.fill(0)
        return array

    def upload(self, array: NDArray[Any]) -> DeviceArray:
        """Only this thread waits for the copy: kernels that are queued meanwhile run beside it."""
        array, streams = np.ascontiguousarray(array), self._cupy.cuda.Stream
        target = self.empty(array.shape, array.dtype)
        with self._current():
            if array.nbytes <= SMALL_UPLOAD:
                target.set(array.copy(), streams.null)  # The copy is not pinned, so the driver reads it at once.
                return target
            stream = streams(non_blocking=True)
            stream.wait_event(streams.null.record())  # Queued kernels may still use the memory that the pool gave.
            target.set(array, stream)
            stream.synchronize()
        return target

    def adopt(self, tensor: object) -> DeviceArray:
        with self._current():
            return self._cupy.from_dlpack(tensor)

    def target(self, out: NDArray[Any]) -> DeviceArray:
        return self.empty(out.shape, out.dtype)

    def download(self, target: DeviceArray, out: NDArray[Any]) -> None:
        with self._current():
            target.get(out=out)

    def address(self, array: DeviceArray) -> int:
        return int(array.data.ptr)

    def launch(self, kernel: str, argument: ctypes.Structure, columns: int, rows: int) -> None:
        with self._cupy.cuda.Device(self._number), self._cupy.cuda.Stream.null:
            self._kernel(f"v3_{kernel}")(*launch_arguments(argument, columns, rows))
