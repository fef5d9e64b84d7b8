"""The top row: which shot is shown, and the commands that read and write files."""

import glob
import re
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from v3_plugin.errors import V3Error
from v3_plugin.panel import theme
from v3_plugin.panel.document import Document
from v3_plugin.settings_file import load_settings, save_settings

_SETTINGS_FILES = "V3 settings (*.json)"


class FileBar(QWidget):
    shot_chosen = Signal(str)
    destination_chosen = Signal(str)
    said = Signal(str, bool)
    """What to tell the user, and whether it is a failure."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._rendering = document, False
        self.title = theme.Line(theme.TEXT, Qt.TextElideMode.ElideMiddle)
        self.open_button = theme.button("Open…", "Open a movie, or any frame of a sequence (Ctrl+O)", self._choose_shot)
        self.undo_button = theme.button("Undo", "Undo (Ctrl+Z)", document.undo)
        self.redo_button = theme.button("Redo", "Redo (Ctrl+Shift+Z)", document.redo)
        self.load_button = theme.button("Load…", "Load settings", self._choose_settings)
        self.save_button = theme.button("Save…", "Save settings for `v3 render` or Nuke (Ctrl+S)", self.ask_to_save)
        self.render_button = theme.button("Render…", "Render from in to out (Ctrl+R)", self._choose_destination)
        self.render_button.setObjectName("main")
        buttons = self.undo_button, self.redo_button, self.load_button, self.save_button, self.render_button
        layout = theme.row(self.open_button, self.title, *buttons, margins=(6, 6, 8, 6))
        layout.setStretchFactor(self.title, 1)
        self.setLayout(layout)
        document.changed.connect(self._enable)
        self._enable()

    def set_rendering(self, rendering: bool) -> None:
        self._rendering = rendering
        self._enable()

    def load(self, path: str) -> None:
        try:
            self._document.commit(load_settings(path))
        except V3Error as error:
            self.said.emit(str(error), True)
        else:
            self._document.stored = self._document.settings
            self.said.emit(f"Loaded {path}.", False)

    def save(self, path: str) -> bool:
        try:
            save_settings(path, self._document.settings)
        except V3Error as error:
            self.said.emit(str(error), True)
            return False
        self._document.stored = self._document.settings
        self.said.emit(f"Saved {path}.", False)
        return True

    def ask_to_save(self) -> bool:
        """Returns whether the settings were saved."""
        path = self._ask_for_name("Save settings", "v3.json", _SETTINGS_FILES)
        return bool(path) and self.save(path)

    def _enable(self) -> None:
        self.undo_button.setEnabled(self._document.can_undo)
        self.redo_button.setEnabled(self._document.can_redo)
        self.render_button.setEnabled(bool(self._document.survey) and not self._rendering)

    def _folder(self) -> str:
        return str(Path(self._document.path).parent)

    def _ask_for_name(self, title: str, suggestion: str, kinds: str = "") -> str:
        dialog = QFileDialog(self, title, self._folder(), kinds)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(Path(suggestion).suffix[1:])
        dialog.selectFile(suggestion)
        chosen = dialog.selectedFiles()[0] if dialog.exec() else ""
        dialog.deleteLater()
        return chosen

    def _choose_shot(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a movie, or any frame of a sequence", self._folder())[0]:
            self.shot_chosen.emit(path)

    def _choose_settings(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Load settings", self._folder(), _SETTINGS_FILES)[0]:
            self.load(path)

    def _choose_destination(self) -> None:
        assert self._document.survey
        title = "Render to a movie (slow.mov) or a sequence (slow.####.exr)"
        if (path := self._ask_for_name(title, self._document.survey.render_name)) and self._may_replace(Path(path)):
            self.destination_chosen.emit(path)

    def _may_replace(self, path: Path) -> bool:
        """The dialog has asked about a file of that very name, but knows nothing of patterns."""
        frames, numbered = re.subn(r"#+|%\d*d", "*", glob.escape(path.name))
        if not numbered or not any(path.parent.glob(frames)):
            return True
        box = QMessageBox(QMessageBox.Icon.Question, "V3", f"Replace the frames of {path.name}?", parent=self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setStandardButtons(QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.No)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return box.exec() == QMessageBox.StandardButton.Yes
