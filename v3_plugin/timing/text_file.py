"""Opening a curve file or a timeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from v3_plugin.errors import SettingsError


@contextmanager
def text_of(path: str | PathLike[str], most_bytes: int) -> Iterator[str]:
    """The file's text. An error raised in the context gains the file's name."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise SettingsError(f"such a file may hold {most_bytes >> 20} MB at most.")
        if b"\0" in data:
            raise SettingsError("this is not plain text; save it as text, in UTF-8.")
        # Only titles, names and comments can hold other than ASCII, so their encoding hardly matters.
        yield data.decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}.") from error
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error
