"""Dropping a picture half made, without closing its shot."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from v3_plugin.errors import AbortedError
from v3_plugin.shot.cache import Cache, Value

_DROPPED: ContextVar[threading.Event | None] = ContextVar("dropped", default=None)


@contextmanager
def unless(dropped: threading.Event) -> Iterator[None]:
    """Once the event is set, this thread's work raises `AbortedError` when it next turns to a `YieldingCache`."""
    token = _DROPPED.set(dropped)
    try:
        yield
    finally:
        _DROPPED.reset(token)


class YieldingCache(Cache):
    """A picture turns to its cache for every sample of a shutter, and for every tile of the paper's model."""

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if (dropped := _DROPPED.get()) and dropped.is_set():
            raise AbortedError("A newer picture is wanted.")
        return super().get(key, compute)
