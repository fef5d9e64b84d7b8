"""The Render button: writes out what is upstream, runs `v3 render` on it, and adds a Read of the result."""

from __future__ import annotations

import itertools
import math
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import nuke

from v3_nuke import timing
from v3_nuke.outside import Problem, ask, last_line, recorded, start

_STEADY = ("method", "shutter", "center", "sizing", "scale", "quality", "device")
_WHOLE = ("frames_first", "frames_last", "size_width", "size_height")
_POLL_SECONDS = 0.1


def render(group: nuke.Group) -> nuke.Node | None:
    """Returns the Read, or None if the artist cancelled."""
    parent = _render_folder(group)
    try:
        folder = _new_version(parent, group.name())
        try:
            with tempfile.TemporaryDirectory(prefix="source-", dir=folder) as scratch:
                job = _job(group, scratch)
                source, result = Path(scratch, "source.####.exr"), folder / f"{group.name()}.####.exr"
                command = [recorded("v3"), "render", str(source), str(result), *job["flags"]]
                finished = _write_source(group, source) and _run(command, folder, job["frames"])
        finally:
            with suppress(OSError):  # It stays if any frame was finished.
                folder.rmdir()
    except OSError as error:
        raise Problem(f"{parent} cannot be written ({error.strerror}); choose another Render Folder.") from error
    return _add_read(group, result, *job["frames"]) if finished else None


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


def _job(group: nuke.Group, scratch: str) -> dict[str, Any]:
    knobs = {**timing.timing_knobs(group), **{name: timing.whole(group, name) for name in _WHOLE}}
    first, last = knobs["frames_first"], knobs["frames_last"]
    for name in _STEADY:
        knob = group[name]
        if knob.isAnimated() and any(knob.getValueAt(n) != knob.getValueAt(first) for n in range(first, last + 1)):
            raise Problem(f"{knob.label()} cannot change during a render to disk; remove its animation.")
        knobs[name] = knob.value()
    source_format = group.input(0).format()
    knobs["center"] = knobs["center"][0] / source_format.width(), knobs["center"][1] / source_format.height()
    knobs["model"] = group["model"].evaluate()
    margin = math.ceil(knobs["shutter"] / 2)
    curves = {
        timing.CURVES[knobs["timing"]]: timing.timing_curve(group, first - margin, last + margin),
        "zoom": timing.sample(group["zoom"], first - margin, last + margin),
    }
    return ask("flags", knobs=knobs, curves=curves, scratch=scratch)


def _literal(path: Path) -> str:
    """Nuke runs what a file name has in brackets as Tcl, and wants forward slashes on every system."""
    return re.sub(r"[\\\[$]", r"\\\g<0>", path.as_posix())


def _write_source(group: nuke.Group, pattern: Path) -> bool:
    write, proxy = group.node("WriteSource"), nuke.root()["proxy"]
    was_proxy = proxy.value()
    # Left on and named, it would also run whenever the artist renders all Write nodes.
    write["file"].setValue(_literal(pattern))
    write["disable"].setValue(False)
    proxy.setValue(False)
    try:
        nuke.execute(write, timing.whole(group, "input_range_first"), timing.whole(group, "input_range_last"))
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


def _add_read(group: nuke.Group, pattern: Path, first: int, last: int) -> nuke.Node:
    with group.parent():
        read = nuke.nodes.Read(xpos=group.xpos() + 120, ypos=group.ypos())
    read["file"].setValue(_literal(pattern))
    for name, value in {"first": first, "last": last, "origfirst": first, "origlast": last, "raw": True}.items():
        read[name].setValue(value)
    if timing.whole(group, "frames_first") != first:
        read["frame_mode"].setValue("start at")
        read["frame"].setValue(str(timing.whole(group, "frames_first")))
    return read
