from dataclasses import fields, replace
from fractions import Fraction

import pytest

from v3_plugin.errors import SettingsError
from v3_plugin.settings import SETTINGS, Settings
from v3_plugin.timing import Curve, Timing
from v3_plugin.view import Window


def test_every_field_is_declared_with_a_default_that_it_accepts():
    assert [setting.name for setting in SETTINGS] == [field.name for field in fields(Settings)]
    for setting in SETTINGS:
        for value in (setting.default, *setting.choices):
            if value is not None:
                setting.check(value)


def test_text_and_python_values_give_the_same_settings():
    typed = Settings(speed="25%", frames="-5--1", input_range="7", size="64x48", center="-0.1, 1/2", method="Blend")
    given = Settings(
        speed=Fraction(1, 4), frames=(-5, -1), input_range=[7, 7], size=(64, 48), center=(-0.1, 0.5), method="blend"
    )
    assert typed == given == replace(given)
    assert hash(typed) == hash(given)


def test_a_curve_may_be_a_path(tmp_path):
    (tmp_path / "zoom.txt").write_text("1 1\n9 2\n")
    assert Settings(zoom=tmp_path / "zoom.txt").zoom == Curve([(1, 1), (9, 2)])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"speed": float("nan")}, "Output Speed: nan"),
        ({"speed": "1:1,9:1e6"}, "Output Speed: 1000000 is out of range"),
        ({"speed": 1, "frame_curve": 5}, "Output Speed and Frame cannot"),
        ({"scale": 2, "size": "8x8"}, "Scale and Size cannot"),
        ({"input_speed": 0}, "Input Speed"),
        ({"zoom": "1:1,5:0"}, "Zoom"),
        ({"zoom": None}, "Zoom"),
        ({"frames": "9-1"}, "must rise"),
        ({"frames": "1-999999999"}, "10,000,000"),
        ({"frames": (1.5, 3)}, "whole frames"),
        ({"size": "30000x30000"}, "Size"),
        ({"center": "0.5"}, "x and y"),
        ({"shutter": -1}, "Shutter Time"),
        ({"quality": "great"}, "draft, standard, best"),
        ({"model": ""}, "Model"),
    ],
)
def test_a_bad_value_is_refused_by_its_label(values, message):
    with pytest.raises(SettingsError, match=message):
        Settings(**values)


@pytest.mark.parametrize(
    ("name", "timing"),
    [("speed", Timing.OUTPUT_SPEED), ("input_speed", Timing.INPUT_SPEED), ("frame_curve", Timing.FRAME)],
)
def test_the_curve_given_chooses_the_timing(name, timing):
    assert Settings(**{name: 2}).time_map(1, 9).timing is timing


def test_the_input_range_narrows_the_source():
    settings = Settings(input_range="3-6", speed="1/2")
    assert settings.output_frames(settings.time_map(1, 9)) == range(3, 11)
    with pytest.raises(SettingsError, match="within 1-5"):
        settings.time_map(1, 5)


def test_output_size_comes_from_scale_or_size():
    frame = Window(0, 0, 17, 9)
    sizes = [settings.output_size(frame) for settings in (Settings(), Settings(scale=2), Settings(size="5x7"))]
    assert sizes == [(17, 9), (34, 18), (5, 7)]
