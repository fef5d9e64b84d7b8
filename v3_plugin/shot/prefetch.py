"""Background threads that run analysis before a picture waits for it."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from v3_plugin.shot.cache import Cache


class Prefetcher:
    """Work here is only a head start. If it fails, the picture that needs it does it again and meets the error."""

    def __init__(self, cache: Cache, threads: int) -> None:
        self._cache = cache
        self._pool = ThreadPoolExecutor(threads, "v3-analysis")
        self._most_waiting = 8 + 4 * threads
        self._waiting: set[Hashable] = set()
        self._lock = threading.Lock()

    def start(self, key: Hashable, work: Callable[[], object]) -> None:
        """Queue the work that fills a cache entry. If the entry is there already, it counts as just used."""
        if self._cache.touch(key):
            return

        def run() -> None:
            try:
                work()
            finally:
                with self._lock:
                    self._waiting.remove(key)

        # The pool refuses work once it is closed, or the interpreter has begun to exit.
        with self._lock, suppress(RuntimeError):
            if key not in self._waiting and len(self._waiting) < self._most_waiting:
                self._pool.submit(run)
                self._waiting.add(key)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
