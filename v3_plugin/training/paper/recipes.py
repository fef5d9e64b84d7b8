"""How each size of the paper's model is trained."""

from typing import NamedTuple

from v3_plugin.field.paper.shape import LARGE, PAPER, SMALL, PaperShape


class Recipe(NamedTuple):
    """The defaults are the published recipe's."""

    shape: PaperShape
    steps: int = 2_500_000
    batch: int = 16
    """Examples in a step, over all processes."""
    chunk: int = 1
    """Examples that a process works on at once. It changes memory and speed, and not the result."""
    patch: int = 80
    """Voxels along an example's side."""
    stride: int = 8
    """One frame of the footage in this many is given to the model."""
    scales: tuple[float, float] = (1.2, 4.0)
    rate: float = 1e-4
    """AdamW's, which falls to 0 along a cosine."""
    muon_rate: float = 0.0
    """If not 0, Muon trains the encoder's matrices at this rate."""
    warm_up: int = 0
    raft_share: float = 0.12
    """The last part of the steps, in which RAFT is tuned too."""
    generated: bool = False
    """Whether it trains on shots made from photographs, in place of footage."""
    check_every: int = 5000
    """Steps between checkpoints, each of which is scored on the validation examples."""
    checks: int = 64
    """Validation examples."""


RECIPES = {
    "paper": Recipe(PAPER),
    "paper-large": Recipe(LARGE),
    "paper-small": Recipe(
        SMALL,
        steps=4000,
        batch=4,
        chunk=4,
        patch=20,
        scales=(3.0, 4.4),
        rate=4e-3,
        muon_rate=0.01,
        warm_up=30,
        generated=True,
        check_every=250,
    ),
}
