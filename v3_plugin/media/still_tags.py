"""Colour spaces in the headers of stills."""

import re

import OpenImageIO as oiio

from v3_plugin.media import spaces
from v3_plugin.media.formats import EXR, PNG, StillFormat
from v3_plugin.media.spaces import Kind, Space

_COLOUR_TAGS = re.compile(
    r"colorInteropID|chromaticities|adoptedNeutral|acesImageContainerFlag|CICP|ICCProfile.*|Exif:ColorSpace"
    r"|oiio:(ColorSpace|Gamma)|dpx:(Transfer|Colorimetric)|v3:colourSpace"
)


def space_of(header: oiio.ImageSpec, kind: StillFormat, floats: bool) -> Space:
    if floats:
        tags = header.get_string_attribute("colorInteropID"), header.getattribute("chromaticities")
        return spaces.from_exr_tags(*tags)
    if video_tags := header.getattribute("CICP"):
        return spaces.from_video_tags(*video_tags[:2])
    log = header.get_string_attribute("dpx:Transfer") in ("Printing density", "Logarithmic")
    return spaces.FILM_LOG if log or kind.name == "cineon" else spaces.SRGB


def set_space(header: oiio.ImageSpec, kind: StillFormat, space: Space) -> None:
    """Replace all that a header says about colour with as much of `space` as the format can say."""
    for name in [item.name for item in header.extra_attribs if _COLOUR_TAGS.fullmatch(item.name)]:
        header.erase_attribute(name)
    if kind is EXR:
        header.attribute("colorInteropID", space.tag or "unknown")
        if space.name:
            header.attribute("v3:colourSpace", space.name)
        if space.chromaticities:
            header.attribute("chromaticities", oiio.TypeDesc("float[8]"), space.chromaticities)
    elif kind is PNG and spaces.UNTAGGED not in space.video_tags:
        header.attribute("CICP", oiio.TypeDesc("int[4]"), (*space.video_tags, 0, 1))
    elif kind.name == "dpx":
        transfer = "Printing density" if space.tag == spaces.FILM_LOG.tag else "User defined"
        known = {Kind.LINEAR: "Linear", Kind.DISPLAY: "ITU-R 709-4" if space.video_tags == (1, 1) else transfer}
        header.attribute("dpx:Transfer", known.get(space.kind, transfer))
