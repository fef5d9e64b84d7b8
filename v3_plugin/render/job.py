"""Files in, files out. Reading and analysis run ahead of the sampling, and writing runs behind it."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike

from v3_plugin.media import open_footage, open_output
from v3_plugin.render.renderer import Renderer
from v3_plugin.settings import Settings
from v3_plugin.shot import Shot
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


def render_files(
    source: str | PathLike[str],
    destination: str | PathLike[str],
    settings: Settings,
    progress: Progress = lambda done, total: None,
) -> Rendered:
    """Render a movie or sequence into another. However this ends, no partial file has a final name."""
    with ExitStack() as stack:
        footage = stack.enter_context(
            open_footage(source, frames=settings.input_range, bad=settings.bad_frames, rate=settings.input_fps)
        )
        time_map = settings.time_map(footage.first, footage.last, footage.rate)
        frames, size = settings.output_frames(time_map), settings.output_size(footage.layout.frame)
        shot = stack.enter_context(
            Shot(footage, quality=settings.quality, device=settings.device, model=settings.model)
        )
        output = stack.enter_context(
            open_output(
                destination,
                footage,
                size=size,
                frames=frames,
                source_time=lambda frame: float(time_map.unheld_time(frame)),
                codec=settings.codec,
                rate=settings.fps or settings.input_fps,
            )
        )
        renderer = Renderer(settings, time_map, shot, output.window)
        if any(renderer.misses_source(frame) for frame in (frames[0], frames[-1])):
            logging.getLogger(__name__).warning(
                "Zoom takes the view off the source, so frames are empty; Center is in fractions, such as 0.5,0.5."
            )
        write_frames(renderer, frames, output.write, progress)
        return Rendered(frames, size, shot.device)


def write_frames(renderer: Renderer, frames: range, write: Callable[[int, Picture], None], progress: Progress) -> None:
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


def _prefetching(renderer: Renderer, frames: range) -> Iterator[int]:
    """Yield each frame once it, the next, and others near it in source time have been prefetched."""
    time = renderer.time_map.source_time
    ahead = frames.start
    for frame in frames:
        while ahead < min(frames.stop, frame + _OUTPUT_FRAMES_AHEAD) and (
            ahead <= frame + 1 or abs(float(time(ahead) - time(frame))) <= _SOURCE_FRAMES_AHEAD
        ):
            renderer.prefetch(ahead)
            ahead += 1
        yield frame
