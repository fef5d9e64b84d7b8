"""Results of analysis, kept within memory budgets. What is dropped is computed again, to the same values."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

from v3_plugin.kernels.device import is_on_gpu, open_gpu

Value = TypeVar("Value")

ENTRY_BYTES = 2048
"""What an entry costs beyond its arrays, so that tiny frames are bounded too."""


def _bytes_held(value: object, on_gpu: bool) -> int:
    if isinstance(value, tuple):
        return sum(_bytes_held(part, on_gpu) for part in value)
    return getattr(value, "nbytes", 0) if is_on_gpu(value) == on_gpu else 0


class _Entry(NamedTuple):
    value: Any
    host_bytes: int
    gpu_bytes: int


class Cache:
    """Drops the least recently used entry first. Threads that want the same entry share one computation.

    The host's memory and the GPU's have a budget each, in bytes; the GPU's own is taken unless one is given. An entry
    is an array, or nested tuples of arrays, and counts against the memory that they lie in.
    """

    def __init__(self, budget: int, gpu_budget: int | None = None) -> None:
        self.budget, self.gpu_budget = budget, gpu_budget
        self.used = self.gpu_used = 0
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._computing: set[Hashable] = set()
        self._changed = threading.Condition()

    def touch(self, key: Hashable) -> bool:
        """Count an entry as just used. Returns whether it is kept or on its way."""
        with self._changed:
            if key in self._entries:
                self._entries.move_to_end(key)
            return key in self._entries or key in self._computing

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._changed:
            self._changed.wait_for(lambda: key not in self._computing)
            if self.touch(key):
                kept: Value = self._entries[key].value
                return kept
            self._computing.add(key)
        try:
            value = compute()
            self._keep(key, value)
            return value
        finally:
            with self._changed:
                self._computing.remove(key)
                self._changed.notify_all()

    def _keep(self, key: Hashable, value: object) -> None:
        host_bytes, gpu_bytes = _bytes_held(value, False), _bytes_held(value, True)
        if gpu_bytes:
            memory = open_gpu().memory
            memory.add_holder(self)
            if self.gpu_budget is None:
                self.gpu_budget = memory.budget
        # An entry that is all on the GPU leaves the host's budget alone, so that no host frame can push it out.
        entry = (
            _Entry(value, host_bytes, gpu_bytes + ENTRY_BYTES)
            if gpu_bytes
            else _Entry(value, host_bytes + ENTRY_BYTES, 0)
        )
        with self._changed:
            self._entries[key] = entry
            self.used += entry.host_bytes
            self.gpu_used += entry.gpu_bytes
            self._drop_oldest(self.used - self.budget, lambda entry: entry.host_bytes)
            self.give_back(self.gpu_used - (self.gpu_budget or 0))

    def give_back(self, size: int) -> int:
        """Drop at least `size` bytes from the GPU, or all that are there. Returns how many."""
        with self._changed:
            return self._drop_oldest(size, lambda entry: entry.gpu_bytes)

    def _drop_oldest(self, size: int, bytes_of: Callable[[_Entry], int]) -> int:
        keys, dropped = [], 0
        for key, entry in self._entries.items():
            if dropped >= size:
                break
            if bytes_of(entry):
                keys.append(key)
                dropped += bytes_of(entry)
        for entry in map(self._entries.pop, keys):
            self.used -= entry.host_bytes
            self.gpu_used -= entry.gpu_bytes
        return dropped

    def clear(self) -> None:
        with self._changed:
            had_gpu_memory = self.gpu_used > 0
            self._entries.clear()
            self.used = self.gpu_used = 0
        if had_gpu_memory:
            open_gpu().memory.release()
