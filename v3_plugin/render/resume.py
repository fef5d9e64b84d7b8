"""Which frames of a sequence an earlier run has finished."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from importlib import metadata
from pathlib import Path

from v3_plugin.field.model import Model
from v3_plugin.media import Footage
from v3_plugin.render.version import MATHS
from v3_plugin.settings import Settings
from v3_plugin.settings_file import to_json
from v3_plugin.staging import name_tag, reporting

FOLDER = ".v3-resume"


def fingerprint(footage: Footage, settings: Settings, model: Model, device: str) -> str:
    """Stands for all that a frame depends on but its number, so the chunks of a job share it."""
    # Files count by what they hold, however their names are spelt.
    named = {name: bool(getattr(settings, name)) for name in ("matte", "vectors")}
    deciding = replace(settings, frames=None, resume=None, model=None, model_version=None, device=device)
    deciding = deciding.overridden({**dict.fromkeys(named), "input_range": (footage.first, footage.last)})
    with reporting("The source cannot be read", "check its files and their permissions"):
        sources = [(str(path.resolve()), _state(path)) for path in footage.files_in_use]
    parts = metadata.version("v3-plugin"), MATHS, model.digest, to_json(deciding), named, sources
    return sha256(ascii(parts).encode()).hexdigest()


class Receipts:
    """A small file for each finished frame, so that chunks on many machines need no lock.

    A lost or torn receipt only has its frame rendered again, so no trouble with one stops a job.
    """

    def __init__(self, file_of: Callable[[int], Path], fingerprint: str) -> None:
        self._file_of, self._fingerprint = file_of, fingerprint

    def has(self, frame: int) -> bool:
        """Whether this job made the frame's file, and nothing has touched it since."""
        with suppress(OSError):
            return self._path(frame).read_bytes() == self._content(frame)
        return False

    def add(self, frame: int) -> None:
        path = self._path(frame)
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(self._content(frame))

    def discard(self, frames: Iterable[int]) -> None:
        with suppress(OSError):
            for frame in frames:
                self._path(frame).unlink(missing_ok=True)
            self._path(0).parent.rmdir()  # Fails while it holds another job's.

    def _path(self, frame: int) -> Path:
        file = self._file_of(frame)
        return file.parent / FOLDER / name_tag(file)

    def _content(self, frame: int) -> bytes:
        return f"{self._fingerprint} {_state(self._file_of(frame))}\n".encode()


def _state(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
