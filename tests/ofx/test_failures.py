"""A failure is always visible and never takes the host down."""

import os
import select
import shutil
import signal
import stat
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ofx.plates import moving
from ofx.stand_in import FAILED, OK

from v3_plugin import Shot
from v3_plugin.engine import protocol
from v3_plugin.engine.client import default_executable

PLATE = moving(6)
ENDLESS = {"shutter": 100, "zoom": {1: 0.001, 9: 0.01}, "sizing": "Size", "size_width": 1000, "size_height": 1000}
"""A picture that is under way for as long as a test needs, and reads every frame of the plate."""
PLAIN = {"shutter": 0, "zoom": 1, "sizing": "Scale"}


def half_speed(host):
    host.load(PLATE, 1)
    host.set(speed=0.5, encoding="linear")
    return host


def assert_right(host):
    rendered = host.render(6)
    assert (rendered.status, rendered.complaint) == (OK, "")
    assert_array_equal(rendered.pixels, Shot.from_arrays(PLATE, 1, True).sample(3.5))


def assert_shown(host, rendered, text):
    assert rendered.is_striped
    assert rendered.status == (FAILED if host.mode == "nuke" else OK)
    assert text in rendered.complaint
    assert text in host.log


def start_endless_render(host):
    host.set(**ENDLESS)
    host.do("announce_after", len(PLATE))
    host.start_render(6)
    host.listen("waiting")


def wait_for_exit(handle):
    ended = select.select([handle], [], [], 60)[0]
    os.close(handle)
    assert ended


def test_of_four_hosts_the_one_whose_engine_is_killed_gets_an_error_and_then_the_right_frame(start_host):
    with ExitStack() as stack:
        hosts = [half_speed(stack.enter_context(start_host(mode))) for mode in ("nuke", "nuke", "resolve", "fusion")]
        for host in hosts:
            host.start_render(6)
        assert all(host.finish_render().status == OK for host in hosts)
        engines = [host.engines for host in hosts]
        assert len({pid for (pid,) in engines}) == 4

        victim, *others = hosts
        start_endless_render(victim)
        for host in others:
            host.start_render(4)
        os.kill(engines[0][0], signal.SIGKILL)
        assert_shown(victim, victim.finish_render(), "engine stopped (signal 9)")
        for host in others:
            assert_array_equal(host.finish_render().pixels, Shot.from_arrays(PLATE, 1, True).sample(2.5))
        victim.set(**PLAIN)
        assert_right(victim)
        assert [host.engines == before for host, before in zip(hosts, engines, strict=True)] == [False, *[True] * 3]


def test_an_abort_returns_quietly_and_frees_the_same_engine_for_the_next_frame(nuke):
    assert_right(half_speed(nuke))
    engines = nuke.engines
    nuke.set(**ENDLESS)
    nuke.do("abort_after", len(PLATE))
    aborted = nuke.render(6)
    assert (aborted.said("aborted"), aborted.status, aborted.complaint) == ([[]], OK, "")
    nuke.set(**PLAIN)
    assert_right(nuke)
    assert nuke.engines == engines


def test_a_killed_host_leaves_nothing_behind(start_host, tmp_path):
    host = half_speed(start_host("nuke", TMPDIR=tmp_path, XDG_RUNTIME_DIR=tmp_path))
    with host.process:
        start_endless_render(host)
        (engine,) = host.engines
        shared = [line for line in Path(f"/proc/{engine}/maps").read_text().splitlines() if " rw-s " in line]
        handle = os.pidfd_open(engine)
        host.process.kill()
    wait_for_exit(handle)
    assert shared and all("/memfd:" in line for line in shared)
    assert not list(tmp_path.iterdir())


def test_under_umask_000_the_link_and_memory_are_the_users_alone_and_nothing_else_is_inherited(start_host, tmp_path):
    with (tmp_path / "licence").open("w") as file, start_host("resolve", inherited=[file.fileno()]) as host:
        assert not half_speed(host).engines  # Starting a process while a node is made crashes Nuke.
        assert_right(host)
        (engine,) = host.engines
        held = {path: str(path.readlink()) for path in Path(f"/proc/{engine}/fd").iterdir()}
        private = [path for path, name in held.items() if name.startswith(("socket:", "/memfd:"))]
        assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o600, 0o600]
        assert file.name not in held.values()
        inode = str(Path(f"/proc/{engine}/fd/0").stat().st_ino)
        (socket,) = (line.split() for line in Path("/proc/net/unix").read_text().splitlines() if inode in line.split())
        assert socket[-1] == inode  # A socket that others could connect to has its name here.
        handle = os.pidfd_open(engine)
    wait_for_exit(handle)


def test_many_nodes_render_at_once_through_one_engine_and_survive_a_purge(start_host):
    with start_host("nuke", V3_MEMORY="1M", V3_THREADS="1") as host:
        plates = [moving(6, seed=seed) for seed in range(8)]
        for index, plate in enumerate(plates):
            if index:
                host.do("node")
            host.load(plate, 1)
            host.set(speed=0.5)
        for _ in range(2):
            for rendered, plate in zip(host.render_all(6), plates, strict=True):
                assert_array_equal(rendered.pixels, Shot.from_arrays(plate, 1, True).sample(3.5))
            host.do("purge")
        assert len(host.engines) == 1


