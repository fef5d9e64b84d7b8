import threading
from itertools import chain

import numpy as np
import pytest
from panel.hands import write_shot
from small_paper import loud_network

from v3_plugin.engine import warming
from v3_plugin.engine.chores import Chores
from v3_plugin.engine.giving_way import unless
from v3_plugin.engine.showing import Showing
from v3_plugin.engine.stage import Plate, Stage
from v3_plugin.engine.viewing import Look, Subject, Wish
from v3_plugin.errors import AbortedError
from v3_plugin.field import network, refiner
from v3_plugin.kernels.device import open_gpu
from v3_plugin.media import colour
from v3_plugin.settings import Settings
from v3_plugin.shot.paper_latents import PaperLatents
from v3_plugin.view import View

SIZE = 672, 378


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
    assert plate.cache.used + plate.proxies.used <= budget and stage.final.shot.is_analysed(19)

    plate.footage.read = None  # Neither scrubbing nor idling again may read a file.
    assert showing_of(stage, subject, 21.25).at_once(out)[0] == "draft"
    list(warming.for_idling(showing))
    assert stage.holdings() == holdings
    stage.close()


def changed(subject, **settings):
    return subject._replace(settings=subject.settings.overridden(settings))


@pytest.mark.parametrize(
    "size, settings", [(SIZE, {}), ((200, 120), {"quality": "best"}), ((200, 120), {"matte_channel": "G"})]
)
def test_what_a_frame_adds_to_the_cache_is_foreseen(tmp_path, size, settings):
    """Were it more, caching outwards would end by evicting the frames at the playhead."""
    subject = Subject(write_shot(tmp_path, size, count=5), Settings(device="cpu", **settings))
    stage = Stage(plate := Plate(subject, 2**30), subject)
    layers, used = [stage.final, stage.drafts[0]], []
    for index in (0, 1):
        for layer in layers:
            layer.analyse(index)
        used.append(plate.cache.used)
    stage.close()
    assert 0.6 < (used[1] - used[0]) / warming.frame_bytes(stage, layers) <= 1


def test_the_papers_model_is_encoded_only_for_the_finished_picture(tmp_path, monkeypatch):
    (weights := tmp_path / "paper.safetensors").write_bytes(loud_network().to_model().to_bytes())
    subject = Subject(write_shot(tmp_path, (32, 24), count=4), Settings(model=weights, device="cpu"))
    stage = Stage(Plate(subject, 2**28), subject)
    showing, (draft, sharp) = showing_of(stage, subject, 2.5), np.empty((2, 180, 320), np.uint32)
    with monkeypatch.context() as patch:
        patch.setattr(PaperLatents, "blocks", None)
        list(chain(warming.for_sharp(showing), warming.for_idling(showing)))
        assert showing.at_once(draft)[0] == "draft" and stage.holdings().analysed == {1, 2, 3, 4}
    showing.sharp(sharp)
    assert showing.needs_field and (draft != sharp).any()
    stage.close()


def test_a_gpu_smaller_than_the_host_keeps_what_is_nearest_the_playhead(subject, stand_in, monkeypatch):
    monkeypatch.setattr(open_gpu().memory, "budget", budget := 80 * 2**20)
    stage = Stage(plate := Plate(subject := changed(subject, device="cuda"), 2**32), subject)
    list(warming.for_idling(showing_of(stage, subject, 20.5)))
    assert stage.final.shot.is_analysed(19) and plate.cache.gpu_used + plate.proxies.gpu_used <= budget
    stage.close()
    plate.close()


def test_at_best_neither_caching_nor_a_draft_runs_a_network(tmp_path, monkeypatch):
    subject = Subject(write_shot(tmp_path, count=4), Settings(quality="best", device="cpu"))
    stage = Stage(Plate(subject, 2**28), subject)
    showing, out = showing_of(stage, subject, 2.5), np.empty((180, 320), np.uint32)
    monkeypatch.setattr(refiner, "refine", None)
    monkeypatch.setattr(network, "encode", None)
    for layer in (stage.final, *stage.drafts):
        layer.read(1)
        layer.analyse(1)
    assert stage.final.shot.is_analysed(1) and showing.at_once(out)[0] == "draft"
    stage.close()


def test_a_dropped_picture_stops_within_a_sample_of_its_shutter(subject, monkeypatch):
    stage = Stage(Plate(subject := changed(subject, shutter=4), 2**28), subject)
    showing, out = showing_of(stage, subject, 20.5), np.empty((180, 320), np.uint32)
    device, dropped, samples = stage.final.shot.kernels, threading.Event(), []

    def launch(kernel, *arguments, launch=device.launch):
        launch(kernel, *arguments)
        if kernel == "expose":
            samples.append(dropped.set())

    monkeypatch.setattr(device, "launch", launch)
    with pytest.raises(AbortedError), unless(dropped):
        showing.sharp(out)
    assert len(samples) == 1
    showing.sharp(out)
    assert len(samples) > 16
    stage.close()


def test_only_what_a_setting_affects_is_opened_again(subject):
    stage = Stage(plate := Plate(subject, 2**26), subject)
    changes = {"speed": 2}, {"cuts": "5"}, {"bad_frames": "5"}
    others = [changed(subject, **change) for change in changes]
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
