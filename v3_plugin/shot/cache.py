"""Results of analysis, kept within a memory budget. What is dropped is computed again, to the same values."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")

ENTRY_BYTES = 2048
"""What an entry costs beyond its arrays, so that tiny frames are bounded too."""


def _bytes_held(value: object) -> int:
    return sum(map(_bytes_held, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)


class Cache:
    """Drops the least recently used entry first. Threads that want the same entry share one computation."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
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
                kept: Value = self._entries[key][0]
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
        size = ENTRY_BYTES + _bytes_held(value)
        with self._changed:
            self._entries[key] = value, size
            self.used += size
            while self.used > self.budget:
                self.used -= self._entries.popitem(last=False)[1][1]

    def clear(self) -> None:
        with self._changed:
            self._entries.clear()
            self.used = 0