def test_the_bundle_names_its_engine_and_works_read_only(start_host, bundle, tmp_path):
    copy = Path(shutil.copytree(bundle, tmp_path / "été 镜头" / bundle.name))
    with start_host("nuke", copy, V3_ENGINE="") as host:
        assert_shown(host, half_speed(host).render(6), "run `v3 install ofx`")
        engine = tmp_path / "кадр 50%s"
        engine.symlink_to(default_executable())
        (copy / "Contents/Resources").mkdir()
        (copy / "Contents/Resources/engine.txt").write_bytes(f"{engine}\r\n".encode())
        contents = sorted(copy.rglob("*"))
        for path in contents:
            path.chmod(0o555)
        assert_right(host)
        assert sorted(copy.rglob("*")) == contents


@pytest.mark.parametrize("mode", ["nuke", "resolve", "fusion"])
def test_a_missing_engine_shows_on_every_frame_and_is_told_once(start_host, mode):
    with start_host(mode, V3_ENGINE="/no/such %s engine") as host:
        assert_shown(host, half_speed(host).render(6), "/no/such %s engine, does not start")
        again = host.render(1)
        assert (again.is_striped, again.complaint) == (True, "")
        assert "does not start" in host.edit("show_status")


def test_a_failure_is_not_told_again_after_each_real_frame_but_is_after_an_edit(nuke):
    half_speed(nuke).set(use_motion=1)
    assert [bool(nuke.render(frame).complaint) for frame in range(2, 7)] == [True, False, False, False, False]
    nuke.edit("use_motion")
    assert_shown(nuke, nuke.render(6), "untick Use Motion Clip")


def test_a_frame_whose_plan_was_lost_in_a_crash_fails_and_fetches_nothing_undeclared(start_host, tmp_path):
    engine = tmp_path / "engine"
    engine.write_text(f'#!/bin/sh\n[ -e "$0.ran" ] && exec "{default_executable()}"\n: > "$0.ran"\nexit 3\n')
    engine.chmod(0o700)
    with start_host("resolve", V3_ENGINE=engine) as host:
        assert_shown(host, half_speed(host).render(6), "engine stopped (status 3)")
        assert_right(host)


def header(version=protocol.VERSION, lane=0, size=0):
    return protocol.HEADER.pack(protocol.MAGIC, version, lane, size)


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (b"", "engine stopped (status 3)"),
        (b"Welcome to this machine!", "its header is not V3's"),
        (header(version=99), "its engine 99"),
        (header(size=2**31), "too large"),
        (header(lane=protocol.MAX_LANES), "too large"),
        (header(size=7) + b"n\xff\xff\xff\xff\xffx", "cut short"),
        (protocol.encode(0, {"kind": "done", "shape": (32, 48, 4)}), "missing or short"),
        (protocol.encode(0, {"kind": "done", "memory_size": 10**6, "memory_name": ""}), "missing or short"),
        (protocol.encode(0, {"kind": "done", "shape": (1, 1, 4)}), "wrong size"),
        (b"".join(protocol.encode(lane, {"kind": "pixels"}) for lane in range(4)), "cannot be answered"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_engine_that_talks_nonsense_cannot_harm_the_host(start_host, tmp_path, reply, text):
    engine = tmp_path / "engine"
    talk = f"while os.read(0, 65536): os.write(0, {reply!r})" if reply else "os._exit(3)"
    engine.write_text(f"#!{sys.executable} -S\nimport os\n{talk}\n")
    engine.chmod(0o700)
    with start_host("resolve", V3_ENGINE=engine) as host:
        assert_shown(host, half_speed(host).render(6), text)


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ({"use_input_range": 1, "input_range_first": 5, "input_range_last": 2}, "Input Range is 5-2"),
        ({"timing": "Input Speed", "input_speed": {1: 1, 3: -1}}, "Input Speed"),
        ({"speed": {1: float("nan"), 2: 1}}, "Output Speed is not a number at frame 1"),
        ({"zoom": 0}, "Zoom is 0"),
        ({"model": "/no/such.safetensors"}, "cannot be read as V3 weights"),
        ({"use_motion": 1}, "untick Use Motion Clip"),
        ({"format_width": 10}, "give both"),
        ({"format_width": 32000, "format_height": 32000}, "V3 takes 1 to"),
        ({"use_first_output_frame": 1, "first_output_frame": -(10**6)}, "more than 200,000 frames"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_setting_that_cannot_be_used_is_named(host, values, text):
    half_speed(host).set(**values)
    assert_shown(host, host.render(6), text)


def test_a_missing_frame_is_an_error_in_nuke_and_never_black(nuke):
    nuke.load(PLATE[:3], 1)
    nuke.load(PLATE[4:], 5)
    nuke.do("range", 1, 6)
    nuke.set(speed=0.5)
    assert_shown(nuke, nuke.render(4), "no picture of Source at frame 4")


def test_images_that_are_not_float_are_refused(host):
    half_speed(host).do("depth", "OfxBitDepthByte")
    assert_shown(host, host.render(6), "V3 takes float RGBA")


@pytest.mark.parametrize("mode", ["resolve", "fusion"])
def test_a_host_that_keeps_the_size_does_not_get_a_corner_of_the_picture(node_in, mode):
    host = half_speed(node_in(mode))
    host.set(scale=2)
    assert_shown(host, host.render(6), "keeps the output at the source's size")


def test_nan_in_the_source_passes_through_as_it_does_in_the_core(host):
    plate = PLATE.copy()
    plate[2, 5, 5] = np.nan
    host.load(plate, 1)
    host.set(speed=0.5)
    for frame in (5, 6):
        assert_array_equal(host.render(frame).pixels, Shot.from_arrays(plate, 1, True).sample(0.5 + frame / 2))
