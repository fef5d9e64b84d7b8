import threading

import numpy as np
import pytest
from panel.hands import write_shot

from v3_plugin.engine import warming
from v3_plugin.engine.chores import Chores
from v3_plugin.engine.showing import Showing
from v3_plugin.engine.stage import Plate, Stage
from v3_plugin.engine.viewing import Look, Subject, Wish
from v3_plugin.media import colour
from v3_plugin.settings import Settings
from v3_plugin.view import View

SIZE = 640, 360


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    path = write_shot(tmp_path_factory.mktemp("long"), SIZE, count=40, cut=99)
    return Subject(path, Settings(detail=0, quality="draft", device="cpu"))


def showing_of(stage, subject, frame):
    display, views = next(iter(colour.displays(stage.plate.space).items()))
    return Showing(stage, subject.settings, Wish(frame, View(320, 180, step_x=2, step_y=2), Look(display, views[0])))


def test_a_long_shot_is_cached_round_the_playhead_within_the_budget(subject):
    budget = 140 * 2**20
    stage = Stage(plate := Plate(subject, budget), subject)
    showing, out = showing_of(stage, subject, 20.5), np.empty((180, 320), np.uint32)
    assert showing.at_once(out)[0] == "cold"
    list(warming.for_idling(showing))
    holdings = stage.holdings()
    assert {19, 20, 21, 22} <= holdings.analysed < set(range(1, 41))
    assert plate.cache.used + plate.proxies.used <= budget

    plate.footage.read = None  # Neither scrubbing nor idling again may read a file.
    assert showing_of(stage, subject, 21.25).at_once(out)[0] == "draft"
    list(warming.for_idling(showing))
    assert stage.holdings() == holdings
    stage.close()


def test_only_what_a_setting_affects_is_opened_again(subject):
    stage = Stage(plate := Plate(subject, 2**26), subject)
    changes = {"speed": 2}, {"cuts": "5"}, {"bad_frames": "5"}
    others = [subject._replace(settings=subject.settings.overridden(change)) for change in changes]
    kept = [(plate.suits(other), stage.suits(other)) for other in (*others, subject._replace(opening=1))]
    assert kept == [(True, True), (True, False), (False, False), (False, False)]
    stage.close()


def test_a_new_plan_replaces_the_old_after_one_step():
    chores, done, started, replaced, finished = Chores(), [], *(threading.Event() for _ in range(3))

    def old():
        started.set()
        replaced.wait()
        yield done.append("first")
        yield done.append("second")

    def new():
        yield done.append("new")
        finished.set()

    chores.plan(old())
    assert started.wait(10)
    chores.plan(new())
    chores.add(lambda: done.append("errand"))
    replaced.set()
    assert finished.wait(10)
    assert done == ["first", "errand", "new"]
