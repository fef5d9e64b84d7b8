import numpy as np
import pytest
import torch
from known_pictures import pan

from v3_plugin import Shot
from v3_plugin.cli.main import main
from v3_plugin.errors import ModelError
from v3_plugin.field.model import load_model
from v3_plugin.field.network import Network
from v3_plugin.shot.analysis import FLOW_SETTINGS
from v3_plugin.training import pictures, run
from v3_plugin.training.examples import make_example
from v3_plugin.training.recipes import RECIPES
from v3_plugin.training.trainer import loss_of


def test_a_stopped_run_resumes_to_the_very_same_weights(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "SAVE_EVERY", 2)
    straight = run.train(photos, tmp_path / "a", "draft", steps=5, device="cpu")

    def stop(step, steps, loss):
        if step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run.train(photos, tmp_path / "b", "draft", steps=5, device="cpu", progress=stop)
    taken = []
    resumed = run.train(
        photos, tmp_path / "b", "draft", steps=5, device="cpu", progress=lambda step, *_: taken.append(step)
    )
    assert taken == [3, 4, 5] and load_model(resumed).digest == load_model(straight).digest
    extended = run.train(photos, tmp_path / "b", "draft", steps=6, progress=lambda step, *_: taken.append(step))
    assert taken[3:] == [6] and load_model(extended).digest != load_model(straight).digest
    with pytest.raises(ModelError, match=r"other settings \(seed\)"):
        run.train(photos, tmp_path / "b", "draft", steps=5, seed=1)


def test_training_lowers_the_error_on_unseen_shots_and_its_weights_render(photos, tmp_path):
    assert main(["train", str(photos), str(tmp_path), "--quality", "draft", "--steps", "80"]) == 0
    model, shape = load_model(tmp_path / "draft.safetensors"), RECIPES["draft"].shape
    before, after = Network.untrained(shape, 0), Network(shape)
    after.load_state_dict({name: torch.from_numpy(value) for name, value in model.tensors.items()})
    stills = pictures.Pictures(photos)
    examples = [make_example(stills, shape, FLOW_SETTINGS["draft"], (9, number)) for number in range(8)]
    assert sum(loss_of(after, e).item() - loss_of(before, e).item() for e in examples) < 0
    assert not torch.equal(after.frequencies[:, 2], before.frequencies[:, 2])
    assert Shot.from_arrays(pan([0, 1]), model=tmp_path / "draft.safetensors").sample(0.5, 2).shape == (128, 192, 3)


def test_examples_cover_zooms_and_times_continuously(photos):
    stills, shape = pictures.Pictures(photos), RECIPES["draft"].shape
    optics = np.array([make_example(stills, shape, FLOW_SETTINGS["draft"], (0, n)).made.optics[0] for n in range(12)])
    assert len(set(optics[:, 0])) == 12 and len(set(optics[:, 1])) >= 10


def test_weights_without_a_checkpoint_are_not_overwritten(photos, tmp_path):
    (tmp_path / "draft.safetensors").write_bytes(b"mine")
    with pytest.raises(ModelError, match="choose another folder"):
        run.train(photos, tmp_path, "draft", steps=1)
    assert (tmp_path / "draft.safetensors").read_bytes() == b"mine"


@pytest.mark.parametrize(
    "words, message",
    [
        (["train", "absent", "run"], "holds 0 photographs"),
        (["train", "absent", "run", "--steps", "0"], "whole number of 1 or more"),
        (["train", "absent", "run", "--batch", "2"], "give --recipe"),
        (["train", "absent", "run", "--recipe", "paper"], "give them with --raft"),
        (["train", "absent", "run", "--recipe", "paper", "--raft", "absent"], "no clip to train on"),
        (["evaluate", "absent", "--model", "v3-paper"], "No trained weights ship"),
        (["evaluate", "absent", "--plot", "plot.txt"], "The plot cannot be"),
        (["evaluate", "absent"], "absent"),
        (["evaluate", "absent", "--space", "1", "--time", "1"], "nothing is remade"),
    ],
)
def test_bad_input_gets_one_line(words, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(words) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not list(tmp_path.iterdir())
