"""A client of the engine for hosts that run Python. Standard library only.

    with Engine() as engine:
        grey = Image(8, 8, 4, array("f", [0.5] * 256))
        picture = engine.render({"speed": 0.5, "scale": 2}, frame=2, clip={1: grey, 2: grey})

Problems arrive as the `V3Error` that the engine met, or as `EngineError` if it cannot start or has stopped.
"""

import hashlib
import mmap
import os
import socket
import subprocess
import sys
import sysconfig
import threading
from array import array
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from v3_plugin import errors
from v3_plugin.engine.channel import Channel
from v3_plugin.engine.protocol import EngineError, Message, Value
from v3_plugin.view import Window

Node = Mapping[str, Value | Callable[[float], float]]
"""Values by the names in `parameters.PARAMETERS`; those left out take their defaults. A choice is its text or its
position, and a keyable parameter may be a function of the frame, such as a knob's `getValueAt`."""

_HOSTS_OWN = ("PYTHON", "LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_")
"""Variables that would load the host's Python or libraries into the engine."""
_ERRORS = {kind.__name__: kind for kind in errors.V3Error.__subclasses__()}


class Image(NamedTuple):
    width: int
    height: int
    channels: int
    pixels: "memoryview[float] | array[float]"
    """float32, top row first, channels interleaved. The engine's pictures lie in shared memory that its next call
    overwrites, so copy what you keep."""


class Info(NamedTuple):
    version: str
    model_version: str
    """What a new node saves in its `model_version`."""
    memory: int
    """The budget in bytes."""
    threads: int
    pid: int
    cached_bytes: int
    frames_received: int
    """Source frames that have crossed to this engine."""


class Plan(NamedTuple):
    source_time: float
    frames_needed: range


class Footage(NamedTuple):
    first: int
    last: int
    width: int
    height: int
    """Of the frame, without overscan."""
    channels: tuple[str, ...]
    linear: bool
    pixel_aspect: float
    rate: float | None


def default_executable() -> Path:
    """`V3_ENGINE`, or else this Python environment's `v3-engine`."""
    name = "v3-engine.exe" if sys.platform == "win32" else "v3-engine"
    return Path(os.environ.get("V3_ENGINE") or Path(sysconfig.get_path("scripts"), name))


