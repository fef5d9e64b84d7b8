"""Memory, imports and lifetimes, each tried in a process of its own."""

import subprocess
import sys

import pytest

PRELUDE = """
import sys, cv2, numpy as np, v3_plugin

class Pan:
    def __init__(self, length, width, height, channels):
        coarse = np.random.default_rng(0).random((height // 8, width // 8, channels), np.float32)
        self.length, self.picture = length, cv2.resize(coarse, (width, height))
    def __len__(self):
        return self.length
    def __getitem__(self, index):
        return np.roll(self.picture, 2 * index, 1)
"""
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")


def run(program):
    return subprocess.run(
        [sys.executable, "-c", PRELUDE + program], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def peak_bytes(program):
    return 1024 * int(run(program + "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"))


@needs_linux
def test_2000_frames_take_no_more_memory_than_200(monkeypatch):
    # One heap and one frame encoded at a time, or the peak would depend on which threads happen to overlap.
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "131072")
    program = """
from v3_plugin.view import View
shot = v3_plugin.Shot.from_arrays(Pan({0}, 128, 96, 3), device="cpu")
for frame in range({0}):
    shot.sample(frame + 0.5)
    if frame % 50 == 10:
        shot.picture(frame, View(128, 96, step_x=0.5, step_y=0.5))
"""
    assert peak_bytes(program.format(2000)) < 1.03 * peak_bytes(program.format(200))


@needs_linux
def test_4k_slowed_and_zoomed_fits_in_4_gb():
    program = """
shot = v3_plugin.Shot.from_arrays(Pan(40, 4096, 2160, 4), linear=True, device="cpu")
for frame in range(20):
    shot.sample(frame + 0.5, zoom=1.1 if frame in (16, 17) else 1)
shot.close()
"""
    assert peak_bytes(program) < 4e9


def test_a_plain_retime_loads_neither_torch_nor_any_file_library():
    program = """
v3_plugin.Shot.from_arrays(Pan(3, 64, 48, 3), device="cpu").sample(0.5, shutter=0.5)
print(*{"torch", "av", "OpenImageIO", "PySide6"} & set(sys.modules))
"""
    assert run(program).split() == []


@needs_linux
def test_a_forked_process_is_told_to_open_its_own_shot_and_can(tmp_path):
    program = f"""
import multiprocessing, v3_plugin.cli.main
for number in range(9):
    cv2.imwrite(f"{tmp_path}/{{number}}.png", (Pan(9, 64, 48, 3)[number] * 255).astype(np.uint8))
v3_plugin.cli.main.main(["render", "{tmp_path}", "{tmp_path}/shot.mp4"])
shot = v3_plugin.open_shot("{tmp_path}/shot.mp4", device="cpu")
expected = shot.sample(0.5)

def in_child():
    global shot
    try:
        shot.sample(0.5)
    except v3_plugin.V3Error as error:
        shot = v3_plugin.open_shot("{tmp_path}/shot.mp4", device="cpu")
        return str(error), np.array_equal(shot.sample(0.5), expected)

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(in_child).get(60))
"""
    assert "open it in each process that samples it.', True)" in run(program)


def test_a_thread_that_outlives_the_main_one_can_still_sample():
    program = """
import threading
shot = v3_plugin.Shot.from_arrays(Pan(3, 64, 48, 3), device="cpu")
threading.Thread(target=lambda: (threading.main_thread().join(), print(shot.sample(0.5).shape))).start()
"""
    assert run(program).strip() == "(48, 64, 3)"
