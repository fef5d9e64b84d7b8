"""Reading and writing footage. PyAV, OpenImageIO and OpenColorIO are each loaded only when they are needed."""

import logging
import os
from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path

from v3_plugin.errors import MediaError, SettingsError
from v3_plugin.media.footage import Footage
from v3_plugin.media.formats import DEFAULT_CODECS, EXR, MOVIE_SUFFIXES, STILL_FORMATS, WRITTEN_STILLS
from v3_plugin.media.output import Job, Output
from v3_plugin.media.sequences import find_sequence, pattern_of
from v3_plugin.media.spaces import Space
from v3_plugin.settings import CODECS
from v3_plugin.staging import reporting
from v3_plugin.timing import NO_FRAMES, FrameList
from v3_plugin.view import check_size

__all__ = ["Footage", "Output", "open_footage", "open_output"]


def open_footage(
    path: str | os.PathLike[str],
    *,
    frames: tuple[int, int] | None = None,
    bad: FrameList = NO_FRAMES,
    rate: Fraction | None = None,
    space: str | None = None,
    matrix: str | None = None,
    levels: str | None = None,
) -> Footage:
    """Open a movie, a still, or a sequence given as a pattern, one frame's name or a folder.

    `frames` is the Input Range, both ends included. Nothing outside it is read or required, nor are the `bad` frames.
    `rate` replaces that in a sequence's headers. `space`, `matrix` and `levels` are Input Space, Matrix and Levels.
    """
    chosen = _space_named(space)
    footage = _opened(_named(path, "input"), frames, bad, rate, matrix, levels)
    if chosen:
        footage.set_colour(chosen)
    return footage


def _opened(
    path: Path,
    frames: tuple[int, int] | None,
    bad: FrameList,
    rate: Fraction | None,
    matrix: str | None,
    levels: str | None,
) -> Footage:
    if frames is not None and frames[0] > frames[1]:
        raise SettingsError(f"Input Range is {frames[0]}-{frames[1]}; give the earlier frame first.")
    with reporting(f"{path} cannot be opened", "check its name and permissions"):
        if _is_stills(path):
            if matrix or levels:
                raise SettingsError(f"{path} is not a YUV movie; leave out Input Matrix and Input Levels.")
            from v3_plugin.media.still_reader import Stills

            return Stills(*find_sequence(path), frames, bad, rate)
        if not path.is_file():
            raise MediaError(f"There is no file or folder {path}; check the name.")
    if path.suffix.lower() not in MOVIE_SUFFIXES:
        raise MediaError(f"{path} is not a kind of file that V3 reads: {' '.join([*STILL_FORMATS, *MOVIE_SUFFIXES])}.")
    if rate:
        raise SettingsError(f"{path} has its own rate; leave out Input Rate, and change it with --fps.")
    from v3_plugin.media.movie_reader import Movie

    return Movie(path, frames, bad, matrix, levels)


def open_output(
    path: str | os.PathLike[str],
    footage: Footage,
    *,
    size: tuple[int, int],
    frames: range,
    source_time: Callable[[float], float],
    codec: str | None = None,
    rate: Fraction | None = None,
    panels: int = 1,
    sound: str = "varispeed",
    space: str | None = None,
    layers: Sequence[str] = (),
    other_sources: Sequence[str | os.PathLike[str]] = (),
) -> Output:
    """Check that `frames` can be written to a movie, pattern, folder or still, and return the context that does it.

    `size` is the display size. `source_time` is the time map at any real output frame; sound follows it up to
    `frames.stop`, so it should run on through the last source frame and not stop at that frame's start.
    `rate` replaces the source's. With several `panels`, `size` holds that many views of the main picture side by side.
    `space` is the Output Space. `layers` names the channels that follow the source's in each picture, for an EXR.
    `other_sources` is footage that the job also reads, and which is as safe from being overwritten as the source.
    Guesses, and anything that the output cannot hold, are logged as warnings.
    """
    check_size(*size, "The output")
    if not frames:
        raise SettingsError("There are no frames to write; give a range with at least one.")
    if codec is not None and codec not in CODECS:
        raise SettingsError(f"There is no codec {codec!r}; choose from {', '.join(CODECS)}.")
    protected = [file for source in other_sources for file in _files_of(Path(source))]
    job = Job(footage, size, frames, source_time, rate, panels, sound, _space_named(space), tuple(layers), protected)
    spelt_as_folder = os.fspath(path).endswith(("/", os.sep))
    path = _named(path, "output")
    output: Output
    with reporting(f"{path} cannot be written", "choose a folder that you can write to"):
        suffix = path.suffix.lower()
        folder = spelt_as_folder or path.is_dir() or not (suffix or pattern_of(path).padding)
        if layers and STILL_FORMATS.get(footage.naming.extension if folder else suffix) is not EXR:
            raise SettingsError(f"{path} cannot hold vectors or confidence; write EXR, named like out.####.exr.")
        if not folder and suffix in DEFAULT_CODECS:
            from v3_plugin.media.movie_writer import MovieOutput

            output = MovieOutput(path, job, codec or DEFAULT_CODECS[suffix])
        elif not folder and suffix not in WRITTEN_STILLS:
            known = " ".join([*DEFAULT_CODECS, *WRITTEN_STILLS])
            raise MediaError(f"V3 cannot write {path}; end the name with one of {known}, or with / for a folder.")
        elif codec:
            raise SettingsError(f"{path} is not a movie, so it takes no codec; leave that out, or name a movie.")
        else:
            from v3_plugin.media.still_writer import StillOutput

            output = StillOutput(footage.naming._replace(folder=path) if folder else pattern_of(path), job)
    for note in (*footage.notes, *output.notes):
        logging.getLogger(__name__).warning(note)
    return output


def _files_of(path: Path) -> list[Path]:
    with reporting(f"{path} cannot be opened", "check its name and permissions"):
        if not _is_stills(path):
            return [path]
        pattern, present = find_sequence(path)
    return [pattern.path(frame) for frame in present]


def _is_stills(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in STILL_FORMATS


def _space_named(name: str | None) -> Space | None:
    if not name:
        return None
    from v3_plugin.media.colour import named

    return named(name)


def _named(path: str | os.PathLike[str], what: str) -> Path:
    # An unset shell variable would otherwise stand for the working folder.
    if not os.fspath(path):
        raise SettingsError(f"The {what} has an empty name; give a file or folder, or . for the working folder.")
    return Path(path)
