import json
import pickle

import numpy as np
import pytest
import safetensors.numpy

from v3_plugin.errors import ModelError
from v3_plugin.field.model import load_model, shipped_model
from v3_plugin.settings import QUALITIES
from v3_plugin.training.recipes import RECIPES


@pytest.mark.parametrize("quality", QUALITIES)
def test_shipped_weights_follow_their_recipe_and_survive_saving(quality, tmp_path):
    model = shipped_model(quality)
    assert model.shape == RECIPES[quality].shape
    (tmp_path / "copy").write_bytes(model.to_bytes())
    assert load_model(tmp_path / "copy").digest == model.digest


def test_version_1_weights_open(tmp_path):
    shape = {"neighbours": 1, "width": 2, "blocks": 1, "latent_width": 4, "terms": 3, "temporal": False}
    sizes = {
        "stem": (2, 108),
        "body.0": (2, 18),
        "body.1": (2, 18),
        "head": (4, 2),
        "frequencies": (3, 3),
        "mixing": (3, 2, 4),
    }
    tensors = {name: np.ones(size, np.float32) for name, size in sizes.items()}
    safetensors.numpy.save_file(tensors, tmp_path / "w", {"v3": json.dumps({"version": 1, "shape": shape})})
    assert load_model(tmp_path / "w").tensors.keys() == tensors.keys()


def spoilt(name, value):
    model = shipped_model("draft")
    return type(model)(model.shape, model.tensors | {name: value}).to_bytes()


@pytest.mark.parametrize(
    "data, message",
    [
        (lambda: b"", "cannot be read as V3 weights"),
        (lambda: pickle.dumps({"stem": 1}), "cannot be read as V3 weights"),
        (lambda: shipped_model("draft").to_bytes()[:-100], "cannot be read as V3 weights"),
        (lambda: safetensors.numpy.save({"other": np.ones(1)}), "cannot be read as V3 weights"),
        (lambda: safetensors.numpy.save({}, {"v3": '{"version": 99}'}), "newer V3"),
        (lambda: spoilt("mixing", np.ones((1, 2, 8), np.float32)), "mixing is damaged"),
        (lambda: spoilt("head", shipped_model("draft").tensors["head"] * np.nan), "head is damaged"),
    ],
)
def test_other_files_are_refused_with_the_cause(data, message, tmp_path):
    (tmp_path / "w").write_bytes(data())
    with pytest.raises(ModelError, match=message):
        load_model(tmp_path / "w")
