"""From a mouse event to the painted picture, in the real panel with a 1280x720 viewer. Prints a Markdown table.

The hand makes 60 events a second. An event is answered by the first painted picture that the engine made for it or for
a later one; moving the last picture meanwhile does not count. Without a display the window is offscreen.
"""

import argparse
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import OpenImageIO as oiio
from PySide6.QtCore import QEventLoop, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from v3_plugin.panel.widget import Panel
from v3_plugin.settings import Settings

SIZES = {"1080p": (1920, 1080), "4K": (3840, 2160)}
VIEWPORT = 1280, 720
EVENT_SECONDS = 1 / 60
FRAMES, LONG_FRAMES = 8, 2000


def write_shots(folder: Path, size: tuple[int, int]) -> tuple[Path, Path]:
    """A grainy pan as half-float ZIP EXR, and a long shot that plays those files back and forth."""
    (width, height), random = size, np.random.default_rng(0)
    scene = cv2.resize(random.random((height // 24, width // 22, 3), np.float32) ** 2, (width + 8 * FRAMES, height))
    for frame in range(FRAMES):
        grain = 1 + 0.02 * random.standard_normal((height, width, 3), np.float32)
        image = oiio.ImageBuf(scene[:, 7 * frame :][:, :width] * grain)
        image.write(str(folder / f"short.{frame:04}.exr"), oiio.HALF)
    for frame in range(LONG_FRAMES):
        played = abs((frame + FRAMES - 1) % (2 * FRAMES - 2) - FRAMES + 1)
        (folder / f"long.{frame:04}.exr").hardlink_to(folder / f"short.{played:04}.exr")
    return folder / "short.####.exr", folder / "long.####.exr"


def wait(condition: Callable[[], object]) -> None:
    loop, timer = QEventLoop(), QTimer()
    timer.timeout.connect(lambda: loop.quit() if condition() else None)
    timer.start(5)
    loop.exec()


def pause(seconds: float) -> None:
    end = time.perf_counter() + seconds
    wait(lambda: time.perf_counter() > end)


class Bench:
    def __init__(self, device: str) -> None:
        self.panel, self.settings = Panel(), Settings(speed="1/4", device=device)
        self.viewer = self.panel.viewer
        self.viewer.setFixedSize(*VIEWPORT)
        self.panel.show()
        self.paints: list[tuple[float, object, str]] = []
        self.stood_in = math.inf
        self._last: object = None
        self.viewer.painted.connect(self._note_paint)

    def _note_paint(self) -> None:
        wish, shown = self.viewer.wish, self.viewer.shown
        if self.viewer.stand_in:
            self.stood_in = min(self.stood_in, time.perf_counter())
        if wish and shown and shown is not self._last:
            self._last = shown
            self.paints.append((time.perf_counter(), (wish.frame, wish.viewport), shown.stage))

    def asked(self) -> object:
        return self.panel.player.frame, self.viewer.viewport()

    def open(self, path: Path) -> None:
        self.panel.open(path, self.settings)
        wait(lambda: self.panel.is_settled)

    def place(self, frame: float) -> QPoint:
        return QPoint(round(self.panel.timeline.x_of(frame)), 40)

    def wheel(self, eighths: int) -> None:
        point, none = QPointF(500, 300), Qt.KeyboardModifier.NoModifier
        turn, phase = QPoint(0, eighths), Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(point, point, QPoint(), turn, Qt.MouseButton.NoButton, none, phase, False)
        QApplication.sendEvent(self.viewer, event)

    def single(self, act: Callable[[], object], *, sharp: bool) -> float:
        """Seconds from one event to its first picture, or to its finished one."""
        self.paints.clear()
        start = time.perf_counter()
        act()
        asked = self.asked()

        def answers() -> list[float]:
            return [at for at, shown, stage in self.paints if shown == asked and (stage == "sharp" or not sharp)]

        wait(answers)
        return answers()[0] - start

    def gesture(self, act: Callable[[int], object], count: int) -> str:
        """Pictures a second, and the median and 95th percentile of the events' waits."""
        events: list[tuple[float, object]] = []
        self.paints.clear()
        start, timer = time.perf_counter(), QTimer()

        def tick() -> None:
            # Timed from when it was due, so that an interface that is busy cannot hide its delay.
            while len(events) < count and (due := start + len(events) * EVENT_SECONDS) <= time.perf_counter():
                act(len(events))
                events.append((due, self.asked()))

        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(tick)
        timer.start(2)
        wait(lambda: len(events) == count and self.paints and self.paints[-1][1] == events[-1][1])
        waits: list[float] = []
        for at, shown, _ in self.paints:
            answered = [number for number, (due, asked) in enumerate(events) if asked == shown and due < at]
            waits += [at - due for due, _ in events[len(waits) : max(answered, default=-1) + 1]]
        middle, slow = 1000 * np.quantile(waits, (0.5, 0.95))
        return f"{len(self.paints) / (self.paints[-1][0] - start):.0f} a second; {middle:.0f}, {slow:.0f} ms"

    def scrub(self, count: int) -> str:
        timeline, left = self.panel.timeline, Qt.MouseButton.LeftButton
        start, end = self.place(0).x(), self.place(4 * FRAMES - 4).x()
        QTest.mousePress(timeline, left, pos=self.place(0))
        span = end - start
        result = self.gesture(
            lambda n: QTest.mouseMove(timeline, QPoint(end - abs((7 * n + 7) % (2 * span) - span), 40)), count
        )
        QTest.mouseRelease(timeline, left)
        return result


def measure(name: str, device: str, count: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        short, long = write_shots(Path(folder), SIZES[name])
        bench = Bench(device)
        panel = bench.panel
        try:
            bench.open(short)
            panel.seek(13.5)
            wait(lambda: panel.is_settled)
            notches = math.log2(2 / bench.viewer.magnification) * 4
            sharp = bench.single(lambda: bench.wheel(round(120 * notches)), sharp=True)
            wait(lambda: panel.is_idle)
            zoomed = bench.scrub(count)
            bench.viewer.fit()
            wait(lambda: panel.is_idle)
            fitted = bench.scrub(count)
            panel.seek(13.5)
            wait(lambda: panel.is_idle)
            wheeled = bench.gesture(lambda n: bench.wheel(-29 if n // 60 % 2 else 30), count)

            bench.open(long)
            jumps, anything = [], []
            for frame in range(700, 4 * LONG_FRAMES, 800):
                pause(1)  # The engine is busy caching round the last one.
                click = partial(QTest.mouseClick, panel.timeline, Qt.MouseButton.LeftButton, pos=bench.place(frame))
                bench.stood_in, start = math.inf, time.perf_counter()
                jumps.append(bench.single(click, sharp=False))
                anything.append(min(jumps[-1], bench.stood_in - start))
        finally:
            panel.shutdown()
    waits = (f"{1000 * np.median(seconds):.0f}, {1000 * max(seconds):.0f} ms" for seconds in (jumps, anything))
    return [fitted, zoomed, wheeled, *waits, f"{sharp:.1f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--events", type=int, default=300)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    if not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys() and sys.platform == "linux":
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app = QApplication([])
    columns = [measure(name, arguments.device, arguments.events) for name in arguments.sizes]
    rows = (
        "Scrubbing a cached shot, fitted: pictures; median, 95% wait",
        "The same at 200%",
        "Wheeling from fitted to 13 times that, and back",
        "A jump to an uncached frame: median, worst of 10",
        "The same, counting a thumbnail that is shown meanwhile",
        "The first sharp zoom, to 200%, straight after opening",
    )
    print(f"Half-float ZIP EXR at 1/4 speed, {os.cpu_count()} cores, Qt on {app.platformName()}.\n")
    print(f"| | {' | '.join(arguments.sizes)} |\n|---|{'---|' * len(columns)}")
    for row, *cells in zip(rows, *columns, strict=True):
        print(f"| {row} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
