"""The ruler, thumbnails, cuts, in and out points, and the bar that shows what is cached."""

import math
from bisect import bisect_right
from collections.abc import Callable
from itertools import pairwise

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent, QImage, QMouseEvent, QPainter, QPen

from v3_plugin.engine.viewing import Look, Shown
from v3_plugin.panel import theme
from v3_plugin.panel.document import Document
from v3_plugin.panel.lane import GRIP, GUTTER, Axis, Lane
from v3_plugin.panel.link import Thumbnail, image_of
from v3_plugin.panel.player import Player

RULER, STRIP, BAR = 22, 46, 4
MOST_THUMBNAILS = 400
_COLUMN = 2
"""Pixels between the places at which the time map is asked."""


class Timeline(Lane):
    thumbnails_wanted = Signal(object)

    def __init__(self, document: Document, player: Player, axis: Axis) -> None:
        super().__init__(document, player, axis)
        self._look: Look | None = None
        self._thumbnails: dict[int, tuple[Look, QImage | None]] = {}
        self._times: list[float] = []
        self._marking: Callable[..., None] | None = None
        self._scrubbing = False
        self.is_filled = False
        """Whether every thumbnail in sight has come."""
        self.setFixedHeight(RULER + STRIP + BAR + 4)
        document.holdings_changed.connect(super().redraw)

    def set_look(self, look: Look) -> None:
        if look != self._look:
            self._look = look
            super().redraw()

    def forget_thumbnails(self) -> None:
        self._thumbnails.clear()
        self.is_filled = False
        super().redraw()

    def add_thumbnail(self, wanted: Thumbnail, shown: Shown | None) -> None:
        self._thumbnails[wanted.frame] = wanted.look, image_of(shown).copy() if shown else None
        if len(self._thumbnails) > MOST_THUMBNAILS:
            del self._thumbnails[next(iter(self._thumbnails))]
        super().redraw()

    def thumbnail_near(self, time: float) -> tuple[int, QImage] | None:
        """Of those that have come, the nearest to a source time, with its frame."""
        come = ((frame, image) for frame, (look, image) in self._thumbnails.items() if image and look == self._look)
        return min(come, key=lambda found: abs(found[0] - time), default=None)

    def redraw(self) -> None:
        self._times = []
        super().redraw()

    def _columns(self) -> list[tuple[int, float]]:
        """Places along the lane, each with the source time that it shows."""
        places = range(GUTTER, self.right + 1, _COLUMN)
        self._times = self._times or [self.document.source_time(self.frame_at(x)) for x in places]
        return list(zip(places, self._times, strict=False))

    def cuts(self) -> list[tuple[float, int]]:
        """Where the timeline crosses each cut, with the source frame that starts the new shot."""
        document = self.document
        # A run of cuts longer than the lane has places for could not be told apart.
        runs = (
            range(first, last + 1, 1 + (last - first) // self.right) for first, last in document.settings.cuts.spans
        )
        listed = (frame for run in runs for frame in run)
        frames = sorted(filter(document.is_cut, {*document.holdings.cuts, *listed}))
        return [
            (x + _COLUMN * (frame - before) / (after - before), frame)
            for (x, before), (_, after) in pairwise(self._columns())
            for frame in frames[bisect_right(frames, min(before, after)) : bisect_right(frames, max(before, after))]
        ]

    def next_edit(self, direction: int) -> float:
        """The nearest output frame that way on which a shot starts, or else the in or the out point."""
        here, document = self.player.frame, self.document
        starts = []
        for x, cut in self.cuts():
            guess = round(self.frame_at(x))
            is_past = [document.source_time(frame) >= cut for frame in range(guess - 3, guess + 3)]
            starts += [guess - 2 + step for step, (one, other) in enumerate(pairwise(is_past)) if one != other]
        ahead = [frame for frame in (*starts, *document.marked) if (frame - here) * direction > 0]
        return min(ahead, key=lambda frame: abs(frame - here), default=here)

    def _mark_at(self, point: QPointF) -> Callable[..., None] | None:
        if self.document.settings.frames and point.y() <= RULER:
            first, last = self.document.marked
            if abs(point.x() - self.x_of(first)) <= GRIP:
                return self.document.mark_in
            if abs(point.x() - self.x_of(last + 1)) <= GRIP:
                return self.document.mark_out
        return None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.document.time_map:
            self._marking = self._mark_at(event.position())
            self._scrubbing = not self._marking and event.position().x() >= GUTTER - GRIP
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        document = self.document
        if self._scrubbing:
            self.scrub(event)
        elif self._marking:
            frame, (first, last) = self.frame_at(event.position().x()), document.marked
            if self._marking == document.mark_in:
                document.mark_in(min(max(frame, document.extent[0]), last), dragging=True)
            else:
                document.mark_out(max(frame - 1, first), dragging=True)
        else:
            on_mark = self._mark_at(event.position())
            self.setCursor(Qt.CursorShape.SizeHorCursor if on_mark else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._marking:
            self.document.commit()
        self._marking, self._scrubbing = None, False

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        document, x = self.document, event.pos().x()
        if not document.time_map or not GUTTER <= x <= self.right:
            return
        frame = min(self.frame_at(x), document.extent[-1])
        near = (cut for place, cut in self.cuts() if abs(place - x) <= GRIP)
        cut = next(near, round(document.source_time(frame)))
        verb = "Remove the cut" if document.is_cut(cut) else "Add a cut"
        actions = {
            f"{verb} before source frame {cut}": lambda: document.toggle_cut(cut),
            "Mark in": lambda: document.mark_in(frame),
            "Mark out": lambda: document.mark_out(frame),
            "Clear in and out": lambda: document.edit({"frames": None}),
        }
        theme.pop_up(self, event, actions)

    def paint_backdrop(self, painter: QPainter) -> None:
        painter.setPen(theme.DIM)
        painter.drawText(12, RULER - 7, "Output frame")
        painter.drawText(12, RULER + 27, "Source")
        painter.setClipRect(GUTTER, 0, self.right - GUTTER, self.height())
        for frame in self.ticks(8):
            painter.fillRect(round(self.x_of(frame)), RULER - 4, 1, 4, theme.LINE)
        for frame in self.ticks(64):
            painter.fillRect(round(self.x_of(frame)), 6, 1, RULER - 6, theme.LINE)
            painter.drawText(round(self.x_of(frame)) + 4, RULER - 7, str(frame))
        self._paint_thumbnails(painter)
        for x, time in self._columns():
            if colour := self._cache_colour(time):
                painter.fillRect(x, RULER + STRIP + 1, _COLUMN, BAR - 1, colour)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for place, _ in self.cuts():
            painter.fillRect(QRectF(place - 3, RULER, 6, STRIP), theme.SURROUND)
            painter.setPen(QPen(theme.TEXT, 1))
            painter.setBrush(theme.TEXT)
            painter.drawLine(QLineF(place, RULER, place, RULER + STRIP))
            painter.drawPolygon(theme.polygon((place - 5, RULER - 7), (place + 5, RULER - 7), (place, RULER)))
        if self.document.settings.frames:
            self._paint_marks(painter)

    def _cache_colour(self, time: float) -> QColor | None:
        holdings, frame = self.document.holdings, math.floor(time)
        if frame in holdings.unreadable:
            return theme.ALARM
        if frame in holdings.analysed:
            return theme.CACHED
        return theme.faded(theme.CACHED, 0.4) if frame in holdings.drafted else None

    def _paint_thumbnails(self, painter: QPainter) -> None:
        survey, look = self.document.survey, self._look
        if not (survey and look):
            return
        width = min(max(round(STRIP * survey.width * survey.pixel_aspect / survey.height), 16), 4 * STRIP)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        missing = []
        for x in range(GUTTER, self.right, width + 1):
            frame = math.floor(self.document.source_time(self.frame_at(x + width / 2)))
            if self._thumbnails.get(frame, (None,))[0] != look:
                missing.append(Thumbnail(frame, (2 * width, 2 * STRIP), look))
            # While a curve is dragged, a neighbour flickers less than a gap would.
            stand_ins = self._thumbnails if self.document.dragging else {frame} & self._thumbnails.keys()
            nearest = min(stand_ins, key=lambda other: abs(other - frame), default=None)
            if nearest is not None and (image := self._thumbnails[nearest][1]):
                painter.drawImage(QRectF(x, RULER, width, STRIP), image)
        self.is_filled = not missing
        self.thumbnails_wanted.emit(missing)

    def _paint_marks(self, painter: QPainter) -> None:
        first, last = self.document.marked
        start, end = (min(max(self.x_of(frame), 0), self.width()) for frame in (first, last + 1))
        for left, right in ((0, start), (end, self.width())):
            painter.fillRect(QRectF(left, 0, right - left, RULER + STRIP), theme.faded(theme.WELL, 0.7))
        painter.setPen(QPen(theme.BLUE, 2))
        for x, inward in ((start + 1, 6), (end - 1, -6)):
            painter.drawPolyline(
                theme.polygon((x + inward, 1), (x, 1), (x, RULER + STRIP), (x + inward, RULER + STRIP))
            )

    def paint_live(self, painter: QPainter) -> None:
        if GUTTER <= (x := self.x_of(self.player.frame)) <= self.right:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.ACCENT)
            painter.drawPolygon(theme.polygon((x - 6, 0), (x + 6, 0), (x + 6, 6), (x, 12), (x - 6, 6)))
