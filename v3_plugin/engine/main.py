"""`v3-engine`: serves the client that started it, over its standard input, until that client goes."""

import os
import stat
import sys
from contextlib import suppress
from typing import NoReturn

from v3_plugin.engine.channel import Channel
from v3_plugin.engine.conversation import error_fields
from v3_plugin.engine.limits import read_limits
from v3_plugin.errors import V3Error


def main() -> NoReturn:
    channel = _take_channel()
    with suppress(OSError):
        try:
            limits = read_limits(os.environ)
        except V3Error as error:
            _refuse_everything(channel, error)
        if limits.threads:
            # Read when NumPy and torch load, which is why the server is imported only now.
            for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
                os.environ[name] = str(limits.threads)
        from v3_plugin.engine.server import Server

        Server(channel, limits).run()
    # Nothing is held that the system does not free, and no picture under way is wanted any more.
    os._exit(0)


def _take_channel() -> Channel:
    is_link = stat.S_ISFIFO if sys.platform == "win32" else stat.S_ISSOCK
    if not is_link(os.fstat(0).st_mode):
        sys.exit("v3-engine is started by V3's plug-in and panel; run `v3 doctor` to try it.")
    if sys.platform == "win32":
        channel = Channel(os.dup(0), os.dup(1))
        # What a library prints must stay out of the link, and one that looks at standard input while it loads would
        # wait behind our read.
        nothing = os.open(os.devnull, os.O_RDWR)
        for standard in (0, 1):
            os.dup2(nothing, standard)
        return channel
    else:
        os.closerange(3, min(os.sysconf("SC_OPEN_MAX"), 2**20))  # The host's files, sockets and licences.
        return Channel(0, 0)


def _refuse_everything(channel: Channel, error: V3Error) -> NoReturn:
    """Staying alive lets each node show the reason."""
    while True:
        lane, message, _ = channel.receive()
        if message.get("kind") != "abort":
            channel.send(lane, error_fields(error))
