"""Enlarging at other zooms and on hard plates, and what each part of the field gives. Prints Markdown tables."""

import argparse
import io
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import av
import cv2
import numpy as np

from v3_plugin import Controls, Shot
from v3_plugin.field import psf
from v3_plugin.field.model import shipped_model
from v3_plugin.settings import QUALITIES
from v3_plugin.source import Picture
from v3_plugin.training.metrics import psnr
from v3_plugin.training.protocols import luma, read_clip
from v3_plugin.training.resize import reduce_to_bytes

LENGTH, WIDTH, HEIGHT = 9, 480, 360
Plate = Callable[[list[Picture]], tuple[list[Picture], Picture]]
"""A clip to the source's frames and the truth of the middle one."""


def reduced(factor: float) -> Plate:
    size = round(WIDTH / factor), round(HEIGHT / factor)
    return lambda clip: ([reduce_to_bytes(frame, *size) for frame in clip], clip[LENGTH // 2])


def through_h264(clip: list[Picture]) -> tuple[list[Picture], Picture]:
    (frames, truth), data = reduced(2)(clip), io.BytesIO()
    with av.open(data, "w", format="h264") as movie:
        stream = movie.add_stream("libx264", 24, {"crf": "23"}, width=WIDTH // 2, height=HEIGHT // 2)
        for frame in frames:
            movie.mux(stream.encode(av.VideoFrame.from_ndarray(np.rint(255 * frame).astype(np.uint8), "rgb24")))
        movie.mux(stream.encode())
    with av.open(io.BytesIO(data.getvalue()), format="h264") as movie:
        return [frame.to_ndarray(format="rgb24") / np.float32(255) for frame in movie.decode(video=0)], truth


def grainy(clip: list[Picture]) -> tuple[list[Picture], Picture]:
    rng = np.random.default_rng(0)
    return reduced(2)([frame + 0.03 * rng.standard_normal((HEIGHT, WIDTH, 1), np.float32) for frame in clip])


def noisy(clip: list[Picture]) -> tuple[list[Picture], Picture]:
    (frames, truth), rng = reduced(2)(clip), np.random.default_rng(0)
    return [frame + 0.02 * rng.standard_normal((*frame.shape[:2], 1), np.float32) for frame in frames], truth


def soft(clip: list[Picture]) -> tuple[list[Picture], Picture]:
    return reduced(2)([cv2.GaussianBlur(frame, (0, 0), 2) for frame in clip])


def by_area(clip: list[Picture]) -> tuple[list[Picture], Picture]:
    return [cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for frame in clip], clip[LENGTH // 2]


PLATES: dict[str, Plate] = {
    **{f"x{factor:g}": reduced(factor) for factor in (1.25, 1.5, 6, 8)},
    "x2, reduced by area": by_area,
    "x2, H.264 at CRF 23": through_h264,
    "x2, grain of 0.03 before the reduction": grainy,
    "x2, noise of 0.02 after it": noisy,
    "x2, blurred by 2 pixels before it": soft,
}


def scored(frames: list[Picture], time: float, truth: Picture, **options: object) -> float:
    with Shot.from_arrays(frames, device="cpu", **options) as shot:
        return psnr(luma(shot.sample(time, truth.shape[1] / frames[0].shape[1])), luma(truth))


def gains(clips: list[list[Picture]], plate: Plate) -> Iterator[list[float]]:
    for frames, truth in map(plate, clips):
        lanczos = psnr(
            luma(cv2.resize(frames[LENGTH // 2], (WIDTH, HEIGHT), interpolation=cv2.INTER_LANCZOS4)), luma(truth)
        )
        yield [scored(frames, LENGTH // 2, truth, quality=quality) - lanczos for quality in QUALITIES]


def ablations(clips: list[list[Picture]]) -> None:
    """Each part is switched off in the shipped `best`, without training it again."""
    model = shipped_model("best")
    frequencies, mixing = model.tensors["frequencies"], model.tensors["mixing"]
    within = np.abs(frequencies[:, :2]).max(1) <= np.pi
    changed = {
        "Whole": {},
        "No field": None,
        "No sinusoids above the source's Nyquist limit": {"mixing": mixing * within[:, None, None]},
        "No temporal frequencies": {"frequencies": frequencies * np.float32([1, 1, 0])},
        "No PSF for the output": {},
    }
    print("\n| `best`, dB | x2, real | x4, real | x4, made | x1, made |\n|---|---|---|---|---|")
    for name, tensors in changed.items():
        options = {"quality": "best", "controls": Controls(detail=float(tensors is not None))}
        options["model"] = replace(model, tensors=model.tensors | (tensors or {}))
        point_like = patch.object(psf, "pixel_sigma", lambda step: psf.SOURCE_SIGMA * (step >= 1))
        with point_like if "PSF" in name else nullcontext():
            cases = [(2, 2), (4, 2), (4, 1.5), (1, 1.5)]
            means = [
                np.mean([scored(reduced(by)(clip)[0][::2], time, clip[int(2 * time)], **options) for clip in clips])
                for by, time in cases
            ]
        print(f"| {name} |", " | ".join(f"{mean:.2f}" for mean in means), "|", flush=True)


def middles(folders: list[Path]) -> list[list[Picture]]:
    def middle(frame: Picture) -> Picture:
        return frame[(len(frame) - HEIGHT) // 2 :, (frame.shape[1] - WIDTH) // 2 :][:HEIGHT, :WIDTH].copy()

    return [list(map(middle, read_clip(folder, LENGTH))) for folder in folders]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds clips/ and vid4/")
    data = parser.parse_args().data

    clips = middles(sorted(path for path in (data / "clips").iterdir() if path.name not in ("mp4", "matanyone-1080p")))
    print("| dB above Lanczos (worst clip) |", " | ".join(QUALITIES), "|\n|---|---|---|---|")
    for name, plate in PLATES.items():
        columns = np.array(list(gains(clips, plate))).T
        print(f"| {name} |", " | ".join(f"{row.mean():+.2f} ({row.min():+.2f})" for row in columns), "|", flush=True)
    ablations(middles(sorted((data / "vid4").iterdir())))


if __name__ == "__main__":
    main()
