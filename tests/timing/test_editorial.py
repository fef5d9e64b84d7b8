from dataclasses import replace
from fractions import Fraction

import opentimelineio as otio
import pytest
from opentimelineio.opentime import RationalTime, TimeRange

from v3_plugin.errors import SettingsError
from v3_plugin.timing.editorial import read_timeline
from v3_plugin.timing.event import Plate

HOUR = 86400
PLATE = Plate("shots/sh010.####.exr", range(1001, 1097), 1001, Fraction(24), "01:00:00:00")
UNTIMED = replace(PLATE, timecode=None)
EDL = """TITLE: Reel 1
FCM: NON-DROP FRAME

001  A007     V     C        05:00:00:00 05:00:01:00 10:00:00:00 10:00:01:00
002  A001     V     C        01:00:00:10 01:00:00:12 10:00:01:00 10:00:01:04
M2   A001       012.0                01:00:00:10
003  A001     V     C        01:00:00:12 01:00:00:13 10:00:01:04 10:00:01:06
M2   A001       000.0                01:00:00:12
004  A001     V     C        01:00:00:12 01:00:00:15 10:00:01:06 10:00:01:09
M2   A001       -024.0               01:00:00:12
005  A001     AA    C        01:00:00:00 01:00:00:09 10:00:01:00 10:00:01:09
006  BL       V     C        00:00:00:00 00:00:01:00 10:00:01:09 10:00:02:09
"""


@pytest.fixture
def shown(tmp_path):
    """The source time of each output frame, for EDL text or for the items of a track."""

    def shown(content, plate=PLATE, **choices):
        path = tmp_path / ("cut.edl" if isinstance(content, str) else "cut.otio")
        if not isinstance(content, str):
            content = otio.schema.Timeline(tracks=[otio.schema.Track(children=content)]).to_json_string()
        path.write_text(content)
        curve, (first, last), _ = read_timeline(path, plate, **choices)
        assert first == (plate or PLATE).start
        return [curve(frame) for frame in range(first, last + 1)]

    return shown


def span(start, length, rate=24):
    return TimeRange(RationalTime(start, rate), RationalTime(length, rate))


def clip(start, length, effect=None, name="sh010.mov", reference=None, **metadata):
    made = otio.schema.Clip(name, reference, span(start, length), metadata)
    if effect is not None:
        made.effects.append(otio.schema.LinearTimeWarp(time_scalar=effect) if isinstance(effect, float) else effect)
    return made


def event(source, record="10:00:00:00 10:00:00:03", motion="", head=""):
    return f"{head}\n001 AX V C {source} {record}\n" + (f"M2 AX {motion}\n" if motion else "")


def avid(name, keys, interpolation="Linear"):
    graph = {"keyframe_values": keys, "keyframe_interpolation": interpolation}
    return otio.schema.LinearTimeWarp(metadata={"AAF": {"Parameters": {name: graph}}})


def resolve(smooth=False):
    keys = [[at / 24, time / 24, smooth, 0.0, 0.0, 0.0, 0.0] for at, time in [(0, 0), (4, 4), (12, 6)]]
    return otio.schema.TimeEffect(metadata={"Resolve_OTIO": {"Key Frames": keys}})


def test_an_edl_slows_freezes_and_reverses_the_plate_that_has_its_timecode(shown):
    assert shown(EDL) == [1011, 1011.5, 1012, 1012.5, 1013, 1013, 1013, 1012, 1011]


@pytest.mark.parametrize(
    ("source", "entry"),
    [("01:00:00:12 01:00:00:15", "12"), ("01:00:00:10 01:00:00:13", "12"), ("01:00:00:10 01:00:00:13", "13")],
)
def test_a_reversal_starts_at_its_m2_however_the_event_is_written(shown, source, entry):
    assert shown(event(source, motion=f"-024.0 01:00:00:{entry}")) == [1013, 1012, 1011]


