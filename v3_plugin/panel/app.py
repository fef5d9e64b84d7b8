"""The panel in a window of its own."""

import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QMessageLogContext, QSize, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from v3_plugin.errors import V3Error
from v3_plugin.panel import theme
from v3_plugin.panel.widget import Panel
from v3_plugin.settings import Settings
from v3_plugin.staging import staged, writing

SIZE = QSize(1440, 960)
_LOOK_MILLISECONDS = 100


class Window(Panel):
    """Asks before it loses work."""

    def closeEvent(self, event: QCloseEvent) -> None:
        answers = QMessageBox.StandardButton
        if self.render_bar.running and QMessageBox.question(self, "V3", "Cancel the render?") != answers.Yes:
            event.ignore()
        elif self.document.settings != self.document.stored:
            choices = answers.Save | answers.Discard | answers.Cancel
            answer = QMessageBox.question(self, "V3", "Save the settings?", choices)
            event.setAccepted(answer == answers.Discard or (answer == answers.Save and self.files.ask_to_save()))


def run(path: str | None, settings: Settings, frame: float | None = None, screenshot: Path | None = None) -> None:
    """Returns once the window is closed, or has been saved as `screenshot`."""
    if screenshot and sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app, window = _application(quiet=bool(screenshot)), Window()
    window.setWindowTitle("V3")
    window.resize(SIZE if screenshot else SIZE.boundedTo(app.primaryScreen().availableSize() * 0.94))
    problems: list[str] = []
    try:
        if path:
            window.open(path, settings, frame=frame)
        else:
            window.set_settings(settings)
        window.show()
        window.setFocus()
        if not screenshot:
            _run_until(app, lambda: False)
            return
        window.settled.connect(problems.append)
        _run_until(app, lambda: bool(problems) and bool(problems[-1] or window.timeline.is_filled))
        _save(window, screenshot)
        if problems and problems[-1]:
            raise V3Error(problems[-1])
    finally:
        window.shutdown()


def _application(*, quiet: bool) -> QApplication:
    """Qt aborts the process if it cannot reach a display, so that is put in one line as it happens."""
    said: list[str] = []

    def hear(kind: QtMsgType, _: QMessageLogContext, text: str) -> None:
        said.append(text.partition("\n")[0].rstrip(". "))
        if kind == QtMsgType.QtFatalMsg:
            advice = "run it on a desktop with the libraries that docs/panel.md lists, or add --screenshot FILE"
            print(f"v3: The panel cannot open a window ({said[0]}); {advice}.", file=sys.stderr, flush=True)
            os._exit(1)

    qInstallMessageHandler(hear)
    app = QApplication(["v3"])
    if not quiet:
        qInstallMessageHandler(None)
    app.setStyle("Fusion")
    app.setPalette(theme.palette())
    return app


def _run_until(app: QApplication, is_done: Callable[[], bool]) -> None:
    """Or until the window is closed. Qt would swallow what a signal's handler raises, so that runs after its loop."""
    caught: list[int] = []
    stops = signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)
    handlers = {number: signal.getsignal(number) for number in stops if callable(signal.getsignal(number))}
    for number in handlers:
        signal.signal(number, lambda number, _: caught.append(number))
    timer = QTimer()
    timer.timeout.connect(lambda: app.exit() if caught or is_done() else None)
    timer.start(_LOOK_MILLISECONDS)
    app.exec()
    for number, handler in handlers.items():
        signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])


def _save(window: Window, path: Path) -> None:
    picture = QBuffer()
    window.grab().save(picture, path.suffix[1:], 90 if path.suffix.lower() != ".png" else -1)
    with writing(path), staged(path) as temporary:
        temporary.write_bytes(picture.data().data())
