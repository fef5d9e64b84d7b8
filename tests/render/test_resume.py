import errno
import os
from dataclasses import replace
from pathlib import Path

import pytest

from v3_plugin.errors import MediaError, ModelError
from v3_plugin.field.model import shipped_model
from v3_plugin.render import resume
from v3_plugin.render.job import render_files
from v3_plugin.render.version import model_version
from v3_plugin.settings import Settings

HALF = Settings(speed="1/2", resume=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_full_disk_loses_no_finished_frame(plate, monkeypatch):
    flush = os.fsync

    def fills_after_three(file):
        if len(list(Path("out").glob("*.png"))) == 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        flush(file)

    with monkeypatch.context() as full, pytest.raises(MediaError, match=r"a\.4\.png cannot be written"):
        full.setattr(os, "fsync", fills_after_three)
        render_files(plate, "out", Settings(speed="1/2"))
    assert render_files(plate, "out", Settings(speed="1/2")).kept == 3
    assert len(contents("out")) == 8


def test_chunks_count_towards_the_whole_and_a_touched_frame_does_not(plate):
    render_files(plate, "out", replace(HALF, frames="3-6"))
    Path("out/a.3.png").unlink()
    Path("out/a.4.png").write_bytes(b"painted over")
    assert [render_files(plate, "out", HALF).kept for _ in range(2)] == [2, 8]


@pytest.mark.parametrize("change", [{"speed": "1/3"}, {"method": "blend"}, {"bad_frames": "2"}, {"resume": False}])
def test_other_settings_keep_nothing(plate, change):
    render_files(plate, "out", HALF)
    assert render_files(plate, "out", replace(HALF, **change)).kept == 0


def test_another_source_model_or_maths_keeps_nothing(plate, monkeypatch):
    Path("own.safetensors").write_bytes(shipped_model("draft").to_bytes())
    settings = replace(HALF, model="own.safetensors", frames="1")
    render_files(plate, "out", settings)
    for change in (
        lambda: os.utime("in/a.2.png", (0, 0)),
        lambda: Path("own.safetensors").write_bytes(shipped_model("standard").to_bytes()),
        lambda: monkeypatch.setattr(resume, "MATHS", 0),
    ):
        assert render_files(plate, "out", settings).kept == 1
        change()
        assert render_files(plate, "out", settings).kept == 0


def test_settings_that_name_another_model_are_refused(plate):
    older = model_version().replace(shipped_model("standard").digest, "older")
    with pytest.raises(ModelError, match=r"another standard model \(older"):
        render_files(plate, "out", Settings(model_version=older))
    assert not Path("out").exists()
