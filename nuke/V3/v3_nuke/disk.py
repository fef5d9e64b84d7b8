"""The Render button: writes out what is upstream, runs `v3 render` on it, and adds a Read of the result."""

from __future__ import annotations

import itertools
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import nuke

from v3_nuke import exchange, inputs, timing
from v3_nuke.outside import Problem, ask_afresh, last_line, literal, recorded, start

_POLL_SECONDS = 0.1


def render(group: nuke.Group) -> nuke.Node | None:
    """Returns the Read, or None if the artist cancelled."""
    parent = _render_folder(group)
    try:
        folder = _new_version(parent, group.name())
        try:
            with tempfile.TemporaryDirectory(prefix="source-", dir=folder) as scratch:
                clips = {clip: Path(scratch, f"{clip.lower()}.####.exr") for clip in _clips(group)}
                settings, result = str(Path(scratch, "settings.json")), folder / f"{group.name()}.####.exr"
                job = _job(group, clips, settings)
                command = [recorded("v3"), "render", str(clips["Source"]), str(result), "--settings", settings]
                written = all(_write(group, clip, pattern, job["runs"]) for clip, pattern in clips.items())
                finished = written and _run(command, folder, job["frames"])
        finally:
            with suppress(OSError):  # It stays if any frame was finished.
                folder.rmdir()
    except OSError as error:
        raise Problem(f"{parent} cannot be written ({error.strerror}); choose another Render Folder.") from error
    return inputs.add_read(group, result, *job["frames"], timing.whole(group, "frames_first")) if finished else None


def _render_folder(group: nuke.Group) -> Path:
    folder = Path(group["folder"].evaluate() or "")
    if not folder.is_absolute():
        script = Path(nuke.root().name())
        if not script.is_absolute():
            raise Problem("Choose a Render Folder, or save the script to render beside it.")
        folder = script.parent / folder
    if re.search(r"[%#]", str(folder)):
        raise Problem(f"Nuke reads % and # in {folder} as frame numbers; choose a Render Folder without them.")
    return folder


def _new_version(parent: Path, name: str) -> Path:
    """A new folder each time, so that no render, and nothing that a Read has cached, is ever replaced."""
    parent.mkdir(parents=True, exist_ok=True)
    versions = (parent / f"{name}_v{number:03}" for number in itertools.count(1))
    folder = next(version for version in versions if not version.exists())
    folder.mkdir()
    return folder


def _clips(group: nuke.Group) -> list[str]:
    used = {"Source": True, "Matte": inputs.has_matte(group), "Vectors": inputs.connected(group, "Vectors")}
    return [clip for clip, is_used in used.items() if is_used]


def _job(group: nuke.Group, clips: dict[str, Path], path: str) -> dict[str, Any]:
    for label in exchange.animated(group):
        raise Problem(f"{label} cannot change during a render to disk; remove its animation.")
    if inputs.lacking(group):
        raise Problem(inputs.lacking(group))
    files = {clip.lower(): str(pattern) for clip, pattern in clips.items()}
    knobs = {**exchange.knobs(group), **files, "use_frames": True}
    return ask_afresh("save", knobs=knobs, curves=exchange.curves(group), path=path)


def _write(group: nuke.Group, clip: str, pattern: Path, runs: list[list[int]]) -> bool:
    write, proxy = group.node(f"Write{clip}"), nuke.root()["proxy"]
    was_proxy = proxy.value()
    # Left on and named, it would also run whenever the artist renders all Write nodes.
    write["file"].setValue(literal(pattern))
    write["disable"].setValue(False)
    proxy.setValue(False)
    try:
        for first, last in runs:  # Bad Frames need not exist.
            nuke.execute(write, first, last)
    except RuntimeError as error:
        if str(error).startswith("Cancelled"):
            return False
        raise Problem(f"Nuke cannot render the source: {error}") from error
    finally:
        proxy.setValue(was_proxy)
        write["disable"].setValue(True)
        write["file"].setValue("")
    return True


def _run(command: list[str], folder: Path, frames: list[int]) -> bool:
    task = nuke.ProgressTask("V3")
    with tempfile.TemporaryFile() as log:
        process = start(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            while process.poll() is None:
                if task.isCancelled():
                    return False
                task.setProgress(100 * len(list(folder.glob("*.exr"))) // (frames[1] - frames[0] + 1))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
        finally:
            process.terminate()
            process.wait()
            del task  # The progress bar stays up for as long as this is held, as by a traceback.
        if process.returncode:
            log.seek(0)
            raise Problem(last_line(log.read()) or "`v3 render` was killed; free some memory and try again.")
    return True
