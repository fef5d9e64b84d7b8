"""A job as an Open Job Description template, whose tasks each run `v3 render` on a chunk of frames."""

import json
import math
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from v3_plugin.errors import SettingsError
from v3_plugin.render.job import open_job
from v3_plugin.render.version import model_version
from v3_plugin.settings import Settings
from v3_plugin.settings_file import save_json, to_json

SPECIFICATION = "jobtemplate-2023-09"
MOST_TASKS = 1024
LONGEST_VALUE = 1024
"""Both are the specification's limits."""
USUAL_CHUNK = 10
_FILES = ("model", "matte", "vectors")
"""The settings that name files. Each becomes a job parameter, so that it can be set to where workers mount it."""


@dataclass(frozen=True)
class Farmed:
    """What a template asks for."""

    frames: range
    tasks: int
    device: str


def write_template(path: Path, source: str, destination: str, settings: Settings, chunk: int | None = None) -> Farmed:
    """Check the job as a render would, and save it. `chunk` is the number of frames in a task."""
    automatic = settings.device == "auto"
    # The machine that submits a job need not have the GPU that it names.
    with open_job(source, destination, settings if automatic else replace(settings, device="cpu")) as job:
        pattern, frames = job.output.pattern, job.frames
        if pattern is None:
            raise SettingsError(f"{destination} is a movie, which tasks cannot share; name a sequence (out.####.exr).")
        device = job.renderer.shot.device if automatic else settings.device
        source_range = job.footage.first, job.footage.last
        version = model_version(job.model if settings.model else None)
    if pattern.folder.resolve() == Path(source).resolve():
        raise SettingsError(
            f"Later tasks would find two sequences in {source}; name the source's frames, not its folder."
        )
    paths = {"Input": _absolute(source), "Output": _absolute(destination)}
    paths |= {name.title(): _absolute(file) for name in _FILES if (file := getattr(settings, name))}
    # A worker with other weights, another kind of device or only part of the source must refuse, and not make frames
    # that differ from the rest.
    pinned = settings.overridden(
        dict.fromkeys(("frames", *_FILES))
        | {"model_version": version, "device": device, "input_range": source_range}
        | {"resume": settings.resume is not False}
    )
    chunks = _chunks(frames, chunk)
    template = _template(Path(str(pattern)).name, paths, pinned, chunks)
    save_json(path, json.dumps(template, indent=2) + "\n", "specificationVersion", SPECIFICATION)
    return Farmed(frames, len(chunks), device)


def _absolute(name: str) -> str:
    # A closing slash says that the output is a folder, even if its name has a dot.
    path = str(Path(name).absolute()) + (os.sep if name.endswith(("/", os.sep)) else "")
    if len(path) > LONGEST_VALUE:
        raise SettingsError(f"{path} is over the {LONGEST_VALUE} characters that a template holds; shorten it.")
    return path


def _chunks(frames: range, length: int | None) -> list[str]:
    least = math.ceil(len(frames) / MOST_TASKS)
    length = length or max(USUAL_CHUNK, least)
    if length < least:
        raise SettingsError(f"A template holds {MOST_TASKS} tasks at most; give --chunk {least} or more.")
    return [f"{first}-{min(first + length - 1, frames[-1])}" for first in frames[::length]]


def _template(name: str, paths: dict[str, str], settings: Settings, chunks: list[str]) -> dict[str, object]:
    # Paths enter only as parameters' values, the one place where {{ }} is not expanded. They are STRING, since a PATH
    # may not default to an absolute one.
    parameters = {**paths, "Command": "v3"}
    arguments = ["render", "--settings={{Task.File.Settings}}", "--frames={{Task.Param.Frames}}"]
    arguments += [f"--{name}={{{{Param.{name.title()}}}}}" for name in _FILES if name.title() in paths]
    arguments += ["--", "{{Param.Input}}", "{{Param.Output}}"]
    saved = to_json(settings).replace("{{", r"\u007b\u007b").replace("}}", r"\u007d\u007d")  # Only in JSON's strings.
    script = {
        "embeddedFiles": [{"name": "Settings", "type": "TEXT", "filename": "settings.json", "data": saved}],
        "actions": {
            "onRun": {
                "command": "{{Param.Command}}",
                "args": arguments,
                "cancelation": {"mode": "NOTIFY_THEN_TERMINATE"},  # So that it can remove its temporary file.
            }
        },
    }
    tasks = {"taskParameterDefinitions": [{"name": "Frames", "type": "STRING", "range": chunks}]}
    return {
        "specificationVersion": SPECIFICATION,
        "name": "V3 " + re.sub(r"[^\w.#-]", "_", name)[:100],
        "parameterDefinitions": [{"name": key, "type": "STRING", "default": text} for key, text in parameters.items()],
        "steps": [{"name": "Render", "parameterSpace": tasks, "script": script}],
    }
