"""Shared memory with no name in any file system, which the system frees with its last user. Standard library only."""

import mmap
import os
import secrets
import sys
import tempfile
from typing import NamedTuple


class Ticket(NamedTuple):
    """What the other process needs to map the memory: a descriptor, or on Windows a name."""

    size: int
    descriptor: int = -1
    name: str = ""


def create(size: int) -> tuple[mmap.mmap, Ticket]:
    """Sending the ticket closes its descriptor."""
    if sys.platform == "win32":
        # A mapping's default access list admits only its creator, administrators and the system.
        ticket = Ticket(size, name=f"Local\\v3-{secrets.token_hex(16)}")
    else:
        if sys.platform == "linux":
            descriptor = os.memfd_create("v3")
        else:
            with tempfile.TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
        os.fchmod(descriptor, 0o600)
        os.ftruncate(descriptor, size)
        ticket = Ticket(size, descriptor)
    return attach(ticket), ticket


def attach(ticket: Ticket) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, ticket.size, tagname=ticket.name)
    else:
        return mmap.mmap(ticket.descriptor, ticket.size)
