"""Colour spaces as files tag them. Nothing here loads OpenColorIO until pixels need it.

A tag is known by its ID from the Color Interop Forum, such as `lin_ap1_scene`, which no config is required to have.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import NDArray

UNTAGGED = 2
"""ITU-T H.273's number for unknown primaries, curves and matrices."""

_VIDEO_TAGS = {
    "srgb_rec709_display": (1, 13),
    "srgb_rec709_scene": (1, 13),
    "g24_rec709_display": (1, 1),
    "g24_rec709_scene": (1, 1),
    "ocio:itu709_rec709_scene": (1, 1),
    "g22_rec709_display": (1, 4),
    "g22_rec709_scene": (1, 4),
    "g24_rec2020_display": (9, 1),
    "srgb_p3d65_display": (12, 13),
    "srgb_p3d65_scene": (12, 13),
    "pq_rec2020_display": (9, 16),
    "pq_p3d65_display": (12, 16),
    "hlg_rec2020_display": (9, 18),
    "lin_rec709_scene": (1, 8),
    "lin_rec2020_scene": (9, 8),
    "lin_p3d65_scene": (12, 8),
}
"""H.273's primaries and curve. Where spaces share them, a file is read as the first."""
_LIKE_709_CURVE = (6, 14, 15)

_D65, _ACES_WHITE = (0.3127, 0.329), (0.32168, 0.33767)
_CHROMATICITIES = {
    "lin_rec709_scene": (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, *_D65),
    "lin_rec2020_scene": (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, *_D65),
    "lin_p3d65_scene": (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, *_D65),
    "lin_adobergb_scene": (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, *_D65),
    "lin_ap0_scene": (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.077, *_ACES_WHITE),
    "lin_ap1_scene": (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, *_ACES_WHITE),
}


class Kind(Enum):
    LINEAR = "linear"
    DISPLAY = "display"
    """For an ordinary display: sRGB, or a gamma near it."""
    WIDE = "wide"
    """Log, PQ, HLG, and any other curve."""
    DATA = "data"


@dataclass(frozen=True)
class Space:
    kind: Kind
    tag: str = ""
    """Its interop ID, if it has one."""
    name: str = ""
    """Its name in the user's config, if the user gave that."""
    guessed: bool = False
    """Whether only the file's format speaks for it."""

    @classmethod
    def tagged(cls, tag: str) -> "Space":
        curve = re.split("[:_]", tag)[":" in tag]
        if curve == "lin":
            return cls(Kind.LINEAR, tag)
        return cls(Kind.DISPLAY if re.fullmatch(r"srgb|g\d\d|itu709", curve) else Kind.WIDE, tag)

    @property
    def linear(self) -> bool:
        """Whether values can be averaged as they are."""
        return self.kind in (Kind.LINEAR, Kind.DATA)

    @property
    def primaries(self) -> str:
        """Such as rec709 or ap1; empty if they are unknown."""
        return self.tag.split("_")[-2] if "_" in self.tag else ""

    @property
    def linearised(self) -> "Space":
        return LINEAR if self.guessed or not self.primaries else Space.tagged(f"lin_{self.primaries}_scene")

    @property
    def srgb_curve(self) -> bool:
        return self.tag.startswith("srgb_")

    @property
    def video_tags(self) -> tuple[int, int]:
        """H.273's primaries and curve."""
        return _VIDEO_TAGS.get(self.tag, (UNTAGGED, UNTAGGED))

    @property
    def chromaticities(self) -> tuple[float, ...] | None:
        return _CHROMATICITIES.get(self.tag)

    def __call__(self, codes: NDArray[np.float32]) -> NDArray[np.float32]:
        """The light of greys with these values, so that a space can be a `Layout.curve`."""
        from v3_plugin.media.colour import light_of_greys

        return light_of_greys(self, codes)


SRGB = Space(Kind.DISPLAY, "srgb_rec709_display", guessed=True)
LINEAR = Space(Kind.LINEAR, "lin_rec709_scene", guessed=True)
FILM_LOG = Space(Kind.WIDE, "ocio:adx10_apd_scene", guessed=True)


def from_video_tags(primaries: int, curve: int) -> Space:
    """Standard-definition primaries count as Rec. 709's, as they do in players."""
    curve = 1 if curve in _LIKE_709_CURVE else curve
    if primaries not in (9, 12):
        primaries = 1
    for wanted in ((primaries, curve), (9, curve) if curve in (16, 18) else None):
        if tag := next((tag for tag, numbers in _VIDEO_TAGS.items() if numbers == wanted), None):
            return Space.tagged(tag)
    return SRGB


def from_exr_tags(interop_id: str, chromaticities: Sequence[float] | None) -> Space:
    if re.fullmatch(r"[^_]+_[^_]+_(scene|display)", interop_id):
        return Space.tagged(interop_id)
    for tag, known in _CHROMATICITIES.items():
        if np.shape(chromaticities or ()) == (8,) and np.allclose(chromaticities or (), known, rtol=0, atol=1e-3):
            return Space.tagged(tag)
    return LINEAR
