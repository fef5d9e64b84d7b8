"""Shots that a client names by path."""

from typing import Any, cast

from v3_plugin.engine.conversation import Conversation, Fields
from v3_plugin.engine.pyramid import Opened
from v3_plugin.engine.stage import footage_key
from v3_plugin.engine.viewing import Subject
from v3_plugin.engine.workshop import Workshop
from v3_plugin.errors import SettingsError
from v3_plugin.media import Footage
from v3_plugin.render import Renderer
from v3_plugin.render.job import open_source
from v3_plugin.render.opening import chosen_model, shot_for
from v3_plugin.settings import SETTINGS, Settings
from v3_plugin.view import Window

MOST_OPEN = 8


class Files:
    """Requests name their footage in full, so a client needs to restore nothing after a crash."""

    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self._open: dict[tuple[str, object], Opened] = {}

    def open(self, conversation: Conversation) -> Fields:
        path = conversation.request.text("path")
        with self._workshop.turn(conversation):
            for key in [key for key in self._open if key[0] == path]:
                self._open.pop(key).footage.close()
            footage = self._opened(path, Settings()).footage
        return {
            "extent": (footage.first, footage.last, *footage.layout.frame[2:]),
            "channels": "\0".join(footage.channels),
            "linear": footage.layout.linear,
            "aspect": float(footage.pixel_aspect),
            "rate": float(footage.rate or 0),
        }

    def picture(self, conversation: Conversation) -> Fields:
        request = conversation.request
        typed: dict[str, Any] = {
            name.removeprefix("setting."): request.text(name) for name in request if name.startswith("setting.")
        }
        if unknown := typed.keys() - {setting.name for setting in SETTINGS}:
            raise SettingsError(f"There is no setting {min(unknown)!r}; see `v3 render --help`.")
        settings = Settings(**typed)
        window = Window(*request.integers("window", 4)) if request.numbers("window") else None
        with self._workshop.turn(conversation):
            source = self._opened(request.text("path"), settings)
            time_map = settings.time_map(source.footage.first, source.footage.last, source.footage.rate)
            with shot_for(cast(Footage, source), settings, chosen_model(settings), self._workshop.cache) as shot:
                return self._workshop.draw(conversation, Renderer(settings, time_map, shot, window), request.frame())

    def _opened(self, path: str, settings: Settings) -> Opened:
        key = path, footage_key(Subject(path, settings))
        self._open[key] = source = self._open.pop(key, None) or Opened(open_source(path, settings))
        if len(self._open) > MOST_OPEN:
            self._open.pop(next(iter(self._open))).footage.close()
        return source
