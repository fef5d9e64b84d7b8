"""MVTools FlowFPS on 8-bit 4:2:0 frames. Runs in the peers' own Python, since VapourSynth needs 3.12 or later.

Usage: mvtools_worker.py FRAMES.npy FACTOR [LUMA_OUT.npy]. Prints the seconds that the retime took.
"""

import sys
import time

import numpy as np
import vapoursynth as vs

core = vs.core


def load(path: str) -> vs.VideoNode:
    """A clip from frames x (1.5 * height) x width bytes, in I420 order."""
    frames = np.load(path)
    height, width = frames.shape[1] * 2 // 3, frames.shape[2]
    blank = core.std.BlankClip(width=width, height=height, format=vs.YUV420P8, length=len(frames), fpsnum=24)

    def fill(n: int, f: vs.VideoFrame) -> vs.VideoFrame:
        frame = f.copy()
        for index, plane in enumerate((frames[n, :height], *frames[n, height:].reshape(2, height // 2, width // 2))):
            np.asarray(frame[index])[:] = plane
        return frame

    return core.std.ModifyFrame(blank, blank, fill)


def retime(clip: vs.VideoNode, factor: int) -> vs.VideoNode:
    pyramid = core.mv.Super(clip, pel=2)
    vectors = [
        core.mv.Recalculate(pyramid, core.mv.Analyse(pyramid, isb=back, blksize=16, overlap=8), blksize=8, overlap=4)
        for back in (True, False)
    ]
    no_cuts = {"thscd1": 16320, "thscd2": 255}
    slowed = core.mv.FlowFPS(clip, pyramid, *vectors, num=24 * factor, den=1, **no_cuts)
    return slowed[: (len(clip) - 1) * factor + 1]


def main() -> None:
    clip, keep = load(sys.argv[1]), len(sys.argv) > 3
    start = time.perf_counter()
    lumas = [np.array(frame[0]) if keep else None for frame in retime(clip, int(sys.argv[2])).frames(close=True)]
    print(time.perf_counter() - start)
    if keep:
        np.save(sys.argv[3], lumas)


if __name__ == "__main__":
    main()
