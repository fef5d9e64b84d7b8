"""RAFT optical flow (Teed and Deng 2020). Tensors are named as in torchvision's `raft_large`, so its weights load.

torchvision's own refuses pictures under 128 pixels a side, and the published patches have 80.
"""

from collections import OrderedDict
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from v3_plugin.field.paper.alignment import flow_ends, look_up

CELL = 8
LEVELS, RADIUS, ITERATIONS = 4, 4, 12
STATE = 128
Norm = Callable[[int], nn.Module]


class _FrozenNorm(nn.BatchNorm2d):
    """Keeps the statistics that it came with, so that no example depends on the rest of its batch."""

    def forward(self, planes: Tensor) -> Tensor:
        return functional.batch_norm(planes, self.running_mean, self.running_var, self.weight, self.bias)


def _layer(inputs: int, outputs: int, side: int, norm: Norm = nn.Identity, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, side, stride, side // 2), norm(outputs), nn.ReLU())


def _named(**parts: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(parts))


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, norm: Norm) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.convnormrelu1, self.convnormrelu2 = (
            _layer(inputs, outputs, 3, norm, stride),
            _layer(outputs, outputs, 3, norm),
        )
        self.downsample = nn.Identity() if stride == 1 else _layer(inputs, outputs, 1, norm, stride)[:2]

    def forward(self, planes: Tensor) -> Tensor:
        return (self.downsample(planes) + self.convnormrelu2(self.convnormrelu1(planes))).relu()


def _encoder(norm: Norm) -> nn.Sequential:
    layers = {
        f"layer{number}": nn.Sequential(_Residual(inputs, outputs, norm), _Residual(outputs, outputs, norm))
        for number, (inputs, outputs) in enumerate(((64, 64), (64, 96), (96, 128)), 1)
    }
    return _named(convnormrelu=_layer(3, 64, 7, norm, 2), **layers, conv=nn.Conv2d(128, 2 * STATE, 1))


class _Motion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convcorr1, self.convcorr2 = _layer(LEVELS * (2 * RADIUS + 1) ** 2, 256, 1), _layer(256, 192, 3)
        self.convflow1, self.convflow2 = _layer(2, 128, 7), _layer(128, 64, 3)
        self.conv = _layer(256, STATE - 2, 3)

    def forward(self, matches: Tensor, flow: Tensor) -> Tensor:
        both = self.convcorr2(self.convcorr1(matches)), self.convflow2(self.convflow1(flow))
        return torch.cat([self.conv(torch.cat(both, 1)), flow], 1)


class _Gates(nn.Module):
    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__()
        self.convz, self.convr, self.convq = (nn.Conv2d(3 * STATE, STATE, size, padding="same") for _ in range(3))

    def forward(self, state: Tensor, inputs: Tensor) -> Tensor:
        both = torch.cat([state, inputs], 1)
        offered = self.convq(torch.cat([self.convr(both).sigmoid() * state, inputs], 1)).tanh()
        return state + self.convz(both).sigmoid() * (offered - state)


class _Update(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.motion_encoder = _Motion()
        self.recurrent_block = _named(convgru1=_Gates((1, 5)), convgru2=_Gates((5, 1)))
        self.flow_head = _named(
            conv1=nn.Conv2d(STATE, 256, 3, padding=1), relu=nn.ReLU(), conv2=nn.Conv2d(256, 2, 3, padding=1)
        )

    def forward(self, state: Tensor, context: Tensor, matches: Tensor, flow: Tensor) -> tuple[Tensor, Tensor]:
        inputs = torch.cat([context, self.motion_encoder(matches, flow)], 1)
        for gates in self.recurrent_block:
            state = gates(state, inputs)
        return state, flow + self.flow_head(state)


def _matches(pyramid: list[Tensor], flow: Tensor) -> Tensor:
    """How well each cell matches those round the end of its vector, at every level."""
    steps = torch.arange(-RADIUS, RADIUS + 1, device=flow.device)
    square, ends = torch.cartesian_prod(steps, steps), flow_ends(flow.permute(0, 2, 3, 1))
    found = [
        look_up(plane, ends.reshape(-1, 1, 1, 2) / 2**level + square, "zeros") for level, plane in enumerate(pyramid)
    ]
    return torch.cat(found, -1).view(*ends.shape[:3], -1).permute(0, 3, 1, 2)


class Raft(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.feature_encoder, self.context_encoder = _encoder(nn.InstanceNorm2d), _encoder(_FrozenNorm)
        self.update_block = _Update()
        self.mask_predictor = _named(convrelu=_layer(STATE, 256, 3), conv=nn.Conv2d(256, 9 * CELL**2, 1))

    def forward(self, frames: Tensor) -> Tensor:
        """From batch x frames x rows x columns x RGB, of 0 to 1, the flows as `Network.forward` takes them."""
        batch, count, rows, columns, _ = frames.shape
        least = CELL * 2 ** (LEVELS - 1)
        rim = [width for size in (columns, rows) for width in (0, max(least - size, -size % CELL))]
        planes = functional.pad(2 * frames.flatten(0, 1).permute(0, 3, 1, 2) - 1, rim, "replicate")
        features, contexts = (
            encoder(planes).unflatten(0, (batch, count)) for encoder in (self.feature_encoder, self.context_encoder)
        )
        earlier, later = slice(None, -1), slice(1, None)
        flows = [
            self._flow(*(part.flatten(0, 1) for part in (features[:, start], features[:, end], contexts[:, start])))
            for start, end in ((earlier, later), (later, earlier))
        ]
        return torch.stack([flow.unflatten(0, (batch, -1))[:, :, :rows, :columns] for flow in flows], 1)

    def _flow(self, start: Tensor, end: Tensor, context: Tensor) -> Tensor:
        batch, width, rows, columns = start.shape
        pyramid = [(start.flatten(2).mT @ end.flatten(2)).float().view(-1, 1, rows, columns) / width**0.5]
        for _ in range(LEVELS - 1):
            pyramid.append(functional.avg_pool2d(pyramid[-1], 2))
        state, context = context[:, :STATE].tanh(), context[:, STATE:].relu()
        flow = pyramid[0].new_zeros(batch, 2, rows, columns)
        for _ in range(ITERATIONS):
            flow = flow.detach()
            state, flow = self.update_block(state, context, _matches(pyramid, flow), flow)
        # Each pixel's vector is a learned mean of those of the 3x3 cells round it.
        weights = (self.mask_predictor(state).float() / 4).view(batch, 1, 9, CELL**2, rows, columns).softmax(2)
        near = functional.unfold(CELL * flow, 3, padding=1).view(batch, 2, 9, 1, rows, columns)
        return functional.pixel_shuffle((weights * near).sum(2).flatten(1, 2), CELL).permute(0, 2, 3, 1)
