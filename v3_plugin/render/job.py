"""Files in, files out. Reading and analysis run ahead of the sampling, and writing runs behind it."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from v3_plugin.field.model import Model
from v3_plugin.media import Footage, Output, open_footage, open_output
from v3_plugin.render.compare import Comparison
from v3_plugin.render.layers import layer_names
from v3_plugin.render.opening import chosen_model, shot_for
from v3_plugin.render.renderer import Renderer
from v3_plugin.render.resume import Receipts, fingerprint
from v3_plugin.settings import Settings
from v3_plugin.source import Picture

Progress = Callable[[int, int], None]
"""Told how many frames are done, and of how many."""

_BUFFERS = 3
"""One being sampled, one being written, and one to even out their speeds."""
_SOURCE_FRAMES_AHEAD = 2
_OUTPUT_FRAMES_AHEAD = 32
"""Bounds the look-ahead in a freeze, where source time never advances."""


@dataclass(frozen=True)
class Rendered:
    """What a job wrote."""

    frames: range
    size: tuple[int, int]
    device: str
    kept: int
    """How many of the frames an earlier run had finished."""


@dataclass(frozen=True)
class OpenJob:
    """A job that has passed every check that needs no rendering."""

    footage: Footage
    model: Model
    renderer: Renderer
    output: Output
    frames: range
    size: tuple[int, int]


def open_source(source: str | PathLike[str], settings: Settings) -> Footage:
    return open_footage(
        source,
        frames=settings.input_range,
        bad=settings.bad_frames,
        rate=settings.input_fps,
        space=settings.input_space,
        matrix=settings.input_matrix,
        levels=settings.input_levels,
    )


@contextmanager
def open_job(source: str | PathLike[str], destination: str | PathLike[str], settings: Settings) -> Iterator[OpenJob]:
    with ExitStack() as stack:
        footage = stack.enter_context(open_source(source, settings))
        time_map = settings.time_map(footage.first, footage.last, footage.rate)
        width, height = settings.output_size(footage.layout.frame)
        panels = 2 if settings.compare else 1
        frames, size = settings.output_frames(time_map), (width * panels, height)
        model = chosen_model(settings)
        shot = stack.enter_context(shot_for(footage, settings, model))
        output = stack.enter_context(
            open_output(
                destination,
                footage,
                size=size,
                frames=frames,
                source_time=lambda frame: float(time_map.unheld_time(frame)),
                codec=settings.codec,
                rate=settings.fps or settings.input_fps,
                panels=panels,
                sound=settings.sound,
                space=settings.output_space,
                layers=layer_names(settings),
                other_sources=[path for path in (settings.matte, settings.vectors) if path],
            )
        )
        renderer = (
            Comparison(settings, time_map, shot)
            if settings.compare
            else Renderer(settings, time_map, shot, output.window)
        )
        if any(renderer.misses_source(frame) for frame in (frames[0], frames[-1])):
            logging.getLogger(__name__).warning(
                "Zoom takes the view off the source, so frames are empty; Center is in fractions, such as 0.5,0.5."
            )
        yield OpenJob(footage, model, renderer, output, frames, size)


def render_files(
    source: str | PathLike[str],
    destination: str | PathLike[str],
    settings: Settings,
    progress: Progress = lambda done, total: None,
) -> Rendered:
    """Render a movie or sequence into another. However this ends, no partial file has a final name."""
    with open_job(source, destination, settings) as job:
        kept = 0
        if job.output.pattern:
            kept = _write_sequence(job, job.output.pattern.path, progress)
        else:
            write_frames(job.renderer, job.frames, job.output.write, progress)
        return Rendered(job.frames, job.size, job.renderer.shot.device, kept)


def _write_sequence(job: OpenJob, file_of: Callable[[int], Path], progress: Progress) -> int:
    """Write the frames that are not finished yet, and return how many were."""
    settings = job.renderer.settings
    identity = fingerprint(job.footage, settings, job.model, job.renderer.shot.device)
    if settings.input_space or settings.output_space:
        from v3_plugin.media.colour import config_identity

        identity += config_identity()
    receipts = Receipts(file_of, identity)

    def write(frame: int, picture: Picture) -> None:
        job.output.write(frame, picture)
        receipts.add(frame)

    wanted = [frame for frame in job.frames if settings.resume is False or not receipts.has(frame)]
    write_frames(job.renderer, wanted, write, progress)
    if not settings.resume:
        receipts.discard(job.frames)
    return len(job.frames) - len(wanted)


def write_frames(
    renderer: Renderer, frames: Sequence[int], write: Callable[[int, Picture], None], progress: Progress
) -> None:
    """Call `write` for each frame, in order, on one other thread, which has stopped by the time this ends."""
    writing: deque[tuple[Future[None], Picture]] = deque()
    failed = False

    def write_unless_failed(frame: int, picture: Picture) -> None:
        # Frames already queued must not reach a file that an earlier one has left broken.
        nonlocal failed
        if not failed:
            failed = True
            write(frame, picture)
            failed = False

    def free_buffer() -> Picture:
        written, picture = writing.popleft()
        written.result()
        return picture

    progress(0, len(frames))
    with ThreadPoolExecutor(1, "v3-write") as writer:
        for done, frame in enumerate(_prefetching(renderer, frames), 1):
            picture = renderer.picture(frame, free_buffer() if len(writing) == _BUFFERS else None)
            writing.append((writer.submit(write_unless_failed, frame, picture), picture))
            progress(done, len(frames))
        while writing:
            free_buffer()


def _prefetching(renderer: Renderer, frames: Sequence[int]) -> Iterator[int]:
    """Yield each frame once it, the next, and others near it in source time have been prefetched."""
    time = renderer.time_map.source_time
    ahead = 0
    for place, frame in enumerate(frames):
        while ahead < min(len(frames), place + _OUTPUT_FRAMES_AHEAD) and (
            ahead <= place + 1 or abs(float(time(frames[ahead]) - time(frame))) <= _SOURCE_FRAMES_AHEAD
        ):
            renderer.prefetch(frames[ahead])
            ahead += 1
        yield frame
