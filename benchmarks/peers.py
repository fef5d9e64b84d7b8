"""MVTools and ffmpeg's minterpolate, each on the 8-bit 4:2:0 frames that it is made for."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from v3_plugin.motion.planes import Plane
from v3_plugin.source import Picture
from v3_plugin.training.protocols import Method, lanczos

MINTERPOLATE = "mi_mode=mci:mc_mode=aobmc:me_mode=bidir:vsbmc=1:scd=none"

Peer = Callable[[list[Picture], int, bool], tuple[float, list[Plane]]]
"""(Frames, slow-down factor, whether to keep the pictures) to the seconds taken and each picture's luma."""


def to_i420(frame: Picture) -> Plane:
    even = np.pad(frame, [(0, size % 2) for size in frame.shape[:2]] + [(0, 0)], mode="edge")
    return cv2.cvtColor(np.rint(even * 255).astype(np.uint8), cv2.COLOR_RGB2YUV_I420)


def mvtools(frames: list[Picture], factor: int, keep: bool) -> tuple[float, list[Plane]]:
    python = os.environ.get("V3_PEER_PYTHON")
    if not python:
        raise SystemExit("Set V3_PEER_PYTHON to a Python 3.12 or later that has vapoursynth and vapoursynth-mvtools.")
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder, "given.npy"), Path(folder, "made.npy")
        np.save(given, [to_i420(frame) for frame in frames])
        command = [python, Path(__file__).with_name("mvtools_worker.py"), given, str(factor), *[made] * keep]
        seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return seconds, list(np.load(made)) if keep else []


def minterpolate(frames: list[Picture], factor: int, keep: bool) -> tuple[float, list[Plane]]:
    # The filter holds back its last two frames, so the last is given three times.
    given = [av.VideoFrame.from_ndarray(to_i420(frame), "yuv420p") for frame in [*frames, frames[-1], frames[-1]]]
    graph, second = av.filter.Graph(), Fraction(1)
    graph.link_nodes(
        graph.add_buffer(width=given[0].width, height=given[0].height, format="yuv420p", time_base=second),
        graph.add("minterpolate", f"fps={factor}:{MINTERPOLATE}"),
        graph.add("buffersink"),
    ).configure()

    def pictures() -> Iterator[av.VideoFrame]:
        for number, frame in enumerate(given):
            frame.pts, frame.time_base = number, second
            graph.push(frame)
            try:
                while True:
                    yield graph.pull()
            except BlockingIOError:
                continue

    start, numbers = time.perf_counter(), range((len(frames) - 1) * factor + 1)
    lumas = [made.to_ndarray()[: made.height] if keep else None for _, made in zip(numbers, pictures(), strict=False)]
    return time.perf_counter() - start, lumas if keep else []


def as_method(peer: Peer) -> Method:
    """The peer at half speed, then a Lanczos enlargement."""

    def pictures(frames: list[Picture], times: Sequence[float], scale: int) -> Iterator[Plane]:
        (height, width, _), lumas = frames[0].shape, peer(frames, 2, True)[1]
        for moment in times:
            yield lanczos(lumas[round(2 * moment)][:height, :width].astype(np.float32), scale)

    return pictures
