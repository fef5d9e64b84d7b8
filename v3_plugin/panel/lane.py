"""What the timeline and the curves share: an axis of frames, and a strip that lies along it."""

import itertools
import math
from collections.abc import Iterator

from PySide6.QtCore import QLineF, QObject, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from v3_plugin.panel import theme
from v3_plugin.panel.document import Document
from v3_plugin.panel.player import Player

GUTTER, MARGIN = 116, 14
GRIP = 7
"""How near, in pixels, the pointer takes hold of something."""
FEWEST_FRAMES = 4


class Axis(QObject):
    """The frames in sight. Each lasts until the next, so the axis ends one after the last."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.start, self.span = 0.0, 1.0
        self._extent = range(1)

    def cover(self, extent: range) -> None:
        """Show all of these frames, unless the user has zoomed in."""
        was_whole, self._extent = self.span >= len(self._extent), extent
        self._set(self.start, len(extent) if was_whole else self.span)

    def zoom(self, factor: float, about: float) -> None:
        span = min(max(self.span / factor, FEWEST_FRAMES), len(self._extent))
        self._set(about - (about - self.start) * span / self.span, span)

    def slide(self, frames: float) -> None:
        self._set(self.start + frames, self.span)

    def reveal(self, frame: float) -> None:
        if not self.start <= frame <= self.start + self.span:
            self._set(frame - self.span / 2, self.span)

    def _set(self, start: float, span: float) -> None:
        span = min(span, len(self._extent))
        start = min(max(start, self._extent.start), self._extent.stop - span)
        if (start, span) != (self.start, self.span):
            self.start, self.span = start, span
            self.changed.emit()


class Lane(QWidget):
    """All but the playhead is painted once and kept, so that scrubbing leaves the processor to the picture."""

    def __init__(self, document: Document, player: Player, axis: Axis) -> None:
        super().__init__()
        self.document, self.player, self.axis = document, player, axis
        self._backdrop: QPixmap | None = None
        self.setFont(theme.small(self.font()))
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMouseTracking(True)
        document.changed.connect(self.redraw)
        axis.changed.connect(self.redraw)
        player.moved.connect(self.update)

    @property
    def right(self) -> int:
        return max(self.width() - MARGIN, GUTTER + 1)

    def x_of(self, frame: float) -> float:
        return GUTTER + (frame - self.axis.start) / self.axis.span * (self.right - GUTTER)

    def frame_at(self, x: float) -> float:
        return self.axis.start + (x - GUTTER) / (self.right - GUTTER) * self.axis.span

    def ticks(self, spacing: float) -> Iterator[int]:
        """Round frames in sight, at least `spacing` pixels apart."""
        least = spacing * self.axis.span / (self.right - GUTTER)
        steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
        step = next(step for step in steps if step >= least)
        return iter(range(math.ceil(self.axis.start / step) * step, math.ceil(self.axis.start + self.axis.span), step))

    def scrub(self, event: QMouseEvent) -> None:
        frame = self.frame_at(min(max(event.position().x(), GUTTER), self.right))
        self.player.seek(round(frame, 0 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 2))

    def playhead(self) -> float:
        return self.player.frame

    def redraw(self) -> None:
        self._backdrop = None
        self.update()

    def paint_backdrop(self, painter: QPainter) -> None:
        """Called only while a shot is open."""

    def paint_live(self, painter: QPainter) -> None:
        """What follows the playhead."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.redraw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        if turn.x() or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.axis.slide(-(turn.x() or turn.y()) / 1200 * self.axis.span)
        else:
            self.axis.zoom(1.25 ** (turn.y() / 120), self.frame_at(event.position().x()))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._backdrop is None:
            self._backdrop = QPixmap(self.size() * self.devicePixelRatioF())
            self._backdrop.setDevicePixelRatio(self.devicePixelRatioF())
            self._backdrop.fill(theme.BACK)
            with QPainter(self._backdrop) as painter:
                painter.setFont(self.font())
                painter.fillRect(GUTTER, 0, self.right - GUTTER, self.height() - 2, theme.WELL)
                if self.document.time_map:
                    self.paint_backdrop(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            if self.document.time_map:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                if GUTTER <= (x := self.x_of(self.playhead())) <= self.right:
                    painter.setPen(QPen(theme.ACCENT, 1.5))
                    painter.drawLine(QLineF(x, 0, x, self.height()))
                self.paint_live(painter)
