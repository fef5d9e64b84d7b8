"""One background thread, whose work gives way whenever there is something newer to do."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from time import monotonic


class Chores:
    """Neither errands nor steps may raise."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._errands: deque[Callable[[], object]] = deque()
        self._steps: Iterator[None] | None = None
        self._not_before = 0.0
        self._thread: threading.Thread | None = None

    @property
    def busy(self) -> bool:
        return self._steps is not None

    def plan(self, steps: Iterator[None] | None, delay: float = 0.0) -> None:
        """Drop the last plan after the step under way, and start on this one unless another comes within `delay`."""
        with self._changed:
            self._steps, self._not_before = steps, monotonic() + delay
            self._wake()

    def add(self, errand: Callable[[], object]) -> None:
        """Run this before the next step."""
        with self._changed:
            self._errands.append(errand)
            self._wake()

    def _wake(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="v3-chores", daemon=True)
            self._thread.start()
        self._changed.notify()

    def _run(self) -> None:
        while True:
            self._next()()

    def _next(self) -> Callable[[], object]:
        with self._changed:
            while not self._errands:
                wait = self._not_before - monotonic()
                if (steps := self._steps) and wait <= 0:
                    return partial(self._step, steps)
                self._changed.wait(wait if self._steps else None)
            return self._errands.popleft()

    def _step(self, steps: Iterator[None]) -> None:
        if next(steps, steps) is steps:
            with self._changed:
                if self._steps is steps:
                    self._steps = None
