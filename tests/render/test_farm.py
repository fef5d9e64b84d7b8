import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from known_files import Files

from v3_plugin.cli.main import main
from v3_plugin.field.model import shipped_model
from v3_plugin.render.version import model_version
from v3_plugin.settings_file import from_json


def step():
    return json.loads(Path("job.json").read_bytes())["steps"][0]


def chunks():
    return step()["parameterSpace"]["taskParameterDefinitions"][0]["range"]


def openjd_run(*words):
    command = f"Command={Path(sysconfig.get_path('scripts'), 'v3')}"
    return subprocess.run(
        [sys.executable, "-m", "openjd", "run", "job.json", "-p", command, *words], capture_output=True
    )


def frames_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.png")}


def test_shuffled_chunks_equal_one_straight_render_whatever_the_paths_hold(plate):
    odd = Path("in").rename("été {{Param.Output}} $HOME 'a' 50%")
    (odd / "own.safetensors").write_bytes(shipped_model("draft").to_bytes())
    source, flags = f"{odd}/a.#.png", ["--speed", "1:1,3:1/3", "--shutter", "0.5", "--model", f"{odd}/own.safetensors"]
    assert main(["farm", source, f"{odd}/v1.0/", "job.json", "--chunk", "4", *flags]) == 0
    ran = openjd_run("--tasks", json.dumps([{"Frames": chunk} for chunk in reversed(chunks())]))
    assert ran.returncode == 0, ran.stdout
    assert main(["render", source, "straight", *flags]) == 0
    assert len(frames_in("straight")) == 10
    assert frames_in(odd / "v1.0") == frames_in("straight")


def test_a_worker_with_other_weights_fails_its_task_and_says_why(plate):
    assert main(["farm", plate, "out", "job.json"]) == 0
    Path("job.json").write_text(Path("job.json").read_text().replace(shipped_model("standard").digest, "older"))
    ran = openjd_run()
    assert (ran.returncode != 0, b"another standard model" in ran.stdout, frames_in("out")) == (True, True, {})


def test_200_frames_in_sevens_are_29_tasks_for_the_device_named(plate):
    assert main(["farm", plate, "out", "job.json", "--frames", "1001-1200", "--chunk", "7", "--device", "cuda"]) == 0
    assert (len(chunks()), chunks()[0], chunks()[-1]) == (29, "1001-1007", "1197-1200")
    settings = from_json(step()["script"]["embeddedFiles"][0]["data"])
    assert (settings.device, settings.model_version, settings.resume) == ("cuda", model_version(), True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["in", "out.mov", "job.json"], "name a sequence"),
        (["in", "in", "job.json"], "overwrite the source"),
        (["in", "in/b.#.png", "job.json"], "two sequences"),
        (["in", "out", "in/a.1.png"], ".json"),
        (["in", "out", "job.json", "--frames", "1-2000", "--chunk", "1"], "--chunk 2"),
    ],
)
def test_a_job_that_would_fail_on_the_farm_is_refused_at_once(plate, capsys, words, message):
    assert main(["farm", *words]) != 0
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in Path().rglob("*.*")) == [f"a.{frame}.png" for frame in range(1, 5)]


def test_a_worker_that_sees_only_part_of_the_source_fails_its_task(plate, capsys):
    assert main(["farm", plate, "out", "job.json", "--speed", "-1"]) == 0
    Path("saved.json").write_text(step()["script"]["embeddedFiles"][0]["data"])
    assert main(["render", plate, "out", "--settings", "saved.json"]) == 0
    assert main(["render", plate, "out", "--speed", "-1"]) == 0
    assert "4 kept" in capsys.readouterr().out
    Path("in/a.4.png").unlink()
    assert main(["render", plate, "out", "--settings", "saved.json"]) == 1


def test_braces_in_a_setting_stay_text(plate):
    name = "{{{Param.Input}}}"
    Files.still(Path("odd/a.1.exr"), np.ones((4, 4, 1), np.float32), names=(name,))
    assert main(["farm", "odd", "out", "job.json", "--matte-channel", name]) == 0
    saved = step()["script"]["embeddedFiles"][0]["data"]
    assert "{{" not in saved and from_json(saved).matte_channel == name
