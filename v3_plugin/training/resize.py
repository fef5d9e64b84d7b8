"""The reduction that super-resolution is scored under."""

import torch
from torch.nn import functional

from v3_plugin.source import Picture


def reduce_to_bytes(picture: Picture, width: int, height: int, mode: str = "bicubic") -> Picture:
    """An antialiased reduction, rounded to 8 bits."""
    planes = torch.from_numpy(picture).permute(2, 0, 1)[None]
    small = functional.interpolate(planes, (height, width), mode=mode, antialias=True)[0].permute(1, 2, 0)
    return (small.clamp(0, 1) * 255).round().div(255).contiguous().numpy()
