"""What every output guarantees: the source is never overwritten, and only whole files get their final names."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

from v3_plugin.errors import MediaError
from v3_plugin.media.channels import Conversion
from v3_plugin.media.footage import DEFAULT_RATE, Footage
from v3_plugin.media.sequences import Pattern
from v3_plugin.media.spaces import SRGB, Space
from v3_plugin.source import Picture
from v3_plugin.staging import remove_leftovers
from v3_plugin.timing.timecode import Timecode
from v3_plugin.view import Window, scaled_size


@dataclass(frozen=True)
class Job:
    """What is to be written."""

    footage: Footage
    size: tuple[int, int]
    frames: range
    source_time: Callable[[float], float]
    new_rate: Fraction | None = None
    panels: int = 1
    """How many views of the source lie side by side in `size`."""
    sound: str = "varispeed"
    """A choice of the Sound setting."""
    space: Space | None = None
    """The Output Space."""
    layers: tuple[str, ...] = ()
    """The names of channels that follow the source's in each picture."""
    other_sources: Sequence[Path] = ()
    """Files that are read beside the footage, such as a matte's."""

    @property
    def panel_size(self) -> tuple[int, int]:
        return self.size[0] // self.panels, self.size[1]

    @property
    def source_rate(self) -> Fraction:
        return self.footage.rate or DEFAULT_RATE

    @property
    def rate(self) -> Fraction:
        return self.new_rate or self.source_rate

    @property
    def scale(self) -> tuple[Fraction, Fraction]:
        frame = self.footage.layout.frame
        return Fraction(self.panel_size[0], frame.width), Fraction(self.panel_size[1], frame.height)

    @property
    def pixel_aspect(self) -> Fraction:
        """Keeps the picture's shape on screen. A size that was only rounded to whole pixels does not change it."""
        scale_x, scale_y = self.scale
        frame = self.footage.layout.frame
        if self.panel_size in (scaled_size(frame, float(scale)) for scale in self.scale):
            return self.footage.pixel_aspect
        return (self.footage.pixel_aspect * scale_y / scale_x).limit_denominator(10000)

    def timecode(self, frame: int) -> Timecode | None:
        """An output frame's timecode, counting on from the source's first."""
        start = self.footage.timecode
        if start and self.new_rate:
            start = start.at_rate(self.source_rate, self.new_rate)
        return start.after(frame - self.footage.first, self.rate) if start else None


class Output(ABC):
    """A context in which frames are written, in order, from one thread."""

    window: Window
    """The output pixels to render, from the display window's top left."""
    pattern: Pattern | None = None
    """The frames' names, if each is a file of its own."""

    def __init__(self, job: Job) -> None:
        self.window = Window(0, 0, *job.size)
        self.notes: list[str] = []
        self._job = job
        self._resources = ExitStack()

    @abstractmethod
    def write(self, frame: int, picture: Picture) -> None:
        """Write the pixels of `window`, in the source's channels and any layers. The array is not kept or changed."""

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._resources.__exit__(kind, error, traceback)

    def _recolouring(self, name: object, conversion: Conversion, floats: bool) -> Callable[[Picture], Picture]:
        """What takes pictures to the Output Space. `floats` says whether the files can hold any value."""
        footage, target = self._job.footage, self._job.space
        source = footage.colour
        if target is None:
            if conversion.curve and conversion.space is SRGB and source.primaries not in ("", SRGB.primaries):
                self.notes.append(f"{name} keeps the source's wide primaries; convert them with --output-space.")
        elif target.name != footage.space:
            from v3_plugin.media.recolouring import Recolouring

            if not source.name:
                self.notes.append(f"The source is taken to be {footage.space}; if it is not, give --input-space.")
            return Recolouring(footage, target, clip=not floats)
        return lambda picture: picture

    def _note_dropped(self, name: object, channels: list[str]) -> None:
        if channels and self._job.panels == 1:  # A comparison is only for looking at.
            self.notes.append(f"{name} cannot hold the channels {', '.join(channels)}; write EXR to keep them.")


def prepare_folder(folder: Path, targets: Sequence[Path], job: Job) -> None:
    """Make `folder`, and check that `targets` can be written in it without harm to the source."""
    folder.mkdir(parents=True, exist_ok=True)
    if existing := [target for target in targets if target.exists()]:
        sources = {_identity(path) for path in (*job.footage.files, *job.other_sources) if path.exists()}
        for target in existing:
            if _identity(target) in sources:
                raise MediaError(f"Writing {target} would overwrite the source; choose another name or folder.")
            if not target.is_file():
                raise MediaError(f"{target} exists and is not a file; choose another name.")
    remove_leftovers(folder, targets)
    tempfile.TemporaryFile(dir=folder).close()


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
