"""A run's whole state in one safetensors file, so that training resumes exactly and nothing is ever unpickled."""

import json
from pathlib import Path
from typing import Protocol

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from v3_plugin.errors import ModelError
from v3_plugin.staging import staged, writing


class Trainee(Protocol):
    step: int
    optimisers: list[torch.optim.Optimizer]
    record: dict[str, float]
    """Anything else that must outlast a stop."""

    @property
    def network(self) -> torch.nn.Module: ...


def write_whole(path: Path, data: bytes) -> None:
    with staged(path) as temporary, writing(path):
        temporary.write_bytes(data)


def save(path: Path, trainer: Trainee, run: dict[str, object]) -> None:
    """`run` describes what is being trained, and on what."""
    tensors = {f"network/{name}": value for name, value in trainer.network.state_dict().items()}
    for number, optimiser in enumerate(trainer.optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": value for name, value in state.items()}
    notes = {"run": json.dumps(run), "step": str(trainer.step), "record": json.dumps(trainer.record)}
    write_whole(path, safetensors.torch.save(tensors, notes))


def restore(path: Path, trainer: Trainee, run: dict[str, object]) -> None:
    try:
        with safe_open(path, "pt") as file:
            notes = file.metadata() or {}
            saved, tensors = json.loads(notes["run"]), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if changed := [name for name, value in run.items() if saved.get(name) != value]:
            raise ModelError(
                f"{path} belongs to a run with other settings ({', '.join(changed)}); "
                "repeat that run's settings, or choose another folder."
            )
        trainer.network.load_state_dict({name: tensors[f"network/{name}"] for name in trainer.network.state_dict()})
        states: list[dict[int, dict[str, object]]] = [{} for _ in trainer.optimisers]
        for name, value in tensors.items():
            if not name.startswith("network/"):
                number, parameter, part = name.split("/")
                states[int(number)].setdefault(int(parameter), {})[part] = value
        for optimiser, state in zip(trainer.optimisers, states, strict=True):
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        trainer.step, trainer.record = int(notes["step"]), json.loads(notes.get("record", "{}"))
    except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
        raise ModelError(f"{path} is not a whole checkpoint ({error}); remove it to train from the start.") from error
