"""Layers of V3's own, such as motion vectors, added to the parts of an EXR."""

from collections.abc import Sequence

import numpy as np
import OpenImageIO as oiio

from v3_plugin.media.still_reader import full_names_of
from v3_plugin.source import Picture

Part = tuple[oiio.ImageSpec, Picture]
"""A header, and the pixels of the whole output window."""


def with_layers(parts: list[Part], main: int, names: Sequence[str], pixels: Picture) -> list[Part]:
    """The parts with float channels of these names, which replace any that the view of part `main` has.

    New channels join a lone part. In a multi-part file each new layer is a part of its own, as Nuke writes them.
    """
    parts, left = list(parts), dict(zip(names, np.moveaxis(pixels, 2, 0), strict=True))
    main_header = oiio.ImageSpec(parts[main][0])
    for number, (header, _) in enumerate(parts):
        if header.get_string_attribute("view") not in ("", main_header.get_string_attribute("view")):
            continue
        stored = dict(zip(full_names_of(header), header.channelnames, strict=True))
        layers = {name.rpartition(".")[0] for name in stored}
        taken = [name for name in left if len(parts) == 1 or name.rpartition(".")[0] in layers]
        if taken:
            parts[number] = _with_channels(parts[number], {stored.get(name, name): left.pop(name) for name in taken})
    for layer in dict.fromkeys(name.rpartition(".")[0] or name for name in left):
        header = oiio.ImageSpec(main_header)
        header.nchannels, header.channelnames, header.channelformats = 0, (), ()
        header.alpha_channel = header.z_channel = -1
        part_names = {part.get_string_attribute("name") for part, _ in parts}
        for attribute in ("name", "oiio:subimagename"):
            header.attribute(attribute, f"{layer}_v3" if layer in part_names else layer)
        channels = {name: plane for name, plane in left.items() if (name.rpartition(".")[0] or name) == layer}
        parts.append(_with_channels((header, pixels[..., :0]), channels))
    return parts


def _with_channels(part: Part, added: dict[str, Picture]) -> Part:
    header, pixels = part
    formats = {name: header.channelformat(index) for index, name in enumerate(header.channelnames)}
    formats |= dict.fromkeys(added, oiio.TypeFloat)
    planes = dict(zip(header.channelnames, np.moveaxis(pixels, 2, 0), strict=True)) | added
    header.nchannels, header.channelnames = len(planes), tuple(planes)
    header.format, header.channelformats = oiio.TypeFloat, tuple(formats.values())
    return header, np.stack(list(planes.values()), axis=2)
