"""Guided deformable attention (Liang et al. 2022), which brings the last clip's features to the next clip's voxels.

Flows are in voxels, with (x, y) on the last axis, and always float32: half precision cannot address a voxel.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from v3_plugin.field.paper.layers import HEAD_WIDTH, QUIET, Convolution, Linear, perceptron
from v3_plugin.field.paper.shape import CLIP, PaperShape

LONGEST_OFFSET = 10
"""How far from the flow's end, in voxels, attention may look."""


def look_up(planes: Tensor, places: Tensor, outside: str = "border") -> Tensor:
    """Batch x width x rows x columns, at places (batch x any x any x 2) whose pixel centres are whole numbers."""
    grid = (2 * places + 1) / places.new_tensor([planes.shape[3], planes.shape[2]]) - 1
    return functional.grid_sample(planes.float(), grid, padding_mode=outside, align_corners=False)


def flow_ends(flows: Tensor) -> Tensor:
    """Where each vector of ... x rows x columns x 2 ends."""
    y, x = (torch.arange(size, device=flows.device) for size in flows.shape[-3:-1])
    return flows + torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)


def warp(features: Tensor, flows: Tensor) -> Tensor:
    """Features (... x rows x columns x width) at the end of each vector."""
    found = look_up(features.flatten(0, -4).permute(0, 3, 1, 2), flow_ends(flows).flatten(0, -4))
    return found.permute(0, 2, 3, 1).reshape(features.shape)


def clip_flows(steps: Tensor) -> list[Tensor]:
    """For each clip but the first, the flows to the clip before: batch x its frame x own frame x rows x columns x 2.

    `steps` (batch x frames - 1 x rows x columns x 2) lead from each frame to the one before.
    """

    def between(start: int, end: int) -> Tensor:
        step = steps[:, start - 1]
        return step if start - 1 == end else step + warp(between(start - 1, end), step)

    return [
        torch.stack([between(first + own, first - CLIP + other) for other in range(CLIP) for own in range(CLIP)], 1)
        .unflatten(1, (CLIP, CLIP))
        for first in range(CLIP, steps.shape[1], CLIP)
    ]  # fmt: skip


class Alignment(nn.Module):
    def __init__(self, shape: PaperShape) -> None:
        super().__init__()
        width, inner, hidden = shape.width, shape.heads * HEAD_WIDTH, 2 * shape.width // 3
        self.heads, self.points = shape.heads, shape.points
        self.offsets = nn.Sequential(
            Linear(2 * width + 2, hidden),
            nn.LeakyReLU(0.1),
            *(part for _ in range(shape.depth // 3) for part in (Convolution(hidden, hidden), nn.LeakyReLU(0.1))),
        )
        self.reach = Linear(hidden, 2 * shape.heads * shape.points, 0.01)
        self.query, self.key, self.value = Linear(width, inner, QUIET), Linear(width, inner), Linear(width, inner)
        self.out, self.perceptron = Linear(inner, width), perceptron(width)

    def forward(self, own: Tensor, other: Tensor, refined: Tensor, flows: Tensor) -> tuple[Tensor, Tensor]:
        """The other clip's `refined` features aligned to this one, and the flows moved by the mean offset.

        `own` and `other` are the two clips as the pass before left them, and `flows` one of `clip_flows`.
        """
        batch, _, rows, columns, _ = own.shape
        pairs = batch, CLIP, CLIP, rows, columns, -1
        seen = own[:, None].expand(pairs), warp(other[:, :, None].expand(pairs), flows), flows / LONGEST_OFFSET
        reach = self.reach(self.offsets(torch.cat([part.to(own.dtype) for part in seen], -1)))
        offsets = LONGEST_OFFSET * (reach.float() / LONGEST_OFFSET).tanh().unflatten(-1, (self.heads, self.points, 2))

        def by_head(features: Tensor) -> Tensor:
            return features.unflatten(-1, (self.heads, HEAD_WIDTH)).permute(0, 1, 4, 5, 2, 3)

        # Each is batch x the other clip's frame x head x ...
        table = torch.cat([by_head(self.key(other)), by_head(self.value(refined))], 3).flatten(0, 2)
        places = flow_ends(offsets.permute(2, 0, 1, 5, 6, 3, 4, 7) + flows.movedim(2, 0)[:, :, :, None, None])
        aligned = []
        for query, at in zip(by_head(self.query(own)).unbind(1), places, strict=True):
            found = look_up(table, at.reshape(len(table), -1, columns, 2))
            key, value = found.view(batch, CLIP, self.heads, 2, HEAD_WIDTH, self.points, rows, columns).unbind(3)
            scores = (key * query[:, None, :, :, None]).sum(3, keepdim=True) / HEAD_WIDTH**0.5
            weights = (scores - scores.logsumexp((1, 4), keepdim=True)).exp()
            aligned.append((weights * value).sum((1, 4)).flatten(1, 2).permute(0, 2, 3, 1))
        features = self.out(torch.stack(aligned, 1))
        return features + self.perceptron(features), flows + offsets.mean((-3, -2))
