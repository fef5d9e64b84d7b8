from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from v3_plugin.errors import SettingsError
from v3_plugin.timing import Curve, TimeMap, parse_curve


@pytest.mark.parametrize(
    "text",
    [
        "{curve x1025 1 x1041 0.25}",
        "{curve L x1025 1 x1041 0.25}",
        "{curve i C x1025 1 x1041 2.5e-01}",
        "curve x1025 1 x1041 0.25",
        "Kronos {\r\n timingOutputSpeed {{curve R x1025 1\r\n x1041 0.25}}\r\n name Kronos1\r\n}",
    ],
)
def test_two_keys_are_a_straight_line_typed_or_in_a_file(tmp_path, text, caplog):
    (tmp_path / "a.nk").write_text(text)
    assert parse_curve(text) == parse_curve(str(tmp_path / "a.nk")) == Curve([(1025, 1), (1041, "1/4")])
    assert not caplog.text


def test_frames_that_are_left_out_follow_on():
    assert parse_curve("{curve L x10 1 2 x20 3 4}").frames == (10, 11, 20, 29)


def test_constant_keys_hold_and_linear_ends_run_on():
    held = parse_curve("{curve K x1 5 L x10 25 x20 35}")
    assert [held(frame) for frame in (0, Fraction(99, 10), 10, 15, 30)] == [5, 5, 25, 30, 35]
    assert [parse_curve("{curve L l x1 1 x11 6}")(frame) for frame in (-1, 21)] == [0, 11]


def test_stored_slopes_give_their_cubic_and_its_integral(caplog):
    ease = parse_curve("{curve x0 1 s0 x16 0.25 s0}")
    assert ease(4) == pytest.approx(1 - 0.75 * (3 / 16 - 2 / 64))
    assert TimeMap(0, 99, ease).source_time(8) == pytest.approx(8 - 12 * (1 / 8 - 1 / 32), abs=0.001)
    assert not caplog.text


def test_a_long_handle_pulls_the_curve():
    # Halfway along the Bezier curve through (0, 0), (6, 0), (8, 8), (12, 8).
    assert parse_curve("{curve x0 0 s0 v1.5 x12 8 s0}")(6.75) == pytest.approx(4)


@pytest.mark.parametrize(("flag", "value"), [("S", 6.25), ("R", 6.25), ("C", 6.875)])
def test_slopes_that_are_not_stored_are_worked_out_with_a_note(flag, value, caplog):
    assert parse_curve(f"{{curve {flag} x0 0 x10 10 x20 0}}")(5) == pytest.approx(value)
    assert "bake" in caplog.text


def test_smooth_keys_do_not_overshoot():
    assert max(parse_curve("{curve x0 0 x10 10 x20 10.1 x30 10.2}").values) == Fraction("10.2")


@pytest.mark.parametrize(
    "text",
    [
        "{curve}",
        "{curve x1 1 x2",
        "{curve x1 1 x2}",
        "{curve(frame*2) x1 1}",
        "{curve x5 1 x2 1}",
        "{curve 1} {curve 2}",
    ],
)
def test_what_is_not_one_whole_curve_is_refused(text):
    with pytest.raises(SettingsError):
        parse_curve(text)


def test_an_endless_bend_is_refused_before_it_is_made():
    with pytest.raises(SettingsError, match="bends"):
        parse_curve("{curve x0 0 s0 x999999999 1 s0}")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*"KLSRCkl019.", "x3", "x7.5", "x-2", "s1", "t-2", "u0", "v3"])).map(" ".join))
def test_any_words_are_a_curve_or_a_settings_error(words):
    with suppress(SettingsError):
        parse_curve(f"{{curve {words}}}")
