"""Results of analysis, kept within memory budgets. What is dropped is computed again, to the same values."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from v3_plugin.kernels.device import is_on_gpu, open_gpu

Value = TypeVar("Value")

ENTRY_BYTES = 2048
"""What an entry costs beyond its arrays, so that tiny frames are bounded too."""
NOTES_SHARE = 1 / 8
"""Entries without arrays, such as whether a pair is a cut, may take this much of the host's budget. Frames cannot push
them out, or a picture that is all on the GPU would have to read its frames again to ask."""


def _bytes_held(value: object, on_gpu: bool) -> int:
    if isinstance(value, tuple):
        return sum(_bytes_held(part, on_gpu) for part in value)
    return getattr(value, "nbytes", 0) if is_on_gpu(value) == on_gpu else 0


class _Shelf:
    """The sizes of entries, least recently used first."""

    def __init__(self) -> None:
        self.sizes: OrderedDict[Hashable, int] = OrderedDict()
        self.used = 0

    def put(self, key: Hashable, size: int) -> None:
        self.sizes[key] = size
        self.used += size


class Cache:
    """Drops the least recently used entry first. Threads that want the same entry share one computation.

    The host's memory and the GPU's have a budget each, in bytes; the GPU's own is taken unless one is given. An entry
    is an array, or nested tuples of arrays, and counts against the memory that they lie in.
    """

    def __init__(self, budget: int, gpu_budget: int | None = None) -> None:
        self.budget, self.gpu_budget = budget, gpu_budget
        self._entries: dict[Hashable, Any] = {}
        self._shelves = self._host, self._gpu, self._notes = _Shelf(), _Shelf(), _Shelf()
        self._computing: set[Hashable] = set()
        self._changed = threading.Condition()

    @property
    def used(self) -> int:
        return self._host.used + self._notes.used

    @property
    def gpu_used(self) -> int:
        return self._gpu.used

    def __contains__(self, key: Hashable) -> bool:
        """Whether an entry is kept. Unlike `touch`, it does not count as a use."""
        return key in self._entries

    def touch(self, key: Hashable) -> bool:
        """Count an entry as just used. Returns whether it is kept or on its way."""
        with self._changed:
            for shelf in self._shelves:
                if key in shelf.sizes:
                    shelf.sizes.move_to_end(key)
            return key in self._entries or key in self._computing

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._changed:
            self._changed.wait_for(lambda: key not in self._computing)
            if self.touch(key):
                kept: Value = self._entries[key]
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
        sizes = {self._host: _bytes_held(value, False), self._gpu: _bytes_held(value, True)}
        if sizes[self._gpu]:
            memory = open_gpu().memory
            memory.add_holder(self)
            self.gpu_budget = memory.budget if self.gpu_budget is None else self.gpu_budget
        with self._changed:
            self._entries[key] = value
            for shelf in [shelf for shelf, size in sizes.items() if size] or [self._notes]:
                shelf.put(key, ENTRY_BYTES + sizes.get(shelf, 0))
            self._drop(self._notes, self._notes.used - NOTES_SHARE * self.budget)
            self._drop(self._host, self.used - self.budget)
            self._drop(self._gpu, self.gpu_used - (self.gpu_budget or 0))

    def _drop(self, shelf: _Shelf, size: float) -> int:
        before = shelf.used
        while shelf.sizes and before - shelf.used < size:
            del self._entries[key := next(iter(shelf.sizes))]
            for each in self._shelves:
                each.used -= each.sizes.pop(key, 0)
        return before - shelf.used

    def give_back(self, size: int) -> int:
        """Drop at least `size` bytes from the GPU, or all that are there. Returns how many."""
        with self._changed:
            return self._drop(self._gpu, size)

    def clear(self) -> None:
        with self._changed:
            from_gpu = self._drop(self._gpu, self._gpu.used)
            for shelf in (self._host, self._notes):
                self._drop(shelf, shelf.used)
        if from_gpu:
            open_gpu().memory.release()
