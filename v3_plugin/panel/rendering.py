"""A render with progress and a way to cancel it. It has an engine of its own, so the viewer stays live."""

import os
import threading

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QLabel, QProgressBar, QWidget

from v3_plugin.engine.client import Engine
from v3_plugin.engine.viewing import Subject, Viewing
from v3_plugin.errors import AbortedError, V3Error
from v3_plugin.panel import theme


class _Job(QObject):
    progressed = Signal(int, int)
    ended = Signal(str, bool)

    def __init__(self, engine: Engine, subject: Subject, destination: str) -> None:
        super().__init__()
        self._engine, self._cancelled = engine, False
        # Not a daemon, so that a program that ends meanwhile first lets the engine remove its partial files.
        self.worker = threading.Thread(target=self._run, args=(subject, destination), name="v3-render", daemon=False)

    def cancel(self) -> None:
        self._cancelled = True
        self._engine.abort()

    def _progress(self, done: int, total: int) -> None:
        if self._cancelled:  # It may have come before the request had left.
            self._engine.abort()
        self.progressed.emit(done, total)

    def _run(self, subject: Subject, destination: str) -> None:
        try:
            with self._engine:
                notes = Viewing(self._engine).render(subject, destination, self._progress)
            ending = " ".join([f"Wrote {destination}.", *notes]), False
        except AbortedError:
            ending = "The render was cancelled.", False
        except V3Error as error:
            ending = str(error), True
        self.ended.emit(*ending)


class RenderBar(QWidget):
    """In sight only during a render."""

    ended = Signal(str, bool)
    """What to tell the user, and whether it is a failure."""

    def __init__(self, executable: str | os.PathLike[str] | None) -> None:
        super().__init__()
        self._executable = executable
        self._job: _Job | None = None
        self.count, self.bar = QLabel(), QProgressBar()
        self.count.setObjectName("dim")
        self.bar.setTextVisible(False)
        self.bar.setFixedWidth(160)
        self.cancel_button = theme.button("Cancel", "Stop the render", self.cancel)
        self.setLayout(theme.row(self.count, self.bar, self.cancel_button, margins=(0, 0, 0, 0)))
        self.hide()

    @property
    def running(self) -> bool:
        return self._job is not None

    def start(self, subject: Subject, destination: str) -> None:
        self._job = job = _Job(Engine(self._executable), subject, destination)
        job.progressed.connect(self._show_progress, Qt.ConnectionType.QueuedConnection)
        job.ended.connect(self._end, Qt.ConnectionType.QueuedConnection)
        self.count.setText("Starting")
        self.bar.reset()
        self.cancel_button.setEnabled(True)
        self.show()
        job.worker.start()

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
            self.cancel_button.setEnabled(False)

    def _show_progress(self, done: int, total: int) -> None:
        self.count.setText(f"Rendering {done} of {total}")
        self.bar.setRange(0, total)
        self.bar.setValue(done)

    def _end(self, text: str, failed: bool) -> None:
        if self._job:
            self._job.worker.join()
        self._job = None
        self.hide()
        self.ended.emit(text, failed)
