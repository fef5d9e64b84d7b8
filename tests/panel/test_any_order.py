import random

import pytest
from PySide6.QtCore import QPointF

from v3_plugin.settings import Settings

KEYS = "Space J K L Left Shift+Right Alt+Right Up Down Home End I O Alt+X X F 1 W M C = - Ctrl+Z Ctrl+Shift+Z Delete"
TYPED = {
    "speed": ("-1", "0", "1:2,9:-1", "10000", ""),
    "input_speed": ("0.5", "2:1,8:0.1"),
    "frame_curve": ("5", "1:12,30:1"),
    "input_range": ("3-3", "2-10", "50-60", ""),
    "bad_frames": ("1", "5-6", "12", ""),
    "zoom": ("0.001", "4096", "1:1,5:3"),
    "size": ("1x1", "300x20", ""),
    "shutter": ("0", "1"),
    "matte_channel": ("R", "nothing", ""),
}


@pytest.mark.parametrize("seed", range(2))
def test_no_order_of_events_meets_a_bug_and_all_can_be_undone(hands, panel, seed):
    chance, problems = random.Random(seed), []

    def note(_, problem):
        problems.append(problem)

    def somewhere(widget):
        return QPointF(chance.uniform(1, widget.width() - 1), chance.uniform(1, widget.height() - 1))

    panel._link.failed.connect(note)
    for _ in range(150):
        widget = chance.choice([panel.viewer, panel.timeline, panel.speed_lane, panel.zoom_lane])
        name, roll = chance.choice(list(TYPED)), chance.random()
        if roll < 0.4:
            hands.keys(chance.choice(KEYS.split()))
        elif roll < 0.6:
            hands.drag(widget, somewhere(widget), somewhere(widget) * 1.5)
        elif roll < 0.7:
            hands.double_click(widget, somewhere(widget))
        elif roll < 0.8:
            hands.wheel(widget, somewhere(widget), chance.randint(-12, 12))
        else:
            hands.enter(name, chance.choice(TYPED[name]))
        hands.qtbot.wait(10)
    hands.keys("K")
    hands.until(lambda: panel.is_settled)
    panel._link.failed.disconnect(note)
    assert [problem for problem in problems if "bug" in problem] == []
    while panel.document.can_undo:
        hands.keys("Ctrl+Z")
    assert panel.settings() == Settings()
    assert hands.picture().size
