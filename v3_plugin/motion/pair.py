"""All the motion between two frames: of the whole picture, and of its layers where a matte or an overlay parts them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from v3_plugin.motion import layers
from v3_plugin.motion.flow import Link, link_flows
from v3_plugin.motion.overlay import find_bars, find_titles
from v3_plugin.motion.planes import Plane

Links = tuple[Link, Link]
Estimate = Callable[[Sequence[Plane]], Sequence[Plane]]
"""Two reduced guides to the flow forward and back."""


class Pair(NamedTuple):
    whole: Links
    """Of whichever layer shows at each place."""
    back: Links
    front: Links | None = None
    """None where it stands still."""
    masks: tuple[Plane, ...] = ()
    """For the kernels: where the front layer is. One for each frame, one for both, or none."""


def plain_pair(guides: Sequence[Plane], estimate: Estimate) -> Pair:
    links = link_flows(guides, estimate(guides))
    return Pair(links, links)


def _behind(guides: Sequence[Plane], covers: Sequence[Plane], estimate: Estimate) -> Links:
    guides = layers.back_guides(guides, covers)
    return link_flows(guides, list(map(layers.back_flow, estimate(guides), covers)))


def _whole(guides: Sequence[Plane], covers: Sequence[Plane], back: Links, front: Sequence[Plane | float]) -> Links:
    inside = (layers.shown(cover, back[0].flow.shape[1::-1])[..., None] > 0.5 for cover in covers)
    return link_flows(
        guides, [np.where(*side) for side in zip(inside, front, (link.flow for link in back), strict=True)]
    )


def matted_pair(guides: Sequence[Plane], mattes: Sequence[Plane], estimate: Estimate) -> Pair:
    covers = [layers.matte_cover(matte) for matte in mattes]
    if not all(cover.any() for cover in covers):  # A foreground in one frame alone has no motion to follow.
        return plain_pair(guides, estimate)
    back, fronts = _behind(guides, covers, estimate), layers.front_guides(guides, covers)
    flows = list(map(layers.front_flow, estimate(fronts), covers))
    masks = tuple(map(layers.kernel_mask, covers))
    return Pair(_whole(guides, covers, back, flows), back, link_flows(fronts, flows), masks)


def overlaid_pair(guides: Sequence[Plane], full_size: Sequence[Plane], estimate: Estimate) -> Pair:
    """The pair, with any bars and titles as a front layer that stands still."""
    cover = find_bars(full_size)
    back = plain_pair(guides, estimate).back if cover is None else _behind(guides, [cover] * 2, estimate)
    if (titles := find_titles(full_size, guides[0], back[0], cover)) is not None:
        cover = titles if cover is None else titles | cover
        back = _behind(guides, [cover] * 2, estimate)
    if cover is None:
        return Pair(back, back)
    return Pair(_whole(guides, [cover] * 2, back, (0.0, 0.0)), back, None, (layers.kernel_mask(cover),))
