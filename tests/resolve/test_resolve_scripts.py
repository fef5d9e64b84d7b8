from array import array
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from install.packaged_plugin import described, start_host
from lupa.luajit21 import LuaRuntime
from ofx.stand_in import said

from v3_plugin.engine.client import Engine, Image
from v3_plugin.engine.parameters import BY_NAME, PLUGIN_ID, Type
from v3_plugin.install import hosts

HERE = Path(__file__).parent
with pytest.MonkeyPatch.context() as patch:
    patch.setattr(hosts, "built_file", HERE.parents[1].joinpath)  # The package's copies can be older.
    SCRIPTS = {Path(name).stem: text.decode() for name, text in hosts.HOSTS["resolve"].files().items()}

INPUTS = {
    name: known.choices.index(known.default) if known.choices else known.default
    for name, known in BY_NAME.items()
    if known.type is not Type.POINT
}
NUMBER_TYPES = ("Double", "Integer", "Boolean", "Choice")
MOVIE = {"File Path": "/media/A001.mov", "FPS": 24, "Frames": "500", "Start TC": "01:00:00:00"}
RENDER = {"File Path": "/out/slow.mov", "FPS": 24, "Frames": "384", "Start TC": "01:00:01:00"}
QUARTER, HALF, PUNCH = "Slow to 25 Percent", "Slow to 50 Percent", "Punch In"


class Resolve:
    """A project whose one clip shows frames 24-119 of a movie."""

    def __init__(self, **options):
        self.lua = LuaRuntime()
        defaults = {"name": 'A "1" %d ]]', "trim": 24, "count": 96, "media": MOVIE, "render": RENDER}
        defaults |= {"chosen": "/out/slow.mov", "fileexists": lambda path: Path(path).exists()}
        defaults |= {"tool_id": f"ofx.{PLUGIN_ID}", "inputs": INPUTS, "model_version": " "}
        options = {name: value for name, value in (defaults | options).items() if value is not None}
        build = self.lua.execute((HERE / "resolve_stand_in.lua").read_text())
        self.world = build(self.lua.table_from(options, recursive=True))

    def pick(self, entry):
        self.lua.execute(SCRIPTS[entry])
        return self

    @property
    def top(self):
        return self.world.edit.tracks[len(self.world.edit.tracks)][1]

    @property
    def v3(self):
        return self.top.comps[1].out.links.Input

    @property
    def report(self):
        places = [self.world.edit, *(track[1] for track in self.world.edit.tracks.values())]
        return [mark for place in places for mark in place.markers.values() if mark.tag][-1]

    def edit(self):
        """All that the colourist could lose."""
        world = self.world
        return {
            "timelines": (sorted(world.timelines), world.current.name),
            "tracks": [[(c.first, c.count, c.start) for c in t.values()] for t in world.edit.tracks.values()],
            "look": (world.clip.grade, world.clip.group, dict(world.clip.inspector.items())),
            "markers": [mark.name for mark in world.clip.markers.values() if not mark.tag],
            "comps": [
                (sorted(tool.name for tool in comp.tools), comp.out.links.Input.name, comp.undo_depth)
                for comp in world.clip.comps.values()
            ],
        }

    def node(self):
        """The V3 tool as the engine gets it."""
        node = {name: value for name, value in self.v3["values"].items() if BY_NAME[name].type is not Type.BUTTON}
        if keys := self.v3["keys"].zoom:
            (first, start), (last, end) = sorted(keys.items())
            node["zoom"] = lambda frame: start + (end - start) * (frame - first) / (last - first)
        return node


@pytest.fixture(scope="module")
def engine():
    with Engine() as engine:
        yield engine


def numbered(frame):
    return Image(8, 8, 4, array("f", [frame / 1024] * 256))


def media_frame(item, frame):
    """The movie's frame that a nested timeline shows."""
    clip = next(c for c in item.media.timeline.tracks[1].values() if 0 <= frame + 86400 - c.start < c.count)
    return clip.first + frame + 86400 - clip.start


def test_quarter_speed_is_384_frames_with_the_grade_above_the_untouched_original():
    resolve = Resolve()
    before = resolve.edit()
    after, slowed = resolve.pick(QUARTER).edit(), resolve.top
    assert after["tracks"] == [*before["tracks"], [(0, 384, 86500)]]
    assert all(after[part] == before[part] for part in ("look", "markers", "comps"))
    assert after["timelines"] == (['A "1" %d ]] V3 25%', "Edit"], "Edit")
    assert (slowed.grade, slowed.group, slowed.inspector.Opacity) == ("warm", "day", 80)
    inner = slowed.media.timeline.tracks[1][1].inspector
    assert (inner.ZoomX, inner.FlipX, inner.Opacity, slowed.inspector.ZoomX) == (1.1, True, 100, 1)
    assert resolve.v3.links.Source.name == "MediaIn1" and resolve.report.colour == "Green"


