"""The encoder's building blocks. Features are batch x frames x rows x columns x width throughout."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from v3_plugin.field.paper.shape import PaperShape

HEAD_WIDTH = 16
QUIET = 0.2
"""Residual branches start this much weaker than others, so that a deep stack starts near the identity."""


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__(inputs, outputs)
        nn.init.normal_(self.weight, std=gain / math.sqrt(inputs))
        nn.init.zeros_(self.bias)


class Convolution(Linear):
    """3x3 within each frame. Its weight is a matrix, outputs x (row, column, input), which Muon can train."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__(9 * inputs, outputs, gain)

    def forward(self, features: Tensor, padding: int = 1) -> Tensor:
        kernel = self.weight.unflatten(1, (3, 3, -1)).permute(0, 3, 1, 2)
        planes = functional.conv2d(features.flatten(0, -4).permute(0, 3, 1, 2), kernel, self.bias, padding=padding)
        return planes.permute(0, 2, 3, 1).unflatten(0, features.shape[:-3])


def perceptron(width: int, growth: int = 2) -> nn.Sequential:
    hidden = growth * width
    return nn.Sequential(nn.LayerNorm(width), Linear(width, hidden), nn.GELU(), Linear(hidden, width, QUIET))


class WindowLayer(nn.Module):
    """A Swin layer (Liu et al. 2021): attention inside windows that span `frames` frames, then a perceptron."""

    def __init__(self, shape: PaperShape, frames: int, shifted: bool) -> None:
        super().__init__()
        self.frames, self.side, self.shift = frames, shape.window, shifted * (shape.window // 2)
        self.norm, self.perceptron = nn.LayerNorm(shape.width), perceptron(shape.width)
        self.into = Linear(shape.width, 3 * shape.heads * HEAD_WIDTH)
        self.out = Linear(shape.heads * HEAD_WIDTH, shape.width, QUIET)
        self.position = nn.Parameter(torch.zeros(shape.heads, 2 * frames - 1, 2 * self.side - 1, 2 * self.side - 1))

    def _position_bias(self) -> Tensor:
        """1 x heads x tokens x tokens, as fused attention takes it. A negative distance indexes from the end."""
        sizes = self.frames, self.side, self.side
        places = torch.cartesian_prod(*(torch.arange(size, device=self.position.device) for size in sizes))
        time, y, x = (places[:, None] - places).unbind(-1)
        return self.position[None, :, time, y, x]

    def forward(self, features: Tensor) -> Tensor:
        rows, columns, side, shift = *features.shape[2:4], self.side, self.shift
        rim = 0, 0, shift, -(columns + shift) % side, shift, -(rows + shift) % side
        padded = functional.pad(self.into(self.norm(features)), rim)
        down, across = padded.shape[2] // side, padded.shape[3] // side
        split = padded.view(-1, self.frames, down, side, across, side, 3, len(self.position), HEAD_WIDTH)
        query, key, value = split.permute(6, 0, 2, 4, 7, 1, 3, 5, 8).flatten(5, 7).flatten(1, 3)
        seen = functional.scaled_dot_product_attention(query, key, value, self._position_bias().to(query.dtype))
        seen = seen.unflatten(2, (self.frames, side, side)).unflatten(0, (-1, down, across))
        joined = seen.permute(0, 4, 1, 5, 2, 6, 3, 7).reshape(*padded.shape[:4], -1)
        features = features + self.out(joined[:, :, shift : shift + rows, shift : shift + columns])
        return features + self.perceptron(features)


class Stage(nn.Module):
    """A convolution that fuses its inputs, then residual blocks of a plain and a shifted `WindowLayer`."""

    def __init__(self, shape: PaperShape, inputs: int, depth: int, frames: int) -> None:
        super().__init__()
        self.fuse = Convolution(inputs, shape.width)
        layers = [WindowLayer(shape, frames, shifted=bool(index % 2)) for index in range(depth)]
        self.blocks = nn.ModuleList(
            nn.Sequential(*layers[first : first + 2], Linear(shape.width, shape.width, QUIET))
            for first in range(0, depth, 2)
        )

    def forward(self, *inputs: Tensor, padding: int = 1) -> Tensor:
        features: Tensor = self.fuse(torch.cat(inputs, -1), padding)
        for block in self.blocks:
            features = features + block(features)
        return features


class ConvNeXt(nn.Module):
    """A ConvNeXt block (Liu et al. 2022) in three dimensions: 3 frames by 7x7 for each feature, then a perceptron."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.kernels = nn.Parameter(0.03 * torch.randn(3, width, 1, 7, 7))
        with torch.no_grad():
            self.kernels[..., 3, 3] += 0.5 * torch.randn(3, width, 1)
        self.perceptron = perceptron(width, 4)

    def forward(self, features: Tensor) -> Tensor:
        # One 2D convolution for each of the three frames, since processors have no fast 3D one. End frames repeat.
        ends = torch.cat([features[:, :1], features, features[:, -1:]], 1)
        stacked = torch.cat([ends[:, :-2], features, ends[:, 2:]], -1).flatten(0, 1).permute(0, 3, 1, 2)
        filtered = functional.conv2d(stacked, self.kernels.flatten(0, 1), padding=3, groups=stacked.shape[1])
        return features + self.perceptron(filtered.permute(0, 2, 3, 1).reshape(*features.shape[:4], 3, -1).sum(4))
