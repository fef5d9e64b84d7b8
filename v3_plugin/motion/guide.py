"""The guide: one plane of compressed brightness, on which motion and detail are estimated."""

import math

import cv2
import numpy as np

from v3_plugin.motion.planes import Plane
from v3_plugin.source import Layout, Picture, Role

TOE = 1 / 64
"""Scene-linear values well below this pass through a straight line, those well above through a logarithm."""
ALPHA_SHARE = 0.25
"""Alpha counts too, so that a black element over nothing still shows its motion."""


def compress(values: Plane, linear: bool) -> Plane:
    """One fixed, signed curve for each kind of light. Both keep 0 and 1 in place."""
    if linear:
        return np.arcsinh(values / TOE) / math.asinh(1 / TOE)
    if cv2.norm(values, cv2.NORM_INF) <= 1:
        return values
    inside = np.clip(values, -1, 1)
    return inside + np.arcsinh(values - inside)


def make_guide(picture: Picture, layout: Layout) -> Plane:
    """The guide of a finite picture."""
    colours = [index for index, role in enumerate(layout.roles) if role is Role.COLOUR] or [0]
    luma: Plane = picture[..., colours[0]]
    if len(colours) >= 3:
        # Through the same arithmetic whatever other channels there are, so that they cannot change the motion.
        rgb = picture if colours[:3] == [0, 1, 2] and len(layout.roles) <= 4 else picture.take(colours[:3], 2)
        luma = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY if rgb.shape[2] == 3 else cv2.COLOR_RGBA2GRAY)
    guide = compress(np.ascontiguousarray(luma), layout.linear)
    if Role.ALPHA in layout.roles:
        guide = guide + ALPHA_SHARE * (np.clip(picture[..., layout.roles.index(Role.ALPHA)], 0, 1) - 1)
    return guide
