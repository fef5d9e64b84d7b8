"""Reaches V3's own Python, which knows the time map and the channels' roles, so that neither is written twice."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent.parent
_NUKES_OWN = ("PYTHON", "LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_")
"""Variables that would load Nuke's Python or libraries into V3's."""
_PATIENCE_SECONDS = 30
_shortcuts: list[Callable[[str], str | None]] = []


class Problem(Exception):
    """Something that the artist can put right."""


def recorded(name: str) -> str:
    """A path that `v3 install nuke` wrote down."""
    try:
        return json.loads((_FOLDER / "paths.json").read_bytes())[name]
    except (OSError, ValueError, KeyError) as error:
        raise Problem(f"{_FOLDER} does not say where V3 is; run `v3 install nuke`.") from error


def reveal_plugin() -> None:
    """Let Nuke find a plug-in that was installed without root, which is in no folder that it searches."""
    try:
        folder = str(Path(recorded("user_ofx")).expanduser())
    except (Problem, RuntimeError):
        return  # An exception in init.py stops Nuke from starting. Making a node reports it.
    separator = ":" if sys.platform == "linux" else ";"
    listed = [entry for entry in os.environ.get("OFX_PLUGIN_PATH", "").split(separator) if entry]
    if folder not in listed and os.access(Path(folder, "V3.ofx.bundle"), os.R_OK):
        os.environ["OFX_PLUGIN_PATH"] = separator.join([*listed, folder])


def import_v3() -> None:
    """Make V3's own package importable, and none of those beside it, which are built for another Python."""
    if "v3_plugin" in sys.modules:
        return
    first = Path(recorded("package"), "__init__.py")
    if not first.is_file():
        raise Problem(f"V3 is no longer in {first.parent}; run `v3 install nuke` again.")
    spec = importlib.util.spec_from_file_location("v3_plugin", first)
    sys.modules["v3_plugin"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["v3_plugin"])


def literal(path: Path) -> str:
    """Nuke runs what a file name has in brackets as Tcl, and wants forward slashes on every system."""
    return re.sub(r"[\\\[$]", r"\\\g<0>", path.as_posix())


def start(command: list[str], **streams: Any) -> subprocess.Popen[bytes]:  # noqa: ANN401
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_NUKES_OWN)}
    no_console = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    try:
        return subprocess.Popen(command, env=environment, creationflags=no_console, **streams)
    except OSError as error:
        raise Problem(f"{command[0]} does not start ({error.strerror}); run `v3 install nuke` again.") from error


def last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2]


def ask(question: str, **arguments: object) -> Any:  # noqa: ANN401
    """Call the function `question` of v3_answers.py."""
    return _answer(_reply(json.dumps([question, arguments])))


def ask_afresh(question: str, **arguments: object) -> Any:  # noqa: ANN401
    """For a question that reads or writes a file."""
    return _answer(_reply.__wrapped__(json.dumps([question, arguments])))


@contextmanager
def answering(shortcut: Callable[[str], str | None]) -> Iterator[None]:
    """Meanwhile, start no process for a request that `shortcut` has the reply to."""
    _shortcuts.append(shortcut)
    try:
        yield
    finally:
        _shortcuts.pop()


def _answer(text: str) -> Any:  # noqa: ANN401
    reply = json.loads(text)
    if "problem" in reply:
        raise Problem(reply["problem"])
    return reply["answer"]


def forget_answers() -> None:
    """For when V3 may have been repaired or upgraded since Nuke started."""
    _reply.cache_clear()


@lru_cache(maxsize=256)
def _reply(request: str) -> str:
    text = _shortcuts and _shortcuts[-1](request)
    if text:
        return text
    # Nuke asks again after every change to the script, so failures are remembered too.
    pipe = subprocess.PIPE
    command = [recorded("python"), "-E", "-P", str(_FOLDER / "v3_answers.py")]
    with start(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            reply, errors = process.communicate(request.encode(), _PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            errors = b"it took too long"
    if process.returncode != 0:
        return json.dumps({"problem": f"V3 did not answer ({last_line(errors)}); run `v3 doctor`."})
    return reply.decode()
