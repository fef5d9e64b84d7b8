"""Image sequences, read through OpenImageIO."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

from v3_plugin.errors import MediaError
from v3_plugin.media.channels import is_main, role_of, weight_by_alpha
from v3_plugin.media.footage import DEFAULT_RATE, Footage, Orientation, bad_frame_advice, input_range
from v3_plugin.media.formats import EXR, STILL_FORMATS, TIFF
from v3_plugin.media.sequences import Pattern
from v3_plugin.media.still_files import opened
from v3_plugin.media.still_tags import space_of
from v3_plugin.source import Layout, Picture, Role, default_roles
from v3_plugin.timing import FrameList, exact_rate
from v3_plugin.timing.timecode import Timecode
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

    times: Sequence[int]

    def __init__(
        self, pattern: Pattern, present: set[int], frames: tuple[int, int] | None, bad: FrameList, rate: Fraction | None
    ) -> None:
        self._pattern = pattern
        self.format = STILL_FORMATS[pattern.extension]
        self._place_frames(present, frames, bad)
        self.files = [pattern.path(frame) for frame in present]
        self.files_in_use = [pattern.path(frame) for frame in self.times]
        self.naming = pattern if pattern.padding else pattern._replace(prefix=pattern.prefix + ".", padding=4)
        if not self.format.depths:
            self.naming = self.naming._replace(suffix=pattern.suffix[: -len(pattern.extension)] + ".dpx")

        with opened(pattern.path(self.times[0]), self.times[0]) as file:
            self.parts = self._parts_of(file, pattern.path(self.times[0]))
        header = self.parts[0]
        self._orientation = Orientation()
        self.display = self.canvas = self._display_of(header)
        if self.format is EXR:
            # A data window may differ on every frame, so only all the headers give the canvas.
            windows = (data_window(part) for frame in self.times for part in self.header(frame))
            self.canvas = union([self.display, *windows])
        else:
            self._orientation = _EXIF_ORIENTATIONS.get(header.get_int_attribute("Orientation"), Orientation())
        self.rate = rate or _rate_of(header)
        self._describe(header)

    def header(self, frame: int) -> list[oiio.ImageSpec]:
        """The description of each part of a frame. A bad frame takes the nearest good one's, with its own timecode."""
        after = bisect_left(self.times, frame)
        good = min(self.times[max(after - 1, 0) : after + 1], key=lambda near: (abs(near - frame), -near))
        with opened(self._pattern.path(good), good) as file:
            parts = self._checked_parts(file, good)
        for part in parts:
            if good != frame and (timecode := self._timecode_of(part, frame - good)):
                set_timecode(part, timecode)
        return parts

    def read(self, index: int) -> Picture:
        frame = self.times[index]
        path = self._pattern.path(frame)
        with opened(path, frame) as file:
            parts = self._checked_parts(file, frame)
            layers = [self._pixels(file, path, number, part) for number, part in enumerate(parts)]
        picture = self._orientation.upright(layers[0] if len(layers) == 1 else np.concatenate(layers, axis=2))
        if self._order != sorted(self._order):
            picture = np.take(picture, self._order, axis=2)
        return weight_by_alpha(picture) if self.straight else picture

    def would_hold(self, pattern: Pattern) -> bool:
        """Whether frames of that name would become part of this sequence."""
        return pattern.path(self.first).resolve() == self._pattern.path(self.first).resolve()

    def find_channel(self, name: str) -> int | None:
        """A layer may be named only by its part. Where views share a name, the main picture's is taken."""
        if self.format is not EXR:
            return super().find_channel(name)
        view = self.parts[self.main_part].get_string_attribute("view")
        views = [part.get_string_attribute("view") for part in self.parts for _ in part.channelnames]
        found = [
            (own not in ("", view), place)
            for own, place in zip(views, self.stored_order, strict=True)
            if name in (self.channels[place], re.sub(rf"[._]{re.escape(own)}\.", ".", self.full_names[place]))
            or name == self.full_names[place]
        ]
        return min(found)[1] if found else None

    def _place_frames(self, present: set[int], frames: tuple[int, int] | None, bad: FrameList) -> None:
        first, last = min(present), max(present)
        # A listed frame that is missing from an end of the sequence still counts towards its length.
        for start, end in bad.spans if self._pattern.padding else ():
            if start <= last + 1 and end >= first - 1:
                first, last = min(first, start), max(last, end)
        self.first, self.last = input_range(self._pattern, first, last, frames)
        whole = range(self.first, self.last + 1)
        good = sorted(frame for frame in present if frame in whole and frame not in bad)
        self.times = whole if len(good) == len(whole) else good
        known = FrameList([*bad.spans, *((frame, frame) for frame in good)])
        missing = next((end + 1 for start, end in known.spans if start <= self.first <= end), self.first)
        if missing <= self.last:
            raise MediaError(f"{self._pattern.path(missing)} is missing; {bad_frame_advice(missing)}.")
        self._check_bad_frames(self._pattern, bad)

    def _describe(self, header: oiio.ImageSpec) -> None:
        names = [name for part in self.parts for name in part.channelnames]
        roles = list(default_roles(len(names)))
        self._order, full_names = list(range(len(names))), names
        if self.format is EXR:
            roles = [role for part in self.parts for role in _roles_of(part)]
            # Motion is found from the first colour channels, so the main picture leads wherever it is stored.
            full_names = [name for part in self.parts for name in full_names_of(part)]
            self._order.sort(key=lambda index: not is_main(full_names[index], roles[index]))
        self.stored_order = [int(index) for index in np.argsort(self._order)]
        """For each channel of the files, part after part, its place in a picture."""
        self.main_part = [number for number, part in enumerate(self.parts) for _ in part.channelnames][self._order[0]]
        self.channels = tuple(names[index] for index in self._order)
        self.full_names = tuple(full_names[index] for index in self._order)
        display = self.display._replace(x=self.display.x - self.canvas.x, y=self.display.y - self.canvas.y)
        self.layout = Layout(
            *self._orientation.size(self.canvas.width, self.canvas.height),
            roles=tuple(roles[index] for index in self._order),
            display=None if self.canvas == self.display else display,
        )
        self.floats = self.format.linear or header.format.basetype in (oiio.HALF, oiio.FLOAT, oiio.DOUBLE)
        self.set_colour(space_of(header, self.format, self.floats))
        self.bits = header.get_int_attribute("oiio:BitsPerSample") or 8 * header.format.size()
        unassociated = self.format.straight or bool(header.get_int_attribute("oiio:UnassociatedAlpha"))
        self.straight = unassociated and roles[-1] is Role.ALPHA
        aspect = header.get_float_attribute("PixelAspectRatio", 1.0)
        aspect = aspect if 0.01 <= aspect <= 100 else 1.0
        self.pixel_aspect = self._orientation.pixel_aspect(Fraction(aspect).limit_denominator(1000))
        self.timecode = self._timecode_of(header, self.first - self.times[0])

    def _timecode_of(self, part: oiio.ImageSpec, frames_later: int) -> Timecode | None:
        packed = part.getattribute("smpte:TimeCode")
        timecode = Timecode.unpack(packed[0]) if packed else None
        return timecode.after(frames_later, self.rate or DEFAULT_RATE) if timecode and frames_later else timecode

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

    def _checked_parts(self, file: oiio.ImageInput, frame: int) -> list[oiio.ImageSpec]:
        path = self._pattern.path(frame)
        parts = self._parts_of(file, path)
        found, expected = self._summary(parts), self._summary(self.parts)
        if found != expected:
            raise MediaError(f"{path} is {found}, but frame {self.times[0]} is {expected}; {bad_frame_advice(frame)}.")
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


def set_timecode(part: oiio.ImageSpec, timecode: Timecode | None) -> None:
    """Replace or remove a header's timecode. Its user bits stay."""
    _, user_bits = part.getattribute("smpte:TimeCode") or (0, 0)
    for name in ("smpte:TimeCode", "dpx:TimeCode"):
        part.erase_attribute(name)
    if timecode:
        part.attribute("smpte:TimeCode", oiio.TypeTimeCode, (timecode.pack(), user_bits))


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
        for index, name in enumerate(full_names_of(part))
    ]


def full_names_of(part: oiio.ImageSpec) -> list[str]:
    layer = part.get_string_attribute("name")
    return [name if "." in name or not layer else f"{layer}.{name}" for name in part.channelnames]


def _rate_of(header: oiio.ImageSpec) -> Fraction | None:
    for name in ("FramesPerSecond", "dpx:FrameRate", "dpx:TemporalFrameRate", "cineon:FrameRate"):
        rate = header.get_float_attribute(name)
        if math.isfinite(rate) and 1 <= rate <= 1000:
            return exact_rate(rate)
    return None
