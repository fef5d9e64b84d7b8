"""Image sequences, written through OpenImageIO."""

import math
import re

import numpy as np
import OpenImageIO as oiio

from v3_plugin.errors import MediaError
from v3_plugin.media.channels import Conversion
from v3_plugin.media.extra_layers import Part, with_layers
from v3_plugin.media.formats import EXR, JPEG, PNG, STILL_FORMATS, TIFF, depth_for
from v3_plugin.media.output import Job, Output, prepare_folder
from v3_plugin.media.sequences import Pattern
from v3_plugin.media.spaces import Kind
from v3_plugin.media.still_files import save
from v3_plugin.media.still_reader import UINT_SCALE, Stills, data_window, integer_channels, set_timecode, union, within
from v3_plugin.media.still_tags import set_space
from v3_plugin.source import Picture
from v3_plugin.staging import staged, writing
from v3_plugin.view import Window

SOURCE_TIME = "v3:sourceTime"

_LOSSLESS = ("none", "rle", "zip", "zips", "piz", "lzw", "packbits")
_STALE = re.compile(
    "Orientation|textureformat|wrapmodes|openexr:(chunkCount|levelmode|roundingmode|lineOrder|luminancechroma)"
    "|oiio:(subimages|miplevels|SHA-1|AverageColor|ConstantColor)|Exif:Pixel[XY]Dimension|tiff:(RowsPerStrip|Compression)"
)
"""Metadata about how the source file was laid out, which is untrue of the output."""


