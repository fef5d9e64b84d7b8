"""Builds and drives the stand-in host in host/, for the tests and the benchmark."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from v3_plugin.engine.client import default_executable
from v3_plugin.engine.parameters import BY_NAME
from v3_plugin.kernels.device import built_file

OK, FAILED = 0, 1


def build(folder, *options):
    """Returns the host's path."""
    source = Path(__file__).parent / "host"
    for words in (
        ["-S", source, "-B", folder, f"-DPython_EXECUTABLE={sys.executable}", *options],
        ["--build", folder, "--parallel", "2"],
    ):
        done = subprocess.run(["cmake", *words], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return Path(folder, "host")


def library_in(bundle=None):
    """By default, of the bundle that was built with the package."""
    (library,) = (bundle or built_file("V3.ofx.bundle")).glob("Contents/*/V3.ofx")
    return library


class Rendered(NamedTuple):
    pixels: np.ndarray
    status: int
    bounds: tuple[int, ...]
    events: list[list[str]]

    def said(self, kind):
        return said(self.events, kind)

    @property
    def complaint(self):
        return "\n".join(text for _, text in self.said("message"))

    @property
    def is_striped(self):
        return set(map(tuple, self.pixels.reshape(-1, 4).tolist())) == {(1, 0, 1, 1), (0, 0, 0, 1)}


def said(events, kind):
    return [words for first, *words in events if first == kind]


class Host:
    """Every command fails the test if the plug-in does what a real host would punish."""

    def __init__(self, program, library, mode, folder, inherited=(), **environment):
        self.mode, self._folder = mode, Path(folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._log = self._folder / "log"
        # With no PATH, and with a Python set-up of the host's own that would stop the engine if it got through.
        variables = {"PATH": "", "PYTHONHOME": "/nowhere", "V3_ENGINE": default_executable(), **environment}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [program, mode, library],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={name: os.fspath(value) for name, value in variables.items()},
                pass_fds=inherited,
                encoding="utf-8",
            )
        self.greeting = self.listen()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        with self.process:
            if kind:
                self.process.kill()
        assert kind or self.process.returncode == 0, self.log

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    @property
    def engines(self):
        """The ids of the processes that the host has started and not yet collected."""
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for children in lists for pid in children.read_text().split()]

    def tell(self, *words):
        print(*words, sep="\t", file=self.process.stdin, flush=True)

    def listen(self, until="end"):
        events = []
        while (line := self.process.stdout.readline().rstrip("\n")) != until:
            assert line not in ("", "end"), self.log or events
            events.append(line.split("\t"))
        assert not said(events, "violation")
        return events

    def do(self, *words):
        self.tell(*words)
        return self.listen()

    def load(self, frames, first, clip="Source", corner=(0, 0), report=True):
        """`corner` is the frames' bottom left. `report` tells the plug-in their range."""
        path = self._folder / "in"
        for number, frame in enumerate(frames, first):
            np.asarray(frame, np.float32).tofile(path)
            self.do("frame", clip, number, path, *corner, corner[0] + frame.shape[1], corner[1] + frame.shape[0])
        if report and clip == "Source":
            self.do("range", first, first + len(frames) - 1)

    def set(self, easing="linear", **values):
        """A dictionary is keys. A choice is its text."""
        for name, value in values.items():
            if isinstance(value, dict):
                self.do("keys", name, easing, *(number for key in value.items() for number in key))
            elif BY_NAME[name].choices:
                self.do("set", name, BY_NAME[name].choices.index(value))
            else:
                self.do("set", name, *(value if isinstance(value, tuple) else [value]))

    def get(self, name):
        return next(value for found, _, value, *_ in said(self.do("parameters"), "parameter") if found == name).strip()

    def edit(self, name, frame=1):
        """Report a parameter as edited, or a button as pressed. Returns the messages that this brings."""
        return "\n".join(text for _, text in said(self.do("edited", name, frame), "message"))

    def length(self):
        return tuple(float(frame) for (frame,) in said(self.do("length"), "end"))

    def start_render(self, frame):
        self.tell("render", frame, self._folder / "out")

    def finish_render(self):
        return _pictures(self.listen())[0]

    def render(self, frame):
        self.start_render(frame)
        return self.finish_render()

    def render_all(self, frame):
        """Every node at once, each on its own thread."""
        return _pictures(self.do("render_all", frame, self._folder / "out"))


def _pictures(events):
    pictures = []
    for path, *numbers in sorted(said(events, "rendered")):
        status, left, bottom, right, top = map(int, numbers)
        pixels = np.fromfile(path, np.float32).reshape(top - bottom, right - left, 4)
        pictures.append(Rendered(pixels, status, (left, bottom, right, top), events))
    return pictures
