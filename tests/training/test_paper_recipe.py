import os
import socket
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from known_pictures import pan
from small_paper import TINY

from v3_plugin.cli.main import main
from v3_plugin.cli.train import PAPER_RECIPES
from v3_plugin.errors import MediaError, ModelError
from v3_plugin.field.model import load_model
from v3_plugin.field.paper import raft
from v3_plugin.training.paper.examples import Take, make_example
from v3_plugin.training.paper.footage import FootageTakes
from v3_plugin.training.paper.generated import GeneratedTakes
from v3_plugin.training.paper.recipes import RECIPES, Recipe
from v3_plugin.training.paper.run import train
from v3_plugin.training.paper.team import Team
from v3_plugin.training.paper.trainer import Trainer

QUICK = Recipe(TINY, steps=5, batch=3, patch=8, stride=2, rate=1e-3, check_every=2, checks=2)


def write_clip(folder, length=9, seed=0):
    folder.mkdir(parents=True)
    for number, frame in enumerate(pan(range(length), 48, 40, seed=seed)):
        cv2.imwrite(str(folder / f"{number}.png"), np.rint(frame * 255).astype(np.uint8))
    return folder


@pytest.fixture
def footage(tmp_path):
    """As Adobe240 is laid out."""
    for seed, name in enumerate(("train/a", "train/b", "valid/c", "test/d")):
        write_clip(tmp_path / "footage" / name, seed=seed)
    return tmp_path / "footage"


def test_the_recipe_is_the_published_one():
    recipe = RECIPES["paper"]
    assert (recipe.steps, recipe.batch, recipe.rate, recipe.steps * recipe.raft_share) == (2.5e6, 16, 1e-4, 3e5)
    assert (recipe.patch, recipe.shape.frames, recipe.stride, recipe.scales) == (80, 14, 8, (1.2, 4))
    assert tuple(RECIPES) == PAPER_RECIPES


def test_footage_is_split_by_its_folders_and_test_clips_are_never_read(footage):
    short = write_clip(footage / "train/short", 6)
    takes = FootageTakes(footage, QUICK)
    names = [[entry.path.name for entry in part] for part in (takes.training, takes.validation)]
    assert names == [["a", "b"], ["c"]] and takes.left_out == [short]
    with pytest.raises(MediaError, match="at least 7 frames and 32 pixels"):
        FootageTakes(footage / "valid", QUICK)


def test_loose_movies_are_read_and_one_is_held_out(footage, tmp_path):
    (tmp_path / "movies").mkdir()
    for name in "ab":
        assert main(["render", str(footage / "train" / name), str(tmp_path / f"movies/{name}.mp4")]) == 0
    takes = FootageTakes(tmp_path / "movies", QUICK)
    assert [entry.path.name for entry in takes.training + takes.validation] == ["a.mp4", "b.mp4"]
    drawn = [takes.take(np.random.default_rng(number), 0, number, False) for number in range(6)]
    assert all(take.frames.shape == (4, 8, 8, 3) and len(take.truths) == 7 for take in drawn)
    assert len({take.truths.shape[1] for take in drawn}) > 3


@pytest.mark.parametrize("side", [15, 29, 48])
def test_truths_lie_at_the_lattices_places_and_times(side):
    """A dissolve remakes a ramp along x, y and t, so only rounding is left for the field."""
    time, y, x = np.meshgrid(np.arange(7) / 6, *[(np.arange(side) + 0.5) / side] * 2, indexing="ij")
    take = Take.of(np.rint(255 * np.stack([x, y, time], -1)).astype(np.uint8), [0.5], 12, QUICK)
    for seed in range(4):
        example = make_example(take, QUICK, np.random.default_rng(seed))
        assert example.wanted.abs().max() < 0.012
        assert example.lattice.x.min() >= 0 and example.lattice.x.max() <= 1