@pytest.mark.parametrize(("head", "mark", "double"), [("FCM: DROP FRAME", ":", "059.9"), ("", ";", "060.0")])
def test_drop_frame_timecode_skips_its_labels(shown, head, mark, double):
    plate = Plate("a.mov", range(96), 0, Fraction(30000, 1001), "00:00:59;28", movie=True)
    text = event("00:01:00!02 00:01:00!06", "01:00:59!29 01:01:00!03", f"{double} 00:01:00!02", head)
    assert shown(text.replace("!", mark), plate) == [2, 4]


def test_an_m2_and_a_name_belong_to_their_side_of_a_dissolve(shown):
    text = """001 OLD V C 03:00:00:00 03:00:00:00 10:00:00:00 10:00:00:00
        001 NEW V D 002 00:00:00:04 00:00:00:10 10:00:00:00 10:00:00:03
        M2 NEW 048.0 00:00:00:04
        M2 OLD 012.0 03:00:00:00
        * FROM CLIP NAME: other
        * TO CLIP NAME: SH010.[1001-1096].exr
        002 NEXT V C 00:00:00:00 00:00:00:03 10:00:00:03 10:00:00:06"""
    assert shown(text, UNTIMED) == [1005, 1007, 1009]


@pytest.mark.parametrize("source", ["00:00:41:19 00:00:41:22", "00:00:00:02 00:00:00:05"])
def test_without_timecode_a_clock_counts_frame_numbers_or_from_zero(shown, source):
    assert shown(event(source), UNTIMED) == [1003, 1004, 1005]


@pytest.mark.parametrize(
    ("text", "plate", "message"),
    [
        (event("01:00:00:02 01:00:00:05"), UNTIMED, "01:00:00:02.*--source-timecode"),
        (event("00:00:00:02 00:00:00:05"), replace(UNTIMED, frames=range(1, 97), start=1), "--source-timecode"),
        (event("01:00:00:02 01:00:00:09"), PLATE, "no M2"),
        (event("01:00:00:27 01:00:01:00"), PLATE, "not a timecode at 24"),
        (EDL[:-20], PLATE, "line 12"),
        (EDL, UNTIMED, r"--clip.*1 \(A007, 24 frames\), 2-4 \(A001, 9 frames\)"),
        ("TITLE: nothing", PLATE, "no picture clips"),
        (event("01:00:00:02 01:00:00:05"), None, "--source"),
    ],
)
def test_a_doubtful_edl_is_refused(shown, text, plate, message):
    with pytest.raises(SettingsError, match=rf"cut\.edl: .*{message}"):
        shown(text, plate)


def test_otio_segments_are_found_by_name_and_joined(shown):
    freeze = otio.schema.FreezeFrame()
    ours = [clip(HOUR + 3, 3, 1 / 3), clip(HOUR + 4, 2, freeze), clip(HOUR + 4, 3, -2.0), clip(HOUR + 50, 1)]
    times = shown([clip(HOUR, 9, name="sh020.mov"), otio.schema.Gap(source_range=span(0, 5)), *ours])
    assert times == [1004, Fraction(3013, 3), Fraction(3014, 3), 1005, 1005, 1005, 1003, 1001, 1051]


def test_a_jump_lies_outside_the_shutter_of_both_its_frames(tmp_path):
    otio.schema.Track(children=[clip(HOUR, 2), clip(HOUR + 50, 2)]).to_json_file(str(tmp_path / "a.otio"))
    curve = read_timeline(tmp_path / "a.otio", PLATE).curve
    assert [curve(frame) for frame in (1002.25, 1002.75, 1005)] == [1002.25, 1050.75, 1053]


def test_a_source_that_is_used_twice_needs_a_choice(shown):
    def items():
        return [clip(HOUR, 2), clip(0, 9, name="other"), clip(HOUR + 7, 2)]

    with pytest.raises(SettingsError, match="2 separate clips"):
        shown(items())
    assert shown(items(), clip="3") == [1008, 1009]
    assert shown(items(), clip="Other")[:2] == [1001, 1002]


