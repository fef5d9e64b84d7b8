"""The learned step in time, and tuning weights that exist."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from known_pictures import pan, psnr

from v3_plugin import Controls, Shot
from v3_plugin.cli.main import main
from v3_plugin.field.model import load_model
from v3_plugin.field.network import Network
from v3_plugin.field.refiner import Guesses, shipped_refiner
from v3_plugin.kernels import open_device
from v3_plugin.shot.analysis import FLOW_SETTINGS
from v3_plugin.training import examples, refining, run
from v3_plugin.training.pictures import Pictures
from v3_plugin.training.recipes import RECIPES
from v3_plugin.training.trainer import Trainer


def test_the_shipped_step_beats_the_carried_paths_on_shots_that_it_has_not_seen(photos):
    stills, refiner, gains = Pictures(photos), shipped_refiner(open_device("cpu")), []
    for number in range(8):
        evidence, frames, truth = refining.make_example(stills, (9, number))
        carried = Guesses(evidence.offsets[:, :1], torch.ones_like(evidence.offsets[:, :1, :2]))
        before, after = (
            psnr(refining.draw(guesses, frames / 255, evidence.share)[0].numpy(), truth[0].numpy() / 255)
            for guesses in (carried, refiner(evidence))
        )
        gains.append(after - before)
    assert np.mean(gains) > 0.2


def test_the_step_fades_out_towards_a_real_frame():
    frames = pan([0, 30, 3, 17])  # No path fits.
    shot = Shot.from_arrays(frames, quality="best", controls=Controls(find_cuts=False))
    assert psnr(shot.sample(1.0001), frames[1]) > 50 and psnr(shot.sample(1.9999), frames[2]) > 50


def test_its_training_resumes_to_the_very_same_weights(photos, tmp_path, monkeypatch):
    assert main(["train", str(photos), str(tmp_path / "a"), "--recipe", "refiner", "--steps", "3"]) == 0
    monkeypatch.setattr(run, "SAVE_EVERY", 1)

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run.train_refiner(photos, tmp_path / "b", steps=3, progress=stop)
    resumed = run.train_refiner(photos, tmp_path / "b", steps=3)
    assert resumed.read_bytes() == (tmp_path / "a/refiner.safetensors").read_bytes()


def test_a_model_that_gains_neighbours_and_a_gate_starts_out_the_same(photos):
    shape, stills, flow = RECIPES["draft"].shape, Pictures(photos), FLOW_SETTINGS["draft"]
    small = Network.untrained(replace(shape, neighbours=1, gate=0), 1)
    grown = Trainer(RECIPES["draft"], flow, stills, 0, torch.device("cpu"), small.to_model()).network
    features = examples.make_example(stills, shape, flow, (0, 0)).features
    nearest = features[:, [0, 1, *range(2, 7), *range(12, 17)]]
    torch.testing.assert_close(grown(features, padding=1), small(nearest, padding=1), atol=2e-4, rtol=0.05)


def test_weights_of_another_quality_are_no_start(photos, tmp_path, capsys):
    start = run.train(photos, tmp_path / "a", "draft", steps=1)
    command = ["train", str(photos), str(tmp_path / "b"), "--steps", "1", "--start-from", str(start), "--quality"]
    assert main([*command, "standard"]) == 1 and "same quality" in capsys.readouterr().err
    assert main([*command, "draft"]) == 0
    assert load_model(tmp_path / "b/draft.safetensors").digest != load_model(start).digest
