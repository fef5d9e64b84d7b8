"""Who gives way when the GPU's memory runs out."""

import gc
import os
import threading
from collections.abc import Callable
from typing import Any, Protocol, TypeVar
from weakref import WeakSet

from v3_plugin.amounts import megabytes, read_amount
from v3_plugin.errors import DeviceError

Result = TypeVar("Result")

BUDGET_VARIABLE = "V3_GPU_MEMORY"
BUDGET_SHARE = 0.5
"""Of the memory that is free at the start. The rest is for the picture being made, and for the host application."""


class Holder(Protocol):
    def give_back(self, size: int) -> int:
        """Let go of at least `size` bytes of GPU memory, or of all that is held. Returns how many."""
        ...


def is_out_of_memory(error: Exception) -> bool:
    """The driver, cuDNN and cuBLAS take memory outside torch's pool, and torch passes on their failures as text."""
    return any(sign in str(error).lower() for sign in ("out of memory", "alloc_failed", "allocation_failed"))


class GpuMemory:
    """Every array lies in torch's pool, so what a cache drops serves the kernels and the encoder alike."""

    def __init__(self, torch_cuda: Any, number: int) -> None:  # noqa: ANN401  (a module)
        self._cuda, self._number = torch_cuda, number
        self.budget = read_amount(os.environ, BUDGET_VARIABLE) or int(BUDGET_SHARE * self.free())
        """Bytes that a cache may keep, unless it is given a budget of its own."""
        self._holders: WeakSet[Holder] = WeakSet()
        self._joining = threading.Lock()

    def free(self) -> int:
        return int(self._cuda.mem_get_info(self._number)[0])

    def add_holder(self, holder: Holder) -> None:
        with self._joining:
            self._holders.add(holder)

    def release(self) -> None:
        """Hand the pool's idle memory back to the driver, for other programs."""
        self._cuda.empty_cache()

    def with_room(self, work: Callable[[], Result], size: int) -> Result:
        """Do work that needs about `size` bytes, evicting and starting it again for as long as that can help."""
        asked, is_last = max(size, 1), False
        while True:
            try:
                return work()
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            # Out here, the failed try's arrays are no longer held by its traceback.
            if is_last:
                raise self._too_little(size)
            if is_last := not self._evict(asked):
                gc.collect()  # An earlier error's traceback may still hold arrays.
            self.release()
            asked *= 2

    def _evict(self, size: int) -> int:
        with self._joining:
            holders = list(self._holders)
        return sum(holder.give_back(size) for holder in holders)

    def _too_little(self, size: int) -> DeviceError:
        used = self._cuda.memory_allocated(self._number)
        return DeviceError(
            f"The GPU is out of memory: this picture holds {megabytes(used)} and needs at least {megabytes(size)} "
            f"more, with {megabytes(self.free())} free; close other programs that use the GPU, use a smaller size, "
            "or choose the device cpu."
        )
