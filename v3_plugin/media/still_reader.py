"""Image sequences, read through OpenImageIO."""

import math
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

from v3_plugin.errors import MediaError
from v3_plugin.media.channels import is_main, role_of, weight_by_alpha
from v3_plugin.media.footage import Footage, Orientation, exact_rate, input_range
from v3_plugin.media.formats import EXR, STILL_FORMATS, TIFF
from v3_plugin.media.sequences import Pattern
from v3_plugin.media.still_files import opened
from v3_plugin.media.timecode import Timecode
from v3_plugin.source import Layout, Picture, Role, default_roles
from v3_plugin.view import Window

UINT_SCALE = 2.0**32
"""OpenImageIO maps EXR's integer channels to 0-1; pictures hold the integers themselves."""

_EXIF_ORIENTATIONS = {
    2: Orientation(mirror_x=True),
    3: Orientation(mirror_x=True, mirror_y=True),
    4: Orientation(mirror_y=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, mirror_x=True),
    7: Orientation(transpose=True, mirror_x=True, mirror_y=True),
    8: Orientation(transpose=True, mirror_y=True),
}


class Stills(Footage):
    """A sequence or a single still. The parts of a multi-part EXR are stacked as channels of one picture."""

    def __init__(self, pattern: Pattern, present: set[int], frames: tuple[int, int] | None) -> None:
        self._pattern = pattern
        self.format = STILL_FORMATS[pattern.extension]
        self.first, self.last = input_range(pattern, min(present), max(present), frames)
        self.times = range(self.first, self.last + 1)
        if (missing := next((frame for frame in self.times if frame not in present), None)) is not None:
            raise MediaError(f"{pattern.path(missing)} is missing; restore it, or set an Input Range that avoids it.")
        self.files = [pattern.path(frame) for frame in present]
        self.naming = pattern if pattern.padding else pattern._replace(prefix=pattern.prefix + ".", padding=4)
        if not self.format.depths:
            self.naming = self.naming._replace(suffix=pattern.suffix[: -len(pattern.extension)] + ".dpx")

        with opened(pattern.path(self.first)) as file:
            self.parts = self._parts_of(file, pattern.path(self.first))
        header = self.parts[0]
        self._orientation = Orientation()
        self.display = self.canvas = self._display_of(header)
        if self.format is EXR:
            # A data window may differ on every frame, so only all the headers give the canvas.
            windows = (data_window(part) for frame in self.times for part in self.header(frame))
            self.canvas = union([self.display, *windows])
        else:
            self._orientation = _EXIF_ORIENTATIONS.get(header.get_int_attribute("Orientation"), Orientation())
        self._describe(header)

    def header(self, frame: int) -> list[oiio.ImageSpec]:
        """The description of each part of a frame."""
        path = self._pattern.path(frame)
        with opened(path) as file:
            return self._checked_parts(file, path)

    def read(self, index: int) -> Picture:
        path = self._pattern.path(self.first + range(len(self.times))[index])
        with opened(path) as file:
            parts = self._checked_parts(file, path)
            layers = [self._pixels(file, path, number, part) for number, part in enumerate(parts)]
        picture = self._orientation.upright(layers[0] if len(layers) == 1 else np.concatenate(layers, axis=2))
        if self._order != sorted(self._order):
            picture = np.take(picture, self._order, axis=2)
        return weight_by_alpha(picture) if self.straight else picture

    def _describe(self, header: oiio.ImageSpec) -> None:
        names = [name for part in self.parts for name in part.channelnames]
        roles = list(default_roles(len(names)))
        self._order = list(range(len(names)))
        if self.format is EXR:
            roles = [role for part in self.parts for role in _roles_of(part)]
            # Motion is found from the first colour channels, so the main picture leads wherever it is stored.
            full_names = [name for part in self.parts for name in _full_names(part)]
            self._order.sort(key=lambda index: not is_main(full_names[index], roles[index]))
        self.stored_order = [int(index) for index in np.argsort(self._order)]
        """For each channel of the files, part after part, its place in a picture."""
        self.channels = tuple(names[index] for index in self._order)
        display = self.display._replace(x=self.display.x - self.canvas.x, y=self.display.y - self.canvas.y)
        self.layout = Layout(
            *self._orientation.size(self.canvas.width, self.canvas.height),
            roles=tuple(roles[index] for index in self._order),
            linear=self.format.linear or header.format.basetype in (oiio.HALF, oiio.FLOAT, oiio.DOUBLE),
            display=None if self.canvas == self.display else display,
        )
        self.bits = header.get_int_attribute("oiio:BitsPerSample") or 8 * header.format.size()
        unassociated = self.format.straight or bool(header.get_int_attribute("oiio:UnassociatedAlpha"))
        self.straight = unassociated and roles[-1] is Role.ALPHA
        aspect = header.get_float_attribute("PixelAspectRatio", 1.0)
        aspect = aspect if 0.01 <= aspect <= 100 else 1.0
        self.pixel_aspect = self._orientation.pixel_aspect(Fraction(aspect).limit_denominator(1000))
        self.rate = _rate_of(header)
        packed = header.getattribute("smpte:TimeCode")
        self.timecode = Timecode.unpack(packed[0]) if packed else None

    def _display_of(self, part: oiio.ImageSpec) -> Window:
        if self.format is EXR:
            return Window(part.full_x, part.full_y, part.full_width, part.full_height)
        return Window(0, 0, part.width, part.height)

    def _parts_of(self, file: oiio.ImageInput, path: Path) -> list[oiio.ImageSpec]:
        parts = [oiio.ImageSpec(file.spec())]
        while self.format in (EXR, TIFF) and file.seek_subimage(len(parts), 0):
            parts.append(oiio.ImageSpec(file.spec()))
        file.geterror()  # Seeking past the last part is no fault.
        if any(part.deep for part in parts):
            raise MediaError(f"{path} is a deep image, which V3 cannot retime; flatten it first.")
        if self.format is EXR:
            return parts
        # A smaller second picture is a thumbnail.
        pages = any(part.width >= parts[0].width for part in parts[1:])
        if pages or parts[0].depth > 1 or parts[0].get_int_attribute("oiio:Movie"):
            raise MediaError(f"{path} holds several pages or frames; save each as a numbered file.")
        return parts[:1]

    def _checked_parts(self, file: oiio.ImageInput, path: Path) -> list[oiio.ImageSpec]:
        parts = self._parts_of(file, path)
        found, expected = self._summary(parts), self._summary(self.parts)
        if found != expected:
            raise MediaError(
                f"{path} is {found}, but frame {self.first} is {expected}; "
                "replace it, or set an Input Range that avoids it."
            )
        return parts

    def _summary(self, parts: list[oiio.ImageSpec]) -> str:
        x, y, width, height = self._display_of(parts[0])
        channels = " + ".join(",".join(part.channelnames) for part in parts)
        return f"{width}x{height}{f' at {x},{y}' if x or y else ''} with channels {channels}"

    def _pixels(self, file: oiio.ImageInput, path: Path, number: int, part: oiio.ImageSpec) -> Picture:
        pixels = file.read_image(number, 0, 0, part.nchannels, oiio.FLOAT)
        if pixels is None or file.has_error:
            raise OSError(file.geterror())
        if self.format is not EXR:
            return pixels
        for channel in integer_channels(part):
            pixels[..., channel] *= UINT_SCALE
            if pixels[..., channel].max() >= 2**24:
                raise MediaError(
                    f"{path} has IDs of {2**24} or more in {part.channelnames[channel]}, which would be rounded; "
                    "renumber them or use Cryptomatte."
                )
        window = data_window(part)
        if window == self.canvas:
            return pixels
        if union([window, self.canvas]) != self.canvas:
            raise MediaError(f"{path} has changed since the shot was opened; open the shot again.")
        canvas = np.zeros((self.canvas.height, self.canvas.width, part.nchannels), np.float32)
        canvas[within(window, self.canvas)] = pixels
        return canvas


