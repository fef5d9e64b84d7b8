"""Each codec's settings: as much of the source's precision as it can take."""

from dataclasses import replace
from typing import NamedTuple

from v3_plugin.errors import MediaError
from v3_plugin.media.channels import Conversion
from v3_plugin.media.formats import depth_for
from v3_plugin.media.movie_reader import Movie
from v3_plugin.media.output import Job
from v3_plugin.media.planes import BT709, BT2020, RGB, SUBSAMPLING, Coding
from v3_plugin.media.spaces import Kind

_PRORES_PROFILES = {"Proxy": 0, "LT": 1, "Standard": 2, "HQ": 3, "4444": 4, "XQ": 5}
_LEAST_SIZES = {"dnxhr": (256, 120), "h265": (16, 16)}
ALPHA_CODECS = ("prores", "ffv1")


class Encoder(NamedTuple):
    name: str
    coding: Coding
    options: dict[str, str]
    pixel_format: str


def choose_encoder(codec: str, job: Job, conversion: Conversion) -> Encoder:
    footage, size, alpha = job.footage, job.size, bool(conversion.alpha)
    movie = footage if isinstance(footage, Movie) else None
    source = movie.coding if movie else Coding(RGB, "444", depth_for(footage.bits, (8, 10, 12, 16)), alpha, True)
    source = replace(source, alpha=alpha)
    yuv = source if source.matrix != RGB else Coding(BT709, "420", source.bits, alpha, full_range=False)
    if job.space or source.matrix == RGB:
        wide_gamut = conversion.space.video_tags[0] == BT2020
        yuv = replace(yuv, matrix=BT2020 if wide_gamut else BT709 if yuv.matrix == BT2020 else yuv.matrix)
    # Eight bits are too few for a log or HDR curve.
    deep = job.space is not None and job.space.kind is not Kind.DISPLAY
    yuv = replace(yuv, bits=max(yuv.bits, 10)) if deep else yuv
    source = source if source.matrix == RGB else yuv
    # ProRes and DNxHR decoders assume limited range and co-sited chroma.
    studio = replace(yuv, chroma="422", bits=10, full_range=False, cosited=(True, False))
    if codec == "prores":
        profile = _PRORES_PROFILES.get(movie.profile or "", 3) if movie and movie.codec == "prores" else 3
        # At an odd width the 422 profiles lose the last column's chroma.
        profile = max(profile, 4) if alpha or size[0] % 2 else profile
        # prores_aw is several times faster than prores_ks, but takes no odd width.
        name = "prores_ks" if size[0] % 2 else "prores_aw"
        coding = replace(studio, chroma="444" if profile >= 4 else "422")
        options = {"profile": str(profile), "vendor": "apl0"}
    elif codec == "dnxhr":
        full_chroma = movie is not None and source.chroma == "444"
        # The encoder declares Rec. 709 whatever it is given.
        name, coding = "dnxhd", replace(studio, matrix=BT709, chroma="444" if full_chroma else "422")
        options = {"profile": "dnxhr_444" if full_chroma else "dnxhr_hqx"}
    elif codec == "h264":
        # From stills this is a review copy, and only 8 bits play everywhere.
        name, coding = "libx264", replace(yuv, bits=depth_for(yuv.bits, (8, 10)) if movie or deep else 8)
        options = {"crf": "14", "preset": "veryfast"}
    elif codec == "h265":
        name, coding = "libx265", replace(yuv, bits=depth_for(yuv.bits, (8, 10, 12)))
        options = {"crf": "14", "preset": "fast", "x265-params": "log-level=none"}
    else:
        name, coding = "ffv1", source if _divides(source, size) else replace(source, chroma="444")
        if coding.alpha and (coding.chroma, coding.bits) == ("420", 12):
            coding = replace(coding, bits=16)
        # Version 3 has checksums and slices for threads, but needs room for them.
        options = {"level": "3" if min(size) >= 16 else "1", "g": "1"}
    _check_size(codec, coding, size)
    packed = {"gbrp": "bgr0", "gbrap": "bgra"}  # FFV1 takes 8-bit RGB only in this form.
    return Encoder(name, coding, options, packed.get(coding.pixel_format, coding.pixel_format))


def _divides(coding: Coding, size: tuple[int, int]) -> bool:
    return not any(side % factor for side, factor in zip(size, SUBSAMPLING[coding.chroma], strict=True))


def _check_size(codec: str, coding: Coding, size: tuple[int, int]) -> None:
    least_width, least_height = _LEAST_SIZES.get(codec, (1, 1))
    if size[0] < least_width or size[1] < least_height:
        need = f"at least {least_width}x{least_height}"
    elif codec != "dnxhr" and not _divides(coding, size):
        need = "an even width and height" if coding.chroma == "420" else "an even width"
    else:
        return
    raise MediaError(f"The output is {size[0]}x{size[1]}, but {codec} needs {need}; change the size, or write .mkv.")
