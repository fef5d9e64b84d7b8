"""V3's timeline panel in a pane of Nuke 16 or later, editing the selected node. Only such a Nuke imports this."""

from __future__ import annotations

from functools import partial

import nuke
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget

from v3_nuke import exchange, inputs, node
from v3_nuke.outside import Problem, answering, ask, import_v3, recorded

import_v3()

import v3_answers  # noqa: E402

from v3_plugin.engine.knobs import lead, without_knobs  # noqa: E402
from v3_plugin.panel import theme  # noqa: E402
from v3_plugin.panel.widget import Panel  # noqa: E402
from v3_plugin.settings import Settings  # noqa: E402
from v3_plugin.settings_file import from_json, to_json  # noqa: E402

_LOOK_MILLISECONDS = 250
_in_nuke = answering(partial(v3_answers.reply, in_nuke=True))


class Dock(QWidget):
    """Nuke announces neither an undo nor an edit in the curve editor, so the node is looked at while this is seen."""

    def __init__(self) -> None:
        super().__init__()
        self.panel, self.notes = Panel(self, engine=recorded("engine"), hosted=True), theme.Line()
        self.setPalette(theme.palette())
        self.setAutoFillBackground(True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.panel, 1)
        layout.addLayout(theme.row(self.notes, margins=(12, 0, 14, 6)))
        layout.setSpacing(0)
        self._name = ""  # Not the node itself, which may be deleted.
        self._seen: object = None
        self._subject: tuple[str, str] | None = None
        self._nodes_settings = ""
        self._agreed = Settings()
        self.panel.settings_changed.connect(self._edit)
        self._timer = QTimer(self)
        self._timer.timeout.connect(lambda: self.isVisible() and self.look())
        self._timer.start(_LOOK_MILLISECONDS)
        # Nuke deletes a closed pane's widgets without a word to them.
        panel = self.panel
        self.destroyed.connect(lambda: panel.shutdown())
        QApplication.instance().aboutToQuit.connect(self.panel.shutdown)
        self.look()

    def updateValue(self) -> None:
        """Nuke calls this on every custom knob's widget."""

    def look(self) -> None:
        """Follow the selection, and the node. The last V3 node stays while others are selected."""
        if self.panel.document.dragging:
            return
        self._name = next((one.fullName() for one in nuke.selectedNodes() if node.is_v3(one)), self._name)
        group = self._group()
        file = group and inputs.upstream(group.input(0))
        seen = (self._name, file, _state(group)) if group else ()
        if seen == self._seen:
            return
        self._seen = seen
        try:
            if not group:
                raise Problem("Select a V3 node.")
            if not file:
                raise Problem(f"{group.name()} has no Read upstream, and the panel shows only files.")
            if not group["use_input_range"].value():
                raise Problem(f"Open {group.name()} once, to fill in its Input Range.")
            self._show(group, file.path)
        except Problem as problem:
            self._subject = None
            self.panel.clear(str(problem))
            self.notes.say("")

    def _group(self) -> nuke.Group | None:
        found = nuke.toNode(f"root.{self._name}") if self._name else None
        return found if found and node.is_v3(found) else None

    def _read(self, group: nuke.Group) -> tuple[dict[str, object], str]:
        knobs, notes = exchange.describe(group)
        self.notes.say(" ".join(notes), theme.ACCENT)
        return knobs, ask("settings_text", knobs=knobs, curves=exchange.curves(group))

    @_in_nuke
    def _show(self, group: nuke.Group, path: str) -> None:
        knobs, text = self._read(group)
        if (self._name, path) != self._subject:
            self._subject = self._name, path
            self.panel.open(path, from_json(text), caption=group.name(), frame=nuke.frame() - lead(knobs))
        elif text != self._nodes_settings:
            kept = {one.name: getattr(self.panel.settings(), one.name) for one in without_knobs(knobs)}
            self.panel.set_settings(from_json(text).overridden(kept))
        self._nodes_settings, self._agreed = text, self.panel.settings()

    @_in_nuke
    def _edit(self, settings: Settings) -> None:
        """Only what was changed is written, so that the node's other eases and expressions stay."""
        group = self._group()
        if not (self._subject and group and group.input(0)):
            return
        try:
            notes = node.take_settings(group, to_json(settings), since=to_json(self._agreed))
            self._agreed = settings
            self._nodes_settings = self._read(group)[1]
        except Problem as problem:
            self.panel.say(str(problem), failed=True)
        else:
            self.panel.say(" ".join(notes))


def _state(group: nuke.Group) -> object:
    """Changes whenever the node's settings may have. It is far quicker to get than they are."""
    knobs = group.knobs()
    ends = [knobs[f"frames_{end}"].value() for end in ("first", "last")]
    return (
        [knob.toScript() for name, knob in knobs.items() if name not in ("xpos", "ypos", "selected")],
        [knob.getValueAt(frame) for knob in knobs.values() if knob.hasExpression() for frame in ends],
        [inputs.upstream(inputs.connected(group, clip)) for clip in ("Motion", "Matte", "Vectors")],
    )