def test_the_reference_places_a_plate_with_no_timecode(shown):
    stills = otio.schema.ImageSequenceReference("", "sh010.", ".exr", 991, available_range=span(500, 200))
    assert shown([clip(512, 2, reference=stills)], UNTIMED) == [1003, 1004]
    movie = otio.schema.ExternalReference("file:///offline/proxy.mov", span(HOUR, 96))
    assert shown([clip(HOUR + 2, 2, name="", reference=movie)], UNTIMED) == [1003, 1004]


def test_a_fast_clip_on_a_slower_timeline_plays_in_real_time(tmp_path):
    track = otio.schema.Track(children=[otio.schema.Clip("a", None, span(10, 8, 48))])
    otio.schema.Timeline("", [track], RationalTime(HOUR, 24)).to_json_file(str(tmp_path / "a.otio"))
    lookup = read_timeline(tmp_path / "a.otio", Plate("a.mov", range(96), 0, Fraction(48), movie=True))
    assert ([lookup.curve(0), lookup.curve(3)], lookup.frames, lookup.rate) == ([10, 16], (0, 3), 24)


def test_a_nested_clip_shows_only_its_trimmed_part(shown):
    nest = otio.schema.Stack(children=[otio.schema.Track(children=[clip(HOUR, 20, 0.5)])], source_range=span(4, 2))
    assert shown([nest]) == [1003, 1003.5]


def test_a_reversal_that_a_program_leaves_in_doubt_needs_a_choice(shown):
    with pytest.raises(SettingsError, match=r"1011 or 1013.*--reverse-from"):
        shown([clip(HOUR + 10, 3, -1.0, Resolve_OTIO={})])
    assert shown([clip(HOUR + 10, 3, -1.0, Resolve_OTIO={})], reverse_from="out") == [1013, 1012, 1011]
    assert shown([clip(HOUR, 3, -1.0, Resolve_OTIO={})]) == [1003, 1002, 1001]


def test_keyed_time_warps_are_followed(shown):
    assert shown([clip(HOUR, 3, avid("PARAM_SPEED_OFFSET_MAP_U", [[0, 7], [8, -1]]))]) == [1008, 1007, 1006]
    assert shown([clip(HOUR, 3, avid("PARAM_OFFSET_MAP_U", [[0, 0], [1, 9]], "Cubic"))]) == [1001, 1005.5, 1010]
    media = otio.schema.ExternalReference("sh010.mov", span(HOUR, 96))
    assert shown([clip(HOUR + 3, 4, resolve(), reference=media)]) == [1004, 1005, 1005.25, 1005.5]


@pytest.mark.parametrize(
    ("effect", "message"),
    [
        (avid("PARAM_OFFSET_MAP_U", [[0, 0], [0.5, 2], [1, 9]], "Cubic"), "Avid"),
        (resolve(smooth=True), "smoothed"),
        (resolve(), "in point"),
        (otio.schema.TimeEffect("Fancy"), "Fancy"),
    ],
)
def test_a_warp_that_cannot_be_followed_is_refused_only_on_the_chosen_clip(shown, effect, message):
    def warped(name):
        return clip(HOUR + 8, 9, effect.clone(), name, otio.schema.ExternalReference(name, span(HOUR, 96)))

    with pytest.raises(SettingsError, match=message):
        shown([warped("sh010.mov")])
    assert shown([warped("sh020.mov"), clip(HOUR, 1)]) == [1001]


@pytest.mark.parametrize("text", ["", "{}", "[1]", '{"OTIO_SCHEMA": "Clip.2"}', "[" * 100_000], ids=range(5))
def test_what_is_not_a_timeline_is_refused(tmp_path, text):
    (tmp_path / "a.otio").write_text(text)
    with pytest.raises(SettingsError, match=r"a\.otio"):
        read_timeline(tmp_path / "a.otio", PLATE)
