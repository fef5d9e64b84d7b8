"""Hands each request to a thread, and its result or error back."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import metadata

import cv2

from v3_plugin.engine import effect
from v3_plugin.engine.channel import Channel
from v3_plugin.engine.conversation import Conversation, Fields, Lane, as_error, error_fields
from v3_plugin.engine.export import export
from v3_plugin.engine.files import Files
from v3_plugin.engine.limits import Limits
from v3_plugin.engine.preview import Preview
from v3_plugin.engine.protocol import MAX_LANES, EngineError, Message
from v3_plugin.engine.version import model_version
from v3_plugin.engine.workshop import Workshop, own_model
from v3_plugin.kernels.cpu import core_count


class Server:
    def __init__(self, channel: Channel, limits: Limits) -> None:
        if limits.threads:
            cv2.setNumThreads(limits.threads)
        self._channel = channel
        self._lanes = [Lane(number) for number in range(MAX_LANES)]
        # A thread for every lane: a request waits while its host renders an upstream V3 node on another.
        self._threads = ThreadPoolExecutor(MAX_LANES, "v3-request")
        self._workshop = workshop = Workshop(limits.memory, self._lanes)
        files, preview = Files(workshop), Preview(limits.memory)
        self._handlers: dict[str, Callable[[Conversation], Fields]] = {
            "info": self._info,
            "purge": self._purge,
            "length": effect.length,
            "plan": effect.plan,
            "render": partial(effect.render, workshop),
            "open": files.open,
            "picture": files.picture,
            "survey": preview.survey,
            "show": preview.show,
            "news": preview.news,
            "thumbnail": preview.thumbnail,
            "export": export,
        }

    def run(self) -> None:
        """Raises `OSError` when the client goes. Returns if it breaks the protocol, after saying so."""
        try:
            while True:
                number, message, _ = self._channel.receive()
                self._take(self._lanes[number], message)
        except EngineError as error:
            self._channel.send(0, error_fields(error))

    def _take(self, lane: Lane, message: Message) -> None:
        kind = message.text("kind")
        if conversation := lane.conversation:
            conversation.hear(message)
        elif kind not in ("abort", "answer"):  # Either may have crossed the end of its conversation.
            if not message.number("mapped"):
                lane.memory = None
            lane.conversation = Conversation(self._channel, lane, message)
            self._threads.submit(self._serve, lane.conversation)

    def _serve(self, conversation: Conversation) -> None:
        try:
            if not (handler := self._handlers.get(kind := conversation.request.text("kind"))):
                raise EngineError(f"V3's engine does not know the request {kind!r}; update V3.")
            reply: Fields = {"kind": "done", **handler(conversation)}
        except Exception as error:
            if isinstance(error, MemoryError):
                self._workshop.cache.clear()
            reply = error_fields(as_error(error))
        conversation.finish(reply)

    def _info(self, conversation: Conversation) -> Fields:
        request, workshop = conversation.request, self._workshop
        return {
            "version": metadata.version("v3-plugin"),
            "model_version": model_version(own_model(request.text("model")) if "model" in request else None),
            "memory": workshop.budget,
            "threads": core_count(),
            "pid": os.getpid(),
            "cached_bytes": workshop.cache.used,
            "frames_received": workshop.frames_received,
        }

    def _purge(self, _: Conversation) -> Fields:
        self._workshop.cache.clear()
        for lane in self._lanes:
            lane.memory = None  # A conversation under way keeps its own reference.
        return {}
