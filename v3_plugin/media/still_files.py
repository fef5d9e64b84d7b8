"""Opening and saving one still, with OpenImageIO's failures as errors and nothing printed."""

import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

from v3_plugin.errors import MediaError
from v3_plugin.media.footage import bad_frame_advice
from v3_plugin.media.formats import PNG, StillFormat
from v3_plugin.source import Picture
from v3_plugin.staging import reporting

oiio.attribute("imageinput:strict", 1)  # Otherwise a truncated JPEG is completed with grey.
oiio.attribute("oiio:print_uncaught_errors", 0)

_choosing_exr_reader = threading.Lock()


@contextmanager
def opened(path: Path, frame: int) -> Iterator[oiio.ImageInput]:
    """An OSError raised inside the context is reported as damage to this file."""
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)  # The library would premultiply in integers, which loses colour.
    with reporting(f"{path} is damaged or unreadable", bad_frame_advice(frame)):
        if path.suffix.lower() == ".png":
            _check_png(path)
        file = oiio.ImageInput.open(_utf8(path), config) or _open_luminance_chroma(path, oiio.geterror())
        try:
            yield file
        finally:
            file.close()


def save(path: Path, kind: StillFormat, parts: list[tuple[oiio.ImageSpec, Picture]]) -> None:
    file, name = oiio.ImageOutput.create(kind.name), _utf8(path)
    assert file is not None
    headers = tuple(header for header, _ in parts)
    if kind.name in ("jpeg", "webp"):
        _check_room(path, 2 * headers[0].image_bytes())  # These two end the process when a write fails.
    done = file.open(name, headers) if len(parts) > 1 else file.open(name, headers[0])
    for number, (header, pixels) in enumerate(parts):
        done = done and (number == 0 or file.open(name, header, "AppendSubimage"))
        done = done and file.write_image(np.ascontiguousarray(pixels))
    if not (file.close() and done):
        raise OSError(file.geterror())
    # The writers ignore a failure of their last write, and PNG's of any, so a full disk has to be looked for.
    _check_room(path, 0)
    if kind is PNG:
        _check_png(path)


def _check_room(path: Path, size: int) -> None:
    """Raise OSError unless the file could grow by more than `size` bytes. Unlike free space, this heeds quotas."""
    with path.open("ab") as file:
        end = file.tell()
        file.write(bytes(size + 65536))
        file.truncate(end)


def _utf8(path: Path) -> str:
    """The name as OpenImageIO takes it, whatever the locale."""
    try:
        return os.fsencode(path).decode()
    except UnicodeDecodeError:
        raise MediaError(f"{path} is not a UTF-8 name; rename it.") from None


def _open_luminance_chroma(path: Path, refusal: str) -> oiio.ImageInput:
    # Only the older of the library's two EXR readers takes these files, and it prints its errors to stderr.
    if "Subsampled channels" not in refusal:
        raise OSError(refusal)
    with _choosing_exr_reader:
        oiio.attribute("openexr:core", 0)
        file = oiio.ImageInput.open(_utf8(path))
        oiio.attribute("openexr:core", 1)
    if file is None:
        raise OSError(oiio.geterror())
    return file


def _check_png(path: Path) -> None:
    # libpng prints to stderr when it meets damage, so the checksums are tried first.
    rest = memoryview(path.read_bytes())
    if rest[:4] != b"\x89PNG":
        return
    rest = rest[8:]
    while rest[4:8] != b"IEND":
        end = 8 + int.from_bytes(rest[:4])
        if len(rest) < end + 4 or zlib.crc32(rest[4:end]) != int.from_bytes(rest[end : end + 4]):
            raise OSError("cut short, or a checksum is wrong")
        rest = rest[end + 4 :]
