"""Weights files: a model's shape and tensors, in safetensors. Reading one runs none of its code."""

import json
import os
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from v3_plugin.errors import ModelError
from v3_plugin.field.paper.shape import PaperShape

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "weights"
PLANES_PER_NEIGHBOUR = 5
MEAN_RADIUS = 4
"""Latents lose their mean over this many voxels each way."""
GATE_CELL, GATE_REACH = 4, 11
"""The gate judges squares of this side, from the features within this many voxels."""


@dataclass(frozen=True)
class Shape:
    """A carried model's architecture."""

    neighbours: int
    """Frames that the encoder sees on each side."""
    width: int
    blocks: int
    latent_width: int
    terms: int
    temporal: bool
    """Whether it was trained to correct made frames at every zoom."""
    gate: int = field(default=0, repr=False)
    """The width of the network that scales latents by the kind of footage, or 0 without one."""

    def __post_init__(self) -> None:
        limits = {"neighbours": 16, "width": 512, "blocks": 64, "latent_width": 256, "terms": 4096}
        for name, most in limits.items():
            if not (isinstance(value := getattr(self, name), int) and 1 <= value <= most):
                raise ValueError(f"{name} is not a whole number from 1 to {most}")
        if not (isinstance(self.gate, int) and 0 <= self.gate <= limits["width"]):
            raise ValueError("gate is not a width")
        if self.latent_width % 4:
            raise ValueError("latent_width is not a multiple of 4")

    @property
    def feature_count(self) -> int:
        return 2 + 2 * self.neighbours * PLANES_PER_NEIGHBOUR

    @property
    def halo(self) -> int:
        """Voxels of features that the encoder needs round those it encodes."""
        return max(1 + 2 * self.blocks, GATE_REACH * bool(self.gate)) + MEAN_RADIUS

    def tensor_shapes(self) -> dict[str, tuple[int, ...]]:
        """A 3x3 convolution is kept as a matrix: outputs x (row, column, input)."""
        gate = {"gate.0": (self.gate, self.feature_count + self.width + 1), "gate.1": (self.latent_width, self.gate)}
        return {
            **(gate if self.gate else {}),
            "stem": (self.width, 9 * self.feature_count),
            **{f"body.{index}": (self.width, 9 * self.width) for index in range(2 * self.blocks)},
            "head": (self.latent_width, self.width),
            "frequencies": (self.terms, 3),
            "mixing": (self.terms, 2, self.latent_width),
        }


FAMILIES: dict[str, type[Shape | PaperShape]] = {"carried": Shape, "paper": PaperShape}
UNTRAINED = {"v3-paper": "paper", "v3-paper-large": "paper-large"}
"""Models that have a name and no weights, and the recipe that trains each."""
Architecture = TypeVar("Architecture", bound=Shape | PaperShape)


@dataclass(frozen=True, eq=False)
class Model(Generic[Architecture]):
    shape: Architecture
    tensors: dict[str, NDArray[Any]]

    @cached_property
    def digest(self) -> str:
        """Names these very weights."""
        digest = sha256(repr(self.shape).encode())
        for name in sorted(self.tensors):
            digest.update(self.tensors[name].tobytes())
        return digest.hexdigest()[:12]

    def to_bytes(self, **notes: str) -> bytes:
        family = next(name for name, kind in FAMILIES.items() if isinstance(self.shape, kind))
        header = {"version": FORMAT_VERSION, "family": family, "shape": asdict(self.shape)}
        return safetensors.numpy.save(self.tensors, {"v3": json.dumps(header), **notes})


def load_model(path: str | os.PathLike[str]) -> Model:
    if (recipe := UNTRAINED.get(name := Path(path).name)) and not Path(path).is_file():
        raise ModelError(
            f"No trained weights ship for {name}; train them with `v3 train FOOTAGE FOLDER --recipe {recipe}`, "
            f"and give FOLDER/{recipe}.safetensors as the model."
        )
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["v3"])
            if header["version"] > FORMAT_VERSION:
                raise ModelError(f"{path} comes from a newer V3; update V3 to use it.")
            shape = FAMILIES[header.get("family", "carried")](**header["shape"])
            sizes = shape.tensor_shapes()
            tensors = {name: file.get_tensor(name).astype(np.float32) for name in sizes}
        for name, size in sizes.items():
            if tensors[name].shape != size or not np.isfinite(tensors[name]).all():
                raise ValueError(f"its tensor {name} is damaged")
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(
            f"{path} cannot be read as V3 weights ({error}); give a .safetensors file that `v3 train` wrote."
        ) from error
    return Model(shape, tensors)


@cache
def shipped_model(quality: str) -> Model:
    return load_model(SHIPPED / f"{quality}.safetensors")
