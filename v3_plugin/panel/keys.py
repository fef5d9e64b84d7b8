"""The keys of an editing program."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit

if TYPE_CHECKING:
    from v3_plugin.panel.widget import Panel

_REPEATING = ("Left", "Right", "+", "=", "-", "Ctrl+Z", "Ctrl+Shift+Z", "Ctrl+Y")


class Keys:
    """The panel passes on the key events that none of its controls has used."""

    def __init__(self, panel: "Panel") -> None:
        document, player, viewer, bar = panel.document, panel.player, panel.viewer, panel.view_bar
        self._focused = panel.focusWidget
        self._document, self._player, self._k_is_down = document, player, False
        self._actions: dict[str, Callable[[], object]] = {
            "Space": player.toggle,
            "J": lambda: self._shuttle(-1),
            "K": player.stop,
            "L": lambda: self._shuttle(1),
            "Left": lambda: player.step(-1),
            "Right": lambda: player.step(1),
            "Shift+Left": lambda: player.step(-10),
            "Shift+Right": lambda: player.step(10),
            "Alt+Left": lambda: player.step(-0.1),
            "Alt+Right": lambda: player.step(0.1),
            "Up": lambda: player.seek(panel.timeline.next_edit(-1)),
            "Down": lambda: player.seek(panel.timeline.next_edit(1)),
            "Home": lambda: player.seek(document.marked[0]),
            "End": lambda: player.seek(document.marked[1]),
            "I": lambda: document.mark_in(player.frame),
            "O": lambda: document.mark_out(player.frame),
            "Alt+X": lambda: document.edit({"frames": None}),
            "X": lambda: document.toggle_cut(round(document.source_time(player.frame))),
            "F": viewer.fit,
            "1": lambda: viewer.magnify(1),
            "W": bar.wipe.click,
            "M": bar.motion.click,
            "C": bar.confidence.click,
            "+": lambda: bar.step_exposure(1),
            "Shift++": lambda: bar.step_exposure(1),
            "=": lambda: bar.step_exposure(1),
            "-": lambda: bar.step_exposure(-1),
            "Ctrl+Z": document.undo,
            "Ctrl+Shift+Z": document.redo,
            "Ctrl+Y": document.redo,
            "Ctrl+O": panel.files.open_button.click,
            "Ctrl+S": panel.files.save_button.click,
            "Ctrl+R": panel.files.render_button.click,
        }

    def take(self, event: QKeyEvent) -> bool:
        """Returns whether the key is one of these. Accepting its `ShortcutOverride` keeps it from a host's menus."""
        if isinstance(self._focused(), QLineEdit) and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            return False
        modifiers = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        name = QKeySequence(event.key() | modifiers.value).toString()
        if name not in self._actions or not (self._document.time_map or name.startswith("Ctrl")):
            return False
        if event.type() == QEvent.Type.KeyPress and (not event.isAutoRepeat() or name.endswith(_REPEATING)):
            self._actions[name]()
        if name == "K" and not event.isAutoRepeat():
            self._k_is_down = event.type() == QEvent.Type.KeyPress
        return True

    def _shuttle(self, direction: int) -> None:
        if self._k_is_down:
            self._player.step(direction)
        else:
            self._player.shuttle(direction)
