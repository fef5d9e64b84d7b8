"""Talks to the engine on a thread of its own, so that the interface never waits."""

import os
import threading
from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from v3_plugin.engine.client import Engine
from v3_plugin.engine.viewing import Look, Shown, Subject, Viewing, Wish
from v3_plugin.errors import MediaError, V3Error

NEWS_SECONDS = 0.03


class Order(NamedTuple):
    subject: Subject
    wish: Wish | None
    """There is none until the survey has said what there is to see."""


class Thumbnail(NamedTuple):
    frame: int
    size: tuple[int, int]
    look: Look


def image_of(shown: Shown) -> QImage:
    """It shares the picture's bytes, so keep both."""
    return QImage(shown.pixels, shown.width, shown.height, QImage.Format.Format_RGB32)


class Link(QObject):
    """Only the newest order is kept. Each signal starts with the order that it answers."""

    surveyed = Signal(object, object)
    shown = Signal(object, object)
    failed = Signal(object, str)
    held = Signal(object, object, bool)
    """With the holdings, and whether more are being made."""
    thumbnailed = Signal(object, object, object)
    """With the `Thumbnail` asked for, and its picture, or None if it cannot be read."""

    def __init__(self, executable: str | os.PathLike[str] | None) -> None:
        super().__init__()
        self._engine = Engine(executable)
        self._viewing = Viewing(self._engine)
        self._changed = threading.Condition()
        self._order: Order | None = None
        self._thumbnails: list[Thumbnail] = []
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="v3-panel", daemon=True)
        self._thread.start()

    def want(self, order: Order) -> Order:
        """Returns the order that signals will name, which is the last one if that is equal."""
        with self._changed:
            if self._order is None or order != self._order:
                self._order = order
                self._changed.notify()
            return self._order

    def want_thumbnails(self, thumbnails: Sequence[Thumbnail]) -> None:
        with self._changed:
            self._thumbnails = list(thumbnails)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._engine.interrupt()
        self._thread.join()

    def _run(self) -> None:
        served: Order | None = None
        surveyed, busy = None, False
        with self._engine:
            while order := self._next(served, busy, surveyed):
                try:
                    if order is served:
                        busy = self._listen(order)
                        continue
                    served, busy = order, bool(order.wish)
                    if order.subject != surveyed:
                        surveyed = None
                        self.surveyed.emit(order, self._viewing.survey(order.subject))
                        surveyed = order.subject
                    if order.wish:
                        self.shown.emit(order, self._viewing.show(order.subject, order.wish))
                except V3Error as error:
                    # The rest of a shot is still worth caching when one of its frames cannot be read.
                    if not isinstance(error, MediaError):
                        surveyed = None
                    self.failed.emit(order, str(error))

    def _next(self, served: Order | None, busy: bool, surveyed: Subject | None) -> Order | None:
        """A new order, or the served one when it is time to ask for news, or None at the end."""

        def is_urgent() -> bool:
            return self._closed or self._order is not served

        with self._changed:
            self._changed.wait_for(lambda: is_urgent() or (surveyed and (busy or self._thumbnails)))
            self._changed.wait_for(is_urgent, NEWS_SECONDS)
            return None if self._closed else self._order

    def _listen(self, order: Order) -> bool:
        news = self._viewing.news()
        self.held.emit(order, news.holdings, news.busy)
        if news.sharp:
            self.shown.emit(order, news.sharp)
        if news.problem:
            self.failed.emit(order, news.problem)
        while order is self._order and self._fetch_thumbnail(order):
            pass
        return news.busy

    def _fetch_thumbnail(self, order: Order) -> bool:
        if not (wanted := next(iter(self._thumbnails), None)):
            return False
        try:
            if not (shown := self._viewing.thumbnail(order.subject, *wanted)):
                return False
        except MediaError:
            shown = None
        with self._changed:
            self._thumbnails = [other for other in self._thumbnails if other != wanted]
        self.thumbnailed.emit(order, wanted, shown)
        return True
