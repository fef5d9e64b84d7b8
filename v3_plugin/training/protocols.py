"""How pictures are scored. A method under test is a function from source frames to the pictures asked of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

from v3_plugin.errors import MediaError
from v3_plugin.media import open_footage
from v3_plugin.motion.planes import Plane
from v3_plugin.shot import Shot
from v3_plugin.source import Picture
from v3_plugin.training.resize import reduce_to_bytes

Method = Callable[[list[Picture], Sequence[float], int], Iterable[Plane]]
"""(Frames, times, scale) to the luma of the picture at each time."""


class Protocol(NamedTuple):
    scale: int
    """Frames are reduced by this, and must be enlarged again."""
    stride: int
    """Only every `stride`th frame is given."""


class Score(NamedTuple):
    psnr: float
    sharpness: float
    """The pictures' mean Laplacian magnitude over the true frames'."""

    @classmethod
    def mean(cls, scores: Iterable["Score"]) -> "Score":
        return cls(*map(fmean, zip(*scores, strict=True)))


def luma(picture: Picture) -> Plane:
    """BT.601 limited-range code values, as the papers score."""
    return 16 + np.clip(picture, 0, 1) @ np.array([65.481, 128.553, 24.966], np.float32)


def read_clip(path: Path, most: int) -> list[Picture]:
    """The first `most` frames of a clip, as RGB."""
    footage = open_footage(path)
    try:
        if footage.layout.linear:
            raise MediaError(f"{path} is scene-linear; give display-encoded footage, for which PSNR is defined.")
        channels = [0, 1, 2] if len(footage.layout.roles) >= 3 else [0, 0, 0]
        return [footage.read(index).take(channels, 2) for index in range(min(most, len(footage.times)))]
    finally:
        footage.close()


def score(clip: list[Picture], protocol: Protocol, method: Method) -> Score:
    """Score whole frames up to the last one given. Frames given at full size are left out, since they are copies."""
    scale, stride = protocol
    height, width = (size // scale for size in clip[0].shape[:2])
    times = [number for number in range((len(clip) - 1) // stride * stride + 1) if scale > 1 or number % stride]
    if not (times and width and height):
        raise MediaError(f"A clip is too small to score; give at least {stride + 1} frames of {scale} pixels a side.")
    truths = [np.ascontiguousarray(frame[: height * scale, : width * scale]) for frame in clip]
    given = [reduce_to_bytes(frame, width, height) if scale > 1 else frame for frame in truths[::stride]]
    scores = []
    for number, made in zip(times, method(given, [number / stride for number in times], scale), strict=True):
        truth = luma(truths[number])
        made_edges, true_edges = (np.abs(cv2.Laplacian(plane, cv2.CV_32F)).mean() + 1e-6 for plane in (made, truth))
        error = max(float(np.square(made - truth).mean()), 1e-10)
        scores.append(Score(10 * np.log10(255**2 / error), float(made_edges / true_edges)))
    return Score.mean(scores)


def v3_method(quality: str, device: str = "auto", model: Path | None = None) -> Method:
    def pictures(frames: list[Picture], times: Sequence[float], scale: int) -> Iterator[Plane]:
        with Shot.from_arrays(frames, quality=quality, device=device, model=model) as shot:
            yield from (luma(shot.sample(time, scale)) for time in times)

    return pictures


def lanczos(plane: Plane, scale: int) -> Plane:
    return np.clip(cv2.resize(plane, None, fx=scale, fy=scale, interpolation=cv2.INTER_LANCZOS4), 16, 235)


def dissolve_and_lanczos(frames: list[Picture], times: Sequence[float], scale: int) -> Iterator[Plane]:
    for time in times:
        earlier, later = frames[int(time)], frames[min(int(time) + 1, len(frames) - 1)]
        yield lanczos(luma(earlier + (later - earlier) * np.float32(time % 1)), scale)
