"""Check this installation: devices, weights, hosts, and one frame through the engine.

It changes nothing, and exits with status 1 if it finds a problem.
"""

import argparse
import os
import platform
import sys
import time
from array import array
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from math import exp
from pathlib import Path

from v3_plugin.amounts import megabytes
from v3_plugin.errors import DeviceError, V3Error
from v3_plugin.settings import QUALITIES

Findings = Iterator[tuple[str, str]]
"""A verdict and a sentence."""

_OK, _NOTE, _PROBLEM = "ok", "note", "PROBLEM"
_SIDE = 64
_DOT_X = {1: 28.0, 2: 32.0}
_TOLERANCE_PX = 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compile-cuda",
        action="store_true",
        help="only compile the kernels for each generation of GPU, and check their arguments' layout; needs no GPU",
    )


def run(args: argparse.Namespace) -> int:
    print(f"V3 {metadata.version('v3-plugin')}, Python {platform.python_version()}, {platform.platform()}")
    problems = 0
    checks = {"Devices": _devices, "Weights": _weights, "Hosts": _hosts, "Engine": _engines}
    for title, check in ({"CUDA kernels": _cuda_builds} if args.compile_cuda else checks).items():
        print(title)
        for verdict, text in _catching(check()):
            print(f"  {verdict:8}{text}", flush=True)
            problems += verdict == _PROBLEM
    if problems:
        print(f"v3: {problems} {'problem' if problems == 1 else 'problems'}; see the report.", file=sys.stderr)
    return int(problems > 0)


def _catching(findings: Findings) -> Findings:
    try:
        yield from findings
    except V3Error as error:
        yield _PROBLEM, str(error)


def _devices() -> Findings:
    from v3_plugin.kernels import cpu
    from v3_plugin.kernels.device import open_device, open_gpu

    yield _OK, f"cpu: {cpu.core_count()} cores, {cpu.instruction_sets()[0]} kernels"
    try:
        gpu = open_gpu()
    except DeviceError as error:
        yield _NOTE, str(error)
    else:
        yield _OK, f"cuda: {gpu.model}, {megabytes(gpu.memory.free())} free, {megabytes(gpu.memory.budget)} for a cache"
    yield _OK, f"auto takes {open_device('auto').name}"


def _cuda_builds() -> Findings:
    from v3_plugin.kernels import cpu, nvrtc
    from v3_plugin.kernels.arguments import all_kernels

    kernels, structs = len(all_kernels()), len(nvrtc.shared_structs())
    with ThreadPoolExecutor(cpu.core_count()) as pool:
        builds = pool.map(nvrtc.compile_for, nvrtc.ARCHITECTURES)
        for architecture, (_, warnings) in zip(nvrtc.ARCHITECTURES, builds, strict=True):
            yield _OK, f"{architecture}: {kernels} kernels compile, and {structs} structs are laid out as in Python"
            if warnings:
                yield _NOTE, f"{architecture}: {warnings.splitlines()[0]}"


def _weights() -> Findings:
    from v3_plugin.errors import ModelError
    from v3_plugin.field.model import shipped_model

    for quality in QUALITIES:
        try:
            yield _OK, f"{quality}: {shipped_model(quality).digest}"
        except ModelError as error:
            yield _PROBLEM, f"{quality}: its weights cannot be read ({error.__cause__}); install V3 again with pip."


def _hosts() -> Findings:
    from v3_plugin.install.hosts import HOSTS

    for name, host in HOSTS.items():
        found = host.found()
        if not found:
            yield _NOTE, f"{name}: not installed; `v3 install {name}` does that."
        elif not HOSTS["ofx"].found():
            yield _NOTE, f"{name}: without the plug-in it can only use renders on disk; run `v3 install ofx`."
        if len(found) > 1:
            yield _NOTE, f"{name}: installed {len(found)} times, and the host may load either; uninstall one."
        for base in found:
            where = f"{name}: {base / host.subfolder}"
            if outdated := host.outdated(base):
                what = outdated[0] + (f" and {len(outdated) - 1} more" if len(outdated) > 1 else "")
                yield _PROBLEM, f"{where} differs from this V3 in {what}; run `v3 install {name}` with --to {base}."
            elif host.is_reached(base):
                yield _OK, where
            else:
                yield _NOTE, f"{where} is not in a folder that hosts search; {host.how_to_reach(base)}."


def _engines() -> Findings:
    """Tries each engine that a host would start."""
    from v3_plugin.engine.client import default_executable
    from v3_plugin.install.hosts import recorded_engines

    recorded = [] if os.environ.get("V3_ENGINE") else recorded_engines()
    for executable in recorded or [default_executable()]:
        yield from _catching(_one_frame(executable))


def _one_frame(executable: Path) -> Findings:
    """Retimes and enlarges a moving dot, whose place is known."""
    from v3_plugin.engine.client import Engine, Image

    clip = {frame: Image(_SIDE, _SIDE, 4, _dot(x)) for frame, x in _DOT_X.items()}
    started = time.monotonic()
    with Engine(executable) as engine:
        picture = engine.render({"speed": 0.5, "scale": 2}, 2, clip)
        red = picture.pixels[::4].tolist()
    seconds = time.monotonic() - started
    x = sum(value * (index % picture.width + 0.5) for index, value in enumerate(red)) / (sum(red) or 1)
    expected = sum(_DOT_X.values())  # Halfway, at twice the size.
    if abs(x - expected) <= _TOLERANCE_PX:
        yield _OK, f"{executable} started, and retimed and enlarged a frame, in {seconds:.1f} s"
    else:
        yield _PROBLEM, f"{executable} drew a dot at x = {x:.1f}, not {expected:g}; install V3 again with pip."


def _dot(x: float) -> "array[float]":
    centres = [index + 0.5 for index in range(_SIDE)]
    light = (exp(-((column - x) ** 2 + (row - _SIDE / 2) ** 2) / 32) for row in centres for column in centres)
    return array("f", (channel for value in light for channel in (value, value, value, 1)))