class Engine:
    """Owns one engine process: started by the first call, and again by the next call after a crash.

    Calls block, and run one at a time. Any thread may make them.
    """

    def __init__(self, executable: str | os.PathLike[str] | None = None) -> None:
        """Inside a host's own Python, give the path that the bundle's `engine.txt` holds."""
        self.executable = Path(executable or default_executable())
        self._running: tuple[subprocess.Popen[bytes], Channel] | None = None
        self._memory: mmap.mmap | None = None
        self._calling, self._state = threading.Lock(), threading.RLock()

    def info(self) -> Info:
        reply = self._call({"kind": "info"})
        numbers = (int(reply.number(name)) for name in Info._fields[2:])
        return Info(reply.text("version"), reply.text("model_version"), *numbers)

    def output_range(self, node: Node, clip_range: tuple[int, int]) -> tuple[int, int]:
        """The first and last output frame of a node whose source has the frames `clip_range`, both ends included."""
        first, last = self._call(_about("length", node, clip_range[0], clip_range), node).integers("frames", 2)
        return first, last

    def plan(self, node: Node, frame: float, clip_range: tuple[int, int]) -> Plan:
        """The source time that a node shows at an output frame, and the source frames that it may read."""
        reply = self._call(_about("plan", node, frame, clip_range), node)
        first, last = reply.integers("needed", 2)
        return Plan(reply.number("source_time"), range(first, last + 1))

    def render(self, node: Node, frame: float, clip: Mapping[int, Image]) -> Image:
        """An output frame of a node, just as the plug-in gets it. `clip` holds RGBA images by frame number."""
        return self._picture(_about("render", node, frame, (min(clip), max(clip))), node, clip)

    def open(self, path: str | os.PathLike[str]) -> Footage:
        """Describe a movie or sequence. Its files are read afresh from here on."""
        reply = self._call({"kind": "open", "path": os.fspath(path)})
        first, last, width, height = reply.integers("extent", 4)
        channels, linear = tuple(reply.text("channels").split("\0")), bool(reply.number("linear"))
        return Footage(
            first, last, width, height, channels, linear, reply.number("aspect"), reply.number("rate") or None
        )

    def picture(
        self,
        path: str | os.PathLike[str],
        frame: float,
        settings: Mapping[str, str] | None = None,
        window: Window | None = None,
    ) -> Image:
        """What `v3 render` makes of a movie or sequence at any real output frame, in all its channels.

        `settings` are fields of `Settings`, as typed: `{"speed": "1025:1,1041:0.25"}`. `window` is the part of the
        output to make, from its top left; by default, the whole frame.
        """
        request: dict[str, Value] = {f"setting.{name}": text for name, text in (settings or {}).items()}
        return self._picture(
            request | {"kind": "picture", "path": os.fspath(path), "time": frame, "window": window or ()}
        )

    def exchange(
        self, request: dict[str, Value], listen: Callable[[Message], object] = lambda _: None
    ) -> tuple[Message, bytes]:
        """Any request's reply, and a copy of the `bytes` that it left in shared memory. `listen` hears its reports."""

        def acknowledge(report: Message) -> dict[str, Value]:
            listen(report)
            return {}

        with self._calling:
            reply = self._converse(request, acknowledge)
            return reply, bytes(self._shared()[: int(reply.number("bytes"))]) if "bytes" in reply else b""

    def abort(self) -> None:
        """Make the picture under way in another thread, if there is one, raise `AbortedError` soon."""
        with self._state, suppress(OSError):
            if self._running:
                self._running[1].send(0, {"kind": "abort"})

    def interrupt(self) -> None:
        """End the process at once, whatever it waits for. A call under way in another thread raises `EngineError`."""
        with self._state:
            if self._running:
                self._running[0].kill()

    def close(self) -> None:
        """Stop the engine. A later call starts another."""
        self.abort()
        with self._calling:
            self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _picture(
        self, request: dict[str, Value], node: Node | None = None, clip: Mapping[int, Image] | None = None
    ) -> Image:
        with self._calling:
            reply = self._converse(request, partial(self._answer, node or {}, clip or {}))
            height, width, channels = reply.integers("shape", 3)
            return Image(width, height, channels, self._shared()[: 4 * height * width * channels].cast("f"))

    def _call(self, request: dict[str, Value], node: Node | None = None) -> Message:
        with self._calling:
            return self._converse(request, partial(self._answer, node or {}, {}))

    def _converse(self, request: dict[str, Value], answer: Callable[[Message], dict[str, Value]]) -> Message:
        try:
            with self._state:
                channel = self._channel()
                channel.send(0, request | {"mapped": self._memory is not None})
            while True:
                _, message, memory = channel.receive()
                self._memory = memory or self._memory
                if message.text("kind") in ("done", "error"):
                    break
                channel.send(0, {"kind": "answer", **answer(message)})
        except BaseException as error:
            status = self._stop()  # The two sides are out of step.
            if isinstance(error, ConnectionError):
                raise EngineError(f"V3's engine stopped (status {status}); try again, or run `v3 doctor`.") from error
            raise
        if message.text("kind") == "error":
            raise _ERRORS.get(message.text("class"), EngineError)(message.text("text"))
        return message

    def _answer(self, node: Node, clip: Mapping[int, Image], question: Message) -> dict[str, Value]:
        if question.text("kind") == "curves":
            curves = {name: curve for name, curve in node.items() if name in question and callable(curve)}
            return {name: map(curve, question.numbers(name)) for name, curve in curves.items()}
        if (image := clip.get(int(question.number("frame")))) is None:
            return {}
        pixels = memoryview(image.pixels).cast("B")
        if image.channels != 4 or len(pixels) != 16 * image.width * image.height:
            raise errors.MediaError(f"Frame {question.number('frame'):g} is not float32 RGBA of the size it states.")
        if question.text("kind") == "pixels":
            self._shared()[: len(pixels)] = pixels
            return {}
        bounds = 0, 0, image.width, image.height
        return {"name": hashlib.sha256(pixels).hexdigest(), "bounds": bounds, "region": bounds}

    def _shared(self) -> memoryview:
        assert self._memory is not None
        return memoryview(self._memory)

    def _channel(self) -> Channel:
        if self._running and self._running[0].poll() is not None:
            self._stop()
        if not self._running:
            try:
                self._running = _start(self.executable)
            except OSError as error:
                raise EngineError(
                    f"V3's engine, {self.executable}, does not start ({error.strerror}); "
                    "install V3 again, or set V3_ENGINE to the path of v3-engine."
                ) from error
        return self._running[1]

    def _stop(self) -> int | None:
        with self._state:
            running, self._running, self._memory = self._running, None, None
        if not running:
            return None
        process, channel = running
        channel.close()
        with suppress(subprocess.TimeoutExpired):
            return process.wait(2)
        process.kill()
        return process.wait()


def _about(kind: str, node: Node, frame: float, clip_range: tuple[int, int]) -> dict[str, Value]:
    values = {f"node.{name}": value(frame) if callable(value) else value for name, value in node.items()}
    return {"kind": kind, "host": "Python", "temporal": 1, "time": frame, "clip_range": clip_range, **values} | {
        "keyed": " ".join(name for name, value in node.items() if callable(value))
    }


def _start(executable: Path) -> tuple["subprocess.Popen[bytes]", Channel]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_HOSTS_OWN)}
    # Huge pages for the frames that readers allocate: faulting in small ones can cost as much as decoding does.
    environment.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
    if sys.platform == "win32":
        pipe, hidden = subprocess.PIPE, subprocess.CREATE_NO_WINDOW
        process = subprocess.Popen([executable], stdin=pipe, stdout=pipe, env=environment, creationflags=hidden)
        assert process.stdin and process.stdout
        with process.stdin, process.stdout:
            return process, Channel(os.dup(process.stdout.fileno()), os.dup(process.stdin.fileno()))
    else:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            # In a session of its own, so that Ctrl-C in the host's terminal is the host's to handle.
            process = subprocess.Popen([executable], stdin=theirs.fileno(), env=environment, start_new_session=True)
            descriptor = ours.detach()
            return process, Channel(descriptor, descriptor)
