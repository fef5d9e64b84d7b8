"""The sizes of the paper's architecture."""

from dataclasses import dataclass

CLIP = 2
"""Frames that are refined together."""


@dataclass(frozen=True)
class PaperShape:
    width: int
    """Features for each voxel."""
    heads: int
    """Of both kinds of attention. In deformable attention each head has its own offsets."""
    window: int
    """The side of an attention window, in voxels."""
    outer_depth: int
    """Transformer layers before the recurrent passes, and again after them."""
    passes: int
    """Recurrent passes over the clips, backwards and forwards in turn."""
    depth: int
    """Transformer layers in each pass."""
    points: int
    """Places in each frame of the neighbouring clip that a voxel attends to."""
    terms: int
    frames: int
    """Frames that are encoded at once, in training and in use."""
    raft: bool
    """Whether flow comes from RAFT, whose weights the model then holds, or from DIS."""

    def __post_init__(self) -> None:
        limits = {
            "width": (4, 512),
            "heads": (1, 32),
            "window": (2, 8),
            "outer_depth": (0, 32),
            "passes": (1, 8),
            "depth": (1, 32),
            "points": (1, 16),
            "terms": (1, 4096),
            "frames": (2 * CLIP, 32),
        }
        for name, (least, most) in limits.items():
            if not (isinstance(value := getattr(self, name), int) and least <= value <= most):
                raise ValueError(f"{name} is not a whole number from {least} to {most}")

    def tensor_shapes(self) -> dict[str, tuple[int, ...]]:
        from v3_plugin.field.paper.network import skeleton  # Needs torch, as any picture from this model does.

        return {name: tuple(value.shape) for name, value in skeleton(self).state_dict().items()}


PAPER = PaperShape(90, 12, window=8, outer_depth=4, passes=4, depth=10, points=9, terms=512, frames=14, raft=True)
LARGE = PaperShape(140, 12, window=8, outer_depth=4, passes=4, depth=10, points=9, terms=512, frames=14, raft=True)
SMALL = PaperShape(32, 2, window=4, outer_depth=0, passes=2, depth=1, points=1, terms=32, frames=4, raft=False)
