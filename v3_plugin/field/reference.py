"""The sampler in differentiable torch: what training optimises, and what the kernels are held to.

Everything works on a batch of frames, each with its own points: positions are batch x points x (x, y), with pixel
centres at whole numbers.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

CORNERS = ((0, 0), (1, 0), (0, 1), (1, 1))


class Voxels(NamedTuple):
    """Each is batch x rows x columns x (latent width or channels)."""

    latents: Tensor
    gain: Tensor
    above: Tensor
    below: Tensor


def psf_gain(frequencies: Tensor, sigmas: Tensor) -> Tensor:
    """The factor by which a Gaussian PSF scales a sinusoid. The last axis of both runs over the PSF's axes."""
    return torch.exp(-0.5 * (frequencies * sigmas).square().sum(-1))


def _gather(planes: Tensor, cells: Tensor, steps: Tensor) -> Tensor:
    """Batch x points x steps x channels: the pixels at each cell plus each step, with edges repeated outwards."""
    batch, rows, columns, channels = planes.shape
    x = (cells[..., :1] + steps[:, 0]).clamp(0, columns - 1)
    y = (cells[..., 1:] + steps[:, 1]).clamp(0, rows - 1)
    index = (torch.arange(batch, device=planes.device)[:, None, None] * rows + y) * columns + x
    return planes.reshape(-1, channels).index_select(0, index.flatten()).view(*index.shape, channels)


def _tents(fraction: Tensor) -> Tensor:
    """The four corners' bilinear weights, in place of the last axis (x, y)."""
    x, y = fraction.unbind(-1)
    return torch.stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y], -1)


def field_values(
    frequencies: Tensor, mixing: Tensor, latents: Tensor, at: Tensor, optics: Tensor, velocity: Tensor | None = None
) -> Tensor:
    """Batch x points x 4: the field of the 2x2 voxels round each point, under their tent weights.

    `optics` is batch x 7, in the order of `Optics`. `velocity` (like `at`) matters only to a temporal PSF.
    """
    space, over_time = frequencies[:, :2], frequencies[:, 2]
    time, source_time = optics[:, None, None, 0], optics[:, None, None, 4]
    passing = over_time if velocity is None else over_time - velocity @ space.T
    seen = psf_gain(space, optics[:, None, None, 1:3]) * psf_gain(passing[..., None], optics[:, None, None, 3:4])
    known = psf_gain(space, optics[:, None, None, 5:7])
    gain = torch.polar(seen, (over_time * time).expand_as(seen)) - torch.polar(known, over_time * source_time)

    # A term is Re(coefficient * gain * exp(i * phase)), and a corner's phase is a fixed turn from the first's,
    # so one sine and one cosine for each point and term serve all four.
    corners = torch.tensor(CORNERS, device=at.device)
    turns = torch.exp(-1j * (space @ corners.T.to(space.dtype)))
    coefficients = torch.complex(mixing[:, 1], -mixing[:, 0])
    weights = gain[..., None] * (turns[:, :, None] * coefficients[:, None, :]).flatten(1)
    fraction = at - at.floor()
    phase = fraction @ space.T
    product = "bpn,bpnk->bpk" if weights.shape[1] > 1 else "bpn,bqnk->bpk"
    responses = torch.einsum(product, phase.cos(), weights.real) - torch.einsum(product, phase.sin(), weights.imag)
    return _tents(fraction) * (responses.unflatten(-1, (4, -1)) * _gather(latents, at.long(), corners)).sum(-1)


def interpolate(pixels: Tensor, at: Tensor, widen: tuple[float, float] = (1, 1)) -> tuple[Tensor, Tensor, Tensor]:
    """The Catmull-Rom value at each point, and the range that it is held to, so that edges do not ring."""
    taps = [torch.arange(1 - math.ceil(2 * wide), math.ceil(2 * wide) + 1, device=at.device) for wide in widen]
    weights, central = [], []
    for axis, wide in enumerate(widen):
        place = at[..., axis, None].floor() + taps[axis]
        signed = (place - at[..., axis, None]) / wide
        d = signed.abs().clamp(max=2)
        weight = torch.where(d < 1, 1 + d * d * (1.5 * d - 2.5), 2 + d * (d * (2.5 - 0.5 * d) - 4))
        weight = weight * ((place >= -2) & (place <= pixels.shape[2 - axis] + 1))
        weights.append(weight / weight.sum(-1, keepdim=True))
        central.append((signed > -1) & (signed <= 1))
    values = _gather(pixels, at.long(), torch.cartesian_prod(*taps))
    weight = (weights[0][..., :, None] * weights[1][..., None, :]).flatten(2)[..., None]
    lobe = (central[0][..., :, None] & central[1][..., None, :]).flatten(2)[..., None]

    # The range of the bilinear picture over the point's cell, which shrinks onto a pixel as the point nears it.
    fraction, corners = (at - at.floor())[:, :, None], torch.tensor(CORNERS, device=at.device)
    parts = torch.where(corners == 1, 8 * fraction, 8 * fraction - 7).clamp(0, 1)
    near = _tents(parts) @ _gather(pixels, at.long(), corners)
    opened = min(1, 10 * (max(widen) - 1))
    low = near.amin(2).lerp(values.where(lobe, math.inf).amin(2), opened)
    high = near.amax(2).lerp(values.where(lobe, -math.inf).amax(2), opened)
    return (values * weight).sum(2), low, high


def add_field(
    filtered: tuple[Tensor, Tensor, Tensor], pixels: Tensor, at: Tensor, voxels: Voxels, detail: Tensor, slack: Tensor
) -> Tensor:
    """`interpolate`'s result plus `field_values`, held to the range that the voxels allow. `slack` is per frame."""
    value, low, high = filtered
    records = torch.cat([voxels.gain, pixels - voxels.below, pixels + voxels.above], -1)
    gain, *limits = _gather(records, at.long(), torch.tensor(CORNERS, device=at.device)).chunk(3, -1)
    floor, ceiling = ((limit * _tents(at - at.floor())[..., None]).sum(2) for limit in limits)
    low, high = (
        low.lerp(low.minimum(floor), slack[:, None, None]),
        high.lerp(high.maximum(ceiling), slack[:, None, None]),
    )
    return (value + (gain * detail[..., None]).sum(2)).clamp(low, high)


def locate(points: Tensor, size: tuple[int, int], offsets: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """Where points (n x 2) at a time between two frames lie in each (2 x n x 2), and the later frame's share."""
    extent = points.new_tensor(size)
    grid = ((points + 0.5) / extent * 2 - 1)[None, None]
    moves = functional.grid_sample(offsets.permute(2, 0, 1)[None], grid, padding_mode="border", align_corners=False)
    wanted = points.clamp(0 * extent, extent - 1) + moves[0, :, 0].unflatten(0, (2, 2)).mT
    at = wanted.clamp(0 * extent, extent - 1)
    weights = points.new_tensor([[1 - share], [share]]) / (1 + 2 * (wanted - at).square().sum(-1))
    return at, weights[1] / weights.sum(0)
