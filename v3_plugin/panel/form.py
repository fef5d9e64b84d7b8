"""A control for every setting, made from its declaration."""

import html
import json
import re
from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QFrame,
    QLabel,
    QLineEdit,
    QScrollArea,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from v3_plugin.declaration import Kind, Setting
from v3_plugin.errors import SettingsError
from v3_plugin.panel import theme
from v3_plugin.panel.document import Document
from v3_plugin.settings import SETTINGS, Settings
from v3_plugin.settings_file import to_json
from v3_plugin.timing import parse_number

SECTIONS = {
    "speed": "Timing",
    "bad_frames": "Cuts and repairs",
    "fps": "Frame rate",
    "scale": "Framing",
    "shutter": "Picture",
    "matte": "Guidance and layers",
    "quality": "Quality and device",
    "input_space": "Colour",
    "sound": "Output",
}
"""By the setting that starts each, so that a new setting joins those it is declared among."""
_OPEN_AT_FIRST = ("Timing", "Framing", "Picture")
_UNSET = {Kind.RANGE: "all", Kind.FRAMES: "none", Kind.FILE: "none"}
_DEFAULTS = Settings()


def texts_of(settings: Settings) -> dict[str, str]:
    """Each setting that is given, as it would be typed."""
    written = json.loads(to_json(settings))["settings"]
    return {
        name: ", ".join(map(":".join, value)) if isinstance(value, list) else str(value)
        for name, value in written.items()
    }


def with_labels(message: str) -> str:
    """Messages name the command's flags, which here are fields."""
    labels = {setting.flag: setting.label for setting in SETTINGS}
    return re.sub(r"(?<= )--[a-z-]+", lambda flag: labels.get(flag[0], flag[0]), message)


class Control(QWidget):
    """Shows a setting as text, of which the empty one stands for the default."""

    entered = Signal(str)
    dragged = Signal(str)

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        self.setting = setting
        self.editor: QLineEdit | QComboBox | QCheckBox
        self.slider: QSlider | None = None
        optional, extras = getattr(_DEFAULTS, setting.name) is None, list[QWidget]()
        if setting.kind is Kind.SWITCH and not optional:
            self.editor = box = QCheckBox()
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            box.clicked.connect(lambda: self.entered.emit(str(box.isChecked())))
        elif setting.kind in (Kind.CHOICE, Kind.SWITCH):
            self.editor = self._menu(optional)
        else:
            self.editor = self._line()
            if setting.kind is Kind.FILE:
                extras.append(theme.button("…", f"Choose the file for {setting.label}", self._browse))
            elif setting.kind is Kind.NUMBER and setting.display_range and not setting.keyable:
                extras.append(self._slider(*setting.display_range))
                self.editor.setFixedWidth(52)
        self.editor.setAccessibleName(setting.label)
        self.setLayout(theme.row(self.editor, *extras, margins=(0, 0, 0, 0)))

    def show_text(self, text: str) -> None:
        editor = self.editor
        if isinstance(editor, QCheckBox):
            editor.setChecked(text == "True")
        elif isinstance(editor, QComboBox):
            editor.setCurrentIndex(editor.findData(text))
        elif editor.text() != text:
            editor.setText(text)
            editor.setCursorPosition(0)
        if self.slider and not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setValue(round(100 * parse_number(text or str(self.setting.default))))
            self.slider.blockSignals(False)

    def _menu(self, optional: bool) -> QComboBox:
        menu = QComboBox()
        choices = {choice: choice for choice in self.setting.choices} or {"on": "True", "off": "False"}
        for label, text in (({"unset": ""} if optional else {}) | choices).items():
            menu.addItem(label, text)
        menu.activated.connect(lambda: self.entered.emit(menu.currentData()))
        self._leave_wheel_alone(menu)
        return menu

    def _line(self) -> QLineEdit:
        line, setting = QLineEdit(), self.setting
        line.setMaxLength(2**24)
        line.setPlaceholderText(_UNSET.get(setting.kind) or str(setting.default or "unset"))

        def finish() -> None:
            if line.isModified():
                line.setModified(False)
                self.entered.emit(line.text().strip())

        line.editingFinished.connect(finish)
        return line

    def _slider(self, low: float, high: float) -> QSlider:
        self.slider = slider = QSlider(Qt.Orientation.Horizontal)
        slider.setRange(round(100 * low), round(100 * high))
        slider.valueChanged.connect(
            lambda value: (self.dragged if slider.isSliderDown() else self.entered).emit(f"{value / 100:g}")
        )
        slider.sliderReleased.connect(lambda: self.entered.emit(f"{slider.value() / 100:g}"))
        self._leave_wheel_alone(slider)
        return slider

    def _leave_wheel_alone(self, widget: QWidget) -> None:
        """Scrolling the form must not change the settings that pass under the pointer."""
        widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False

    def _browse(self) -> None:
        if path := QFileDialog.getOpenFileName(self, self.setting.label)[0]:
            self.entered.emit(path)


