"""Shots from files."""

import os
import weakref
from collections.abc import Callable

from v3_plugin.shot.shot import Shot

_inherited: list[object] = []


def _close(close: Callable[[], None], opener: int) -> None:
    if os.getpid() == opener:
        close()
    else:  # After a fork, freeing a decoder would wait for ever for threads that only the parent has.
        _inherited.append(close)


def open_shot(
    path: str | os.PathLike[str],
    *,
    quality: str = "standard",
    device: str = "auto",
    model: str | os.PathLike[str] | None = None,
    memory: int | None = None,
) -> Shot:
    """Open a movie, an image sequence (`plate.####.exr`) or a folder of frames. The options are those of `Shot`."""
    from v3_plugin.media import open_footage

    footage = open_footage(path)
    try:
        shot = Shot(footage, quality=quality, device=device, model=model, memory=memory)
    except BaseException:
        footage.close()
        raise
    shot.on_close = weakref.finalize(shot, _close, footage.close, os.getpid())
    return shot
