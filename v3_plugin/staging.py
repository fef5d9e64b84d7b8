"""Only whole files get their final names. Standard library only."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from v3_plugin.errors import MediaError


@contextmanager
def reporting(problem: str, advice: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turn the system's errors, and a library's `kinds`, into one line for the user."""
    caught: tuple[type[Exception], ...] = (OSError, *kinds)
    try:
        yield
    except caught as error:
        reason = str(getattr(error, "strerror", None) or error).strip().partition("\n")[0].rstrip(".")
        raise MediaError(f"{problem} ({reason}); {advice}.") from error


def writing(path: Path, *kinds: type[Exception]) -> AbstractContextManager[None]:
    return reporting(f"{path} cannot be written", "check the disk's free space and permissions", *kinds)


def name_tag(path: Path) -> str:
    """Stands for a file's name in the names of its helpers, which no pattern for frames may match."""
    return sha256(os.fsencode(path.name)).hexdigest()[:16]


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A hidden name beside `path`, which replaces it if the context ends well and is removed otherwise."""
    temporary = path.absolute().with_name(f".v3-{name_tag(path)}-{uuid.uuid4().hex}.partial")
    try:
        yield temporary
        with writing(path):
            # A file server may report a full disk only now, and a power cut must not leave an empty frame.
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def remove_leftovers(folder: Path, targets: Iterable[Path]) -> None:
    """Remove what a killed process had staged for these files. Other jobs in the folder may still be running."""
    if leftovers := list(folder.glob(".v3-*-*.partial")):
        tags = set(map(name_tag, targets))
        for path in leftovers:
            if path.name.split("-")[1] in tags:
                with suppress(OSError):  # Another user's leftover is no reason to stop.
                    path.unlink()