def test_a_stopped_run_resumes_exactly(footage, tmp_path):
    def stop(step, steps, loss):
        if step == 3:
            raise KeyboardInterrupt

    train(footage, tmp_path / "a", "x", QUICK, device="cpu")
    with pytest.raises(KeyboardInterrupt):
        train(footage, tmp_path / "b", "x", QUICK, device="cpu", progress=stop)
    taken = []
    train(footage, tmp_path / "b", "x", QUICK, device="cpu", progress=lambda step, *_: taken.append(step))
    straight, resumed = (safetensors.torch.load_file(tmp_path / name / "x.checkpoint") for name in "ab")
    assert taken == [3, 4, 5] and all(torch.equal(value, resumed[name]) for name, value in straight.items())
    with pytest.raises(ModelError, match=r"other settings \(batch\)"):
        train(footage, tmp_path / "b", "x", QUICK._replace(batch=2))


def test_the_weights_kept_are_the_best_on_validation_even_across_a_stop(footage, tmp_path, monkeypatch):
    digests = {}

    def validate(trainer):
        digests[trainer.step] = trainer.network.to_model().digest
        return {2: 20.0, 4: 22.0, 5: 21.0, 6: 21.5}[trainer.step]

    monkeypatch.setattr(Trainer, "validate", validate)
    for steps in (5, 6):
        assert load_model(train(footage, tmp_path / "a", "x", QUICK._replace(steps=steps))).digest == digests[4]
    assert len(set(digests.values())) == 4


def test_raft_starts_from_its_file_and_is_tuned_only_at_the_end(footage, tmp_path, monkeypatch):
    monkeypatch.setattr(raft, "ITERATIONS", 1)
    given, path = raft.Raft().state_dict(), tmp_path / "raft.safetensors"
    safetensors.torch.save_file(given, path)
    recipe = QUICK._replace(shape=replace(TINY, raft=True), steps=2, batch=1, raft_share=0.5, check_every=1, checks=1)
    changed = []

    def look(step, steps, loss):
        saved = safetensors.torch.load_file(tmp_path / "a/x.checkpoint")
        changed.append({name for name, value in given.items() if not torch.equal(saved[f"network/raft.{name}"], value)})

    assert load_model(train(footage, tmp_path / "a", "x", recipe, raft=path, progress=look)).shape.raft
    assert not changed[0] and "feature_encoder.conv.weight" in changed[1]
    assert not any("running" in name for name in changed[1])
    with pytest.raises(ModelError, match="does not hold RAFT's weights"):
        train(footage, tmp_path / "b", "x", recipe, raft=tmp_path / "a/x.safetensors")


def test_two_processes_train_as_one_does(footage, tmp_path):
    """The batch of three is shared unevenly."""
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\nfrom pathlib import Path\n"
        "from v3_plugin.field.paper.shape import PaperShape\n"
        "from v3_plugin.training.paper.run import Recipe, train\n"
        "if __name__ == '__main__':\n"
        f"    train(*map(Path, sys.argv[1:]), 'x', {QUICK._replace(steps=2)}, device='cpu', tell=print)\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
    command = [*torchrun, f"--master-port={port}", script, footage, tmp_path / "two"]
    done = subprocess.run(command, env=os.environ | loopback, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    lines = []
    train(footage, tmp_path / "one", "x", QUICK._replace(steps=2), device="cpu", tell=lines.append)
    assert done.stdout.splitlines() == lines
    one, two = (safetensors.torch.load_file(tmp_path / name / "x.checkpoint") for name in ("one", "two"))
    for name, value in one.items():
        if name.endswith("exp_avg"):  # Adam's mean of the gradients.
            assert (two[name] - value).norm() <= 0.02 * value.norm() + 1e-9, name
    assert torch.allclose(one["network/head.weight"], two["network/head.weight"], atol=1e-5)


def test_a_frame_that_a_worker_cannot_read_gets_one_line(footage):
    trainer = Trainer(QUICK, FootageTakes(footage, QUICK), 0, Team(torch.device("cpu")), workers=1)
    (footage / "valid/c/4.png").write_bytes(b"damaged")
    with pytest.raises(MediaError, match=r"\A.*4\.png.*\Z"):
        trainer.validate()


def test_training_on_generated_shots_raises_the_score_on_unseen_ones(photos):
    recipe = RECIPES["paper-small"]._replace(shape=replace(TINY, width=16), steps=50, patch=12, warm_up=3, checks=4)
    trainer = Trainer(recipe, GeneratedTakes(photos, recipe), 0, Team(torch.device("cpu")))
    before = trainer.validate()
    for _ in range(recipe.steps):
        trainer.advance()
    assert trainer.validate() > before + 0.1
