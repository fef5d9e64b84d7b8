"""Messages between the engine and its clients, as docs/openfx.md describes them. Standard library only."""

import math
import struct
from array import array
from collections.abc import Iterable, Mapping, Sequence

from v3_plugin.errors import V3Error
from v3_plugin.timing import Number, to_number

MAGIC = b"V3EN"
VERSION = 1
HEADER = struct.Struct("=4sIII")
"""Magic, version, lane and the body's size. This never changes, so that any two versions can tell that they differ."""
MAX_BODY = 2**24
MAX_LANES = 256

_FIELD = struct.Struct("=cBI")
"""Type, size of the name, size of the value."""

Value = str | float | Iterable[float]


class EngineError(V3Error):
    """The engine cannot be started or has stopped, or a message makes no sense."""


class Message(dict[str, str | Sequence[float]]):
    """Named texts and lists of numbers. The getters check type and length."""

    def text(self, name: str) -> str:
        if not isinstance(value := self.get(name), str):
            raise _malformed(f"{name} is not text")
        return value

    def numbers(self, name: str, count: int | None = None) -> Sequence[float]:
        value = self.get(name)
        if value is None or isinstance(value, str) or count not in (None, len(value)):
            raise _malformed(f"{name} is not a list of {count or 'some'} numbers")
        return value

    def number(self, name: str) -> float:
        if not math.isfinite(value := self.numbers(name, 1)[0]):
            raise _malformed(f"{name} is {value}")
        return value

    def frame(self) -> Number:
        """The request's time, exact if it is a whole frame."""
        time = self.number("time")
        return to_number(int(time) if time.is_integer() else time)

    def integers(self, name: str, count: int) -> list[int]:
        values = self.numbers(name, count)
        if not all(value.is_integer() for value in values):
            raise _malformed(f"{name} holds other than whole numbers")
        return [int(value) for value in values]


def _malformed(problem: str) -> EngineError:
    return EngineError(f"A message between V3 and its engine is malformed ({problem}); run `v3 doctor`.")


def encode(lane: int, fields: Mapping[str, Value]) -> bytes:
    parts = []
    for name, value in fields.items():
        if isinstance(value, str):
            kind, data = b"t", value.encode(errors="surrogateescape")
        elif isinstance(value, memoryview) and value.format == "d":
            kind, data = b"n", value.tobytes()
        else:
            kind, data = b"n", array("d", value if isinstance(value, Iterable) else [value]).tobytes()
        key = name.encode()
        parts += [_FIELD.pack(kind, len(key), len(data)), key, data]
    body = b"".join(parts)
    _check_size(len(body))
    return HEADER.pack(MAGIC, VERSION, lane, len(body)) + body


def _check_size(size: int) -> None:
    if size > MAX_BODY:
        raise _malformed(f"it has {size:,} bytes, and the limit is {MAX_BODY:,}")


def decode_header(header: bytes) -> tuple[int, int]:
    """The lane, and the size of the body that follows."""
    magic, version, lane, size = HEADER.unpack(header)
    if magic != MAGIC or lane >= MAX_LANES:
        raise _malformed("its header is not V3's")
    if version != VERSION:
        raise EngineError(
            f"The engine and its client speak protocols {version} and {VERSION}; run `v3 install` again for this host."
        )
    _check_size(size)
    return lane, size


def decode_body(body: bytes) -> Message:
    message, at = Message(), 0
    while at < len(body):
        if at + _FIELD.size > len(body):
            raise _malformed("it is cut short")
        kind, name_size, size = _FIELD.unpack_from(body, at)
        start = at + _FIELD.size + name_size
        name, data, at = (
            body[start - name_size : start].decode(errors="replace"),
            body[start : start + size],
            start + size,
        )
        if at > len(body) or kind not in b"tn" or (kind == b"n" and size % 8):
            raise _malformed(f"its field {name!r} is damaged")
        message[name] = data.decode(errors="surrogateescape") if kind == b"t" else array("d", data)
    return message
