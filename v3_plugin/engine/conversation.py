"""One request, from the engine's side: the questions that it puts to the client, and the lane's shared memory."""

import mmap
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue

from v3_plugin.engine import memory
from v3_plugin.engine.channel import Channel
from v3_plugin.engine.protocol import EngineError, Message, Value
from v3_plugin.errors import AbortedError, V3Error

Fields = dict[str, Value]


@dataclass
class Lane:
    """Carries one conversation at a time. Its memory is reused, as fresh pages cost more than a copy does."""

    number: int
    memory: mmap.mmap | None = None
    conversation: "Conversation | None" = None


def as_error(error: Exception) -> V3Error:
    """What to tell the artist. A bug must reach them too, and must not take the other nodes with it."""
    if isinstance(error, V3Error):
        return error
    if isinstance(error, MemoryError):
        return EngineError("V3's engine is out of memory; lower V3_MEMORY, or use a smaller size.")
    with suppress(OSError):
        traceback.print_exception(error)
    return EngineError(f"V3's engine met a bug ({error!r}); please report it.")


def error_fields(error: V3Error) -> Fields:
    return {"kind": "error", "class": type(error).__name__, "text": str(error)}


class Conversation:
    def __init__(self, channel: Channel, lane: Lane, request: Message) -> None:
        self.request = request
        self._channel, self._lane = channel, lane
        self._ticket: memory.Ticket | None = None
        self._answers: SimpleQueue[Message | None] = SimpleQueue()
        self._aborted = threading.Event()
        self._stop: Callable[[], object] = lambda: None

    def hear(self, message: Message) -> None:
        """Take what the client says while the request is under way."""
        if self._aborted.is_set():
            return
        if message.text("kind") == "abort":
            self._aborted.set()
            self._answers.put(None)
            self._stop()
        elif message.text("kind") == "answer" and self._answers.empty():
            self._answers.put(message)
        else:
            raise EngineError("A client spoke out of turn to V3's engine; run `v3 doctor`.")

    def check_wanted(self) -> None:
        if self._aborted.is_set():
            raise AbortedError("The picture was aborted.")

    def on_abort(self, stop: Callable[[], object]) -> None:
        self._stop = stop
        self.check_wanted()

    def ask(self, kind: str, question: Mapping[str, Value]) -> Message:
        self.check_wanted()
        self._send({"kind": kind, **question})
        answer = self._answers.get()
        self.check_wanted()
        assert answer is not None
        return answer

    def shared(self, size: int) -> mmap.mmap:
        """At least `size` bytes, which the client has too once it gets the next message."""
        shared = self._lane.memory
        if shared is None or len(shared) < size:
            shared, self._ticket = memory.create(size)
            self._lane.memory = shared
        return shared

    def finish(self, fields: Fields) -> None:
        self._lane.conversation = None  # The client may send its next request the moment that it has this.
        self._send(fields)

    def _send(self, fields: Fields) -> None:
        ticket, self._ticket = self._ticket, None
        self._channel.send(self._lane.number, fields, ticket)
