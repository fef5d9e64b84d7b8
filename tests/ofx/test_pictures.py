"""The plug-in makes the pixels that `v3 render` does, in each host's way of asking."""

import random
from functools import cache

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ofx.plates import moving, v3_render
from ofx.stand_in import OK

from v3_plugin import Shot
from v3_plugin.shot.arrays import ArraySource
from v3_plugin.source import Layout, Role

PLATE = moving(12)


def assert_renders(host, expected, shift=0):
    """In a shuffled order."""
    assert expected
    for frame in random.Random(1).sample(sorted(expected), len(expected)):
        rendered = host.render(frame + shift)
        assert (rendered.status, rendered.complaint) == (OK, "")
        assert_array_equal(rendered.pixels, expected[frame], f"frame {frame}")


@cache
def ramp():
    plate = moving(96) * np.float32([200.05, 200.05, 200.05, 1]) - np.float32([0.05, 0.05, 0.05, 0])
    return plate, v3_render(plate, 1001, "--speed", "1025:1,1041:0.25", "--frames", "1001-1200")


def test_an_editorial_ramp_has_the_pixels_of_v3_render_in_any_order(host):
    plate, expected = ramp()
    host.load(plate, 1001)
    host.set(speed={1025: 1, 1041: 0.25}, use_input_range=1, input_range_first=1001, input_range_last=1096)
    assert_renders(host, expected)
    assert_array_equal(host.render(1041).pixels, plate[1035 - 1001])
    assert "source time 1074.75." in host.edit("show_status", 1200)


@cache
def punch_in():
    """The dot and the fixed point of a 1920x1080 punch-in, at a twentieth of the size."""
    y, x = np.mgrid[54:0:-1, :96] + np.array([-0.5, 0.5])[:, None, None]
    dot = np.exp(-((x - 65.5) ** 2 + (y - 32.5) ** 2) / 8).astype(np.float32)
    plate = np.stack([np.dstack([dot, dot, dot, np.ones_like(dot)])] * 49)
    return plate, (x, y), v3_render(plate, 1001, "--zoom", "1001:1,1049:2", "--center", "0.625,5/9")


def test_a_punch_in_has_the_pixels_of_v3_render_and_lines_up_with_a_transform(host):
    plate, places, expected = punch_in()
    host.load(plate, 1001)
    host.set(zoom={1001: 1, 1049: 2}, center=(0.625, 5 / 9))
    assert_renders(host, expected)
    assert_array_equal(host.render(1001).pixels, plate[0])
    light = host.render(1049).pixels[..., 0]
    assert [np.average(place, weights=light) for place in places] == pytest.approx([71, 35], abs=0.05)


def test_an_eased_curve_is_followed_between_its_keys(host):
    def speed(frame):
        part = (frame - 2) / 8
        return 1 + (0.25 - 1) * (part * part * (3 - 2 * part))

    host.load(PLATE, 1)
    host.set("smooth", speed={2: 1, 10: 0.25})
    keys = ",".join(f"{frame}:{speed(frame)}" for frame in np.arange(2, 10.1, 1 / 8).tolist())
    assert_renders(host, v3_render(PLATE, 1, "--speed", keys, "--frames", "1-12"))
    shown = float(host.edit("show_status", 6).split("source time ")[1].split(". ")[0])
    assert shown == pytest.approx(2 + 4 - 0.75 * 8 * (0.5**3 - 0.5**4 / 2), abs=0.001)


@pytest.mark.parametrize(
    ("values", "flags"),
    [
        ({"timing": "Input Speed", "input_speed": {3: 1, 7: 0.5}}, ["--input-speed", "3:1,7:0.5"]),
        ({"timing": "Frame", "frame_curve": {1: 9.5, 5: 2, 9: 6}}, ["--frame-curve", "1:9.5,5:2,9:6"]),
        ({"speed": -0.5, "method": "blend"}, ["--speed", "-0.5", "--method", "blend"]),
        ({"speed": 0.35, "method": "frame"}, ["--speed", "0.35", "--method", "frame"]),
        ({"speed": 2, "shutter": 1.5, "zoom": {1: 1, 5: 1.5}}, ["--speed", 2, "--shutter", 1.5, "--zoom", "1:1,5:1.5"]),
        ({"speed": 0.5, "scale": 1.5, "quality": "best"}, ["--speed", 0.5, "--scale", 1.5, "--quality", "best"]),
        ({"sizing": "Size", "size_width": 31, "size_height": 50}, ["--size", "31x50"]),
    ],
)
def test_each_setting_means_what_its_flag_does(nuke, values, flags):
    nuke.load(PLATE, 1)
    nuke.set(**values)
    assert_renders(nuke, v3_render(PLATE, 1, *flags, "--frames", "1-7"))