@settings(derandomize=True, max_examples=6, deadline=None)
@given(trim=st.integers(0, 300), count=st.integers(1, 96), times=st.sampled_from([2, 4]))
def test_through_the_engine_a_trimmed_clip_starts_and_ends_on_its_own_pictures(engine, trim, count, times):
    resolve = Resolve(trim=trim, count=count).pick(HALF if times == 2 else QUARTER)
    slowed, node = resolve.top, resolve.node()
    clip = {frame: numbered(media_frame(slowed, frame)) for frame in range(slowed.count)}
    assert engine.output_range(node, (0, slowed.count - 1)) == (0, slowed.count - 1) == (0, count * times - 1)
    for frame in (0, times // 2, count // 2 * times, slowed.count - 1):
        shown = engine.render(node, frame, clip).pixels[0] * 1024
        assert shown == pytest.approx(trim + min(frame / times, count - 1), abs=0.01)


@pytest.mark.parametrize(("from_trim", "first"), [(False, 24), (True, 0)])
def test_a_punch_in_spans_the_trim_and_keeps_every_frame_in_place(engine, from_trim, first):
    resolve = Resolve(comp_counts_from_trim=from_trim).pick(PUNCH)
    assert dict(resolve.v3["keys"].zoom.items()) == {first: 1, first + 95: 1.5}
    assert resolve.top.comps[1].attributes.COMPN_CurrentTime == first + 3
    for frame in (first - 10, first, first + 95, first + 105):
        assert engine.plan(resolve.node(), frame, (0, 1999)).source_time == frame


def test_the_built_plugin_has_the_scripts_inputs_and_shows_the_right_frames(tmp_path_factory):
    with start_host("fusion", tmp_path_factory) as host:
        built = described(host)
        inputs = {name: float(default) for name, (kind, default, _) in built.items() if kind.endswith(NUMBER_TYPES)}
        buttons = {name: 0 for name, (kind, *_) in built.items() if kind.endswith("PushButton")}
        tool_id = "ofx." + said(host.greeting, "plugin")[0][0]
        resolve = Resolve(inputs=inputs | buttons, tool_id=tool_id, count=4).pick(QUARTER)
        assert resolve.report.colour == "Green"

        for name in inputs:
            host.do("set", name, resolve.v3["values"][name])
        host.load([np.full((8, 8, 4), media_frame(resolve.top, frame) / 1024) for frame in range(16)], 0)
        shown = [host.render(frame).pixels[4, 4, 0] * 1024 for frame in (0, 1, 4, 12, 15)]
        assert shown == pytest.approx([24, 24.25, 25, 27, 27], abs=0.01)


def test_a_punch_in_joins_a_slow_motion_and_is_not_applied_twice():
    resolve = Resolve().pick(HALF).pick(PUNCH)
    assert resolve.v3.links.Source.name == "MediaIn1" and resolve.node()["speed"] == 0.5
    assert "already zoomed" in resolve.pick(PUNCH).report.note
    assert dict(resolve.v3["keys"].zoom.items()) == {0: 1, 191: 1.5}


def test_a_second_preset_does_not_slow_the_first_ones_padding():
    resolve = Resolve().pick(HALF)
    before = resolve.edit()
    assert resolve.pick(QUARTER).edit() == before and "already slowed" in resolve.report.note


@pytest.mark.parametrize(
    ("science", "path", "encoding"),
    [
        ("davinciYRGB", "/a.mov", "log or display"),
        ("davinciYRGB", "/a.[1-9].EXR", "linear"),
        ("davinciYRGBColorManagedv2", "/a.mov", "linear"),
        ("acescct", "/a.mov", "linear"),
    ],
)
def test_the_encoding_follows_the_colour_management(science, path, encoding):
    resolve = Resolve(colour_science=science, media=MOVIE | {"File Path": path}).pick(HALF)
    assert BY_NAME["encoding"].choices[resolve.node()["encoding"]] == encoding


def test_the_nest_takes_the_timelines_own_settings_and_a_free_name():
    resolve = Resolve(name="A")
    own = {"useCustomSettings": "1", "timelineResolutionWidth": "3840", "colorSpaceTimeline": "P3"}
    for key, value in own.items():
        resolve.world.edit.settings[key] = value
    resolve.world.timelines["A V3 50%"] = "taken"
    nest = resolve.pick(HALF).top.media.timeline
    assert nest.name == "A V3 50% 2" and own.items() <= dict(nest.settings.items()).items()


@pytest.mark.parametrize(
    ("entry", "options", "cause"),
    [
        (QUARTER, {"tool_id": "another"}, "v3 install ofx"),
        (PUNCH, {"tool_id": "another"}, "v3 install ofx"),
        (QUARTER, {"inputs": {"zoom": 1}}, "cannot be set"),
        (QUARTER, {"no_clip": True}, "no clip under the playhead"),
        (QUARTER, {"no_media": True}, "no media"),
        (QUARTER, {"speed": 2}, "already has a speed change"),
        (QUARTER, {"media": MOVIE | {"FPS": 23.976}}, "23.976 fps on a 24 fps timeline"),
        (QUARTER, {"end_is_inclusive": True}, "19.1 or later"),
        ("Import Render", {"no_dialog": True}, "Place Selected Render"),
        ("Import Render", {"render": None}, "cannot import /out/slow.mov"),
        ("Import Render", {"chosen": "/50%/slow.1001.exr"}, "Place Selected Render"),
        ("Place Selected Render", {"render": None}, "Select the render"),
    ],
)
def test_what_cannot_be_done_is_a_red_marker_and_no_change(entry, options, cause):
    resolve = Resolve(**options)
    before = resolve.edit()
    assert resolve.pick(entry).edit() == before
    assert resolve.report.colour == "Red" and cause in resolve.report.note


def outcome(resolve):
    top = resolve.top
    tool = resolve.v3 if len(top.comps) else None
    inner = top.media.timeline.tracks[1][1] if top.media.timeline else top
    return {
        "picture": (resolve.edit()["tracks"], inner.first, tool and tool.links.Source.name),
        "values": tool and dict(tool["values"].items(), model_version=0, keys=dict(tool["keys"].zoom or {})),
        "look": (top.grade, top.inspector.Opacity, inner.inspector.ZoomX, inner.inspector.FlipX),
    }


@pytest.mark.parametrize("fail_by", ["nil", "false", "error"])
@pytest.mark.parametrize("entry", SCRIPTS)
def test_with_each_call_failing_in_turn_the_result_is_whole_or_nothing_has_changed(entry, fail_by):
    good = Resolve().pick(entry)
    untouched, whole, calls = Resolve().edit(), outcome(good), list(good.world.calls.values())
    for number, call in enumerate(calls, 1):
        resolve = Resolve(fail_at=number, fail_by=fail_by).pick(entry)
        if number <= 3 or (call == "RequestFile" and fail_by != "error"):  # Nowhere to report, or a cancel.
            assert resolve.edit() == untouched
        elif resolve.report.colour == "Red":
            assert resolve.edit() == untouched and ".lua" not in resolve.report.note, call
            assert resolve.report.note.endswith(".") and "attempt to" not in resolve.report.note, call
        else:
            got = outcome(resolve)
            assert (got["picture"], got["values"]) == (whole["picture"], whole["values"]), call
            assert got["look"] == whole["look"] or resolve.report.colour == "Yellow", call


@pytest.mark.parametrize("entry", ["Import Render", "Place Selected Render"])
def test_a_render_goes_above_the_clip_at_full_length_with_the_grade(entry):
    resolve = Resolve().pick(entry)
    assert resolve.edit()["tracks"] == [[(24, 96, 86500)], [(0, 384, 86500)]]
    assert (resolve.top.grade, resolve.top.inspector.ZoomX, resolve.report.colour) == ("warm", 1.1, "Green")


def test_any_frame_of_a_sequence_imports_all_of_it(tmp_path):
    for frame in range(998, 1003):
        (tmp_path / f"v2 slow.{frame:04}.exr").touch()
    entry = Resolve(chosen=str(tmp_path / "v2 slow.1000.exr")).pick("Import Render").world.imported[1]
    assert dict(entry) == {"FilePath": str(tmp_path / "v2 slow.%04d.exr"), "StartIndex": 998, "EndIndex": 1002}
    assert Resolve(chosen="/out/take2.MOV").pick("Import Render").world.imported[1] == "/out/take2.MOV"


def test_a_render_of_the_whole_source_gets_the_range_that_matches_the_trim():
    report = Resolve(render=RENDER | {"Start TC": MOVIE["Start TC"]}).pick("Import Render").report
    assert report.colour == "Yellow" and "--input-range 24-119" in report.note
    sequence = MOVIE | {"File Path": "/plates/a.[1001-1500].exr"}
    assert "--input-range 1025-1120" in Resolve(media=sequence).pick("Show Render Range").report.note
