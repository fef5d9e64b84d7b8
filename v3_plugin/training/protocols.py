"""How pictures are scored. A method under test is a function from source frames to the pictures asked of it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import cv2
import numpy as np

from v3_plugin.errors import MediaError
from v3_plugin.media import open_footage
from v3_plugin.motion.planes import Plane
from v3_plugin.shot import Shot
from v3_plugin.source import Picture
from v3_plugin.training import metrics
from v3_plugin.training.resize import reduce_to_bytes

Method = Callable[[Sequence[Picture], Sequence[float], int], Iterable[Plane]]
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


class Report(NamedTuple):
    psnr: float
    sharpness: float
    ssim: float
    tof: float

    @classmethod
    def mean(cls, reports: Iterable["Report"]) -> "Report":
        return cls(*map(fmean, zip(*reports, strict=True)))


def luma(picture: Picture) -> Plane:
    """BT.601 limited-range code values, as the papers score."""
    return 16 + np.clip(picture, 0, 1) @ np.array([65.481, 128.553, 24.966], np.float32)


class Lazy(Sequence[Picture]):
    """Frames that are made when they are asked for. Only the last few stay in memory."""

    def __init__(self, count: int, make: Callable[[int], Picture]) -> None:
        self._indices, self._make = range(count), lru_cache(3)(make)

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:  # noqa: ANN401  (a whole number or a slice)
        chosen = self._indices[index]
        return Lazy(len(chosen), lambda place: self[chosen[place]]) if isinstance(chosen, range) else self._make(chosen)


@contextmanager
def open_clip(path: Path) -> Iterator[Sequence[Picture]]:
    """A clip's frames, as RGB."""
    with open_footage(path) as footage:
        if footage.layout.linear:
            raise MediaError(f"{path} is scene-linear; give display-encoded footage, for which PSNR is defined.")
        channels = [0, 1, 2] if len(footage.layout.roles) >= 3 else [0, 0, 0]
        yield Lazy(len(footage.times), lambda index: footage.read(index).take(channels, 2))


def read_clip(path: Path, most: int) -> list[Picture]:
    """The first `most` frames of a clip, in memory."""
    with open_clip(path) as clip:
        return list(clip[:most])


def given_frames(clip: Sequence[Picture], protocol: Protocol) -> Sequence[Picture]:
    """What a method gets of a clip."""
    scale, kept = protocol.scale, clip[:: protocol.stride]

    def reduced(index: int) -> Picture:
        frame = _cropped(kept[index], scale)
        return reduce_to_bytes(frame, frame.shape[1] // scale, frame.shape[0] // scale)

    return Lazy(len(kept), reduced) if scale > 1 else kept


def _cropped(frame: Picture, scale: int) -> Picture:
    return np.ascontiguousarray(frame[: frame.shape[0] // scale * scale, : frame.shape[1] // scale * scale])


def _remade(clip: Sequence[Picture], protocol: Protocol, method: Method) -> Iterator[tuple[Plane, Plane]]:
    """The made and the true luma of each frame up to the last one given. A frame given at full size is its truth."""
    scale, stride = protocol
    numbers = range((len(clip) - 1) // stride * stride + 1)
    times = [number / stride for number in numbers if scale > 1 or number % stride]
    if not times or min(clip[0].shape[:2]) < scale:
        raise MediaError(f"A clip is too small to score; give at least {stride + 1} frames of {scale} pixels a side.")
    pictures = iter(method(given_frames(clip, protocol), times, scale))
    for number in numbers:
        truth = luma(_cropped(clip[number], scale))
        yield next(pictures) if scale > 1 or number % stride else truth, truth


def score(clip: Sequence[Picture], protocol: Protocol, method: Method) -> Score:
    """Score whole frames. Those given at full size are left out, since they are copies."""
    pairs = (pair for pair in _remade(clip, protocol, method) if pair[0] is not pair[1])
    return Score.mean(Score(metrics.psnr(*pair), metrics.sharpness(*pair)) for pair in pairs)


def report(clip: Sequence[Picture], protocol: Protocol, method: Method) -> Report:
    """`score`, and the slower measures that papers give. tOF takes in the given frames too, as a viewer does."""
    rows, flow_errors, last = [], [], None
    for pair in _remade(clip, protocol, method):
        if pair[0] is not pair[1]:
            rows.append([measure(*pair) for measure in (metrics.psnr, metrics.sharpness, metrics.ssim)])
        if last:
            flow_errors.append(metrics.flow_error((last[0], pair[0]), (last[1], pair[1])))
        last = pair
    psnr, sharpness, ssim = np.mean(rows, 0).tolist()
    return Report(psnr, sharpness, ssim, fmean(flow_errors or [math.nan]))


def v3_method(quality: str, device: str = "auto", model: Path | None = None) -> Method:
    def pictures(frames: Sequence[Picture], times: Sequence[float], scale: int) -> Iterator[Plane]:
        with Shot.from_arrays(frames, quality=quality, device=device, model=model) as shot:
            yield from (luma(shot.sample(time, scale)) for time in times)

    return pictures


def _enlarged(plane: Plane, scale: int, kernel: int) -> Plane:
    return np.clip(cv2.resize(plane, None, fx=scale, fy=scale, interpolation=kernel), 16, 235)


def lanczos(plane: Plane, scale: int) -> Plane:
    return _enlarged(plane, scale, cv2.INTER_LANCZOS4)


def _dissolved(frames: Sequence[Picture], time: float) -> Plane:
    earlier, later = frames[int(time)], frames[min(int(time) + 1, len(frames) - 1)]
    return luma(earlier + (later - earlier) * np.float32(time % 1))


def dissolve_and_lanczos(frames: Sequence[Picture], times: Sequence[float], scale: int) -> Iterator[Plane]:
    return (lanczos(_dissolved(frames, time), scale) for time in times)


def dissolve_and_bicubic(frames: Sequence[Picture], times: Sequence[float], scale: int) -> Iterator[Plane]:
    return (_enlarged(_dissolved(frames, time), scale, cv2.INTER_CUBIC) for time in times)
