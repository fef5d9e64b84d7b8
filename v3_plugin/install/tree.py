"""A folder of V3's files, with a receipt that tells them from anything a user has added or edited."""

import json
import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from v3_plugin.errors import V3Error

RECEIPT = ".v3-files.json"

Files = Mapping[str, bytes]
"""Contents by path, which is relative to the folder and has forward slashes."""


class InstallError(V3Error):
    """A host's files cannot be installed or removed."""


def is_installed(folder: Path) -> bool:
    return os.path.isfile(folder / RECEIPT)  # noqa: PTH113 - Path.is_file raises under a folder that is closed to us.


def differences(folder: Path, files: Files) -> list[str]:
    """Those of `files` that are missing from the folder, or are not the same there."""
    return [name for name, content in files.items() if _digest_at(folder / name) != _digest(content)]


def write(folder: Path, files: Files) -> None:
    """Install or upgrade. If a file that is not V3's stands in the way, nothing is changed."""
    before = _read_receipt(folder)
    changing = differences(folder, files)
    for name in changing:
        if os.path.lexists(folder / name) and _digest_at(folder / name) != before.get(name, ""):
            whose = "has been edited" if name in before else "was not put there by `v3 install`"
            raise InstallError(f"{folder / name} {whose}; move it away and try again, or choose a folder with --to.")
    for name in changing:
        _replace(folder / name, files[name])
    _delete_unedited(folder, {name: digest for name, digest in before.items() if name not in files})
    _replace(folder / RECEIPT, json.dumps({name: _digest(files[name]) for name in files}, indent=1).encode())


def remove(folder: Path) -> list[Path]:
    """Delete what `write` put here, and return the files that stay because they are the user's."""
    _delete_unedited(folder, _read_receipt(folder))
    (folder / RECEIPT).unlink()
    for cache in list(folder.rglob("__pycache__/*.pyc")):  # Nuke writes these beside the modules that it imports.
        if not (cache.parent.parent / f"{cache.name.partition('.')[0]}.py").exists():
            _delete(folder, cache)
    with suppress(OSError):
        folder.rmdir()
    return sorted(path for path in folder.rglob("*") if not path.is_dir())


def make_folders(folder: Path) -> None:
    """Hosts run what is in these, so they are never writable by others, and are readable whatever the umask."""
    for step in reversed((folder, *folder.parents)):
        if not step.is_dir():
            step.mkdir(0o755)
            step.chmod(0o755)


def _replace(path: Path, content: bytes) -> None:
    # A new file under the old name: a running host keeps the library that it has mapped.
    make_folders(path.parent)
    with tempfile.TemporaryDirectory(prefix=".v3-", dir=path.parent) as scratch:
        partial = Path(scratch, "partial")
        partial.write_bytes(content)
        partial.chmod(0o755 if path.suffix == ".ofx" else 0o644)
        partial.replace(path)


def _read_receipt(folder: Path) -> dict[str, str]:
    if not is_installed(folder):
        return {}
    try:
        receipt = dict(json.loads((folder / RECEIPT).read_bytes()))
        if any(Path(name).anchor or ".." in Path(name).parts for name in receipt):
            raise ValueError("a path leaves the folder")
    except (TypeError, ValueError) as error:
        raise InstallError(f"{folder / RECEIPT} is damaged; move {folder} away and install again.") from error
    return receipt


def _delete_unedited(folder: Path, receipt: Mapping[str, str]) -> None:
    for name, digest in receipt.items():
        if _digest_at(folder / name) == digest:
            _delete(folder, folder / name)


def _delete(folder: Path, path: Path) -> None:
    path.unlink()
    with suppress(OSError):  # The first folder that still holds something ends the climb.
        for parent in path.relative_to(folder).parents[:-1]:
            (folder / parent).rmdir()


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def _digest_at(path: Path) -> str | None:
    return _digest(path.read_bytes()) if path.is_file() else None
