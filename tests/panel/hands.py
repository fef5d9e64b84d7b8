"""What a user does to the panel, as real events, and footage whose pictures are known."""

import cv2
import numpy as np
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QContextMenuEvent, QDragEnterEvent, QDropEvent, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu

from v3_plugin.settings import Settings

WIDTH, HEIGHT, PAN = 128, 72, 4
PATIENCE = 120_000
LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def write_shot(folder, size=(WIDTH, HEIGHT), count=12, cut=9):
    width, height = size
    noise = np.random.default_rng(1).random((2, height, width + PAN * count, 3), np.float32)
    scenes = [cv2.normalize(cv2.GaussianBlur(one, (0, 0), 2), None, 20, 235, cv2.NORM_MINMAX) for one in noise]
    for frame in range(1, count + 1):
        picture = scenes[frame >= cut][:, PAN * (frame - 1) :][:, :width]
        cv2.imwrite(str(folder / f"pan.{frame:04}.png"), picture.astype(np.uint8))
    return str(folder / "pan.####.png")


def read(pattern, frame):
    """Blue, green and red, as the screen's words have them."""
    return cv2.imread(str(pattern).replace("####", f"{frame:04}")).astype(int)


class Hands:
    def __init__(self, qtbot, panel):
        self.qtbot, self.panel = qtbot, panel

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def open(self, path, **settings):
        with self.qtbot.waitSignal(self.panel.settled, timeout=PATIENCE):
            self.panel.open(path, Settings(**settings))

    def picture(self):
        """The finished picture of what the panel last asked for."""
        viewer = self.panel.viewer
        self.until(lambda: self.panel.is_settled)
        assert not viewer.message
        shown = viewer.shown
        return np.frombuffer(shown.pixels, np.uint8).reshape(shown.height, shown.width, 4)[..., :3].astype(int)

    def screen(self):
        """What the viewer has painted."""
        image = self.panel.viewer.grab().toImage()
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)

    def keys(self, *names):
        for name in names:
            key = QKeySequence(name)[0]
            QTest.keyClick(self.panel.focusWidget(), key.key(), key.keyboardModifiers())

    def click(self, widget, point=None):
        QTest.mouseClick(widget, LEFT, PLAIN, point.toPoint() if point else widget.rect().center())

    def double_click(self, widget, point):
        QTest.mouseDClick(widget, LEFT, PLAIN, point.toPoint())

    def drag(self, widget, *points):
        QTest.mousePress(widget, LEFT, PLAIN, points[0].toPoint())
        for point in points[1:]:
            QTest.mouseMove(widget, point.toPoint())
        QTest.mouseRelease(widget, LEFT, PLAIN, points[-1].toPoint())

    def wheel(self, widget, point, notches):
        turn, phase = QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(
            point, widget.mapToGlobal(point), QPoint(), turn, Qt.MouseButton.NoButton, PLAIN, phase, False
        )
        QApplication.sendEvent(widget, event)

    def choose(self, widget, point, label):
        """From the menu that the right button brings up."""
        place = point.toPoint()
        QApplication.sendEvent(
            widget, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place, widget.mapToGlobal(place))
        )
        (menu,) = (menu for menu in widget.findChildren(QMenu) if menu.isVisible())
        (action,) = (action for action in menu.actions() if action.text() == label)
        QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(action).center())

    def enter(self, name, text):
        editor = self.panel.form.controls[name].editor
        editor.selectAll()
        QTest.keyClick(editor, Qt.Key.Key_Delete)
        QTest.keyClicks(editor, text)
        QTest.keyClick(editor, Qt.Key.Key_Return)

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
        QApplication.sendEvent(self.panel, QDragEnterEvent(QPoint(9, 9), actions, data, LEFT, PLAIN))
        QApplication.sendEvent(self.panel, event := QDropEvent(QPointF(9, 9), actions, data, LEFT, PLAIN))
        return event.dropAction()

    def through_dialog(self, button, path):
        """Press a button, and type a name into the file dialog that it opens."""

        def answer():
            dialog = QApplication.activeModalWidget()
            name = dialog.findChild(QLineEdit, "fileNameEdit")
            name.setText(str(path))
            QTest.keyClick(name, Qt.Key.Key_Return)

        QTimer.singleShot(0, answer)
        self.click(button)
        self.panel.activateWindow()

    def on_timeline(self, frame, y=40):
        return QPointF(self.panel.timeline.x_of(frame), y)
