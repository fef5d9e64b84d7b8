"""What the panel and the engine say to each other, and the client's side of it. Standard library only."""

import json
from collections.abc import Callable, Sequence
from dataclasses import astuple
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from v3_plugin.engine.client import Engine
from v3_plugin.engine.protocol import Message, Value
from v3_plugin.settings import Settings
from v3_plugin.settings_file import from_json, to_json
from v3_plugin.view import View

ARROW_SPACING = 32
"""Viewport pixels between the vectors of the motion overlay."""

_settings_text, _settings_from = lru_cache(2)(to_json), lru_cache(2)(from_json)


class Subject(NamedTuple):
    """Every request names this in full, so nothing needs restoring after a crash."""

    path: str
    settings: Settings
    opening: int = 0
    """Another number reads the files afresh."""

    def fields(self) -> dict[str, Value]:
        return {"path": self.path, "settings": _settings_text(self.settings), "opening": self.opening}

    @classmethod
    def of(cls, message: Message) -> "Subject":
        return cls(message.text("path"), _settings_from(message.text("settings")), int(message.number("opening")))


class Survey(NamedTuple):
    """Footage as the settings open it."""

    name: str
    """The movie's, or the sequence's pattern."""
    render_name: str
    """A name to suggest, for an output of the same kind."""
    first: int
    last: int
    width: int
    height: int
    pixel_aspect: float
    rate: Fraction | None
    device: str
    space: str
    displays: dict[str, list[str]]
    """The views of each OpenColorIO display. Those that suit this footage come first."""
    notes: list[str]
    reading: int
    """Differs whenever the same files may give other pixels."""

    def fields(self) -> dict[str, Value]:
        return {"survey": json.dumps(self, default=str)}

    @classmethod
    def of(cls, message: Message) -> "Survey":
        survey = cls(*json.loads(message.text("survey")))
        return survey._replace(rate=survey.rate and Fraction(survey.rate))


class Look(NamedTuple):
    """How pictures are encoded for the screen."""

    display: str
    view: str
    exposure: float = 0.0
    """In stops."""

    def fields(self) -> dict[str, Value]:
        return self._asdict()

    @classmethod
    def of(cls, message: Message) -> "Look":
        return cls(message.text("display"), message.text("view"), message.number("exposure"))


class Wish(NamedTuple):
    """What the viewer should show."""

    frame: float
    viewport: View
    """Of the output: its steps are output pixels for each pixel on screen."""
    look: Look
    wipe: int = 0
    """How many columns, from the left, show a plain dissolve and resize."""
    motion: bool = False
    confidence: bool = False
    direction: int = 0
    """1 or -1 while the shot plays. The engine then reads ahead, and refines nothing."""

    def fields(self) -> dict[str, Value]:
        extras = self.wipe, self.motion, self.confidence, self.direction
        return {"time": self.frame, "viewport": astuple(self.viewport), "extras": extras, **self.look.fields()}

    @classmethod
    def of(cls, message: Message) -> "Wish":
        width, height, *placing = message.numbers("viewport", 6)
        wipe, motion, confidence, direction = message.integers("extras", 4)
        viewport = View(int(width), int(height), *placing)
        return cls(message.number("time"), viewport, Look.of(message), wipe, bool(motion), bool(confidence), direction)


class Shown(NamedTuple):
    width: int
    height: int
    pixels: bytes
    """A 32-bit word for each pixel, 0xffRRGGBB, top row first."""
    stage: str
    """`sharp` is the render's picture. A `draft` is on its way there, and a `cold` one had to wait for its frame."""
    arrows: Sequence[float]
    """x and y of the motion in viewport pixels a source frame, in the middle of each square of `ARROW_SPACING`."""


class Holdings(NamedTuple):
    """What the engine has of a shot so far, as source frames."""

    drafted: frozenset[int] = frozenset()
    analysed: frozenset[int] = frozenset()
    unreadable: frozenset[int] = frozenset()
    cuts: frozenset[int] = frozenset()
    """Those that start a new shot."""


class News(NamedTuple):
    sharp: Shown | None
    """The last wish's finished picture, given once."""
    problem: str
    """Why there will be none."""
    holdings: Holdings
    busy: bool
    """Whether there will be more news without another wish."""


class Viewing:
    """The panel's requests. Only `render` waits for more than a frame to be read."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def survey(self, subject: Subject) -> Survey:
        return Survey.of(self._engine.exchange({"kind": "survey", **subject.fields()})[0])

    def show(self, subject: Subject, wish: Wish) -> Shown:
        """The best picture that can be had at once. The engine refines it unless another wish follows soon."""
        shown = _shown(*self._engine.exchange({"kind": "show", **subject.fields(), **wish.fields()}))
        assert shown
        return shown

    def news(self) -> News:
        reply, pixels = self._engine.exchange({"kind": "news"})
        holdings = Holdings(*(frozenset(map(int, reply.numbers(name))) for name in Holdings._fields))
        return News(_shown(reply, pixels), reply.text("problem"), holdings, bool(reply.number("busy")))

    def thumbnail(self, subject: Subject, frame: int, size: tuple[int, int], look: Look) -> Shown | None:
        """A small picture of a source frame, or nothing while the engine reads it in the background."""
        request: dict[str, Value] = {"kind": "thumbnail", "time": frame, "size": size}
        return _shown(*self._engine.exchange(request | subject.fields() | look.fields()))

    def render(self, subject: Subject, destination: str, progress: Callable[[int, int], object]) -> list[str]:
        """Do as `v3 render` does, and return its notes. `Engine.abort` cancels it, leaving no partial file."""
        reply, _ = self._engine.exchange(
            {"kind": "export", "destination": destination, **subject.fields()},
            lambda question: progress(*question.integers("frames", 2)),
        )
        return reply.text("notes").splitlines()


def _shown(reply: Message, pixels: bytes) -> Shown | None:
    if not pixels:
        return None
    width, height = reply.integers("size", 2)
    return Shown(width, height, pixels, reply.text("stage"), reply.numbers("arrows"))