def test_the_output_may_start_at_any_frame(host):
    host.load(PLATE, 1)
    host.set(use_input_range=1, input_range_first=4, input_range_last=9, use_first_output_frame=1)
    host.set(first_output_frame=-96, speed={-96: 1, -92: 0.5}, zoom={-96: 1, -88: 1.25})
    flags = "--input-range", "4-9", "--speed", "4:1,8:0.5", "--zoom", "4:1,12:1.25"
    assert_renders(host, v3_render(PLATE, 1, *flags), shift=-100)
    assert {int(frame) for _, frame in host.render(-91).said("fetch")} <= set(range(4, 10))


def test_a_clip_far_from_its_reported_range_is_retimed_once_its_start_is_given(node_in):
    resolve = node_in("resolve")
    resolve.load(PLATE, 7001, report=False)
    resolve.do("range", 0, 1999)
    resolve.set(zoom=1.5)
    assert_renders(resolve, v3_render(PLATE, 7001, "--zoom", 1.5))
    resolve.set(zoom=1, speed=0.5)
    assert resolve.render(7004).is_striped
    assert "tick Set Input Range" in resolve.edit("show_status", 7004)
    resolve.set(use_input_range=1, input_range_first=1, input_range_last=12, time_offset=7000)
    assert_renders(resolve, v3_render(PLATE, 7001, "--speed", 0.5))


def test_a_frame_curve_needs_no_range_for_its_pictures_and_then_claims_no_length(node_in):
    fusion = node_in("fusion")
    fusion.load(PLATE, 7001, report=False)
    fusion.set(timing="Frame", frame_curve={1: 1, 9: 5}, time_offset=7000, shutter=1, use_first_output_frame=1)
    flags = "--frame-curve", "7001:7001,7009:7005", "--shutter", 1, "--frames", "7004-7005"
    assert_renders(fusion, v3_render(PLATE, 7001, *flags), shift=-7000)
    assert fusion.length() == ()


def test_frames_that_fusion_reports_but_cannot_deliver_end_the_clip(node_in):
    fusion = node_in("fusion")
    fusion.load(PLATE[:4], 1)
    fusion.do("range", 1, 500)
    fusion.set(speed=0.5)
    assert_renders(fusion, v3_render(PLATE[:4], 1, "--speed", 0.5))
    assert fusion.render(9).is_striped


@pytest.mark.parametrize("mode", ["nuke", "fusion"])
def test_overscan_is_kept_and_centre_and_scale_refer_to_the_format(node_in, mode):
    host = node_in(mode)
    host.do("allow_resize")
    host.load(PLATE, 1, corner=(-5, -5))
    host.set(format_width=38, format_height=22, speed=0.5, scale=1.5, zoom=1.25, center=(0.25, 0.75))
    flags = "--speed", 0.5, "--scale", 1.5, "--zoom", 1.25, "--center", "0.25,0.75", "--frames", "3-6"
    assert_renders(host, v3_render(PLATE, 1, *flags, overscan=5))
    assert host.render(3).bounds == (-8, -8, 65, 41)


def test_wide_pixels_change_the_region_and_not_the_picture(host):
    host.do("aspect", 2)
    host.do("allow_resize")
    scale = 1 if host.mode == "resolve" else 2
    host.load(PLATE, 1)
    host.set(speed=0.5, scale=scale, zoom=1.25, center=(0.25, 0.75), format_width=48, format_height=32)
    flags = "--speed", 0.5, "--scale", scale, "--zoom", 1.25, "--center", "0.25,0.75", "--frames", "3-6"
    assert_renders(host, v3_render(PLATE, 1, *flags, aspect=2))


def test_a_proxy_is_the_render_of_the_small_frames(host):
    host.do("render_scale", 0.5)
    host.do("allow_resize")
    host.load(PLATE, 1)
    size = (48, 32) if host.mode == "resolve" else (72, 40)
    host.set(speed=0.5, zoom=1.25, center=(0.25, 0.75), format_width=96, format_height=64)
    host.set(sizing="Size", size_width=2 * size[0], size_height=2 * size[1])
    flags = "--speed", 0.5, "--size", "{}x{}".format(*size), "--zoom", 1.25, "--center", "0.25,0.75", "--frames", "3-6"
    assert_renders(host, v3_render(PLATE, 1, *flags))


def test_a_proxy_that_is_no_whole_size_has_no_black_edge(nuke):
    nuke.do("render_scale", 0.15)
    nuke.load(PLATE, 1)
    nuke.set(scale=1.3)
    rendered = nuke.render(3)
    assert rendered.bounds == (0, 0, 63, 42)
    assert rendered.pixels[..., 3].min() == pytest.approx(1)


def test_images_that_fusion_trims_are_put_back_in_place(node_in):
    plate = np.zeros((6, 32, 48, 4), np.float32)
    for index in range(5):  # The last frame is empty.
        cv2.circle(plate[index], (12 + 4 * index, 10 + index), 6, (0.8, 0.5, 0.2, 1), -1)
    fusion = node_in("fusion")
    fusion.load(plate, 1)
    fusion.edit("reset_input_range")
    fusion.set(speed=0.5, zoom=1.25)
    assert_renders(fusion, v3_render(plate, 1, "--speed", 0.5, "--zoom", 1.25))


