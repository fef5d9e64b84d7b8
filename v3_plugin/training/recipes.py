"""What each shipped model is, and how long it trains."""

from typing import NamedTuple

from v3_plugin.field.model import Shape


class Recipe(NamedTuple):
    shape: Shape
    steps: int


RECIPES = {
    "draft": Recipe(Shape(neighbours=2, width=16, blocks=2, latent_width=8, terms=32, temporal=False, gate=32), 12000),
    "standard": Recipe(
        Shape(neighbours=3, width=32, blocks=4, latent_width=8, terms=32, temporal=False, gate=32), 24000
    ),
    "best": Recipe(Shape(neighbours=5, width=48, blocks=6, latent_width=16, terms=64, temporal=True, gate=32), 16000),
}
REFINER_STEPS = 9000
