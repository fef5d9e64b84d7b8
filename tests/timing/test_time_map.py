import math
import time
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from v3_plugin.errors import SettingsError
from v3_plugin.timing import Curve, TimeMap, Timing, parse_curve

seeded = settings(derandomize=True, deadline=None, max_examples=60)


def time_map(text, timing=Timing.OUTPUT_SPEED, first=1001, last=1096):
    return TimeMap(first, last, parse_curve(text), timing)


def curves(low, high):
    keys = st.dictionaries(st.fractions(-5, 40, max_denominator=3), st.fractions(low, high, max_denominator=8))
    return keys.filter(bool).map(lambda keys: Curve(keys.items()))


def test_an_editorial_ramp_is_the_integral_of_its_speed():
    ramp = time_map("1025:1,1041:0.25")
    assert [ramp.source_time(frame) for frame in range(1001, 1026)] == list(range(1001, 1026))
    assert [ramp.source_time(frame) for frame in (1033, 1041, 1200)] == [1031.5, 1035, 1074.75]


def test_a_look_up_of_a_ramp_shows_the_same_times():
    ramp = time_map("1025:1,1041:0.25")
    look_up = TimeMap(1001, 1096, Curve((frame, ramp.source_time(frame)) for frame in ramp.frames), Timing.FRAME)
    assert all(look_up.source_time(frame) == ramp.source_time(frame) for frame in ramp.frames)


@pytest.mark.parametrize(
    ("count", "speed", "length"),
    [(96, "25%", 384), (96, "-25%", 384), (1, "0.25", 4), (2, "1/3", 6), (96, "1", 96), (96, "5", 20), (3, "900", 1)],
)
def test_length_is_frames_over_speed_rounded_up(count, speed, length):
    assert time_map(speed, last=1000 + count).frames == range(1001, 1001 + length)


def test_the_end_frames_are_held_while_sound_plays_on():
    slow = time_map("0.25", first=0, last=95)
    assert [slow.source_time(frame) for frame in (-3, 379, 380, 383, 900)] == [0, 94.75, 95, 95, 95]
    assert slow.unheld_time(384) == 96


@pytest.mark.parametrize("speed", ["-1", "1001:0,1005:-1", "990:1,1000:-1"])
def test_a_negative_first_speed_starts_at_the_last_frame(speed):
    assert time_map(speed).source_time(1001) == 1096


def test_thirds_land_exactly_on_frames():
    assert time_map("1/3").source_time(1002) == Fraction(3004, 3)
    assert time_map("1/3", Timing.INPUT_SPEED).source_time(1002) == Fraction(3004, 3)


def test_a_hosts_floats_snap_to_whole_frames():
    third = TimeMap(0, 95, Curve.constant(0.33333333333))
    assert third.source_time(3) == 1
    assert len(third.frames) == 288


def test_an_input_speed_key_stays_on_its_event():
    ramp = time_map("1025:1,1041:0.25", Timing.INPUT_SPEED)
    arrival = 1025 + 16 / 0.75 * math.log(4)
    assert ramp.source_time(arrival) == 1041
    assert ramp.source_time(arrival + 10) == pytest.approx(1043.5)


def test_input_speed_must_stay_above_zero():
    with pytest.raises(SettingsError, match="above 0"):
        time_map("1001:1,1010:0", Timing.INPUT_SPEED)


@pytest.mark.parametrize(
    ("text", "timing", "advice"),
    [
        ("0", Timing.OUTPUT_SPEED, "1001-1096"),
        ("1e-9", Timing.OUTPUT_SPEED, "1001-1096"),
        ("1001:1001,1200:1074.75", Timing.FRAME, "1001-1200"),
        ("5", Timing.FRAME, "1001-1096"),
    ],
)
def test_a_curve_that_never_leaves_the_source_needs_frames(text, timing, advice):
    with pytest.raises(SettingsError, match=f"--frames {advice}"):
        _ = time_map(text, timing).frames


def test_a_look_up_may_open_before_the_source():
    assert time_map("1001:991,1201:1191", Timing.FRAME).frames == range(1001, 1107)


@seeded
@given(curves(-3, 3), st.fractions(-10, 50, max_denominator=7))
def test_output_speed_is_the_slope_of_time(speed, frame):
    step = Fraction(1, 10**9)
    time = TimeMap(0, 20, speed).unheld_time
    assert float((time(frame + step) - time(frame)) / step) == pytest.approx(float(speed(frame)), abs=1e-6)


@seeded
@given(curves(Fraction(1, 8), 3), st.floats(-10, 100))
def test_input_speed_is_the_slope_of_time_at_the_time_shown(speed, frame):
    time = TimeMap(0, 20, speed, Timing.INPUT_SPEED).unheld_time
    assert time(0) == 0
    slope = (time(frame + 1e-3) - time(frame - 1e-3)) / 2e-3
    assert slope == pytest.approx(float(speed(time(frame))), rel=0.03)


@seeded
@given(curves(-3, 3))
def test_the_output_ends_at_the_first_frame_outside_the_source(speed):
    timing = TimeMap(0, 8, speed)
    outside = next((frame for frame in range(150) if not -1 < timing.unheld_time(frame) < 9), None)
    if outside is not None:
        assert timing.frames == range(outside)


@pytest.mark.parametrize("timing", Timing)
def test_thousands_of_unrelated_keys_stay_quick(timing):
    steps = Curve((frame, Fraction(frame // 2 + 500, frame // 2 + 1009)) for frame in range(10_000))
    started = time.process_time()
    timed = TimeMap(0, 9999, steps, timing)
    for frame in range(0, 10_000, 5):
        timed.source_time(frame)
    assert time.process_time() - started < 3
