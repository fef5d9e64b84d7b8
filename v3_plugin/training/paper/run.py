"""A run of one of the paper's recipes in a folder, which keeps the weights that did best on validation."""

from collections.abc import Callable
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError

from v3_plugin.errors import ModelError, SettingsError
from v3_plugin.field.paper.raft import Raft
from v3_plugin.training import checkpoint
from v3_plugin.training.paper.footage import FootageTakes
from v3_plugin.training.paper.generated import GeneratedTakes
from v3_plugin.training.paper.recipes import Recipe
from v3_plugin.training.paper.team import joined_team
from v3_plugin.training.paper.trainer import Takes, Trainer
from v3_plugin.training.run import Progress, open_run, torch_device


def _load_raft(raft: Raft, path: Path) -> str:
    """Returns a digest of the file."""
    try:
        data = path.read_bytes()
        raft.load_state_dict(safetensors.torch.load(data))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(
            f"{path} does not hold RAFT's weights; give torchvision's raft_large as safetensors (see docs/paper.md)."
        ) from error
    return sha256(data).hexdigest()


def _takes(data: Path, recipe: Recipe, tell: Callable[[str], None]) -> Takes:
    if recipe.generated:
        return GeneratedTakes(data, recipe)
    takes = FootageTakes(data, recipe)
    for path in takes.left_out:
        tell(f"{path} is too short or too small, and is left out.")
    tell(f"Clips: {len(takes.training)} to train on, {len(takes.validation)} to validate on.")
    return takes


def train(
    data: Path,
    folder: Path,
    name: str,
    recipe: Recipe,
    *,
    raft: Path | None = None,
    seed: int = 0,
    device: str = "auto",
    workers: int = 0,
    progress: Progress = lambda step, steps, loss: None,
    tell: Callable[[str], None] = lambda line: None,
) -> Path | None:
    """Train to the last step. Only the first process of a team writes, reports, and returns the weights' path."""
    if recipe.shape.raft and raft is None:
        raise SettingsError(f"The recipe {name} starts from RAFT's weights; give them with --raft (see docs/paper.md).")
    if raft and not recipe.shape.raft:
        raise SettingsError(f"The recipe {name} has no RAFT; leave out --raft.")
    with joined_team(torch_device(device)) as team:
        if team.size > recipe.batch:
            raise SettingsError(f"A batch of {recipe.batch} cannot occupy {team.size} processes; raise --batch.")
        leads = team.rank == 0
        takes = _takes(data, recipe, tell if leads else lambda line: None)
        trainer = Trainer(recipe, takes, seed, team, workers)
        run = {"shape": asdict(recipe.shape), "seed": seed, "data": takes.digest, "batch": recipe.batch}
        run |= {"stride": recipe.stride, "patch": recipe.patch}
        if raft and trainer.network.raft:
            run["raft"] = _load_raft(trainer.network.raft, raft)
        state, weights = open_run(folder, name, trainer, run)
        if not team.agrees([trainer.step, int(takes.digest[:12], 16)]):
            raise SettingsError(
                f"The processes see different data or checkpoints; share {data} and {folder} among them."
            )
        if leads and not state.exists():  # So that weights never lie there without one.
            checkpoint.save(state, trainer, run)
        while trainer.step < recipe.steps:
            loss = trainer.advance()
            if trainer.step % recipe.check_every == 0 or trainer.step == recipe.steps:
                score = trainer.validate()
                if leads:
                    if best := score > trainer.record.get("validation", 0):
                        trainer.record = {"validation": score, "step": trainer.step}
                        notes = {key: str(value) for key, value in trainer.record.items()}
                        checkpoint.write_whole(weights, trainer.network.to_model().to_bytes(**notes))
                    checkpoint.save(state, trainer, run)
                    tell(f"Step {trainer.step}: {score:.3f} dB on validation{', the best so far' * best}.")
            if leads:
                progress(trainer.step, recipe.steps, loss)
        return weights if leads else None
