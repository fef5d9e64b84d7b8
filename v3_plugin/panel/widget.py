"""The panel: one widget, for a window of its own or a host's dock."""

import os
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QLabel, QSplitter, QVBoxLayout, QWidget

from v3_plugin.declaration import Kind
from v3_plugin.engine.viewing import Holdings, Shown, Survey, Wish
from v3_plugin.panel import theme
from v3_plugin.panel.bars import Transport, ViewBar
from v3_plugin.panel.curves import CurveLane
from v3_plugin.panel.document import Document
from v3_plugin.panel.files import FileBar
from v3_plugin.panel.form import Form, with_labels
from v3_plugin.panel.keys import Keys
from v3_plugin.panel.lane import Axis
from v3_plugin.panel.link import Link, Order, Thumbnail
from v3_plugin.panel.player import Player
from v3_plugin.panel.rendering import RenderBar
from v3_plugin.panel.timeline import Timeline
from v3_plugin.panel.viewer import Viewer
from v3_plugin.settings import SETTINGS, Settings

_TIMING = tuple(setting.name for setting in SETTINGS if setting.group == "timing")
_PATIENCE_MILLISECONDS = 100
_JUMP_PIXELS = 40
"""One move of the playhead this far along the timeline is no part of a smooth drag."""
_OF_ONE_SHOT = (
    *(setting.name for setting in SETTINGS if setting.kind in (Kind.RANGE, Kind.FRAMES)),
    *("matte", "matte_channel", "vectors", "input_fps", "input_space", "input_matrix", "input_levels"),
)


