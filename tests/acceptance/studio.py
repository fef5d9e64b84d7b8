"""What a user has to hand: the command, and other programs to make its input and to look at its output."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from known_files import Files

from v3_plugin.cli.main import main

FILM = Fraction(24000, 1001)
files = Files()
_DIES_WRITING = """
import itertools, os, sys
from v3_plugin.cli.main import main
from v3_plugin.media import movie_writer, still_writer
save, write, count = still_writer.save, movie_writer.MovieOutput.write, itertools.count(1)
def dying(path, *rest):
    save(path, *rest)
    if next(count) == int(sys.argv[1]):
        os.truncate(path, path.stat().st_size // 2)
        os._exit(9)
still_writer.save = dying
movie_writer.MovieOutput.write = lambda *given: os._exit(9) if next(count) == int(sys.argv[1]) else write(*given)
main(sys.argv[2:])
"""


def v3(*words):
    assert main([str(word) for word in words]) == 0


def render(*words):
    v3("render", *words)


def refusal(capsys, *words):
    """The one line that a failed command prints."""
    capsys.readouterr()
    assert main([str(word) for word in words]) != 0
    (line,) = capsys.readouterr().err.splitlines()
    return line


def killed_writing(count, *words):
    """Run the command in a process that dies, with no chance to clean up, partway through its `count`th frame."""
    assert subprocess.run([sys.executable, "-c", _DIES_WRITING, str(count), *words]).returncode == 9


def plate(pictures, folder="in", first=1001, suffix="exr", **options):
    for frame, picture in enumerate(pictures, first):
        files.still(Path(folder, f"a.{frame}.{suffix}"), np.ascontiguousarray(picture), **options)
    return folder


def numbers(folder):
    return sorted(int(path.name.split(".")[-2]) for path in Path(folder).glob("[!.]*"))


def stored(folder, frame):
    (path,) = Path(folder).glob(f"*.{frame:04}.*")
    return files.stored(path)


def pixels(folder, frame):
    return stored(folder, frame)[1]


def pictures(folder):
    return [pixels(folder, frame) for frame in numbers(folder)]


def time_shown(folder, frame):
    return float(stored(folder, frame)[0]["v3:sourceTime"])


def same(some, others):
    return len(some) == len(others) and all(map(np.array_equal, some, others))


def lumas(movie):
    return [files.planes(frame)[0].astype(int) for frame in files.frames(movie)]


def moved(picture, x, y=0.0):
    """The picture, moved right and down by any amount. It wraps round."""
    shift = np.float32([[1, 0, x], [0, 1, y]])
    warped = cv2.warpAffine(picture, shift, picture.shape[1::-1], None, cv2.INTER_LANCZOS4, cv2.BORDER_WRAP)
    return warped.reshape(picture.shape)


def slopes(picture):
    plane = np.ascontiguousarray(picture[..., 1], np.float32)
    return cv2.magnitude(*(cv2.Sobel(plane, cv2.CV_32F, *order) for order in ((1, 0), (0, 1))))
