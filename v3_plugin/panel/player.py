"""The playhead, and playing it as an editor does."""

import math
from time import monotonic

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from v3_plugin.panel.document import Document

FASTEST = 8


class Player(QObject):
    """Plays in real time, dropping frames if it must. Where the shot is not cached yet, it shows every frame."""

    moved = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.frame = 0.0
        """In output frames, and not always whole."""
        self.pace = 0
        """Times real time; negative is backwards, and 0 is stopped."""
        self._document, self._due = document, 0.0
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        document.changed.connect(self._stay_inside)

    def seek(self, frame: float) -> None:
        extent = self._document.extent
        self.frame, self.pace = float(min(max(frame, extent[0]), extent[-1])), 0
        self._timer.stop()
        self.moved.emit()

    def step(self, frames: float) -> None:
        """Whole steps land on whole frames."""
        start = self.frame if frames % 1 else math.floor(self.frame) if frames > 0 else math.ceil(self.frame)
        self.seek(round(start + frames, 2))

    def stop(self) -> None:
        self.seek(self.frame)

    def toggle(self, direction: int = 1) -> None:
        if self.pace:
            self.stop()
        else:
            self.shuttle(direction)

    def shuttle(self, direction: int) -> None:
        """Play that way, or twice as fast if it is already."""
        if self._document.time_map:
            self.pace = direction * (min(2 * abs(self.pace), FASTEST) if self.pace * direction > 0 else 1)
            self._due = monotonic()
            self._advance()

    def picture_arrived(self, was_cached: bool) -> None:
        if self.pace and not self._timer.isActive():
            if not was_cached:
                self._due = max(self._due, monotonic())
            self._timer.start(max(0, math.ceil(1000 * (self._due - monotonic()))))

    def _advance(self) -> None:
        seconds = 1 / float(self._document.rate)
        count = 1 + max(0, int((monotonic() - self._due) / seconds))
        self._due += count * seconds
        first, last = self._document.marked
        before, frame = self.frame, round(self.frame) + count * self.pace
        if not first <= before <= last:
            frame = first if self.pace > 0 else last
        self.frame = float(first + (frame - first) % (last - first + 1))
        self.moved.emit()
        if self.frame == before:  # No new picture will arrive.
            self.picture_arrived(True)

    def _stay_inside(self) -> None:
        extent = self._document.extent
        if not extent[0] <= self.frame <= extent[-1]:
            self.seek(self.frame)
