"""A curve under the timeline, with keys to drag."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter, QPen, QPolygonF

from v3_plugin.declaration import Setting
from v3_plugin.panel import theme
from v3_plugin.panel.document import Document
from v3_plugin.panel.lane import GRIP, GUTTER, Axis, Lane
from v3_plugin.panel.player import Player
from v3_plugin.settings import SETTINGS, Settings
from v3_plugin.timing import Curve, Number

MOST_DRAWN_KEYS = 400
"""More than these in sight could not be told apart; zooming in shows them."""
_PAD = 10
_BESIDE = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class _Drag(NamedTuple):
    curve: Curve
    key: int | None
    """None moves a curve that has no keys."""
    start: QPointF


class CurveLane(Lane):
    """Edits whichever of its settings is in use. Keys snap to whole frames, and values to hundredths."""

    def __init__(self, document: Document, player: Player, axis: Axis, names: tuple[str, ...], colour: QColor) -> None:
        super().__init__(document, player, axis)
        self._choices, self._colour = [setting for setting in SETTINGS if setting.name in names], colour
        self._output_axis, self._source_axis = axis, Axis()
        self._source_axis.changed.connect(self.redraw)
        self._range = 0.0, 1.0
        self._drag: _Drag | None = None
        self._scrubbing = False
        self._selected: Number | None = None
        self.setMinimumHeight(52)
        self.setToolTip("Double-click to add a key, drag to move it (Shift: one way only), and Delete to remove it.")

    def sizeHint(self) -> QSize:
        return QSize(400, 72)

    @property
    def setting(self) -> Setting:
        given = (setting for setting in self._choices if getattr(self.document.settings, setting.name))
        return next(given, self._choices[0])

    @property
    def curve(self) -> Curve:
        return getattr(self.document.settings, self.setting.name) or Curve.constant(self.setting.default)

    @property
    def keys(self) -> list[tuple[Number, Number]]:
        """A plain number has none."""
        curve = self.curve
        return [] if curve.frames == (0,) else list(zip(curve.frames, curve.values, strict=True))

    def playhead(self) -> float:
        on_source = self.axis is self._source_axis
        return self.document.source_time(self.player.frame) if on_source else self.player.frame

    def point_of(self, frame: Number, value: Number) -> QPointF:
        low, high = self._range
        share = (self._height_of(float(value)) - low) / (high - low)
        return QPointF(self.x_of(float(frame)), _PAD + (1 - share) * (self.height() - 2 - 2 * _PAD))

    def _value_at(self, y: float) -> Fraction:
        low, high = self._range
        height = high - (y - _PAD) / (self.height() - 2 - 2 * _PAD) * (high - low)
        value = 2 ** min(height, 64) if self.setting.name == "zoom" else height
        assert self.setting.limits
        least, most = (100 * limit for limit in self.setting.limits)
        return Fraction(min(max(round(100 * value), math.ceil(least)), math.floor(most)), 100)

    def _height_of(self, value: float) -> float:
        return math.log2(value) if self.setting.name == "zoom" else value

    def _levels(self) -> tuple[float, ...]:
        """Values that are always in sight, each with a line."""
        time_map = self.document.time_map
        if self.setting.name == "frame_curve" and time_map:
            return time_map.first, time_map.last
        return (1, 2) if self.setting.name == "zoom" else (0, 1)

    def redraw(self) -> None:
        self.axis = self._output_axis
        if (time_map := self.document.time_map) and self.setting.name == "input_speed":
            self.axis = self._source_axis
            self.axis.cover(range(time_map.first, time_map.last + 1))
        if not self._drag:
            heights = [self._height_of(float(value)) for value in (*self._levels(), *self.curve.values)]
            self._range = min(heights), max(max(heights), min(heights) + 1)
        super().redraw()

    def _in_sight(self) -> range:
        frames, axis = self.curve.frames, self.axis
        return range(bisect_left(frames, axis.start), bisect_right(frames, axis.start + axis.span))

    def _key_at(self, point: QPointF) -> int | None:
        if not (keys := self.keys) or len(self._in_sight()) > MOST_DRAWN_KEYS:
            return None
        gaps = {index: (self.point_of(*keys[index]) - point).manhattanLength() for index in self._in_sight()}
        return min((index for index in gaps if gaps[index] <= 1.5 * GRIP), key=gaps.__getitem__, default=None)

    def _is_on_level_line(self, point: QPointF) -> bool:
        return not self.keys and abs(self.point_of(0, self.curve.values[0]).y() - point.y()) <= GRIP

    def _add_key(self, point: QPointF) -> None:
        curve, frame = self.curve, round(self.frame_at(point.x()))
        on_line = abs(self.point_of(frame, curve(frame)).y() - point.y()) <= GRIP
        # One key alone would level the whole curve, so the first brings another that holds the start.
        start = math.ceil(self.axis.start)
        keys = dict(self.keys or [(start + (start == frame), curve.values[0])])
        keys[frame] = Fraction(f"{float(curve(frame)):.4f}") if on_line else self._value_at(point.y())
        self._selected = frame
        self.document.edit({self.setting.name: Curve(keys.items())})

    def _remove_key(self, frame: Number | None) -> None:
        if frame in (keys := dict(self.keys)):
            value = keys.pop(frame)
            self.document.edit({self.setting.name: Curve(keys.items()) if keys else Curve.constant(value)})

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if event.button() != Qt.MouseButton.LeftButton or not self.document.time_map or point.x() < GUTTER - GRIP:
            return
        key = self._key_at(point)
        self._selected = None if key is None else self.curve.frames[key]
        if key is not None or self._is_on_level_line(point):
            self._drag = _Drag(self.curve, key, point)
        elif self.axis is self._output_axis:
            self._scrubbing = True
            self.scrub(event)
        self.redraw()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._drag:
            self._move(self._drag, point, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        elif self._scrubbing:
            self.scrub(event)
        else:
            holds = self._key_at(point) is not None or self._is_on_level_line(point)
            self.setCursor(Qt.CursorShape.PointingHandCursor if holds else Qt.CursorShape.ArrowCursor)

    def _move(self, drag: _Drag, point: QPointF, one_way: bool) -> None:
        frames, values, index = list(drag.curve.frames), list(drag.curve.values), drag.key or 0
        travel = point - drag.start
        across, up = abs(travel.x()), abs(travel.y())
        target = self.point_of(frames[index], values[index]) + travel
        if up > 1 and not (one_way and across > up):
            values[index] = self._value_at(target.y())
        if drag.key is not None and across > 1 and not (one_way and up >= across):
            earliest = math.floor(frames[index - 1]) + 1 if index else -math.inf
            latest = math.ceil(frames[index + 1]) - 1 if index + 1 < len(frames) else math.inf
            if earliest <= latest:
                wanted = round(self.frame_at(min(max(target.x(), GUTTER), self.right)))
                frames[index] = min(max(wanted, earliest), latest)
        self._selected = None if drag.key is None else frames[index]
        if (curve := Curve(zip(frames, values, strict=True))) != self.curve:
            self.document.edit({self.setting.name: curve}, dragging=True)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        dragged, self._drag, self._scrubbing = self._drag, None, False
        if dragged:
            self.document.commit()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self.document.time_map and GUTTER <= point.x() <= self.right and self._key_at(point) is None:
            self._add_key(point)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._remove_key(self._selected)
        else:
            event.ignore()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        point, name = QPointF(event.pos()), self.setting.name
        if not self.document.time_map:
            return
        actions: dict[str, Callable[[], object]] = {}
        if (key := self._key_at(point)) is not None:
            frame = self.curve.frames[key]
            actions["Remove key"] = lambda: self._remove_key(frame)
        elif GUTTER <= point.x() <= self.right:
            actions["Add key"] = lambda: self._add_key(point)
        actions[f"Reset {self.setting.label}"] = lambda: self.document.edit({name: getattr(Settings(), name)})
        theme.pop_up(self, event, actions)

    def paint_backdrop(self, painter: QPainter) -> None:
        painter.setPen(theme.DIM)
        painter.drawText(12, 26, self.setting.label)
        for frame in self.ticks(64):
            x = round(self.x_of(frame))
            painter.fillRect(x, 0, 1, self.height() - 2, theme.BACK)
            if self.axis is self._source_axis:
                painter.drawText(x + 4, self.height() - 16, f"source {frame}" if x < GUTTER + 64 else str(frame))
        for level in self._levels():
            y = round(self.point_of(0, level).y())
            painter.setPen(QPen(theme.RAISED, 1, Qt.PenStyle.DashLine))
            painter.drawLine(GUTTER, y, self.right, y)
            painter.setPen(theme.faded(theme.DIM, 0.7))
            painter.drawText(QRectF(0, y - 8, GUTTER - 9, 16), _BESIDE, f"{level:g}")
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        curve, keys = self.curve, self.keys
        drawn = [keys[index] for index in self._in_sight()] if keys and len(self._in_sight()) <= MOST_DRAWN_KEYS else []
        frames = sorted([*map(self.frame_at, (*range(GUTTER, self.right, 6), self.right)), *(key[0] for key in drawn)])
        painter.setPen(QPen(self._colour, 1.5))
        painter.drawPolyline(QPolygonF([self.point_of(frame, curve(frame)) for frame in frames]))
        for key in drawn:
            self._paint_key(painter, *key)

    def _paint_key(self, painter: QPainter, frame: Number, value: Number) -> None:
        point, chosen = self.point_of(frame, value), frame == self._selected
        x, y = point.x(), point.y()
        painter.setPen(QPen(theme.WELL, 1))
        painter.setBrush(theme.TEXT if chosen else self._colour)
        painter.drawPolygon(theme.polygon((x - 6, y), (x, y - 6), (x + 6, y), (x, y + 6)))
        if chosen:
            painter.setPen(theme.TEXT)
            box = QRectF(min(x + 9, self.width() - 110), y + 4 if y < self.height() / 2 else y - 18, 110, 14)
            painter.drawText(box, f"{float(value):g} at {float(frame):g}")

    def paint_live(self, painter: QPainter) -> None:
        font = painter.font()
        font.setPixelSize(15)
        painter.setFont(font)
        painter.setPen(self._colour)
        painter.drawText(12, 45, f"{float(self.curve(self.playhead())):.2f}")
