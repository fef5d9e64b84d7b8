"""Training examples: two neighbouring frames of a generated shot, analysed just as real footage is."""

import math
import threading
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from v3_plugin.field import psf, reference
from v3_plugin.field.features import make_features
from v3_plugin.field.model import Shape
from v3_plugin.field.network import as_planes
from v3_plugin.kernels.cpu import Cpu
from v3_plugin.kernels.paths import carry
from v3_plugin.kernels.voxels import GROUP_CHANNELS, terms_width, write_terms
from v3_plugin.motion.flow import FlowSettings
from v3_plugin.motion.guide import TOE
from v3_plugin.motion.planes import Plane, cut
from v3_plugin.shot.analysis import Analysis
from v3_plugin.shot.arrays import ArraySource
from v3_plugin.shot.cache import Cache
from v3_plugin.shot.frames import Frames
from v3_plugin.shot.neighbours import chains_of
from v3_plugin.source import Picture, Role
from v3_plugin.training.pictures import Pictures
from v3_plugin.training.recording import Recording
from v3_plugin.training.scenes import Scene
from v3_plugin.view import Window

PATCH = 44
"""Voxels along the side of what is encoded. The shot is larger, so that neighbours hold its content."""
RIM = 3
"""No points lie this near the patch's edge, where the encoder sees mostly padding."""
REAL_POINTS = 2560


class Points(NamedTuple):
    """Places at which the picture is known, for the earlier and the later frame (the first axis)."""

    at: Tensor
    optics: Tensor
    slack: Tensor
    filtered: Tensor
    """The last axis holds `reference.interpolate`'s value, low and high."""
    share: Tensor
    truth: Tensor


class Example(NamedTuple):
    """Every tensor's first axis runs over the two frames."""

    features: Tensor
    pixels: Tensor
    terms: Tensor
    """The last axis holds gain, room above and room below."""
    real: Points
    """On the frames themselves."""
    made: Points
    """At one time between them."""


def _channel_terms(device: Cpu, frame: Picture, guide: Plane, window: Window) -> Tensor:
    """Rows x columns x (gain, room above, room below) of a frame's one channel."""
    voxels = np.zeros((*guide.shape, terms_width(1)), np.uint16)
    write_terms(device, frame, guide, [Role.COLOUR], window, voxels)
    return torch.from_numpy(cut(voxels, window)).view(torch.bfloat16)[..., ::GROUP_CHANNELS].float()


def make_example(pictures: Pictures, shape: Shape, flow: FlowSettings, seed: tuple[int, int]) -> Example:
    """The same seed always gives the same example."""
    rng = np.random.default_rng(seed)
    plain_retime = shape.temporal and rng.random() < 0.12
    side = 96 if plain_retime else 72
    true_side = side if plain_retime else round(side * rng.uniform(*((1.2, 2.5) if rng.random() < 0.4 else (2.5, 4.6))))
    step = side / true_side
    speed = math.exp(rng.uniform(*np.log((0.7, 6) if plain_retime else (0.15, 3))))
    scene = Scene(rng, pictures, true_side, speed / step)
    # Now and then the shot ends early, as every shot does somewhere.
    before, after = (int(rng.integers(shape.neighbours)) if rng.random() < 0.12 else shape.neighbours for _ in range(2))
    recording = Recording.draw(rng)
    if plain_retime:  # Its truth has the source's grain.
        recording = recording._replace(grain=0, quality=0)
    truths = [recording.truth(scene.at(time), side) for time in range(-before, after + 2)]
    planes, truths = recording.record(rng, truths, side)
    frames = [plane[..., None] for plane in planes]

    if rng.random() < 0.4:  # Large frames get coarser flow than one this small would.
        flow = flow._replace(full_size_pixels=side * side // 10)
    device = Cpu(threads=1)
    analysis = Analysis(
        Frames(ArraySource(frames, 0, bool(recording.stops)), Cache(2**30), threading.Event()), flow, device
    )
    corner = (side - PATCH) // 2
    window, pair = Window(corner, corner, PATCH, PATCH), (before, before + 1)
    features = [
        as_planes(make_features(device, analysis.guide(i), chains_of(analysis, i, shape.neighbours), window, shape))
        for i in pair
    ]
    terms = [_channel_terms(device, analysis.frames.on_device(i, device), analysis.guide(i), window) for i in pair]
    pixels = torch.from_numpy(np.stack([cut(frames[i], window) for i in pair]))

    def choose(count: int) -> tuple[Plane, Tensor]:
        """Pixels of the true frames, as x and y there and in the source."""
        chosen = rng.integers(math.ceil((corner + RIM) / step), int((corner + PATCH - RIM) / step), (count, 2))
        return chosen.T, torch.from_numpy((chosen + 0.5) * step - 0.5).float()

    def points(at: Tensor, times: tuple[float, float], share: Tensor, truth: Plane) -> Points:
        share = share * ((at >= corner + 1) & (at <= corner + PATCH - 2)).all(2).all(0)
        if recording.stops:  # Errors count as they would in the guide.
            share = share / (5 * torch.from_numpy(truth + TOE))
        at = (at - corner).clamp(0, PATCH - 1)
        optics = [psf.optics(step, step, time, shape.temporal) for time in times]
        slack = torch.tensor([psf.slack(side) for side in optics])
        return Points(
            at,
            torch.tensor(optics),
            slack,
            torch.cat(reference.interpolate(pixels, at), -1),
            share,
            torch.from_numpy(truth),
        )

    (x, y), at = choose(REAL_POINTS)
    real = points(at.expand(2, -1, -1), (0, 0), torch.ones(2, REAL_POINTS), np.stack([truths[i][y, x] for i in pair]))
    (x, y), at = choose(1536 if shape.temporal else 256)
    time = rng.uniform(0.05, 0.95)
    offsets = carry(device, analysis.whole_paths(before), (side, side), time)
    at, later = reference.locate(at, (side, side), torch.from_numpy(offsets), time)
    made = points(
        at,
        (time, time - 1),
        torch.stack([1 - later, later]),
        np.stack([recording.truth(scene.at(time), side)[y, x]] * 2),
    )
    return Example(torch.stack(features), pixels, torch.stack(terms), real, made)
