"""The kinds of file that V3 knows, and what each can hold."""

from typing import NamedTuple


class StillFormat(NamedTuple):
    name: str
    """OpenImageIO's name for it."""
    depths: tuple[int, ...]
    """Bits per sample that it is written with, rising. Empty if it is only read."""
    compression: str = ""
    linear: bool = False
    alpha: bool = True
    straight: bool = False
    """Whether colour is always stored without being multiplied by alpha."""
    grey: bool = True
    max_side: int = 65500


EXR = StillFormat("openexr", (16, 32), "zip", linear=True)
TIFF = StillFormat("tiff", (8, 16), "zip")
PNG = StillFormat("png", (8, 16), straight=True)
JPEG = StillFormat("jpeg", (8,), "jpeg:98", alpha=False)

STILL_FORMATS = {
    ".exr": EXR,
    ".sxr": EXR,
    ".hdr": StillFormat("hdr", (32,), linear=True, alpha=False, grey=False),
    ".png": PNG,
    ".tif": TIFF,
    ".tiff": TIFF,
    ".jpg": JPEG,
    ".jpeg": JPEG,
    ".dpx": StillFormat("dpx", (8, 10, 12, 16), grey=False),
    ".cin": StillFormat("cineon", ()),
    ".webp": StillFormat("webp", (8,), "lossless:50", straight=True, grey=False, max_side=16383),
}
WRITTEN_STILLS = tuple(suffix for suffix, kind in STILL_FORMATS.items() if kind.depths)

CONTAINERS = {
    ".mov": ("mov", ("prores", "h264", "h265", "dnxhr")),
    ".mp4": ("mp4", ("h264", "h265")),
    ".mkv": ("matroska", ("ffv1", "prores", "h264", "h265", "dnxhr")),
    ".mxf": ("mxf", ("dnxhr", "prores")),
}
"""FFmpeg's name for each container that is written, and the codecs that it takes, the default first."""

DEFAULT_CODECS = {suffix: codecs[0] for suffix, (_, codecs) in CONTAINERS.items()}
MOVIE_SUFFIXES = (*CONTAINERS, ".m4v", ".avi", ".webm", ".ts", ".mts", ".m2ts", ".y4m", ".nut")


def depth_for(bits: int, depths: tuple[int, ...]) -> int:
    """The smallest of `depths` that holds `bits`, or else the deepest."""
    return next((depth for depth in depths if depth >= bits), depths[-1])
