"""One thread that does work for others. Unlike an executor's, it serves threads that outlive the main one."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")


class Worker:
    def __init__(self, name: str) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()

    def do(self, work: Callable[[], Result]) -> Result:
        """Wait for the work's turn and its result. Work that asks for more gets it done at once."""
        if threading.current_thread() is self._thread:
            return work()
        future: Future[Result] = Future()
        self._jobs.put((work, future))
        return future.result()

    def _serve(self) -> None:
        while True:
            self._finish(*self._jobs.get())

    @staticmethod
    def _finish(work: Callable[[], Any], future: Future[Any]) -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
