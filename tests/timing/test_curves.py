from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from v3_plugin.errors import SettingsError
from v3_plugin.timing import MAX_KEYS, Curve, parse_curve

RAMP = Curve([(1025, 1), (1041, "0.25")])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("curves") / "ramp été.csv"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return parse_curve(str(path))

    return read


@pytest.mark.parametrize("text", ["0.25", ".25", "1/4", "25%", " 25 % ", "2.5e-1", "+0.5/2"])
def test_numbers_are_read_exactly(text):
    assert parse_curve(text).values == (Fraction(1, 4),)


@pytest.mark.parametrize("text", ["1025:1,1041:0.25", "1041:25%, 1025:100%", "1025 : 1; 1041 : 1/4;"])
def test_keys_are_read_as_typed(text):
    assert parse_curve(text) == RAMP


def test_keys_are_joined_by_straight_lines_and_level_outside():
    assert [RAMP(frame) for frame in (0, 1025, 1033, 1041, 5000)] == [1, 1, 0.625, 0.25, 0.25]


@pytest.mark.parametrize(
    "text", ["", "nan", "inf", "1/0", "1e999999999", "1e99", "0,25", "1:0,5", "1:1,1:2", "1:", "1:2:3", "no.csv"]
)
def test_what_is_not_a_curve_is_refused(text):
    with pytest.raises(SettingsError):
        parse_curve(text)


def test_too_many_keys_are_refused():
    with pytest.raises(SettingsError, match="100,000"):
        Curve((frame, 1) for frame in range(MAX_KEYS + 1))


@pytest.mark.parametrize(
    "content",
    [
        "1025 1\n1041 0.25",
        "\ufeff1025,1\r\n1041,0.25\r\n,\r\n",
        "1025\t1\r1041\t0,25\r",
        "1025: 1\n\n1041 = 1/4\n",
        "1025   1,0\n1041   0,25\n",
        '"1025","1"\n"1041","0,25"\n',
        "# ramp\n1025, 1  # full speed\n// 1030, 9\n1041, 25%\n",
        "2027 recut;;\n;;\nBild;Tempo;\n1.025;1;\n1.041;0,25;\n",
        '"1,025",1\n"1,041",0.25\n',
        ",1025,1\n,1041,0.25\n",
        "Frame,Speed (%),Note\n1025,100,ramp starts\n1041,25,\n",
        "frame speed (%)\n1025 100\n1041 25\n",
        "Ramp to 25%\n1025 1\n1041 0.25\n",
        "Source frame lookup\n1025 1\n1041 0.25\n",
        "speed,frame\n0.25,1041\nspeed,frame\n1,1025\n",
        ",frame,value\n0,1025,1\n1,1041,0.25\n",
        "Caméra A\n1025,1\n1041,0.25\n".encode("cp1252"),
    ],
)
def test_files_are_read_as_people_save_them(read, content):
    assert read(content) == RAMP


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1025,1\n1041,0,25\n", "line 2 has 3 numbers"),
        ("1;1\n2;1,125\n", "line 2: 1,125 could be"),
        ("1.025;1\n1.041;2\n", "line 1: 1.025 could be"),
        ("1;0,5\n2;0.5\n3;1.125\n", "line 3: 1.125 could be"),
        ("1025,oops\n1041,0.25\n", "line 1"),
        ("frame,speed\n1025,1\n1041,NaN\n", "line 3"),
        ("1025,1\n1O41,0.25\n", "line 2"),
        ("1025,1\n\n1025,2\n", "line 3 gives frame 1025 a second value"),
        ("1\n0.5\n", "no row holds a frame and a value"),
        ("", "no row"),
        ("1,1\n".encode("utf-16"), "UTF-8"),
        pytest.param("1," * 600, "line 1 is over", id="long line"),
        pytest.param("\n" * (9 << 20), "8 MB", id="large file"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_name_and_line(read, content, message):
    with pytest.raises(SettingsError, match=rf"\.csv: .*{message}"):
        read(content)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*'019.,;:%/e-#" \t\n', "1,025", "\n1 2\n", "frame", "speed"])).map("".join))
def test_any_text_is_a_curve_or_a_settings_error(read, text):
    for reader in (read, parse_curve):
        with suppress(SettingsError):
            reader(text)
