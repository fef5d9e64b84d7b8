"""The one line that V3 adds to a user's init.py. The rest is never decoded, so every byte of it survives."""

import re
from pathlib import Path

# Nuke takes a relative path from the init.py that names it.
LINE = b'import nuke; nuke.pluginAddPath("./V3")  # Added by `v3 install nuke`.'
_OURS = re.compile(rb"^" + re.escape(LINE) + rb"(\r?\n|\Z)", re.MULTILINE)
_OURS_AT_THE_END = re.compile(rb"\r?\n" + re.escape(LINE) + rb"\r?\n\Z")


def is_in(init: Path) -> bool:
    return init.is_file() and bool(_OURS.search(init.read_bytes()))


def add(init: Path) -> None:
    if not init.exists():
        init.write_bytes(LINE + b"\n")
        init.chmod(0o644)
    elif not is_in(init):
        newline = b"\r\n" if b"\r\n" in init.read_bytes() else b"\n"
        with init.open("ab") as file:  # Appending keeps the file's links, owner and mode.
            file.write(newline + LINE + newline)


def remove(init: Path) -> None:
    if not is_in(init):
        return
    before = init.read_bytes()
    if before == LINE + b"\n" and not init.is_symlink():
        init.unlink()
        return
    after = _OURS.sub(b"", _OURS_AT_THE_END.sub(b"", before))
    # Written over the old bytes and then cut short, so that a full disk cannot leave the file empty.
    with init.open("r+b") as file:
        file.write(after)
        file.truncate()