def data_window(part: oiio.ImageSpec) -> Window:
    return Window(part.x, part.y, part.width, part.height)


def union(windows: Iterable[Window]) -> Window:
    lefts, tops, rights, bottoms = zip(*((x, y, x + w, y + h) for x, y, w, h in windows), strict=True)
    return Window(min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops))


def within(window: Window, outer: Window) -> tuple[slice, slice]:
    """The rows and columns that `window` takes up in a picture of `outer`."""
    x, y = window.x - outer.x, window.y - outer.y
    return slice(y, y + window.height), slice(x, x + window.width)


def integer_channels(part: oiio.ImageSpec) -> list[int]:
    return [index for index in range(part.nchannels) if part.channelformat(index).basetype == oiio.UINT32]


def _roles_of(part: oiio.ImageSpec) -> list[Role]:
    integers = integer_channels(part)
    # Cryptomatte layers may have any name, which the header gives.
    mattes = tuple(
        str(item.value)
        for item in part.extra_attribs
        if item.name.startswith("cryptomatte/") and item.name.endswith("/name")
    )
    return [
        Role.ID if index in integers or name.startswith(mattes) else role_of(name)
        for index, name in enumerate(_full_names(part))
    ]


def _full_names(part: oiio.ImageSpec) -> list[str]:
    layer = part.get_string_attribute("name")
    return [name if "." in name or not layer else f"{layer}.{name}" for name in part.channelnames]


def _rate_of(header: oiio.ImageSpec) -> Fraction | None:
    for name in ("FramesPerSecond", "dpx:FrameRate", "dpx:TemporalFrameRate", "cineon:FrameRate"):
        rate = header.get_float_attribute(name)
        if math.isfinite(rate) and 1 <= rate <= 1000:
            return exact_rate(rate)
    return None
