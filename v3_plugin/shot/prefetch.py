"""Background threads that run analysis before a picture waits for it."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor


class Prefetcher:
    """Work here is only a head start. If it fails, the picture that needs it does it again and meets the error."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "v3-analysis")
        self._most_waiting = 8 + 4 * threads
        self._waiting: set[Hashable] = set()
        self._lock = threading.Lock()
        self._closed = False

    def start(self, name: Hashable, work: Callable[[], object]) -> None:
        def run() -> None:
            try:
                work()
            finally:
                with self._lock:
                    self._waiting.remove(name)

        with self._lock:
            if not self._closed and name not in self._waiting and len(self._waiting) < self._most_waiting:
                self._pool.submit(run)
                self._waiting.add(name)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._pool.shutdown(cancel_futures=True)
