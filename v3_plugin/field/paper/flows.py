"""Flow for a model that has no RAFT."""

from itertools import pairwise

import cv2
import numpy as np

from v3_plugin.motion.flow import FlowSettings, estimate_flows
from v3_plugin.motion.planes import Plane

SETTINGS = FlowSettings(full_size_pixels=0, patch_stride=4, iterations=12, refinements=0)


def dis_flows(frames: Plane) -> Plane:
    """(To the next frame, and back) x gaps x rows x columns x 2, from frames x rows x columns x RGB."""
    guides, size = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames), (frames.shape[2], frames.shape[1])
    return np.stack([estimate_flows(pair, SETTINGS, size) for pair in pairwise(guides)], 1)
