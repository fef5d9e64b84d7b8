"""What the encoder sees of a frame and its neighbours."""

import math
from collections.abc import Sequence

import numpy as np

from v3_plugin.field.model import PLANES_PER_NEIGHBOUR, Shape
from v3_plugin.motion.align import Step, align
from v3_plugin.motion.planes import Plane, blur, cut, grow, trim
from v3_plugin.view import Window

MARGIN = 5
"""How far the blurs below reach."""


def make_features(guide: Plane, chains: Sequence[Sequence[Step]], window: Window, shape: Shape) -> Plane:
    """Features x rows x columns. `chains` are the earlier and the later neighbours, nearest first.

    Every feature is proportional to the picture's contrast and blind to its level. A neighbour gives its difference
    from the frame, and that difference turned by the phase of its sub-pixel shift: aliased detail turns by the same
    phase from frame to frame, which tells the encoder the frequency that it came from. A neighbour that the shot
    lacks gives zeros, as one that has not moved does.
    """
    wide = grow(window, MARGIN)
    frame = cut(guide, wide)
    features = np.zeros((shape.feature_count, window.height, window.width), np.float32)
    fine = frame - blur(frame, 1)
    features[0], features[1] = trim(fine, MARGIN), trim(frame - blur(frame, 2.5), MARGIN)
    texture = 4 * blur(fine * fine, 1.5) + 1e-20
    for side, chain in enumerate(chains):
        for distance, (difference, *shifts) in enumerate(align(guide, chain, wide)):
            first = 2 + (side * shape.neighbours + distance) * PLANES_PER_NEIGHBOUR
            features[first] = trim(difference, MARGIN)
            # A difference far larger than the local texture is a bad match and no alias.
            alias = trim(difference * texture / (texture + blur(difference * difference, 1)), MARGIN)
            for axis, shift in enumerate(shifts):
                phase = trim(shift, MARGIN) * math.tau
                np.multiply(alias, np.sin(phase), out=features[first + 1 + 2 * axis])
                np.multiply(alias, np.cos(phase), out=features[first + 2 + 2 * axis])
    return features
