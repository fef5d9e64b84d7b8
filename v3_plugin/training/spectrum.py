"""A model's learned frequencies, and how strongly some footage uses each."""

import math
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from v3_plugin.errors import SettingsError
from v3_plugin.field import network as carried
from v3_plugin.field.features import make_features
from v3_plugin.field.model import Model, Shape
from v3_plugin.field.paper import network as paper
from v3_plugin.field.paper.shape import PaperShape
from v3_plugin.kernels import open_device
from v3_plugin.media import open_footage
from v3_plugin.motion.planes import Plane, cut, grow
from v3_plugin.shot.analysis import FLOW_SETTINGS, Analysis
from v3_plugin.shot.arrays import ArraySource
from v3_plugin.shot.cache import Cache
from v3_plugin.shot.frames import Frames
from v3_plugin.shot.neighbours import chains_of, guide_of
from v3_plugin.source import Picture
from v3_plugin.staging import staged, writing
from v3_plugin.training.protocols import Protocol, given_frames, open_clip
from v3_plugin.view import Window

SIDE = 64
"""Amplitudes are measured on the middle of a clip's first frames, this many voxels a side."""
SUFFIXES = ".png", ".svg", ".pdf"


def _carried(model: Model[Shape], frames: Sequence[Picture], window: Window) -> tuple[Plane, Plane]:
    shape, device = model.shape, open_device("cpu")
    source = ArraySource(frames[: 2 * shape.neighbours + 1], 0, False)
    analysis = Analysis(Frames(source, Cache(2**30), threading.Event()), FLOW_SETTINGS["standard"], device)
    middle = len(source.times) // 2
    chains = chains_of(analysis, middle, shape.neighbours)
    features = make_features(device, guide_of(analysis, middle), chains, grow(window, shape.halo), shape)
    return carried.encode(model, features, device), model.tensors["mixing"]


def _paper(model: Model[PaperShape], frames: Sequence[Picture], window: Window) -> tuple[Plane, Plane]:
    device, patches = open_device("cpu"), np.stack([cut(frame, window) for frame in frames[: model.shape.frames]])
    latents = np.insert(paper.encode(model, patches, device).numpy(), model.shape.width, 1, -1)
    return latents, np.moveaxis(paper.loaded(model, device).projection().numpy()[..., :3], 0, -1) / math.sqrt(3)


def _mean_squares(model: Model, frames: Sequence[Picture]) -> Plane:
    """Either kind of model gives latents, and a matrix (terms x parts x latent width) to the parts of an amplitude."""
    height, width, _ = frames[0].shape
    window = Window(max(width - SIDE, 0) // 2, max(height - SIDE, 0) // 2, min(width, SIDE), min(height, SIDE))
    latents, matrix = (_paper if isinstance(model.shape, PaperShape) else _carried)(model, frames, window)
    latents = latents.reshape(-1, latents.shape[-1]).astype(float)
    return np.einsum("npi,ij,npj->n", matrix, latents.T @ latents / len(latents), matrix)


def amplitudes(model: Model, clips: Sequence[Path], protocol: Protocol) -> Plane:
    """Each term's RMS amplitude, over the voxels of what a protocol gives of some clips."""
    squares = []
    for path in clips:
        with open_clip(path) as clip:
            squares.append(_mean_squares(model, given_frames(clip, protocol)))
    return np.sqrt(np.mean(squares, 0))


def check_plot(path: Path, clips: Sequence[Path]) -> None:
    """Refuse, before any scoring, a plot that cannot be drawn or that would replace a frame."""
    if path.suffix.lower() not in SUFFIXES or not path.parent.is_dir():
        raise SettingsError(f"The plot cannot be {path}; name a {', '.join(SUFFIXES)} file in a folder that exists.")
    for clip in clips if path.exists() else ():
        with open_footage(clip) as footage:
            if any(map(path.samefile, footage.files)):
                raise SettingsError(f"{path} is a frame of {clip}; give the plot another name.")
    if not find_spec("matplotlib"):
        raise SettingsError("Plotting needs Matplotlib; install it with `pip install matplotlib`.")


def plot(path: Path, model: Model, amplitudes: Plane) -> None:
    from matplotlib.colors import LogNorm
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    # A frequency and its negative are the same sinusoid, so all are shown with y upwards of 0.
    frequencies = model.tensors["frequencies"]
    x, y, t = (frequencies * np.where(frequencies[:, 1:2] < 0, -1, 1) / math.tau).T
    amplitudes, radius = np.maximum(amplitudes, 1e-9), np.hypot(x, y)
    figure = Figure((13, 4), layout="constrained")
    panels = figure.subplots(1, 3, width_ratios=(3, 2, 2))
    space = "Spatial frequency (cycles a voxel)"
    views = (
        (x, y, "x (cycles a voxel); the source holds what is shaded", "y (cycles a voxel)"),
        (radius, t, space, "Temporal frequency (cycles a frame)"),
        (radius, amplitudes, space, "Amplitude"),
    )
    for panel, (across, up, across_label, up_label) in zip(panels, views, strict=True):
        dots = panel.scatter(across, up, 25, amplitudes, norm=LogNorm())
        panel.set(xlabel=across_label, ylabel=up_label)
    panels[0].add_patch(Rectangle((-0.5, 0), 1, 0.5, color="0.9", zorder=0))
    panels[0].set_aspect("equal", "datalim")
    panels[2].set_yscale("log")
    figure.colorbar(dots, ax=panels, label="RMS amplitude (white is 1)")
    figure.suptitle(f"{len(x)} learned frequencies")
    with staged(path) as temporary, writing(path):
        figure.savefig(temporary, format=path.suffix[1:].lower())
