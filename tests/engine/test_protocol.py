import socket
import subprocess
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from v3_plugin.engine import protocol
from v3_plugin.engine.channel import Channel
from v3_plugin.engine.client import default_executable
from v3_plugin.engine.protocol import HEADER, EngineError

VALUES = st.one_of(st.text(), st.lists(st.floats(allow_nan=False)))


@given(st.dictionaries(st.text(max_size=20), VALUES), st.integers(0, protocol.MAX_LANES - 1))
def test_a_message_arrives_as_it_was_sent(fields, lane):
    data = protocol.encode(lane, fields)
    assert protocol.decode_header(data[: HEADER.size]) == (lane, len(data) - HEADER.size)
    message = protocol.decode_body(data[HEADER.size :])
    assert {name: value if isinstance(value, str) else list(value) for name, value in message.items()} == fields


def test_a_message_cut_anywhere_is_refused():
    body = protocol.encode(0, {"window": (0, 0, 4, 4)})[HEADER.size :]
    for size in range(1, len(body)):
        with pytest.raises(EngineError, match="malformed"):
            protocol.decode_body(body[:size])


@contextmanager
def bare_engine():
    ours, theirs = socket.socketpair()
    with ours, theirs, subprocess.Popen([default_executable()], stdin=theirs) as process:
        descriptor = ours.dup().detach()
        channel = Channel(descriptor, descriptor)
        try:
            yield ours, channel, process
        finally:
            ours.shutdown(socket.SHUT_RDWR)
            channel.close()


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (HEADER.pack(protocol.MAGIC, protocol.VERSION + 1, 0, 0), "run `v3 install` again"),
        (HEADER.pack(protocol.MAGIC, protocol.VERSION, 0, protocol.MAX_BODY + 1), "the limit is"),
        (b"something else altogether", "not V3's"),
    ],
    ids=["version", "size", "magic"],
)
def test_the_engine_says_why_it_leaves_a_client_that_it_cannot_understand(data, text):
    with bare_engine() as (link, channel, process):
        link.sendall(data)
        assert text in channel.receive().message.text("text")
        assert process.wait(60) == 0


def test_a_bad_request_costs_only_that_request():
    with bare_engine() as (_, channel, _):
        for lane, request in enumerate(({"kind": "dance"}, {"kind": "render", "time": "noon"}, {"kind": "info"})):
            channel.send(lane, {"mapped": 0, **request})
            reply = channel.receive()
            assert (reply.lane, reply.message["kind"]) == (lane, "done" if request["kind"] == "info" else "error")
