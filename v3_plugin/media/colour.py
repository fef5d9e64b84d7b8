"""Colour through OpenColorIO: the config that `$OCIO` names, or else the library's own ACES config."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np
import PyOpenColorIO as ocio  # type: ignore[import-untyped]
from numpy.typing import NDArray

from v3_plugin.errors import SettingsError
from v3_plugin.media.spaces import Kind, Space

BUILT_IN = "ocio://studio-config-latest"

_ROLES = {
    Kind.LINEAR: (ocio.ROLE_SCENE_LINEAR,),
    Kind.DISPLAY: (ocio.ROLE_COLOR_PICKING, ocio.ROLE_TEXTURE_PAINT),
    Kind.WIDE: (ocio.ROLE_COMPOSITING_LOG,),
}
"""What stands in for a space that only a file's format implies, best first."""


def config_name() -> str:
    return os.environ.get("OCIO") or BUILT_IN


def config_identity() -> str:
    """Changes with the config or its look-up tables."""
    with _using("be read"):
        return str(_config().getCacheID())


def spaces() -> list[str]:
    return list(_config().getColorSpaceNames())


def displays(space: str | None = None) -> dict[str, list[str]]:
    """Each display's views. The default display, and each one's default view, come first.

    With a `space`, the default is the view that the config has for it, so that graded video is not tone-mapped again.
    """
    config = _config()
    suiting = [_found(space).getName()] if space else []
    return {
        display: list(
            dict.fromkeys(filter(None, [config.getDefaultView(display, *suiting), *config.getViews(display)]))
        )
        for display in dict.fromkeys([config.getDefaultDisplay(), *config.getDisplays()])
        if display
    }


def display_processor(space: str, display: str, view: str) -> ocio.CPUProcessor:
    known = displays()
    if display not in known:
        raise SettingsError(f"There is no display {display!r} in {config_name()}; choose from {', '.join(known)}.")
    if view not in known[display]:
        raise SettingsError(f"{display} has no view {view!r}; choose from {', '.join(known[display])}.")
    transform = ocio.DisplayViewTransform(_found(space).getName(), display, view)
    with _using(f"show {space} on {display}"):
        return _config().getProcessor(transform).getDefaultCPUProcessor()


def linear_processors(space: str) -> tuple[ocio.CPUProcessor, ocio.CPUProcessor]:
    """To the config's scene_linear role, and back."""
    return processor(space, ocio.ROLE_SCENE_LINEAR), processor(ocio.ROLE_SCENE_LINEAR, space)


def processor(source: str, target: str) -> ocio.CPUProcessor:
    """Between two spaces, without the library's faster, rougher logarithms and powers."""
    with _using(f"convert {source} to {target}"):
        found = _config().getProcessor(_found(source), _found(target))
        return found.getOptimizedCPUProcessor(ocio.OPTIMIZATION_LOSSLESS)


def named(name: str) -> Space:
    """The space that a user means by a name, an alias, a role or an interop ID."""
    config, space = _config(), _found(name)
    built_in = _loaded(BUILT_IN)
    # Older ACES configs have no IDs, but the built-in one knows their names.
    twins = (built_in.getColorSpace(alias) for alias in _names_of(space) if not built_in.hasRole(alias))
    twin = next(filter(None, twins), None)
    tag = space.getInteropID() or (twin.getInteropID() if twin else "")
    encoding = space.getEncoding() or (twin.getEncoding() if twin else "")
    with _using(f"use {name}"):
        if space.isData():
            kind = Kind.DATA
        elif encoding.endswith("linear") or config.isColorSpaceLinear(space.getName(), space.getReferenceSpaceType()):
            kind = Kind.LINEAR
        else:
            kind = Kind.DISPLAY if encoding == "sdr-video" else Kind.WIDE
    return Space(kind, tag, space.getName())


def name_of(space: Space) -> str:
    """What the config calls a space."""
    if space.name:
        return space.name
    config = _config()
    # Untagged light is in a studio's working space; with no studio, it is what OpenEXR defines.
    working = space.guessed and space.kind is Kind.LINEAR and config_name() != BUILT_IN
    roles = _ROLES[space.kind] if space.guessed or space.video_tags[0] == 1 else ()
    for name in (*roles[:working], *_equivalents(space.tag), *roles):
        if found := config.getColorSpace(name):
            return str(found.getName())
    raise SettingsError(
        f"{config_name()} has no colour space for the source's {space.tag}; "
        f"set Input Space to one of {', '.join(spaces())}."
    )


def light_of_greys(space: Space, codes: NDArray[np.float32]) -> NDArray[np.float32]:
    """A tag's curve is the same everywhere, so it needs no config of the user's."""
    built_in = _loaded(BUILT_IN)
    standard = None if space.name else built_in.getColorSpace(space.tag) or _same_curve(space.tag)
    if standard:
        to_light = built_in.getProcessor(standard.getName(), ocio.ROLE_SCENE_LINEAR).getDefaultCPUProcessor()
    else:
        to_light = processor(name_of(space), ocio.ROLE_SCENE_LINEAR)
    greys = np.repeat(codes.astype(np.float32)[:, None], 3, axis=1)
    to_light.applyRGB(greys)
    return greys[:, 1]


def _same_curve(tag: str) -> ocio.ColorSpace | None:
    curve = tag.partition("_")[0] + "_"
    return next((one for one in _loaded(BUILT_IN).getColorSpaces() if one.getInteropID().startswith(curve)), None)


def _equivalents(tag: str) -> Iterator[str]:
    """Names that a config may have for a tagged space: by its ID, by the ACES configs' names, or by its maths."""
    config, built_in = _config(), _loaded(BUILT_IN)
    tags = dict.fromkeys([tag, tag.replace("_display", "_scene")])
    yield from (one.getName() for one in config.getColorSpaces() if one.getInteropID() == tag)
    yield from tags
    twins = list(filter(None, map(built_in.getColorSpace, tags)))
    for twin in twins:
        yield from _names_of(twin)
    for twin in twins:
        with suppress(ocio.Exception, ocio.ExceptionMissingFile):
            yield ocio.Config.IdentifyBuiltinColorSpace(config, built_in, twin.getName())


def _names_of(space: ocio.ColorSpace) -> list[str]:
    return [space.getName(), *space.getAliases()]


def _found(name: str) -> ocio.ColorSpace:
    config = _config()
    by_id = (one for one in config.getColorSpaces() if name and one.getInteropID() == name)
    if space := config.getColorSpace(name.strip()) or next(by_id, None):
        return space
    raise SettingsError(f"There is no colour space {name!r} in {config_name()}; choose from {', '.join(spaces())}.")


def _config() -> ocio.Config:
    return _loaded(config_name())


@cache
def _loaded(name: str) -> ocio.Config:
    with _using("be loaded"):
        return ocio.Config.CreateFromFile(name)


@contextmanager
def _using(action: str) -> Iterator[None]:
    try:
        yield
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise SettingsError(
            f"The OpenColorIO config {config_name()} cannot {action} ({reason}); "
            "mend it, or unset $OCIO to use the built-in one."
        ) from error
