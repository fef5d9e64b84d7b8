"""A training run in a folder: it starts, or carries on from its checkpoint, and leaves weights there."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import torch

from v3_plugin.errors import DeviceError, ModelError
from v3_plugin.field.model import load_model
from v3_plugin.shot.analysis import FLOW_SETTINGS
from v3_plugin.staging import writing
from v3_plugin.training import checkpoint
from v3_plugin.training.pictures import Pictures
from v3_plugin.training.recipes import RECIPES, REFINER_STEPS
from v3_plugin.training.refining import RefinerTrainer
from v3_plugin.training.trainer import Trainer

SAVE_EVERY = 250
Progress = Callable[[int, int, float], None]
"""Hears of each step: its number, the last one's, and its loss."""


def torch_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise DeviceError("This torch finds no CUDA device; install a CUDA build of torch, or choose the device cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def open_run(folder: Path, name: str, trainer: checkpoint.Trainee, run: dict[str, object]) -> tuple[Path, Path]:
    """The paths of the run's checkpoint and weights. If there is a checkpoint, the trainer carries on from it."""
    state, weights = folder / f"{name}.checkpoint", folder / f"{name}.safetensors"
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    if state.exists():
        checkpoint.restore(state, trainer, run)
    elif weights.exists():
        raise ModelError(f"{weights} exists and has no checkpoint to carry on from; choose another folder.")
    return state, weights


def _run(
    trainer: Trainer | RefinerTrainer, folder: Path, name: str, run: dict[str, object], progress: Progress
) -> Path:
    """Train to the last step, and return the weights' path. They are also written at every checkpoint."""
    state, weights = open_run(folder, name, trainer, run)

    def save() -> None:
        checkpoint.save(state, trainer, run)
        checkpoint.write_whole(weights, trainer.weights())

    while trainer.step < trainer.steps:
        loss = trainer.advance()
        if trainer.step % SAVE_EVERY == 0:
            save()
        progress(trainer.step, trainer.steps, loss)
    save()
    return weights


def train(
    photos: Path,
    folder: Path,
    quality: str,
    *,
    steps: int | None = None,
    seed: int = 0,
    device: str = "auto",
    start: Path | None = None,
    progress: Progress = lambda step, steps, loss: None,
) -> Path:
    """A quality's model, from nothing or from the weights in `start`."""
    recipe, first, pictures = RECIPES[quality], load_model(start) if start else None, Pictures(photos)
    recipe = recipe._replace(steps=steps or recipe.steps)
    trainer = Trainer(recipe, FLOW_SETTINGS[quality], pictures, seed, torch_device(device), first)
    run = {"shape": asdict(recipe.shape), "seed": seed, "photos": pictures.digest, "start": first and first.digest}
    return _run(trainer, folder, quality, run, progress)


def train_refiner(
    photos: Path,
    folder: Path,
    *,
    steps: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = lambda step, steps, loss: None,
) -> Path:
    """The learned step in time."""
    pictures = Pictures(photos)
    trainer = RefinerTrainer(steps or REFINER_STEPS, pictures, seed, torch_device(device))
    return _run(trainer, folder, "refiner", {"seed": seed, "photos": pictures.digest}, progress)
