"""One end of the private link between a client and its engine. Standard library only.

The link is an unnamed socket pair, or on Windows two unnamed pipes. No other process can connect to it, whatever the
umask, and each side sees it close when the other dies.
"""

import mmap
import os
import socket
import sys
import threading
from collections.abc import Mapping
from typing import NamedTuple

from v3_plugin.engine import memory, protocol
from v3_plugin.engine.protocol import Message, Value

_NO_SIGNAL = getattr(socket, "MSG_NOSIGNAL", 0)
"""A Python inside a host may not ignore SIGPIPE, which would end the host with its engine."""


class Received(NamedTuple):
    lane: int
    message: Message
    memory: mmap.mmap | None
    """The lane's new shared memory, if the message brought one."""


class Channel:
    """Any thread may send; one receives. Both raise `OSError` once the other side has gone."""

    def __init__(self, reading: int, writing: int) -> None:
        """Takes over the descriptors. A socket is given twice."""
        self._reading, self._writing = reading, writing
        self._sending = threading.Lock()
        if sys.platform != "win32":
            self._socket = socket.socket(fileno=reading)
            self._socket.setblocking(True)  # Whatever default timeout a host's other scripts have set.

    def send(self, lane: int, fields: Mapping[str, Value], ticket: memory.Ticket | None = None) -> None:
        if ticket:
            fields = {**fields, "memory_size": ticket.size, "memory_name": ticket.name}
        data = memoryview(protocol.encode(lane, fields))
        with self._sending:
            if sys.platform == "win32":
                while data:
                    data = data[os.write(self._writing, data) :]
            else:
                if ticket:
                    try:
                        data = data[socket.send_fds(self._socket, [data], [ticket.descriptor]) :]
                    finally:
                        os.close(ticket.descriptor)
                self._socket.sendall(data, _NO_SIGNAL)

    def receive(self) -> Received:
        descriptors: list[int] = []
        try:
            lane, size = protocol.decode_header(self._read(protocol.HEADER.size, descriptors))
            message = protocol.decode_body(self._read(size, descriptors))
            if "memory_size" not in message:
                return Received(lane, message, None)
            size, name = message.integers("memory_size", 1)[0], message.text("memory_name")
            return Received(lane, message, memory.attach(memory.Ticket(size, (descriptors or [-1])[0], name)))
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    def _read(self, size: int, descriptors: list[int]) -> bytes:
        data = bytearray()
        while len(data) < size:
            if sys.platform == "win32":
                part = os.read(self._reading, size - len(data))
            else:
                part, passed, _, _ = socket.recv_fds(self._socket, size - len(data), 1)
                descriptors += passed
            if not part:
                raise ConnectionError("the link is closed")
            data += part
        return bytes(data)

    def close(self) -> None:
        if sys.platform == "win32":
            os.close(self._reading)
            os.close(self._writing)
        else:
            self._socket.close()
