"""The paper's model in torch: RVRT (Liang et al. 2022), the head, and the shared frequencies."""

import math
import operator
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from v3_plugin.field.model import Model
from v3_plugin.field.network import fast_dtype
from v3_plugin.field.paper.alignment import Alignment, clip_flows
from v3_plugin.field.paper.flows import dis_flows
from v3_plugin.field.paper.layers import HEAD_WIDTH, ConvNeXt, Linear, Stage
from v3_plugin.field.paper.raft import Raft
from v3_plugin.field.paper.shape import CLIP, PaperShape
from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.motion.planes import Plane

CONTRAST = 8
"""Brings the differences between neighbouring pixels, and detail, to about 1 inside the network."""


class Pass(nn.Module):
    """Refines clip after clip, each from what every earlier pass made of it and from the clip just refined."""

    def __init__(self, shape: PaperShape, earlier: int) -> None:
        super().__init__()
        self.align, self.refine = Alignment(shape), Stage(shape, (earlier + 1) * shape.width, shape.depth, CLIP)
        self.recomputes = shape.depth > 2
        """A deep pass works each clip out again for its gradients, and so holds one clip's activations, not all."""

    def forward(self, earlier: list[Tensor], flows: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        clips = list(zip(*(features.split(CLIP, 1) for features in earlier), strict=True))
        run = partial(checkpoint, use_reentrant=False) if self.recomputes and torch.is_grad_enabled() else operator.call
        refined, moved = [run(self.refine, *clips[0], torch.zeros_like(clips[0][0]))], []
        for last, clip, flow in zip(clips[:-1], clips[1:], flows, strict=True):
            aligned, flow = run(self.align, clip[-1], last[-1], refined[-1], flow)
            refined.append(aligned + run(self.refine, *clip, aligned))
            moved.append(flow)
        return torch.cat(refined, 1), moved


class PaperNetwork(nn.Module):
    def __init__(self, shape: PaperShape) -> None:
        super().__init__()
        self.shape = shape
        self.raft = Raft() if shape.raft else None
        self.shallow = Stage(shape, 3, shape.outer_depth, frames=1)
        self.passes = nn.ModuleList(Pass(shape, earlier) for earlier in range(1, shape.passes + 1))
        self.gather = Stage(shape, (shape.passes + 1) * shape.width, shape.outer_depth, frames=1)
        self.block = ConvNeXt(shape.width)
        self.head = Linear(shape.width, 4 * shape.terms, 0.02)
        """The 1x1 convolution: for each term, the amplitudes of red, green and blue, and the phase."""
        # Frequencies start spread evenly over a half disc that reaches twice the source's Nyquist limit.
        order = torch.arange(shape.terms) + 0.5
        radius, angle = math.tau * (order / shape.terms).sqrt(), order * math.pi * (math.sqrt(5) - 1) / 2 % math.pi
        over_time = 2 * torch.randn(shape.terms)
        self.frequencies = nn.Parameter(torch.stack([radius * angle.cos(), radius * angle.sin(), over_time], 1))
        with torch.no_grad():
            self.head.bias[3::4].uniform_(-math.pi, math.pi)
            # The first filters start nearly blind to the picture's level, which would drown its detail.
            filters = self.shallow.fuse.weight.view(shape.width, 9, 3)
            filters -= 0.9 * filters.mean(1, keepdim=True)

    @classmethod
    def untrained(cls, shape: PaperShape, seed: int) -> "PaperNetwork":
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            return cls(shape)

    def to_model(self) -> Model[PaperShape]:
        return Model(self.shape, {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()})

    def forward(self, frames: Tensor, flows: Tensor | None = None) -> Tensor:
        """The head's input for each voxel, from batch x frames x rows x columns x RGB. The frames fill whole clips.

        `flows`, for a model without RAFT, is batch x (to the next frame, and back) x gaps x rows x columns x 2.
        """
        dtype = fast_dtype(frames.device)
        with torch.autocast(frames.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            flows = flows if self.raft is None else self.raft(frames)
            assert flows is not None
            guides = [clip_flows(flows[:, 0].flip(1)), clip_flows(flows[:, 1])]
            padded = functional.pad(CONTRAST * (frames - 0.5), (0, 0, 1, 1, 1, 1), "replicate")
            features = [self.shallow(padded, padding=0)]
            for number, refine in enumerate(self.passes):
                turn = () if number % 2 else (1,)  # Even passes run backwards.
                refined, guides[number % 2] = refine([part.flip(turn) for part in features], guides[number % 2])
                features.append(refined.flip(turn))
            latents: Tensor = self.block(self.gather(*features))
        return latents.float()

    def projection(self) -> Tensor:
        """(Width + 1) x terms x 4: the head as a matrix that takes a latent, followed by a 1, to `head`'s values."""
        scale = 1 / (CONTRAST * math.sqrt(self.shape.terms))
        matrix = torch.cat([self.head.weight.T, self.head.bias[None]]).unflatten(1, (-1, 4))
        return matrix * matrix.new_tensor([scale, scale, scale, 1])


def skeleton(shape: PaperShape) -> PaperNetwork:
    """A network whose tensors have sizes and no values."""
    with torch.device("meta"):
        return PaperNetwork(shape)


@lru_cache(2)
def loaded(model: Model[PaperShape], device: Device) -> PaperNetwork:
    network = skeleton(model.shape)
    tensors = {name: torch.from_dlpack(device.upload(value)) for name, value in model.tensors.items()}
    network.load_state_dict(tensors, assign=True)
    return network.requires_grad_(False)


def encode(model: Model[PaperShape], frames: Plane, device: Device) -> Tensor:
    """The latents of any number of frames x rows x columns x RGB. Call it `with_room`."""
    count = len(frames)
    frames = np.concatenate([frames, *[frames[-1:]] * (-count % CLIP)])  # The last frame repeats to fill its clip.
    inputs = (frames,) if model.shape.raft else (frames, dis_flows(frames))
    return loaded(model, device)(*(torch.from_dlpack(device.upload(part))[None] for part in inputs))[0, :count]


def working_bytes(shape: PaperShape, frames: int, voxels: int) -> int:
    """About the most that `encode` holds: every pass's features, and one clip's attention."""
    attention = CLIP * shape.points * 6 * HEAD_WIDTH
    return 4 * voxels * (3 * frames * (shape.passes + 1) * shape.width + shape.heads * attention)


def coefficients(model: Model[PaperShape], latents: DeviceArray, device: Device) -> DeviceArray:
    """Rows x columns x terms x (sine, cosine) x (RGB and a spare), of some voxels' latents. Call it `with_room`."""
    projection = loaded(model, device).projection()
    terms = torch.tensordot(torch.from_dlpack(latents).float(), projection[:-1], 1) + projection[-1]
    return device.adopt(torch.stack([terms * terms[..., 3:].cos(), terms * terms[..., 3:].sin()], -2))