@pytest.mark.parametrize(("treat_as", "role"), [("data", Role.DATA), ("IDs", Role.ID)])
def test_a_layer_moves_by_the_motion_clip(nuke, treat_as, role):
    layer = np.where(moving(12, seed=2) > 0.5, np.float32(900), np.float32(7))
    nuke.load(layer, 1)
    nuke.load(PLATE, 1, "Motion")
    nuke.set(speed=0.5, treat_as=treat_as, use_motion=1)
    source = ArraySource(layer, 1, True)
    source.layout = Layout(48, 32, (role,) * 4, True)
    pixels = nuke.render(6).pixels
    assert_array_equal(pixels, Shot(source, motion=ArraySource(PLATE, 1, True)).sample(3.5))
    assert (set(np.unique(pixels)) == {7, 900}) == (role is Role.ID)
    nuke.set(use_motion=0)
    alone = nuke.render(6)
    assert {clip for clip, _ in alone.said("fetch")} == {"Source"}
    assert not np.array_equal(alone.pixels, pixels)


def test_auto_encoding_is_linear_only_in_nuke(host):
    host.load(PLATE, 1)
    host.set(encoding="auto", speed=0.5, shutter=1)
    linear = host.mode == "nuke"
    right, wrong = (Shot.from_arrays(PLATE, 1, light).sample(3.5, shutter=0.5) for light in (linear, not linear))
    assert_array_equal(host.render(6).pixels, right)
    assert not np.array_equal(right, wrong)


def test_the_hosts_draft_flag_picks_the_draft_model(nuke):
    nuke.load(PLATE, 1)
    nuke.set(zoom=2)
    nuke.do("draft", 1)
    assert_array_equal(nuke.render(6).pixels, Shot.from_arrays(PLATE, 1, True, "draft").sample(6, zoom=2))


def test_a_real_frame_is_left_to_the_host(nuke):
    nuke.load(PLATE, 1)
    nuke.set(speed=0.5)
    assert [nuke.render(frame).said("identity") for frame in (5, 6, 24)] == [[["3"]], [], [["12"]]]


def test_a_curve_that_changes_unannounced_at_an_earlier_frame_changes_the_plan(nuke):
    nuke.load(PLATE, 1)
    nuke.set(speed={1: 1, 3: 1})
    assert nuke.render(6).said("identity") == [["6"]]
    nuke.set(speed={1: 2, 3: 1})
    assert nuke.render(6).said("identity") == [["7"]]


def test_the_length_follows_the_timing(nuke):
    nuke.do("range", 1001, 1096)
    lengths = []
    for values in (
        {"speed": 0.25},
        {"speed": {1025: 1, 1041: 0.25}},
        {"speed": 0},
        {"speed": 2, "use_first_output_frame": 1},
        {"use_frames": 1, "frames_first": 5, "frames_last": 9},
    ):
        nuke.set(**values)
        lengths.append(nuke.length())
    assert lengths == [(1001, 1384), (1001, 1288), (1001, 1096), (1, 48), (5, 9)]


@pytest.mark.parametrize("zoom", [1, 2])
def test_one_changed_pixel_in_the_farthest_neighbour_is_never_answered_from_the_cache(host, zoom):
    plate = PLATE.copy()
    host.load(plate, 1)
    host.set(speed=0.5, zoom=zoom)
    before = host.render(12)
    fetched = [int(frame) for _, frame in before.said("fetch")]
    for farthest in (min(fetched), max(fetched)):
        plate[farthest - 1, 16, 24, :3] += 5000
        host.load(plate, 1)
        after = host.render(12)
        assert_array_equal(after.pixels, Shot.from_arrays(plate, 1, True).sample(6.5, zoom=zoom))
        assert not np.array_equal(after.pixels, before.pixels)
        before = after


def test_the_last_bit_of_any_value_changes_an_images_name(nuke):
    images = np.zeros((37, 36), np.uint32)
    images[1:] = np.eye(36)
    nuke.load(images.view(np.float32).reshape(37, 3, 3, 4), 1)
    names = [words[1] for words in nuke.do("hash", *range(1, 38)) if words[0] == "hash"]
    assert len(set(names)) == 37


def test_one_node_may_feed_another(nuke):
    nuke.load(PLATE, 1)
    nuke.set(speed=0.5)
    nuke.do("node", "fed by the last")
    nuke.do("range", 1, 24)
    nuke.set(speed=0.5)
    shot = Shot.from_arrays(PLATE, 1, True)
    once = [shot.sample(1 + index / 2) for index in range(24)]
    assert_array_equal(nuke.render(12).pixels, Shot.from_arrays(once, 1, True).sample(6.5))
