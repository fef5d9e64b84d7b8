"""Shots from files."""

import os
import weakref
from collections.abc import Callable
from contextlib import ExitStack

from v3_plugin.shot.companions import FileName, open_companions
from v3_plugin.shot.controls import DEFAULT_CONTROLS, Controls
from v3_plugin.shot.shot import Shot

_inherited: list[object] = []


def _close(close: Callable[[], None], opener: int) -> None:
    if os.getpid() == opener:
        close()
    else:  # After a fork, freeing a decoder would wait for ever for threads that only the parent has.
        _inherited.append(close)


def open_shot(
    path: FileName,
    *,
    quality: str = "standard",
    device: str = "auto",
    model: FileName | None = None,
    memory: int | None = None,
    controls: Controls = DEFAULT_CONTROLS,
    matte: FileName | None = None,
    matte_channel: str | None = None,
    vectors: FileName | None = None,
) -> Shot:
    """Open a movie, an image sequence (`plate.####.exr`) or a folder of frames.

    `matte`, `matte_channel` and `vectors` are the settings of those names. The other options are those of `Shot`.
    """
    from v3_plugin.media import open_footage

    with ExitStack() as stack:
        footage = stack.enter_context(open_footage(path))
        beside = open_companions(stack, footage, matte, matte_channel, vectors)._asdict()
        shot = Shot(footage, quality=quality, device=device, model=model, memory=memory, controls=controls, **beside)
        shot.on_close = weakref.finalize(shot, _close, stack.pop_all().close, os.getpid())
    return shot
