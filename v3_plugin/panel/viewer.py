"""The picture: zoom about the pointer, pan, the wipe, and the motion's arrows."""

import math
from itertools import product

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPolygonF,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from v3_plugin.engine.viewing import ARROW_SPACING, Shown, Wish
from v3_plugin.panel import theme
from v3_plugin.panel.link import image_of
from v3_plugin.view import View

MOST_MAGNIFIED = 64
NOTCH = 2 ** (1 / 4)
"""What one notch of the wheel magnifies by."""
_GRIP = 8


class Viewer(QWidget):
    """Places are in the screen's own pixels, so that at 100% each is one of the output's."""

    reframed = Signal()
    painted = Signal()
    centred = Signal(float, float)
    """The user chose this place for Center: in fractions of the output, from its bottom left."""

    def __init__(self) -> None:
        super().__init__()
        self.wish: Wish | None = None
        self.shown: Shown | None = None
        self.message = "Drop a movie or a frame of a sequence here, or press Open."
        self.stand_in: tuple[QImage, QRectF] | None = None
        """Shown until the next picture comes, with its place in the output."""
        self.wipe: float | None = None
        """Where the wipe is, as a share of the width."""
        self._size, self._aspect = (1, 1), 1.0
        self._placed: tuple[float, QPointF] | None = None
        """The magnification and the output's top left corner, unless it is fitted."""
        self._grabbed: QPointF | None = None
        self._wiping = False
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(160, 90)

    def sizeHint(self) -> QSize:
        return QSize(1024, 576)

    @property
    def magnification(self) -> float:
        return self._placing()[0]

    def set_format(self, size: tuple[int, int], pixel_aspect: float) -> None:
        if (size, pixel_aspect) != (self._size, self._aspect):
            self._size, self._aspect, self._placed = size, pixel_aspect, None
            self.shown = self.stand_in = None

    def present(self, wish: Wish, shown: Shown) -> None:
        self.wish, self.shown, self.message, self.stand_in = wish, shown, "", None
        self.update()

    def make_do(self, image: QImage, place: QRectF, message: str) -> None:
        self.shown, self.message, self.stand_in = None, message, (image, place)
        self.update()

    def say(self, message: str, *, keep_picture: bool = False) -> None:
        self.message, self.shown, self.stand_in = message, self.shown if keep_picture else None, None
        self.update()

    def fit(self) -> None:
        self._place(None)

    def magnify(self, magnification: float, about: QPointF | None = None) -> None:
        """`about` is the point of the widget that stays put; by default, its middle."""
        old, corner = self._placing()
        new = min(max(magnification, min(self._fitted()[0] / 4, 1)), max(MOST_MAGNIFIED, self._fitted()[0]))
        pivot = (QRectF(self.rect()).center() if about is None else about) * self.devicePixelRatioF()
        self._place((new, pivot + (corner - pivot) * (new / old)))

    def output_point(self, point: QPointF) -> tuple[float, float]:
        """The place in the output, in its pixels, under a point of the widget."""
        (across, down), offset = self._scales(), point * self.devicePixelRatioF() - self._corner()
        return offset.x() / across, offset.y() / down

    def viewport(self) -> View:
        """The part of the output that is in sight."""
        (across, down), corner, room = self._scales(), self._corner(), self._room()
        left, top = max(corner.x(), 0), max(corner.y(), 0)
        width = min(corner.x() + self._size[0] * across, room.x()) - left
        height = min(corner.y() + self._size[1] * down, room.y()) - top
        placing = (left - corner.x()) / across, (top - corner.y()) / down, 1 / across, 1 / down
        return View(max(1, int(width + 1e-6)), max(1, int(height + 1e-6)), *placing)

    def wiped_columns(self) -> int:
        if self.wipe is None:
            return 0
        return min(max(round(self.wipe * self._room().x() - max(self._corner().x(), 0)), 0), self.viewport().width)

    def set_wipe(self, share: float | None) -> None:
        self.wipe = share
        self._place(self._placed)

    def _room(self) -> QPointF:
        ratio = self.devicePixelRatioF()
        return QPointF(round(self.width() * ratio), round(self.height() * ratio))

    def _fitted(self) -> tuple[float, QPointF]:
        room, width, height = self._room(), self._size[0] * self._aspect, self._size[1]
        magnification = min(room.x() / width, room.y() / height)
        return magnification, (room - QPointF(width, height) * magnification) / 2

    def _placing(self) -> tuple[float, QPointF]:
        return self._placed or self._fitted()

    def _scales(self) -> tuple[float, float]:
        return self.magnification * self._aspect, self.magnification

    def _corner(self) -> QPointF:
        return QPointF(self._placing()[1].toPoint())

    def _place(self, placing: tuple[float, QPointF] | None) -> None:
        self._placed = placing
        if placing:  # Some of the picture always stays in sight.
            (across, down), room, corner = self._scales(), self._room(), placing[1]
            corner.setX(min(max(corner.x(), _GRIP - self._size[0] * across), room.x() - _GRIP))
            corner.setY(min(max(corner.y(), _GRIP - self._size[1] * down), room.y() - _GRIP))
        self.update()
        self.reframed.emit()

    def _is_on_wipe(self, event: QMouseEvent) -> bool:
        return self.wipe is not None and abs(event.position().x() - self.wipe * self.width()) <= _GRIP

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place(self._placed)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.magnify(self.magnification * NOTCH ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            return
        self._wiping = self._is_on_wipe(event)
        self._grabbed = event.position() * self.devicePixelRatioF() - self._corner()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grabbed is None:
            self.setCursor(Qt.CursorShape.SplitHCursor if self._is_on_wipe(event) else Qt.CursorShape.ArrowCursor)
        elif self._wiping:
            self.set_wipe(min(max(event.position().x() / self.width(), 0.0), 1.0))
        else:
            self._place((self.magnification, event.position() * self.devicePixelRatioF() - self._grabbed))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._grabbed = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.shown:
            (x, y), (width, height) = self.output_point(QPointF(event.pos())), self._size
            theme.pop_up(self, event, {"Put Center here": lambda: self.centred.emit(x / width, 1 - y / height)})

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.SURROUND)
            if self.shown and self.wish:
                self._paint_picture(painter, self.shown, self.wish.viewport)
                self._paint_wipe(painter)
            if self.stand_in:
                self._paint_stand_in(painter, *self.stand_in)
            if self.message:
                self._paint_message(painter)
        self.painted.emit()

    def _paint_picture(self, painter: QPainter, shown: Shown, view: View) -> None:
        """A picture of an earlier viewport is moved to its place in this one, so that it follows the hand at once."""
        (across, down), ratio = self._scales(), self.devicePixelRatioF()
        painter.save()
        painter.scale(1 / ratio, 1 / ratio)
        painter.translate((self._corner() + QPointF(view.left * across, view.top * down)).toPoint())
        if not math.isclose(view.step_y * down, 1):
            painter.scale(view.step_x * across, view.step_y * down)
        painter.drawImage(0, 0, image_of(shown))
        if shown.arrows:
            _paint_arrows(painter, shown)
        painter.restore()

    def _paint_stand_in(self, painter: QPainter, image: QImage, place: QRectF) -> None:
        ratio = self.devicePixelRatioF()
        painter.save()
        painter.scale(1 / ratio, 1 / ratio)
        painter.translate(self._corner())
        painter.scale(*self._scales())
        painter.setClipRect(0, 0, *self._size)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(place, image)
        painter.restore()

    def _paint_wipe(self, painter: QPainter) -> None:
        if self.wipe is None:
            return
        x = round(self.wipe * self.width())
        painter.fillRect(x - 1, 0, 3, self.height(), theme.faded(theme.SURROUND, 0.4))
        painter.fillRect(x, 0, 1, self.height(), theme.TEXT)
        painter.setPen(theme.SURROUND)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(theme.TEXT)
        painter.drawRoundedRect(QRectF(x - 3, self.height() / 2 - 16, 7, 32), 3, 3)
        for text, side in (("Dissolve and resize", -1), ("V3", 1)):
            box = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(text) + 16, 22)
            box.moveCenter(QPointF(x + side * (box.width() / 2 + 8), self.height() - 22))
            _paint_label(painter, box, text, theme.TEXT)

    def _paint_message(self, painter: QPainter) -> None:
        room = QRectF(0, 0, min(self.width() - 48, 620), self.height())
        box = painter.boundingRect(room, _WRAPPED, self.message).adjusted(-14, -10, 14, 10)
        box.moveCenter(QRectF(self.rect()).center())
        if self.shown or self.stand_in:
            box.moveTop(12)
        _paint_label(painter, box, self.message, theme.TEXT)


_WRAPPED = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap


def _paint_label(painter: QPainter, box: QRectF, text: str, colour: QColor) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(theme.faded(theme.SURROUND, 0.75))
    painter.drawRoundedRect(box, 4, 4)
    painter.setPen(colour)
    painter.drawText(box, _WRAPPED, text)


def _paint_arrows(painter: QPainter, shown: Shown) -> None:
    squares = product(range(0, shown.height, ARROW_SPACING), range(0, shown.width, ARROW_SPACING))
    starts = [QPointF(x + ARROW_SPACING / 2, y + ARROW_SPACING / 2) for y, x in squares]
    ends = [start + QPointF(x, y) for start, x, y in zip(starts, shown.arrows[::2], shown.arrows[1::2], strict=True)]
    painter.setClipRect(0, 0, shown.width, shown.height)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    lines = list(map(QLineF, starts, ends))
    painter.setPen(QPen(theme.SURROUND, 1))
    painter.drawLines([line.translated(1, 1) for line in lines])
    painter.setPen(QPen(theme.TEXT, 1))
    painter.drawLines(lines)
    painter.setPen(QPen(theme.ACCENT, 3))
    painter.drawPoints(QPolygonF(starts))
