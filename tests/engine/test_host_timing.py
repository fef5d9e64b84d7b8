"""A curve that the engine reads from a host gives the times that the same keys give in `v3 render`."""

import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from v3_plugin import Shot
from v3_plugin.engine.parameters import TIMINGS
from v3_plugin.errors import SettingsError
from v3_plugin.render import Renderer
from v3_plugin.settings import Settings
from v3_plugin.source import Layout, default_roles
from v3_plugin.timing import Curve


def curves(low, high, frames=(-20, 300)):
    values = st.integers(int(low * 8), int(high * 8)).map(lambda eighths: Fraction(eighths, 8))
    return st.dictionaries(st.integers(*frames), values, min_size=1, max_size=5).map(lambda keys: Curve(keys.items()))


TIMING_CURVES = st.one_of(
    st.tuples(st.just("Output Speed"), curves(-2, 3)),
    st.tuples(st.just("Input Speed"), curves(0.125, 3)),
    st.tuples(st.just("Frame"), curves(-10, 220)),
)


@given(TIMING_CURVES, st.integers(-30, 400), st.integers(-1000, 1000))
def test_source_times_are_the_cores_wherever_the_output_starts(engine, timing, frame, offset):
    label, curve = timing
    time_map = Settings(**{TIMINGS[label]: curve}).time_map(1, 200)
    moved = 0 if label == "Input Speed" else offset
    node = {"timing": label, TIMINGS[label]: lambda at: float(curve(at - moved))}
    node |= {"use_first_output_frame": 1, "first_output_frame": 1 + offset}
    shown = engine.plan(node, frame + offset, (1, 200)).source_time
    assert shown == pytest.approx(float(time_map.source_time(frame)), abs=1e-6)


@given(st.sampled_from(["Output Speed", "Input Speed"]), curves(0.125, 3))
def test_the_length_is_the_cores(engine, label, curve):
    frames = Settings(**{TIMINGS[label]: curve}).time_map(1, 200).frames
    node = {"timing": label, TIMINGS[label]: lambda at: float(curve(at))}
    assert engine.output_range(node, (1, 200)) == (frames[0], frames[-1])


@pytest.mark.parametrize("label", ["Output Speed", "Input Speed"])
@pytest.mark.parametrize(
    ("speed", "typed"), [(1 / 3, "1/3"), (0.3333333333, "1/3"), (0.6666666667, "2/3"), (960 / 1001, "960/1001")]
)
def test_a_speed_typed_as_a_fraction_has_the_length_and_real_frames_of_v3_render(engine, label, speed, typed):
    ratio, source = Fraction(typed), (1, 1920)
    frames = Settings(speed=typed).time_map(*source).frames
    for value in (speed, lambda _: speed):
        node = {"timing": label, TIMINGS[label]: value}
        assert engine.output_range(node, source) == (frames[0], frames[-1])
        assert engine.plan(node, 1 + ratio.denominator, source).source_time == 1 + ratio.numerator


def test_input_speed_is_not_read_beyond_the_input_range(engine):
    node = {"timing": "Input Speed", "input_speed": lambda frame: 1 - frame / 100}
    frames = Settings(input_speed="0:1,96:0.04").time_map(0, 95).frames
    assert engine.output_range(node, (0, 95)) == (0, frames[-1])
    assert engine.plan(node, frames[-1], (0, 95)).source_time == 95


def test_a_stepped_key_still_lands_on_real_frames(engine):
    node = {"speed": lambda frame: 1 if frame < 11 else 0.25}
    assert engine.plan(node, 19, (1, 100)) == (13, range(13, 14))


def test_a_long_freeze_that_turns_to_reverse_holds_the_last_frame(engine):
    node = {"speed": lambda frame: min(0, max(-1, 500 - frame))}
    assert [engine.plan(node, frame, (1, 100)).source_time for frame in (1, 511)] == [100, 89.5]


def test_an_expression_is_integrated_to_a_thousandth_of_a_frame(engine):
    node = {"speed": lambda frame: 1 + math.sin(frame / 5) / 2}
    for frame in (7, 333):
        assert engine.plan(node, frame, (0, 1000)).source_time == pytest.approx(
            frame + 2.5 * (1 - math.cos(frame / 5)), abs=0.001
        )
    with pytest.raises(SettingsError, match="bends on more than 12,500 frames"):
        engine.plan(node, 20_000, (0, 10**6))


class Unread:
    layout, times = Layout(8, 8, default_roles(4)), range(1, 41)


@given(
    curves(-3, 3, (0, 12)),
    curves(0.5, 1.5, (0, 12)),
    st.floats(0, 8),
    st.integers(1, 12),
    st.sampled_from(["frame", "blend", "motion"]),
)
def test_the_frames_needed_cover_every_instant_of_the_shutter(speed, zoom, shutter, frame, method):
    settings, shot = Settings(speed=speed, zoom=zoom, shutter=shutter, method=method), Shot(Unread(), device="cpu")
    renderer = Renderer(settings, settings.time_map(1, 40), shot)
    needed = set(renderer.frames_needed(frame))
    for step in range(-32, 33):
        assert set(shot.frames_needed(*renderer.moment(frame + shutter * step / 64), method=method)) <= needed
