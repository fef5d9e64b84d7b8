"""The learned step in time: where the carried paths fit badly, it gives a few better guesses, to be drawn and averaged.

It chooses among motions that are already known nearby, which a small network learns far sooner than it learns to find
new ones. Lengths are in cells of the paths' grid, and tensors are batch x planes x rows x columns.
"""

from functools import lru_cache
from typing import NamedTuple

import safetensors.numpy
import torch
from torch import Tensor, nn
from torch.nn import functional

from v3_plugin.field.model import SHIPPED
from v3_plugin.field.network import fast_dtype
from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.kernels.paths import WEIGHT_UNIT, splat
from v3_plugin.kernels.sample import Motion

GUESSES = 3
STRAIGHT, DIAGONAL = ((1, 0), (-1, 0), (0, 1), (0, -1)), ((1, 1), (-1, 1), (1, -1), (-1, -1))
NEARBY = [(x * far, y * far) for far, ways in ((2, STRAIGHT), (5, DIAGONAL), (11, STRAIGHT)) for x, y in ways]
"""Where candidates are borrowed from."""
CANDIDATES = 5 + len(NEARBY)
FEATURES = 3 * CANDIDATES + 13
WIDTHS = 32, 48, 64
FITS, MISFITS = 1.0, 4.0
"""In 255ths of the pair's range. The paths stand where they fit this well, and give way wholly where this badly."""


class Evidence(NamedTuple):
    guides: Tensor
    """The earlier and the later frame, at the flow's size, from 0 to 255."""
    offsets: Tensor
    """Batch x 5 x 4 x rows x columns: both frames' paths carried, each frame's alone, and each where it starts."""
    support: Tensor
    """The trust that each frame's paths bring to a cell, and that of the paths that start there."""
    share: Tensor


class Guesses(NamedTuple):
    """Each is batch x GUESSES x planes x rows x columns."""

    offsets: Tensor
    weights: Tensor
    """How well the earlier and the later frame show the content, from 0 to 1."""


def cell_size(size: tuple[int, int], grid: Tensor) -> Tensor:
    """Pixels in a cell, for each of the four offsets. The grid's last two axes are rows and columns."""
    return grid.new_tensor([size[0] / grid.shape[-1], size[1] / grid.shape[-2]] * 2)[:, None, None]


def gather(
    device: Device, paths: DeviceArray, guides: list[DeviceArray], size: tuple[int, int], share: float
) -> Evidence:
    """A batch of one, for frames of `size` (width, height)."""
    own = torch.from_dlpack(paths)
    carried = [splat(device, paths, size, share, gains) for gains in ((1, 1), (1, 0), (0, 1))]
    offsets = [torch.from_dlpack(grid) for grid, _ in carried]
    for side, gone in enumerate((share, 1 - share)):
        flow = own[side, ..., :2]
        moved = gone * (flow + (gone - 1) * own[side, ..., 2:4])
        offsets.append(torch.cat([-moved, flow - moved][:: 1 - 2 * side], -1))
    sums = (torch.from_dlpack(sums)[1:-1, 1:-1, 4] for _, sums in carried[1:])
    landed = [weights / (part * WEIGHT_UNIT) for weights, part in zip(sums, (1 - share, share), strict=True)]
    levels = torch.stack([torch.from_dlpack(guide) for guide in guides])
    levels = (levels - levels.min()) * (255 / (levels.max() - levels.min()).clamp(min=1e-4))
    support, planes = torch.stack([*landed, *own[..., 4]]), torch.stack(offsets).permute(0, 3, 1, 2).contiguous()
    return Evidence(levels[None], (planes / cell_size(size, planes))[None], support[None], levels.new_tensor([share]))


