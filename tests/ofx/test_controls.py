"""Cuts, bad frames and the controls for hard shots, through the plug-in."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from ofx.plates import moving, v3_render, write_frames
from ofx.stand_in import FAILED, OK

from v3_plugin.engine.good_frames import GoodFrames
from v3_plugin.motion.given import VECTOR_CHANNELS
from v3_plugin.timing import FrameList

FIRST = 1001
REEL = np.concatenate([moving(6)[[0, 1, 2, 2, 4, 5]], moving(6, seed=2)])
"""1004 repeats 1003, and 1007 starts another shot."""
HALF = "--speed", 0.5
TRIMMED = {"speed": 0.5, "use_input_range": 1, "input_range_first": FIRST, "input_range_last": FIRST + 11}


def flags_of(values):
    switches = {name: value for name, value in values.items() if name in ("find_cuts", "match")}
    words = [f"--{'' if value else 'no-'}{name}" for name, value in switches.items()]
    words += [f"--{name}={value}" for name, value in values.items() if name not in switches]
    return [word.replace("_", "-") for word in words]


def shown(host, frame):
    picture = host.render(frame)
    assert picture.status == OK and not picture.complaint, picture.complaint
    return picture.pixels


@pytest.mark.parametrize(
    ("control", "beside", "frame"),
    [
        ({"bad_frames": "1002-1003"}, {}, 1003),
        ({"find_cuts": 0}, {}, 1012),
        ({"cuts": "1003"}, {}, 1004),
        ({"cuts": "1003"}, {"bad_frames": "1003-1005", "method": "frame"}, 1005),
        ({"not_cuts": "1007"}, {}, 1012),
        ({"duplicates": "replace"}, {}, 1007),
        ({"duplicates": "replace"}, {"zoom": 2, "shutter": 1}, 1008),
        ({"frame_over": "1008-1010"}, {"find_cuts": 0}, 1016),
        ({"blend_over": "1009"}, {}, 1016),
        ({"detail": 0.5}, {"zoom": 2}, 1016),
        ({"input_space": "ACEScct"}, {"shutter": 2}, 1017),
    ],
)
def test_each_control_changes_the_picture_as_in_v3_render(host, control, beside, frame):
    host.load(REEL, FIRST)
    host.set(**TRIMMED, **beside)
    before = shown(host, frame)
    host.set(**control)
    expected = v3_render(REEL, FIRST, *HALF, "--frames", frame, *flags_of(control | beside))[frame]
    assert_array_equal(shown(host, frame), expected)
    assert not np.array_equal(before, expected)


def test_match_texture_is_as_in_v3_render(nuke):
    grainy, pictures = REEL + np.random.default_rng(1).normal(0, 0.02, REEL.shape).astype(np.float32), []
    nuke.load(grainy, FIRST)
    for match in (0, 1):
        nuke.set(speed=0.25, match=match)
        pictures.append(shown(nuke, 1031))
        expected = v3_render(grainy, FIRST, "--speed", 0.25, "--frames", 1031, *flags_of({"match": match}))
        assert_array_equal(pictures[-1], expected[1031])
    assert not np.array_equal(*pictures)


_LISTS = st.sampled_from(["", "1001", "1004", "1006-1007", "1003,1009-1010", "1012"])


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    values=st.fixed_dictionaries(
        {
            **dict.fromkeys(["bad_frames", "cuts", "frame_over", "blend_over"], _LISTS),
            "find_cuts": st.sampled_from([0, 1]),
            "duplicates": st.sampled_from(["keep", "replace"]),
            "method": st.sampled_from(["frame", "blend", "motion"]),
            "shutter": st.sampled_from([0, 0, 1.5]),
        }
    ),
    result=st.sampled_from(["picture", "picture", "vectors", "confidence"]),
    frame=st.integers(1001, 1024),
)
def test_the_frames_declared_and_the_copies_are_right_for_any_mixture(node_in, values, result, frame):
    host = node_in("nuke")  # It fails a fetch that was not declared.
    host.load(REEL, FIRST)
    host.set(speed=0.5, result=result, **values)
    channels = {"picture": "RGBA", "vectors": VECTOR_CHANNELS, "confidence": ["confidence.Y"] * 4}[result]
    layer = [] if result == "picture" else [f"--write-{result}"]
    expected = v3_render(REEL, FIRST, *HALF, "--frames", frame, *layer, *flags_of(values), channels=channels)
    assert_array_equal(shown(host, frame), expected[frame])


def test_a_bad_frame_is_neither_declared_nor_fetched_and_time_offset_moves_the_list(host):
    for frames, first in ((REEL[:2], FIRST), (REEL[3:], FIRST + 3)):
        host.load(frames, first, report=False)
    host.do("range", FIRST, FIRST + 11)
    host.set(bad_frames=" 3; ", time_offset=1000)
    picture = host.render(1003)
    assert [float(end) for _, end in picture.said("needed")][:3] == [1001, 1002, 1004]
    assert "1003" not in [frame for _, frame in picture.said("fetch")]
    assert_array_equal(picture.pixels, v3_render(REEL, FIRST, "--bad-frames", 1003, "--frames", 1003)[1003])


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"cuts": "1003..1005"}, "Cuts: '1003..1005' is not a frame"),
        ({"cuts": "1003", "not_cuts": "1003"}, "both Cuts and Not Cuts"),
        ({"bad_frames": "1-2000"}, "Bad Frames leaves no frame"),
        ({"input_space": "no such"}, "no colour space 'no such'"),
        ({"use_matte": 1}, "untick Use Matte"),
        ({"use_vectors": 1}, "untick Use Vectors Clip"),
    ],
)
def test_a_control_that_cannot_be_used_says_why(nuke, values, cause):
    nuke.load(REEL, FIRST)
    nuke.set(speed=0.5, **values)
    picture = nuke.render(1004)
    assert picture.status == FAILED and cause in picture.complaint


def square(channel):
    mattes = np.zeros_like(REEL)
    for index, matte in enumerate(mattes):
        matte[8:24, 6 + 2 * index : 20 + 2 * index, channel] = 1
    return mattes


@pytest.mark.parametrize("mode", ["nuke", "fusion"])
def test_a_matte_clip_is_as_a_matte_file(node_in, tmp_path, mode):
    host, mattes = node_in(mode), square(1)
    host.load(REEL, FIRST)
    host.load(np.pad(mattes, [(0, 0), (2, 2), (2, 2), (0, 0)]), FIRST, "Matte", corner=(-2, -2))
    host.set(**TRIMMED, use_matte=1, matte_channel="green")
    matte = "--matte", write_frames(tmp_path, "matte", mattes, FIRST), "--matte-channel", "G"
    assert_array_equal(shown(host, 1016), v3_render(REEL, FIRST, *HALF, "--frames", 1016, *matte)[1016])
    assert not np.array_equal(shown(host, 1016), v3_render(REEL, FIRST, *HALF, "--frames", 1016)[1016])


def test_the_sources_alpha_is_a_matte_where_there_is_no_second_clip(node_in):
    host, plate = node_in("resolve"), np.concatenate([REEL[..., :3], square(3)[..., 3:]], axis=3)
    host.load(plate, FIRST)
    host.set(**TRIMMED, use_matte=1, matte_channel="source alpha")
    expected = v3_render(plate, FIRST, *HALF, "--frames", 1016, "--matte-channel", "A")
    assert_array_equal(shown(host, 1016), expected[1016])


def test_a_vectors_clip_is_as_a_vectors_file(nuke, tmp_path):
    vectors = np.ones_like(REEL) * np.float32([-4, 2, 4, -2])
    nuke.load(REEL, FIRST)
    nuke.load(vectors, FIRST, "Vectors")
    nuke.set(speed=0.5)
    estimated = shown(nuke, 1016)
    nuke.set(use_vectors=1)
    given = "--vectors", write_frames(tmp_path, "vectors", vectors, FIRST, VECTOR_CHANNELS)
    assert_array_equal(shown(nuke, 1016), v3_render(REEL, FIRST, *HALF, "--frames", 1016, *given)[1016])
    assert not np.array_equal(shown(nuke, 1016), estimated)


def test_vectors_follow_a_keyed_zoom_and_ramp_to_the_frames_on_both_sides(nuke):
    nuke.load(REEL, FIRST)
    nuke.set(speed={1001: 1, 1005: 0.5}, zoom={1001: 1, 1005: 2}, result="vectors")
    keyed = "--speed", "1001:1,1005:0.5", "--zoom", "1001:1,1005:2", "--write-vectors"
    expected = v3_render(REEL, FIRST, *keyed, "--frames", 1003, channels=VECTOR_CHANNELS)
    assert_allclose(shown(nuke, 1003), expected[1003], atol=1e-4)


def test_in_proxy_mode_vectors_count_full_size_pixels(nuke):
    nuke.do("render_scale", 0.5)
    nuke.load(moving(6), FIRST)
    nuke.set(result="vectors")
    assert_allclose(np.median(shown(nuke, 1003), (0, 1)), [-2, 0, 2, 0], atol=0.3)
    nuke.load(np.ones_like(REEL[:6]) * np.float32([-6, 2, 6, -2]), FIRST, "Vectors")
    nuke.set(use_vectors=1)
    assert_allclose(np.median(shown(nuke, 1003), (0, 1)), [-6, 2, 6, -2], atol=1e-3)


def test_a_host_that_reports_no_range_can_take_a_second_clip(node_in):
    host = node_in("fusion")
    for clip in ("Source", "Motion"):
        host.load(REEL, FIRST, clip, report=False)
    host.set(timing="Frame", frame_curve=1008.5, use_motion=1)
    assert_array_equal(shown(host, 1), v3_render(REEL, FIRST, *HALF, "--frames", 1016)[1016])


@settings(derandomize=True, max_examples=50)
@given(st.sets(st.integers(-3, 14)))
def test_good_frames_are_the_range_less_the_list(bad):
    good, listed = GoodFrames(range(12), FrameList((n, n) for n in bad)), [n for n in range(12) if n not in bad]
    assert list(good) == good[:] == listed and good[-2:] == listed[-2:] and len(good) == len(listed)
