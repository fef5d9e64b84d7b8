"""The paper's field in differentiable torch: what training optimises, and what the kernels are held to.

A sinusoid's phase is a sum over the axes, so on a lattice of points most of the sum over terms is one matrix product.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from v3_plugin.field.reference import psf_gain


class Lattice(NamedTuple):
    """Points in every gap between frames. Each tensor's first axis is the batch; voxel centres are whole numbers."""

    y: Tensor
    """Rows, anywhere from the first voxel to the last."""
    x: Tensor
    """Cells x slots: for each pair of neighbouring voxels, columns between them, from 0 to 1."""
    optics: Tensor
    """Times x (the earlier frame, the later) x 7, in the order of `Optics`."""


def field_values(frequencies: Tensor, projection: Tensor, latents: Tensor, lattice: Lattice) -> Tensor:
    """Batch x gaps x times x rows x cells x slots x RGB: what the field adds to a dissolve of the frames.

    A voxel's field is the sum of `amplitude * sin(frequency . offset + phase)`. The 2x2x2 nearest are blended.
    """
    (y, x, optics), (along_x, along_y, along_t) = lattice, frequencies.unbind(1)
    sides = torch.arange(2, device=y.device)

    # Between two rows of voxels, each term is again one sinusoid: batch x frames x rows x voxels x RGB x 2 terms.
    rows = y.long().clamp(max=latents.shape[2] - 2)[..., None] + sides
    down = (y[..., None] - rows)[:, None, :, :, None, None, None]
    near = torch.stack([example[:, chosen] for example, chosen in zip(latents, rows, strict=True)])
    terms = functional.linear(near, projection[:-1].mT.flatten(1).T, projection[-1].T.flatten()).unflatten(-1, (4, -1))
    amplitudes, phases = terms.split(3, -2)
    phases = phases + along_y * down
    turns = torch.cat([phases.cos(), phases.sin()], -2) * (1 - down.abs())
    coefficients = (amplitudes[..., None, :] * turns[..., None, :, :]).sum(3).flatten(-2)

    # What the output's PSF passes at its time, less what the source shows: batch x times x 2 frames x terms.
    time, source_time = optics[..., :1], optics[..., 4:5]
    seen, known = psf_gain(frequencies, optics[..., None, 1:4]), psf_gain(frequencies[:, :2], optics[..., None, 5:])
    gain = (torch.polar(seen, along_t * time) - torch.polar(known, along_t * source_time)) * (1 - time.abs())

    # Each voxel serves the cell on its right and that on its left: batch x voxels x 2 cells x slots x terms.
    across = torch.stack([functional.pad(x, (0, 0, 0, 1)), functional.pad(x, (0, 0, 1, 0)) - 1], 2)[..., None]
    waves = torch.polar((1 - across.abs()).expand(-1, -1, -1, -1, len(along_x)), along_x * across)
    basis = waves[:, :, :, :, None, None] * gain[:, None, None, None]
    values = torch.einsum("bfyxcn,bxhstgn->ghbftyxsc", coefficients, torch.cat([basis.imag, basis.real], -1))
    by_frame = values[:, 0, ..., :-1, :, :] + values[:, 1, ..., 1:, :, :]
    return by_frame[0, :, :-1] + by_frame[1, :, 1:]