class Panel(QWidget):
    """A host needs only `open`, `path`, `settings`, `set_settings`, `settings_changed`, `seek` and `shutdown`."""

    settings_changed = Signal(object)
    """The user changed the settings, to these. A drag reports once, at its end."""
    settled = Signal(str)
    """The viewer has the finished picture of what was last asked for, or else shows this problem."""

    def __init__(
        self, parent: QWidget | None = None, *, engine: str | os.PathLike[str] | None = None, hosted: bool = False
    ) -> None:
        """`engine` is the path of `v3-engine`, which a host's own Python must give.

        A `hosted` panel shows only the shots that its host opens.
        """
        super().__init__(parent)
        self.document = document = Document(self)
        self.player, self._axis = Player(document), Axis()
        document.changed.connect(self._fit_axis)
        self.viewer, self.files, self.form = Viewer(), FileBar(document), Form(document)
        self.view_bar, self.transport = ViewBar(self.viewer), Transport(document, self.player)
        self.timeline = Timeline(document, self.player, self._axis)
        self.speed_lane = CurveLane(document, self.player, self._axis, _TIMING, theme.ACCENT)
        self.zoom_lane = CurveLane(document, self.player, self._axis, ("zoom",), theme.BLUE)
        self.status, self.stage, self.render_bar = theme.Line(), QLabel(), RenderBar(engine)
        self._keys, self._link = Keys(self), Link(engine)
        self._order: Order | None = None
        self._answered: Order | None = None
        self._cached_for: Order | None = None
        self._caption, self._has_jumped = "", False
        self._start: float | None = None
        self._waiting = QTimer(self)
        self._waiting.setSingleShot(True)
        self.files.open_button.setEnabled(not hosted)
        self.files.open_button.setHidden(hosted)
        self._lay_out()
        self._connect()

    def open(
        self,
        path: str | os.PathLike[str],
        settings: Settings | None = None,
        *,
        caption: str = "",
        frame: float | None = None,
    ) -> None:
        """Show a movie or sequence, read afresh. `caption` goes before its name, as a node's name might."""
        self._caption, self._start = caption, frame
        self.document.open(str(Path(path).absolute()), settings or Settings())
        self.files.title.say("   ".join(filter(None, [caption, self.path])))
        self.timeline.forget_thumbnails()
        self.viewer.fit()
        self.viewer.say("Opening…")
        self.say("")

    def clear(self, message: str) -> None:
        """Show no shot, and say why."""
        self.document.open("", Settings())
        self.files.title.say("")
        self.viewer.say(message)
        self.stage.clear()

    @property
    def path(self) -> str:
        return self.document.path

    @property
    def is_settled(self) -> bool:
        return self._answered is self._order

    @property
    def is_idle(self) -> bool:
        """Whether the engine has cached all that it will round the playhead."""
        return self._cached_for is self._order

    def settings(self) -> Settings:
        return self.document.settings

    def set_settings(self, settings: Settings) -> None:
        """`settings_changed` does not report this. Settings that the panel already has leave its undo as it is."""
        if settings != self.document.settings and not self.document.dragging:
            self.document.reset(settings)

    def seek(self, frame: float) -> None:
        self._start = frame
        self.player.seek(frame)

    def render_to(self, destination: str) -> None:
        self.say("")
        self.files.set_rendering(True)
        self.render_bar.start(self.document.subject, destination)

    def say(self, text: str, failed: bool = False) -> None:
        self.status.say(with_labels(text), theme.ALARM if failed else theme.DIM)

    def shutdown(self) -> None:
        """Cancel any render, and stop the engine. The panel is of no further use."""
        self.player.stop()
        self.render_bar.cancel()
        self._link.close()

    def _lay_out(self) -> None:
        self.setObjectName("backing")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet(theme.STYLE)
        self.setAcceptDrops(True)
        self.setFocusProxy(self.viewer)
        self.stage.setObjectName("dim")
        above = _split(Qt.Orientation.Horizontal, _column(self.view_bar, self.viewer), self.form)
        below = _column(self.transport, self.timeline, self.speed_lane, self.zoom_lane)
        footer = QWidget()
        footer.setLayout(layout := theme.row(self.status, self.render_bar, self.stage, margins=(12, 0, 14, 0)))
        footer.setFixedHeight(28)
        layout.setStretchFactor(self.status, 1)
        body = _split(Qt.Orientation.Vertical, above, below)
        _column(self.files, body, footer, into=self)

    def _connect(self) -> None:
        document, link = self.document, self._link
        for signal in (document.changed, self.player.moved, self.viewer.reframed, self.view_bar.changed):
            signal.connect(self._ask)
        document.edited.connect(self._report_edit)
        document.refused.connect(lambda text: self.say(text, True))
        self.player.moved.connect(lambda: self._axis.reveal(self.player.frame))
        self.form.finished.connect(self.viewer.setFocus)
        self.viewer.centred.connect(lambda x, y: document.center_on(x, y, self.player.frame))
        self._waiting.timeout.connect(self._show_waiting)
        self.timeline.thumbnails_wanted.connect(link.want_thumbnails)
        self.files.shot_chosen.connect(self._open_another)
        self.files.destination_chosen.connect(self.render_to)
        self.files.said.connect(self.say)
        self.render_bar.ended.connect(self._end_render)
        for signal, slot in (
            (link.surveyed, self._take_survey),
            (link.shown, self._take_picture),
            (link.failed, self._take_problem),
            (link.held, self._take_holdings),
            (link.thumbnailed, self._take_thumbnail),
        ):
            signal.connect(slot, Qt.ConnectionType.QueuedConnection)

    def _fit_axis(self) -> None:
        self._axis.cover(self.document.extent)

    def _ask(self) -> None:
        document, viewer, bar, wish = self.document, self.viewer, self.view_bar, None
        if document.survey:
            viewer.set_format(document.output_size, document.output_aspect)
            bar.show_magnification()
            self.timeline.set_look(bar.look)
            overlays = viewer.wiped_columns(), bar.motion.isChecked(), bar.confidence.isChecked()
            direction = min(max(self.player.pace, -1), 1)
            wish = Wish(self.player.frame, viewer.viewport(), bar.look, *overlays, direction)
        if document.path:
            last, self._order = self._order, self._link.want(Order(document.subject, wish))
            if wish and last and last.wish and not wish.direction:
                moved = abs(self.timeline.x_of(wish.frame) - self.timeline.x_of(last.wish.frame))
                self._has_jumped |= moved > _JUMP_PIXELS
            if wish and self._order is not last and not self._waiting.isActive():
                self._waiting.start(_PATIENCE_MILLISECONDS)

    def _show_waiting(self) -> None:
        """After a jump, the nearest thumbnail is shown meanwhile, if it is nearer than the last picture."""
        self.stage.setText("Reading…")
        document, last, time = self.document, self.viewer.wish, self.document.source_time(self.player.frame)
        if self._has_jumped and last and document.time_map and (near := self.timeline.thumbnail_near(time)):
            frame, image = near
            if abs(frame - time) + 1 < abs(document.source_time(last.frame) - time):
                place = document.source_place(self.player.frame)
                self.viewer.make_do(image, place, f"Thumbnail of source frame {frame}")

    def _is_of_this_shot(self, order: Order) -> bool:
        return order.subject.opening == self.document.subject.opening

    def _take_survey(self, order: Order, survey: Survey) -> None:
        if self._is_of_this_shot(order) and survey != self.document.survey:
            is_first = self.document.survey is None
            self.view_bar.suit(survey)
            self.timeline.forget_thumbnails()
            self.document.set_survey(survey)
            self.files.title.say("   ".join(filter(None, [self._caption, survey.name])))
            self.say(" ".join(survey.notes))
            if is_first:
                self.player.seek(self.document.marked[0] if self._start is None else self._start)

    def _take_picture(self, order: Order, shown: Shown) -> None:
        if self._is_of_this_shot(order) and order.wish and (survey := self.document.survey):
            self.viewer.present(order.wish, shown)
            finished = shown.stage == "sharp"
            self.stage.setText(f"{'Final' if finished else 'Draft'} on {survey.device.upper()}")
            self._waiting.stop()
            self._has_jumped = False
            if order.wish.frame == self.player.frame:
                self.player.picture_arrived(shown.stage != "cold")
            if finished and order is self._order:
                self._settle(order, "")

    def _take_problem(self, order: Order, problem: str) -> None:
        if self._is_of_this_shot(order):
            self.viewer.say(with_labels(problem), keep_picture=self.viewer.wish is order.wish)
            self._waiting.stop()
            self.stage.clear()
            if order is self._order:
                self.player.picture_arrived(False)
                self._settle(order, problem)

    def _settle(self, order: Order, problem: str) -> None:
        self._answered = order
        self.settled.emit(problem)

    def _take_holdings(self, order: Order, holdings: Holdings, busy: bool) -> None:
        self._cached_for = None if busy else order
        if self._is_of_this_shot(order):
            self.document.set_holdings(holdings)

    def _take_thumbnail(self, order: Order, wanted: Thumbnail, shown: Shown | None) -> None:
        if self._is_of_this_shot(order):
            self.timeline.add_thumbnail(wanted, shown)

    def _report_edit(self) -> None:
        self.say("")
        self.settings_changed.emit(self.document.settings)

    def _end_render(self, text: str, failed: bool) -> None:
        self.files.set_rendering(False)
        self.say(text, failed)

    def _open_another(self, path: str) -> None:
        """Settings stay for another take, but for those about the last one's files. Undo brings those back."""
        had_shot, stored = bool(self.path), self.document.stored
        self.open(path, self.document.settings, caption=self._caption)
        self.document.stored = stored
        if had_shot:
            self.document.edit({name: getattr(Settings(), name) for name in _OF_ONE_SHOT})

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and self._keys.take(event):
            event.accept()
            return True
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # After a move, a file manager would delete the plate.
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        saved = [path for path in paths if path.lower().endswith(".json")]
        if (shots := [path for path in paths if path not in saved]) and self.files.open_button.isEnabled():
            self._open_another(shots[0])
        if saved:
            self.files.load(saved[0])
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()


def _column(*widgets: QWidget, into: QWidget | None = None) -> QWidget:
    """The first keeps its height, and so does any other that has a fixed one."""
    holder = into or QWidget()
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for widget in widgets:
        layout.addWidget(widget, widget is not widgets[0])
    return holder


def _split(orientation: Qt.Orientation, growing: QWidget, other: QWidget) -> QSplitter:
    splitter = QSplitter(orientation)
    splitter.setHandleWidth(2)
    splitter.addWidget(growing)
    splitter.addWidget(other)
    splitter.setStretchFactor(0, 1)
    splitter.setCollapsible(0, False)
    return splitter
