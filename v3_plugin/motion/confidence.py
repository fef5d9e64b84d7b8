"""How far a made frame can be believed."""

import cv2
import numpy as np

from v3_plugin.motion.planes import Plane, blur, coordinates, look_up
from v3_plugin.view import Window

HALF_ERROR = 0.04
"""The expected error, in the guide's units, at which confidence is a half."""
ERROR_PER_STRETCH = 0.02
SPREAD = 2.0


def confidence(guides: list[Plane], offsets: Plane, share: float) -> Plane:
    """0 to 1, at the guides' size. `offsets` lead from that size's pixels into the earlier and the later guide."""
    height, width = guides[0].shape
    x, y = coordinates(Window(0, 0, width, height))
    earlier, later = (
        look_up(guides[side], x + offsets[..., 2 * side], y + offsets[..., 2 * side + 1]) for side in (0, 1)
    )
    # Where motion changes quickly from place to place, something is covered or torn, even if both frames agree.
    motion = offsets[..., 2:] - offsets[..., :2]
    slopes = (cv2.Sobel(motion, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    stretch = np.minimum(sum(np.abs(slope).sum(2) for slope in slopes), 2)
    error = blur(np.abs(earlier - later) + ERROR_PER_STRETCH * stretch, SPREAD) * (4 * share * (1 - share))
    return 1 / (1 + np.square(error / HALF_ERROR))
