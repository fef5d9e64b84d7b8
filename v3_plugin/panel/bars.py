"""The rows of controls above and below the viewer."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QLineEdit, QWidget

from v3_plugin.engine.viewing import Look, Survey
from v3_plugin.panel import theme
from v3_plugin.panel.document import Document
from v3_plugin.panel.player import Player
from v3_plugin.panel.viewer import Viewer

MOST_STOPS = 10


class ViewBar(QWidget):
    """How the picture is looked at. Nothing here changes a render."""

    changed = Signal()

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self._viewer, self._displays = viewer, dict[str, list[str]]()
        self._suited: object = None
        self.display, self.view = self._menu("OpenColorIO display"), self._menu("OpenColorIO view")
        self.display.activated.connect(self._list_views)
        self.view.activated.connect(self.changed)
        self.exposure = QDoubleSpinBox(minimum=-MOST_STOPS, maximum=MOST_STOPS, singleStep=0.25, suffix=" EV")
        self.exposure.setToolTip("Exposure, in stops (+ and -)")
        self.exposure.setKeyboardTracking(False)
        self.exposure.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        for line in self.exposure.findChildren(QLineEdit):
            line.returnPressed.connect(viewer.setFocus)
        self.exposure.valueChanged.connect(self.changed)
        self.wipe = theme.button("Wipe", "Compare with a plain dissolve and resize (W)", self._wipe, checkable=True)
        self.motion = theme.button("Motion", "Show the motion to the next frame (M)", self.changed.emit, checkable=True)
        self.confidence = theme.button(
            "Confidence", "Tint what is doubtful in a made frame (C)", self.changed.emit, checkable=True
        )
        fit = theme.button("Fit", "Show the whole picture (F)", viewer.fit)
        self.magnification = theme.button("100%", "Show pixel for pixel (1)", lambda: viewer.magnify(1))
        self.magnification.setFixedWidth(self.fontMetrics().horizontalAdvance("6400%") + 24)
        overlays = self.wipe, self.motion, self.confidence
        self.setLayout(theme.row(self.display, self.view, self.exposure, None, *overlays, fit, self.magnification))

    @property
    def look(self) -> Look:
        return Look(self.display.currentText(), self.view.currentText(), self.exposure.value())

    def suit(self, survey: Survey) -> None:
        """The user's choice stands until the footage's colour space changes."""
        if (suited := (survey.space, survey.displays)) != self._suited:
            self._suited, self._displays = suited, survey.displays
            self.display.clear()
            self.display.addItems(list(survey.displays))
            self._list_views()

    def step_exposure(self, steps: int) -> None:
        """The box's own stepping would select its text, as if it had the keys."""
        self.exposure.setValue(self.exposure.value() + steps * self.exposure.singleStep())

    def show_magnification(self) -> None:
        self.magnification.setText(f"{self._viewer.magnification:.0%}")

    def _menu(self, tip: str) -> QComboBox:
        menu = QComboBox()
        menu.setToolTip(tip)
        menu.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        menu.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        menu.setMinimumWidth(60)
        menu.setMaximumWidth(240)
        return menu

    def _list_views(self) -> None:
        self.view.clear()
        self.view.addItems(self._displays[self.display.currentText()])
        self.changed.emit()

    def _wipe(self) -> None:
        self._viewer.set_wipe(0.5 if self.wipe.isChecked() else None)


class Transport(QWidget):
    def __init__(self, document: Document, player: Player) -> None:
        super().__init__()
        self._document, self._player, self._playing = document, player, False
        self.position, self.summary = theme.Line(theme.TEXT), theme.Line()
        self.summary.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.play = theme.button(theme.icon("play"), "Play or stop (Space; J, K and L)", player.toggle)
        buttons = (
            theme.button("In", "Mark in (I)", lambda: document.mark_in(player.frame)),
            theme.button(theme.icon("start"), "Go to the in point (Home)", lambda: player.seek(document.marked[0])),
            theme.button(theme.icon("reverse"), "Play backwards (J)", lambda: player.shuttle(-1)),
            self.play,
            theme.button(theme.icon("end"), "Go to the out point (End)", lambda: player.seek(document.marked[1])),
            theme.button("Out", "Mark out (O)", lambda: document.mark_out(player.frame)),
        )
        layout = theme.row(self.position, *buttons, self.summary, margins=(12, 3, 14, 3))
        for side in (self.position, self.summary):
            layout.setStretchFactor(side, 1)
        self.setLayout(layout)
        player.moved.connect(self._show_position)
        document.changed.connect(self._show_summary)

    def _show_position(self) -> None:
        frame, pace = self._player.frame, self._player.pace
        text = f"Frame {frame:.2f}     Source {self._document.source_time(frame):.2f}"
        self.position.setText(text + (f"     {pace}\N{MULTIPLICATION SIGN}" if abs(pace) > 1 else ""))
        if self._playing != bool(pace):
            self._playing = bool(pace)
            self.play.setIcon(theme.icon("pause" if pace else "play"))

    def _show_summary(self) -> None:
        document = self._document
        self.setEnabled(bool(document.time_map))
        if document.time_map:
            (first, last), (width, height) = document.marked, document.output_size
            size = f"{width}\N{MULTIPLICATION SIGN}{height}"
            count = "1 frame" if first == last else f"{last - first + 1} frames"
            self.summary.say(f"{count}     {float(document.rate):.5g} fps     {size}")
            self._show_position()
        else:
            self.position.clear()
            self.summary.clear()
