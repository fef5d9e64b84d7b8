"""The panel's colours, and the small controls that its parts share."""

import html
from collections.abc import Callable, Mapping

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QFont, QIcon, QPainter, QPaintEvent, QPalette, QPixmap, QPolygonF
from PySide6.QtWidgets import QHBoxLayout, QLabel, QMenu, QSizePolicy, QToolButton, QWidget

# Greys are neutral, so that nothing tints the eye beside the picture.
SURROUND, WELL, BACK, RAISED, LINE = map(QColor, ("#111111", "#1a1a1a", "#242424", "#333333", "#3d3d3d"))
TEXT, DIM = QColor("#dcdcdc"), QColor("#909090")
ACCENT, CACHED, ALARM, BLUE = map(QColor, ("#f0a640", "#5aa878", "#e8645a", "#6cb0e8"))

STYLE = f"""
#backing {{ background: {BACK.name()}; }}
#dim {{ color: #a0a0a0; }}
QComboBox, QDoubleSpinBox {{ background: {RAISED.name()}; color: {TEXT.name()}; }}
QToolButton[plain="true"] {{ border: none; border-radius: 4px; padding: 4px 8px; color: {TEXT.name()}; }}
QToolButton[plain="true"]:hover {{ background: {RAISED.name()}; }}
QToolButton[plain="true"]:checked {{ background: {RAISED.name()}; color: {ACCENT.name()}; }}
QToolButton[plain="true"]:disabled {{ color: #5c5c5c; }}
QToolButton#main {{ background: {ACCENT.name()}; color: {SURROUND.name()}; padding: 4px 14px; }}
QToolButton#main:disabled {{ background: {RAISED.name()}; color: {DIM.name()}; }}
QToolButton#section {{ background: none; color: {TEXT.name()}; font-weight: bold; padding: 6px 0; }}
QLineEdit {{ background: {WELL.name()}; color: {TEXT.name()}; border: 1px solid {RAISED.name()};
    border-radius: 3px; padding: 2px 4px; }}
QLineEdit:focus {{ border-color: {ACCENT.name()}; }}
QSlider::groove:horizontal {{ height: 3px; background: {LINE.name()}; }}
QSlider::handle:horizontal {{ width: 11px; margin: -4px 0; border-radius: 5px; background: #b4b4b4; }}
QProgressBar {{ background: {WELL.name()}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {ACCENT.name()}; border-radius: 3px; }}
QScrollBar:vertical {{ width: 8px; background: {BACK.name()}; }}
QScrollBar::handle:vertical {{ background: {LINE.name()}; border-radius: 4px; min-height: 24px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QSplitter::handle {{ background: {SURROUND.name()}; }}
"""

_SHAPES = {
    "play": [[(4, 2), (14, 8), (4, 14)]],
    "reverse": [[(12, 2), (2, 8), (12, 14)]],
    "pause": [[(3, 2), (7, 2), (7, 14), (3, 14)], [(9, 2), (13, 2), (13, 14), (9, 14)]],
    "start": [[(3, 3), (5, 3), (5, 13), (3, 13)], [(13, 3), (5, 8), (13, 13)]],
    "end": [[(11, 3), (13, 3), (13, 13), (11, 13)], [(3, 3), (11, 8), (3, 13)]],
    "open": [[(4, 6), (12, 6), (8, 11)]],
    "shut": [[(6, 4), (11, 8), (6, 12)]],
}


def palette() -> QPalette:
    colours, role = QPalette(RAISED, BACK), QPalette.ColorRole
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), TEXT),
        ((role.Base, role.ToolTipBase), WELL),
        ((role.AlternateBase,), BACK),
        ((role.PlaceholderText,), DIM),
        ((role.Highlight,), ACCENT),
        ((role.HighlightedText,), SURROUND),
    ):
        for each in roles:
            colours.setColor(each, colour)
    for each in (role.WindowText, role.Text, role.ButtonText):
        colours.setColor(QPalette.ColorGroup.Disabled, each, DIM)
    return colours


def faded(colour: QColor, opacity: float) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), round(255 * opacity))


def small(font: QFont) -> QFont:
    smaller = QFont(font)
    smaller.setPixelSize(11)
    return smaller


def polygon(*points: tuple[float, float]) -> QPolygonF:
    return QPolygonF([QPointF(*point) for point in points])


def icon(name: str) -> QIcon:
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(4, 4)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(TEXT)
        for points in _SHAPES[name]:
            painter.drawPolygon(polygon(*points))
    return QIcon(pixmap)


def button(face: str | QIcon, tip: str, action: Callable[[], object], *, checkable: bool = False) -> QToolButton:
    """It takes no focus, so that the editing keys keep working."""
    made = QToolButton()
    if isinstance(face, str):
        made.setText(face)
    else:
        made.setIcon(face)
    made.setProperty("plain", True)  # The style sheet must leave the buttons of file dialogs alone.
    made.setToolTip(tip)
    made.setAccessibleName(tip)
    made.setCheckable(checkable)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.clicked.connect(lambda: action())
    return made


def pop_up(parent: QWidget, event: QContextMenuEvent, actions: Mapping[str, Callable[[], object]]) -> None:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for label, action in actions.items():
        menu.addAction(label, action)
    menu.popup(event.globalPos())


def row(*widgets: QWidget | None, margins: tuple[int, int, int, int] = (8, 4, 8, 4)) -> QHBoxLayout:
    """`None` is a gap that stretches."""
    layout = QHBoxLayout()
    layout.setContentsMargins(*margins)
    layout.setSpacing(4)
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget)
    return layout


class Line(QLabel):
    """Plain text that is cut short to fit, so that a file's name can neither widen the panel nor be markup."""

    def __init__(self, colour: QColor = DIM, cut: Qt.TextElideMode = Qt.TextElideMode.ElideRight) -> None:
        super().__init__()
        self.colour, self._cut = colour, cut
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def say(self, text: str, colour: QColor | None = None) -> None:
        self.colour = colour or self.colour
        self.setText(text)
        self.setToolTip(text and f"<p>{html.escape(text)}</p>")

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(self.colour)
            text = self.fontMetrics().elidedText(self.text(), self._cut, self.width())
            painter.drawText(self.rect(), self.alignment(), text)
