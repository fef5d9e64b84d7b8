"""The panel's requests, as `viewing` describes them. One shot is open at a time, and one client asks."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from v3_plugin.engine import warming
from v3_plugin.engine.chores import Chores
from v3_plugin.engine.conversation import Conversation, Fields, as_error
from v3_plugin.engine.giving_way import unless
from v3_plugin.engine.showing import Showing, Words, draw_thumbnail
from v3_plugin.engine.stage import Plate, Stage
from v3_plugin.engine.viewing import Holdings, Look, Subject, Survey, Wish
from v3_plugin.media import colour
from v3_plugin.media.formats import MOVIE_SUFFIXES
from v3_plugin.view import check_size

STILL_SECONDS = 0.1
"""The hand has stopped once no wish has come for so long."""


@dataclass
class _Outcome:
    """What the background has made of one wish."""

    sharp: tuple[Words, Sequence[float]] | None = None
    problem: str = ""
    pending: bool = False
    dropped: threading.Event = field(default_factory=threading.Event)


class Preview:
    def __init__(self, budget: int) -> None:
        self._budget, self._chores = budget, Chores()
        self._plate: Plate | None = None
        self._stage: Stage | None = None
        self._outcome = _Outcome()
        self._plates_opened = 0
        self._reading_thumbnail = False
        self._read_for_thumbnail: tuple[Stage, int] | None = None

    def survey(self, conversation: Conversation) -> Fields:
        stage = self._staged(subject := Subject.of(conversation.request))
        footage, space, path = stage.plate.footage, stage.plate.space, Path(subject.path)
        name, render_name = subject.path, f"{path.stem}_v3.mov"
        if path.suffix.lower() not in MOVIE_SUFFIXES:
            stem = footage.naming.prefix.rstrip("._- ") or "shot"
            rendered = footage.naming._replace(folder=Path(), prefix=f"{stem}_v3.")
            name, render_name = str(footage.naming if len(footage.files) > 1 else path), str(rendered)
        extent = footage.first, footage.last, *footage.layout.frame[2:], float(footage.pixel_aspect), footage.rate
        return Survey(
            name,
            render_name,
            *extent,
            stage.final.shot.device,
            space,
            colour.displays(space),
            [*footage.notes],
            self._plates_opened,
        ).fields()

    def show(self, conversation: Conversation) -> Fields:
        subject, wish = Subject.of(conversation.request), Wish.of(conversation.request)
        self._drop_plan()
        showing = Showing(self._staged(subject), subject.settings, wish)
        out, stage = _shared(conversation, wish.viewport.width, wish.viewport.height), "sharp"
        try:
            stage, arrows = showing.at_once(out)
        finally:  # One frame that cannot be read is no reason to leave the rest.
            self._outcome = outcome = _Outcome(pending=stage != "sharp" and not wish.direction)
            self._chores.plan(_reporting(_work(showing, outcome), outcome), 0 if wish.direction else STILL_SECONDS)
        return _picture_fields(out, stage, arrows)

    def news(self, conversation: Conversation) -> Fields:
        outcome = self._outcome
        fields: Fields = {"busy": self._chores.busy, "problem": ""}  # Read first, so that no last news is missed.
        if problem := outcome.problem:
            fields["problem"], outcome.problem = problem, ""
        if sharp := outcome.sharp:
            outcome.sharp, (words, arrows) = None, sharp
            _shared(conversation, *words.shape[::-1])[...] = words
            fields |= _picture_fields(words, "sharp", arrows)
        return fields | (self._stage.holdings() if self._stage else Holdings())._asdict()

    def thumbnail(self, conversation: Conversation) -> Fields:
        request = conversation.request
        stage = self._staged(Subject.of(request))
        index, smallest = stage.plate.index_at(request.number("time")), stage.drafts[-1]
        if smallest.level.has(index) or self._read_for_thumbnail == (stage, index):
            out = _shared(conversation, *request.integers("size", 2))
            draw_thumbnail(stage, index, Look.of(request), out)
            return _picture_fields(out, "sharp", ())
        if not (self._reading_thumbnail or self._outcome.pending):
            self._reading_thumbnail = True
            self._chores.add(partial(self._read_thumbnail, stage, index))
        return {}

    def _read_thumbnail(self, stage: Stage, index: int) -> None:
        with suppress(Exception):  # The thumbnail then meets the same error, and reports it.
            stage.drafts[-1].read(index)
        self._read_for_thumbnail, self._reading_thumbnail = (stage, index), False

    def _drop_plan(self) -> None:
        self._outcome.dropped.set()
        self._outcome = _Outcome()
        self._chores.plan(None)

    def _staged(self, subject: Subject) -> Stage:
        if self._stage and self._stage.suits(subject):
            return self._stage
        self._drop_plan()
        # The chores may be in the middle of a read, so they are the ones to close things.
        if stage := self._stage:
            self._stage = None
            stage.abort()
            self._chores.add(stage.close)
        if (plate := self._plate) and not plate.suits(subject):
            self._plate = None
            self._chores.add(plate.close)
        if not self._plate:
            self._plate = Plate(subject, self._budget)
            self._plates_opened += 1
        self._stage = Stage(self._plate, subject)
        return self._stage


def _work(showing: Showing, outcome: _Outcome) -> warming.Steps:
    if showing.wish.direction:
        yield from warming.for_playing(showing, showing.wish.direction)
        return
    if outcome.pending:
        yield from _reporting(_refine(showing, outcome), outcome)
    yield from warming.for_idling(showing)


def _refine(showing: Showing, outcome: _Outcome) -> warming.Steps:
    yield from warming.for_sharp(showing)
    words = np.empty((showing.view.height, showing.view.width), np.uint32)
    with unless(outcome.dropped):
        outcome.sharp = words, showing.sharp(words)
    yield


def _reporting(steps: warming.Steps, outcome: _Outcome) -> warming.Steps:
    try:
        yield from steps
    except Exception as error:
        outcome.problem = str(as_error(error))
    outcome.pending = False


def _shared(conversation: Conversation, width: int, height: int) -> Words:
    check_size(width, height, "The viewer")
    return np.ndarray((height, width), np.uint32, conversation.shared(4 * width * height))


def _picture_fields(words: Words, stage: str, arrows: Sequence[float]) -> Fields:
    return {"bytes": words.nbytes, "size": words.shape[::-1], "stage": stage, "arrows": arrows}
