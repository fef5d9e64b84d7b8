"""What a camera and a codec make of a generated shot: the reduction, and any softness, grain or compression."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from v3_plugin.motion.flow import FlowSettings, estimate_flows, follow
from v3_plugin.motion.planes import Plane, blur, reduce
from v3_plugin.training.resize import reduce_to_bytes

KERNELS = {"bicubic": 0.84, "area": 0.1, "bilinear": 0.06}
SOFT, LINEAR, GRAINY, CODED = 0.1, 0.05, 0.1, 0.14
"""The share of shots that are each."""
_CODEC_FLOW = FlowSettings(full_size_pixels=1, patch_stride=8, iterations=8, refinements=0)


def _coded(frames: list[Plane], quality: int, smoothing: float) -> list[Plane]:
    """A stand-in for a video codec. After the first, each frame is predicted along the motion and only mended."""

    def through_jpeg(plane: Plane, quality: int) -> Plane:
        data = cv2.imencode(
            ".jpg", cv2.convertScaleAbs(plane.clip(0, 1), alpha=255), [cv2.IMWRITE_JPEG_QUALITY, quality]
        )[1]
        return np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE), np.float32) / 255

    coded = [through_jpeg(frames[0], quality + 5)]
    for frame in frames[1:]:
        flow = estimate_flows([frame, coded[-1]], _CODEC_FLOW, (8, 8))[0] * (len(frame) / 8)
        predicted = follow(coded[-1], cv2.resize(flow, frame.shape[::-1]), cv2.INTER_CUBIC)
        coded.append(predicted + through_jpeg(frame - predicted + 128 / 255, quality) - 128 / 255)
    return [np.rint(255 * (frame + smoothing * (blur(frame, 0.8) - frame))) / 255 for frame in coded]


class Recording(NamedTuple):
    kernel: str
    softness: float
    """Of the lens, in source pixels: the true frames have it too."""
    stops: float
    """Above 0, the shot is scene-linear and spans this many stops."""
    grain: float
    quality: int
    """Of the codec, or 0."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Recording":
        kind = int(np.searchsorted(np.cumsum([SOFT, LINEAR, GRAINY, CODED]), rng.random()))
        return cls(
            str(rng.choice(list(KERNELS), p=list(KERNELS.values()))),
            (kind == 0) * rng.uniform(0.4, 1.8),
            (kind == 1) * rng.uniform(7, 13),
            (kind == 2) * math.exp(rng.uniform(*np.log((0.004, 0.035)))),
            (kind == 3) * int(rng.integers(58, 94)),
        )

    def truth(self, picture: Plane, side: int) -> Plane:
        """The scene's picture as it should be seen, when the source has `side` pixels."""
        if self.softness:
            sigma = self.softness * len(picture) / side
            picture = cv2.GaussianBlur(picture, (0, 0), sigma)
        return np.exp2(self.stops * (picture - 0.5)) * 0.18 if self.stops else picture

    def record(self, rng: np.random.Generator, truths: list[Plane], side: int) -> tuple[list[Plane], list[Plane]]:
        """The source's frames, and what enlarging them should give."""
        if self.stops:
            return [reduce(blur(truth, 0.3 * len(truth) / side), (side, side)) for truth in truths], truths
        if self.kernel == "area":
            frames = [np.rint(255 * reduce(truth, (side, side))) / 255 for truth in truths]
        else:
            frames = [reduce_to_bytes(truth[..., None], side, side, self.kernel)[..., 0] for truth in truths]
        if not self.grain:
            return _coded(frames, self.quality, rng.uniform(0, 0.4)) if self.quality else frames, truths
        # The plate's grain belongs to it, so enlarging should neither sharpen that nor remove it.
        size = rng.uniform(0.25, 0.8)
        noises = (blur(rng.standard_normal((side, side), np.float32), size) for _ in frames)
        grains = [self.grain * noise / noise.std() for noise in noises]
        enlarged = (0.9 * cv2.resize(grain, truths[0].shape, interpolation=cv2.INTER_CUBIC) for grain in grains)
        return list(map(np.add, frames, grains)), list(map(np.add, truths, enlarged))