def look_up(planes: Tensor, offsets: Tensor, grid: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Batch x 1 planes, at each of batch x n x 2 offsets from a lattice; and how many cells off the frame each lies."""
    batch, count, _, rows, columns = offsets.shape
    y, x = ((torch.arange(size, device=offsets.device) + 0.5) * (2 / size) - 1 for size in (rows, columns))
    across, down = offsets.unbind(2)
    x, y = torch.add(x, across, alpha=2 / grid[1]), torch.add(y[:, None], down, alpha=2 / grid[0])
    places = torch.stack([x, y], -1).view(batch, count * rows, columns, 2)
    values = functional.grid_sample(planes, places, padding_mode="border", align_corners=False)
    beyond = torch.maximum((x[:, :1].abs() - 1) * (grid[1] / 2), (y[:, :1].abs() - 1) * (grid[0] / 2))
    return values.view(batch, count, rows, columns), beyond


def _soft(planes: Tensor) -> Tensor:
    planes = functional.pad(planes, (1, 1, 1, 1), "replicate")
    planes = (planes[..., :-2] + planes[..., 2:]).add_(planes[..., 1:-1], alpha=2)
    return (planes[..., :-2, :] + planes[..., 2:, :]).add_(planes[..., 1:-1, :], alpha=2).div_(16)


def _squashed(planes: Tensor) -> Tensor:
    return planes * torch.rsqrt(1 + planes * planes)


def _candidates(offsets: Tensor) -> Tensor:
    rim, (rows, columns) = max(map(max, NEARBY)), offsets.shape[-2:]
    padded = functional.pad(offsets[:, 0], (rim,) * 4, "replicate")
    borrowed = (padded[..., rim + y :, rim + x :][..., :rows, :columns] for x, y in NEARBY)
    return torch.stack([*offsets.unbind(1), *borrowed], 1)


@torch.no_grad()
def _features(evidence: Evidence, candidates: Tensor) -> tuple[Tensor, Tensor]:
    """What the network sees, and how badly each candidate fits."""
    grid, base = candidates.shape[-2:], candidates[:, :1]
    sides = evidence.guides.split(1, 1), candidates.split(2, 2), evidence.support[:, 2:].split(1, 1)
    (earlier, out_a), (later, out_b) = (look_up(guide, ends, grid) for guide, ends, _ in zip(*sides, strict=True))
    trusts = [look_up(trust, ends[:, :1], grid)[0] for _, ends, trust in zip(*sides, strict=True)]
    misfits = _soft((later - earlier).abs_())
    errors = misfits.log1p()
    motions = candidates[:, :, 2:] - candidates[:, :, :2]
    apart = motions[:, 1:] - motions[:, :1]
    far = torch.hypot(apart[:, :, :1], apart[:, :, 1:])
    earlier, later = earlier[:, :1], later[:, :1]
    mean = functional.pad((earlier + later) / 48, (1, 1, 1, 1), "replicate")
    planes = [
        errors[:, :1] - 1.5,
        errors.amin(1, keepdim=True) - 1.5,
        2 * (errors[:, 1:] - errors[:, :1]),
        (apart * (0.7 * (2 * far).log1p() / (far + 1e-3))).flatten(1, 2),
        _squashed((later - earlier) / 16),
        _squashed(mean[..., 1:-1, 2:] - mean[..., 1:-1, :-2]),
        _squashed(mean[..., 2:, 1:-1] - mean[..., :-2, 1:-1]),
        *((plane - _soft(plane)).abs_().log1p_() - 1 for plane in (earlier, later)),
        (torch.cat([evidence.support[:, :2], *trusts], 1) + 0.003).log() / 2 + 1,
        torch.asinh(motions[:, 0] / 2) / 2,
        (torch.cat([out_a, out_b], 1) + 1).clamp(0, 2),
        (4 * evidence.share - 2).view(-1, 1, 1, 1).expand_as(base[:, :, 0]),
    ]
    return torch.cat(planes, 1), misfits


class Refiner(nn.Module):
    """A small U-Net, which weighs the candidates for each side of each guess, and nudges the result."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.stem, self.blend = nn.Conv2d(FEATURES, fine, 1), nn.Conv2d(fine, fine, 1)
        self.down = nn.ModuleList([nn.Conv2d(fine, middle, 2, 2), nn.Conv2d(middle, coarse, 2, 2)])
        self.up = nn.ModuleList([nn.Conv2d(coarse, 4 * middle, 1), nn.Conv2d(middle, 4 * fine, 1)])
        self.body = nn.ModuleList(nn.Conv2d(size, size, 3, padding=1) for size in (middle, *[coarse] * 3, middle))
        self.head = nn.Conv2d(fine, GUESSES * (2 * CANDIDATES + 5), 1)
        self.head.weight.data *= 0.1
        self.liking = nn.Parameter(torch.tensor([1, 0.5, 0.5] + [-1.0] * (CANDIDATES - 3)))

    def _outputs(self, features: Tensor) -> Tensor:
        rows, columns = features.shape[-2:]
        dtype = fast_dtype(features.device)
        features = functional.pad(features, (0, -columns % 4, 0, -rows % 4)).to(
            dtype, memory_format=torch.channels_last
        )

        def through(planes: Tensor, *layers: nn.Module) -> Tensor:
            for layer in layers:
                planes = planes + layer(planes).relu()
            return planes

        with torch.autocast(features.device.type, torch.bfloat16, dtype == torch.bfloat16):
            fine = self.stem(features).relu()
            middle = through(self.down[0](fine).relu(), self.body[0])
            coarse = through(self.down[1](middle).relu(), *self.body[1:-1])
            middle = through(middle + functional.pixel_shuffle(self.up[0](coarse), 2), self.body[-1])
            outputs = self.head(through(fine + functional.pixel_shuffle(self.up[1](middle), 2), self.blend))
        return outputs[..., :rows, :columns].to(torch.float32, memory_format=torch.contiguous_format)

    def forward(self, evidence: Evidence) -> Guesses:
        candidates = _candidates(evidence.offsets)
        features, misfits = _features(evidence, candidates)
        choices, nudges, lean = self._outputs(features).unflatten(1, (GUESSES, -1)).split([2 * CANDIDATES, 4, 1], 2)
        liking = self.liking[:, None, None] - 3 * misfits.log1p()
        choices = (choices.unflatten(2, (2, -1)) + liking[:, None, None]).softmax(3).unbind(2)
        sides = [(choices[axis // 2] * candidates[:, None, :, axis]).sum(2) for axis in range(4)]
        # Nothing changes on a real frame, nor where the paths fit.
        share = evidence.share.view(-1, 1, 1, 1, 1)
        doubt = ((_soft(misfits[:, :1]) - FITS) / (MISFITS - FITS)).clamp(0, 1)[:, None]
        changes = torch.cat(
            [torch.stack(sides, 2) + nudges * (share * (1 - share)) - candidates[:, :1], lean.clamp(-5, 5)], 2
        )
        # Unsmoothed, it learns to hedge from cell to cell as well, which shows as a screen.
        moves, lean = (_soft(changes.flatten(1, 2)).view_as(changes) * doubt).split([4, 1], 2)
        offsets = candidates[:, :1] + moves
        return Guesses(offsets, torch.cat([-lean, lean], 2).clamp(max=0).exp())


@lru_cache(2)
def shipped_refiner(device: Device) -> Refiner:
    refiner = Refiner().requires_grad_(False)
    tensors = safetensors.numpy.load_file(SHIPPED / "refiner.safetensors")
    refiner.load_state_dict(
        {name: torch.from_dlpack(device.upload(value)) for name, value in tensors.items()}, assign=True
    )
    return refiner


def refine(
    device: Device,
    paths: DeviceArray,
    guides: list[DeviceArray],
    size: tuple[int, int],
    share: float,
    carried: Motion,
    reach: float,
    masks: tuple[DeviceArray, ...],
) -> list[Motion]:
    """Guesses in place of the `carried` motion, none further than `reach` pixels. Call it `with_room`."""
    evidence = gather(device, paths, guides, size, share)
    offsets, weights = (planes[0] for planes in shipped_refiner(device)(evidence))
    # The carried motion stays where guesses that differ would average grain away, and where an overlay spoils the fit.
    grid = offsets.shape[-2:]
    kept = offsets.new_zeros(grid) if carried.grain is None else torch.from_dlpack(carried.grain)[..., 0]
    for mask in masks:
        near = functional.adaptive_max_pool2d(torch.from_dlpack(mask)[None, None].clamp(max=1).float(), grid)
        seen = look_up(near, evidence.offsets[:, 0].unflatten(1, (2, 2)), grid)[0].amax(1)
        kept = kept.maximum(functional.max_pool2d(seen, 5, 1, 2)[0])
    offsets = (offsets * cell_size(size, offsets)).clamp(-reach, reach).permute(0, 2, 3, 1)
    offsets = offsets.lerp(torch.from_dlpack(carried.offsets), kept[..., None])
    weights = (weights + (1 - weights) * kept).repeat(1, 2, 1, 1).permute(0, 2, 3, 1)
    grids = (map(device.adopt, planes.contiguous()) for planes in (offsets, weights))
    return [carried._replace(offsets=moved, weights=weighed) for moved, weighed in zip(*grids, strict=True)]
