import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from v3_plugin.cli.main import main
from v3_plugin.errors import SettingsError
from v3_plugin.settings import Settings
from v3_plugin.settings_file import from_json, load_settings, to_json
from v3_plugin.timing import Curve

SAMPLES = Path(__file__).parent / "samples"
NUMBERS = st.fractions(-100, 100, max_denominator=10**6)


def document(settings, version=1):
    return f'{{"format": "v3-settings", "version": {version}, "settings": {{{settings}}}}}'


def test_version_1_keeps_its_meaning():
    assert load_settings(SAMPLES / "settings_v1.json") == Settings(
        speed=Curve([(1025, 1), (1041, Fraction(1, 3))]),
        input_range=(1001, 1096),
        frames=(1001, 1200),
        bad_frames="1017 1030 1031",
        fps=Fraction(24000, 1001),
        keep="duration",
        input_fps=25,
        size=(1920, 1080),
        zoom=Fraction(11, 10),
        center=(0.6, 0.55),
        shutter=0.5,
        quality="best",
        device="cpu",
        model=SAMPLES / "show.safetensors",
        codec="prores",
    )


@given(st.dictionaries(NUMBERS, NUMBERS, min_size=1), st.floats(0.001, 100), st.integers(-99, -9))
def test_settings_come_back_exactly(keys, number, frame):
    settings = Settings(speed=Curve(keys.items()), scale=number, center=(-number, 1e-7), frames=(frame, frame + 5))
    assert from_json(to_json(settings)) == settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_typed_by_hand_has_exact_numbers(encoding):
    typed = document('"speed": 0.1, "zoom": [[1, 1], [9, 1.1]], "size": [8, 6], "bad_frames": [3, "5-6"], "fps": null')
    assert from_json(typed.encode(encoding)) == Settings(
        speed="1/10", zoom="1:1,9:11/10", size="8x6", bad_frames="3,5,6"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (document('"warp": 1', version=2), "newer V3"),
        (document("", version=0), '"version"'),
        (document('"sped": 1'), "'sped' is unknown"),
        (document('"speed": 1, "speed": 2'), "twice"),
        (document('"speed": [1, 2]'), "Output Speed: .* Write keys as"),
        (document('"speed": "ramp.csv"'), "Output Speed"),
        (document('"shutter": NaN'), "Shutter Time"),
        (document('"speed": 1,'), "not JSON .*line 1"),
        ("[]", "not V3 settings"),
    ],
)
def test_a_doubtful_file_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(SettingsError, match=rf"a\.json: .*{message}"):
        load_settings(tmp_path / "a.json")


@pytest.mark.parametrize("version", ["1.0", '"1"'])
def test_a_file_that_another_tool_saved_is_read(version):
    assert from_json(document('"method": " Blend "', version)) == Settings(method="blend")


def test_flags_override_the_file_and_its_rival_settings(tmp_path):
    path = str(tmp_path / "a.json")
    assert main(["settings", path, "--speed", "1/3", "--zoom", "2", "--fps", "25", "--keep", "duration"]) == 0
    assert main(["settings", path, "--settings", path, "--input-speed", "2", "--keep", "frames"]) == 0
    assert load_settings(path) == Settings(input_speed=2, zoom=2, fps=25, keep="frames")


@pytest.mark.parametrize("name", ["plate.mov", "other.json"])
def test_saving_replaces_no_other_kind_of_file(tmp_path, name):
    (tmp_path / name).write_text("{}")
    assert main(["settings", str(tmp_path / name)]) == 2
    assert (tmp_path / name).read_text() == "{}"


def test_the_file_needs_only_the_standard_library():
    code = "import v3_plugin.settings_file as f; print(f.to_json(f.Settings()))"
    said = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=SAMPLES.parents[1])
    assert json.loads(said)["version"] == 1