class Form(QScrollArea):
    finished = Signal()
    """Return was pressed, so the keys belong to the timeline again."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.controls: dict[str, Control] = {}
        self._document, self._shown = document, dict[str, str]()
        self._waiting: dict[str, object] = {}
        """Values that are right in themselves but need another, as Output Rate needs Keep."""
        page = QWidget()
        page.setObjectName("backing")
        column = QVBoxLayout(page)
        column.setContentsMargins(12, 4, 10, 8)
        column.setSpacing(0)
        for setting in SETTINGS:
            if setting.name in SECTIONS or not self.controls:
                section = _add_section(column, SECTIONS.get(setting.name, "General"))
            self.controls[setting.name] = control = Control(setting)
            label = QLabel(setting.label)
            label.setFixedWidth(112)
            label.setObjectName("dim")
            for widget in (label, control):
                widget.setToolTip(f"<p>{html.escape(setting.help)}</p>")
            section.addRow(label, control)
            control.entered.connect(self._entering(setting, dragging=False))
            control.dragged.connect(self._entering(setting, dragging=True))
            if isinstance(control.editor, QLineEdit):
                control.editor.returnPressed.connect(self.finished)
        column.addStretch()
        self.setWidget(page)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(260)
        document.changed.connect(self._refresh)
        self._refresh()

    def sizeHint(self) -> QSize:
        return QSize(310, 400)

    def _entering(self, setting: Setting, *, dragging: bool) -> Callable[[str], None]:
        def enter(text: str) -> None:
            try:
                value = setting.check(text) if text else getattr(_DEFAULTS, setting.name)
            except SettingsError as error:
                self.controls[setting.name].show_text(self._shown[setting.name])
                self._document.refused.emit(str(error))
                return
            self._waiting[setting.name] = value
            self._shown[setting.name] = text
            if not self._document.edit(dict(self._waiting), dragging=dragging):
                self._document.edit({setting.name: value}, dragging=dragging)

        return enter

    def _refresh(self) -> None:
        """Only what has changed is written, so that a field being typed in is left alone."""
        self._waiting.clear()
        texts = texts_of(self._document.settings)
        for name, control in self.controls.items():
            text = texts.get(name, "")
            if text != self._shown.get(name) or not control.editor.hasFocus():
                self._shown[name] = text
                control.show_text(text)


def _add_section(column: QVBoxLayout, title: str) -> QFormLayout:
    body = QWidget()
    form = QFormLayout(body)
    form.setContentsMargins(4, 0, 0, 6)
    form.setVerticalSpacing(4)

    def fold() -> None:
        body.setVisible(heading.isChecked())
        heading.setIcon(theme.icon("open" if heading.isChecked() else "shut"))

    heading = theme.button(title, "", fold, checkable=True)
    heading.setObjectName("section")
    heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    heading.setChecked(title in _OPEN_AT_FIRST)
    column.addWidget(heading)
    column.addWidget(body)
    fold()
    return form