class StillOutput(Output):
    """Frames in the source's own format keep its header; in another format they keep what that can hold."""

    pattern: Pattern

    def __init__(self, pattern: Pattern, job: Job) -> None:
        super().__init__(job)
        footage = job.footage
        self.pattern = pattern
        self._format = kind = STILL_FORMATS[pattern.extension]
        if not pattern.padding and len(job.frames) > 1:
            example = pattern._replace(prefix=pattern.prefix + ".", padding=4)
            raise MediaError(f"{pattern} is one still, but there are {len(job.frames)} frames; name it like {example}.")
        if max(job.size) > kind.max_side:
            raise MediaError(f"{pattern} cannot be over {kind.max_side} pixels a side; choose another format.")
        self._template = footage if isinstance(footage, Stills) and footage.format is kind and job.panels == 1 else None
        floats = footage.floats if self._template else kind.linear
        self._conversion = Conversion.to(
            footage,
            job.space,
            floats=floats,
            alpha=kind.alpha,
            straight=kind.straight or (kind is TIFF and footage.straight),
            grey=kind.grey or bool(self._template),
        )
        self._recoloured = self._recolouring(pattern, self._conversion, floats)
        space = self._conversion.space
        # A copied header already speaks for the pixels, and with no tag they pass for sRGB or for linear light.
        unusual = space.kind is Kind.WIDE or not (space.guessed or (space.primaries == "rec709" and not floats))
        self._tagged = bool(job.space) or (unusual and not self._template)
        if self._template and kind is EXR:
            self.window = self._scaled(self._template, self._template.canvas)
        elif not self._template:
            self._note_dropped(pattern, self._conversion.dropped)
        if footage.sound_tracks:
            self.notes.append(f"{pattern} cannot hold the source's sound; write a movie to keep it.")
        prepare_folder(pattern.folder, [pattern.path(frame) for frame in job.frames], job)
        beyond = [frame for frame in (job.frames[0], job.frames[-1]) if not footage.first <= frame <= footage.last]
        if beyond and isinstance(footage, Stills) and footage.would_hold(pattern):
            raise MediaError(f"{pattern.path(beyond[0])} would lengthen the source; choose another name or folder.")

    def write(self, frame: int, picture: Picture) -> None:
        time = float(self._job.source_time(frame))
        footage = self._job.footage
        time = min(max(time, footage.first), footage.last)
        picture, layers = np.split(picture, [len(footage.channels)], axis=2)
        picture = self._recoloured(picture)
        if not self._template:
            parts = [(self._new_header(), self._conversion(picture))]
        elif self._format is EXR:
            parts = self._exr_parts(self._template, self._template.header(math.floor(time + 0.5)), picture)
        else:
            header = self._template.header(math.floor(time + 0.5))[0]
            header.width, header.height = header.full_width, header.full_height = self._job.size
            parts = [(header, self._conversion(picture) if footage.straight else picture)]
        for header, _ in parts if self._tagged else ():
            set_space(header, self._format, self._conversion.space)
        if self._job.layers:
            main = self._template.main_part if self._template else 0
            parts = with_layers(parts, main, self._job.layers, layers)
        if self._template and self._format is EXR:
            parts = [self._windowed(self._template, *part) for part in parts]
        for header, _ in parts:
            self._finish_header(header, time)
            if self._job.new_rate or not self._template:
                self._set_rate_and_timecode(header, frame)
        path = self.pattern.path(frame)
        with staged(path) as temporary, writing(path):
            save(temporary, self._format, parts)

    def _new_header(self) -> oiio.ImageSpec:
        footage, names = self._job.footage, self._conversion.names
        # Converted YUV falls between the RGB codes of its own depth, so it gets more bits than it came with.
        bits = depth_for(footage.bits if isinstance(footage, Stills) else max(footage.bits, 10), self._format.depths)
        if self._format.linear:
            pixel_type = oiio.HALF if self._format is EXR and footage.bits <= 10 else oiio.FLOAT
        else:
            pixel_type = oiio.UINT8 if bits == 8 else oiio.UINT16
        header = oiio.ImageSpec(*self._job.size, len(names), oiio.TypeDesc(pixel_type))
        header.channelnames = names
        header.alpha_channel = names.index("A") if "A" in names else -1
        if not self._format.linear:
            header.attribute("oiio:BitsPerSample", bits)
        profile = footage.parts[0].getattribute("ICCProfile") if isinstance(footage, Stills) else None
        if profile is not None and not (self._format.linear or footage.layout.linear) and len(names) >= 3:
            header.attribute("ICCProfile", oiio.TypeDesc(f"uint8[{len(profile)}]"), profile)
        return header

    def _set_rate_and_timecode(self, header: oiio.ImageSpec, frame: int) -> None:
        job = self._job
        if job.new_rate or job.footage.rate:
            header.attribute("FramesPerSecond", oiio.TypeRational, job.rate.as_integer_ratio())
            if self._format.name == "dpx":
                header.attribute("dpx:FrameRate", float(job.rate))
                header.attribute("dpx:TemporalFrameRate", float(job.rate))
        # The packed form has room for frame numbers below 40 only.
        set_timecode(header, job.timecode(frame) if job.rate <= 40 else None)

    def _exr_parts(self, source: Stills, headers: list[oiio.ImageSpec], picture: Picture) -> list[Part]:
        parts, start = [], 0
        for header in headers:
            channels = source.stored_order[start : start + header.nchannels]
            start += header.nchannels
            integers = integer_channels(header)
            as_stored = channels == list(range(picture.shape[2])) and not integers
            pixels = picture if as_stored else np.take(picture, channels, axis=2)
            for channel in integers:
                pixels[..., channel] = np.rint(pixels[..., channel]) / UINT_SCALE
            parts.append((header, pixels))
        return parts

    def _windowed(self, source: Stills, header: oiio.ImageSpec, pixels: Picture) -> Part:
        """The part with the output's windows in place of the source's."""
        left, top = (round(edge * scale) for edge, scale in zip(source.display[:2], self._job.scale, strict=True))
        window = self._grown_to_hold(self._scaled(source, data_window(header)), pixels)
        header.full_x, header.full_y, header.full_width, header.full_height = left, top, *self._job.size
        header.x, header.y, header.width, header.height = left + window.x, top + window.y, *window[2:]
        return header, pixels[within(window, self.window)]

    def _scaled(self, source: Stills, window: Window) -> Window:
        """The output pixels that a window of the source's files covers."""
        scale_x, scale_y = self._job.scale
        x, y = window.x - source.display.x, window.y - source.display.y
        left, top = math.floor(x * scale_x), math.floor(y * scale_y)
        right, bottom = math.ceil((x + window.width) * scale_x), math.ceil((y + window.height) * scale_y)
        return Window(left, top, right - left, bottom - top)

    def _grown_to_hold(self, window: Window, pixels: Picture) -> Window:
        """The source's data window, widened wherever motion or zoom has put something outside it."""
        if window == self.window:
            return window
        rows, columns = np.flatnonzero(pixels.any(axis=(1, 2))), np.flatnonzero(np.any(pixels.any(axis=0), axis=1))
        if not rows.size:
            return window
        corners = (Window(self.window.x + int(columns[end]), self.window.y + int(rows[end]), 1, 1) for end in (0, -1))
        return union([window, *corners])

    def _finish_header(self, header: oiio.ImageSpec, time: float) -> None:
        transposed = header.get_int_attribute("Orientation") > 4
        for name in [item.name for item in header.extra_attribs if _STALE.fullmatch(item.name)]:
            header.erase_attribute(name)
        header.tile_width = header.tile_height = 0
        if self._format.compression and header.get_string_attribute("compression") not in _LOSSLESS:
            header.attribute("compression", self._format.compression)
        aspect = self._job.pixel_aspect
        if not self._template or aspect != self._job.footage.pixel_aspect or transposed:
            # Some formats store the ratio as two resolutions, which would otherwise win.
            header.erase_attribute("YResolution")
            header.attribute("PixelAspectRatio", float(aspect))
        if self._format is EXR:
            # As text, since a float attribute is too coarse for frames that are numbered by timecode.
            header.attribute(SOURCE_TIME, f"{time:.15g}")
            if (compression := header.get_string_attribute("compression")) in ("zip", "zips"):
                header.attribute("compression", f"{compression}:1")  # A quarter less time, for 2% more bytes.
        elif self._format is JPEG:
            header.attribute("jpeg:subsampling", "4:4:4")
        elif self._format is PNG:
            header.attribute("png:filter", 16)  # Differences from the left: quicker and smaller than no filter.
        if self._conversion.straight and self._conversion.alpha:
            header.attribute("oiio:UnassociatedAlpha", 1)
