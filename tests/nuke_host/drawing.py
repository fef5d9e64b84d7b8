"""A node of the stand-in Nuke, drawn by the built plug-in in the stand-in OpenFX host."""

import functools

import numpy as np
from nuke_host.nuke_stand_in import RGBA

CLIPS = ("Source", "Motion", "Matte", "Vectors")


def shown_by(group, host, frame, bad=()):
    """Channels by name. The host is not given the `bad` frames."""
    source = group.input(0)
    frames = [number for number in range(source.firstFrame(), source.lastFrame() + 1) if number not in bad]
    group.nuke.draw = functools.cache(functools.partial(_draw, host, frames))
    return group.pixels(frame)


def _draw(host, frames, node, frame):
    host.do("node")
    for name, value in node.parameters().items():
        value = {n: value(n) for n in _instants(frames, frame)} if callable(value) else value
        host.set(**{name: node[name].value() if node[name].choices else _typed(value)})
    for index, clip in enumerate(CLIPS[: node.inputs()]):
        for number in frames:
            channels = node.input(index).pixels(number)
            host.load([np.dstack([channels[name] for name in RGBA])], number, clip, report=False)
    host.do("range", frames[0], frames[-1])
    picture = host.render(frame)
    assert picture.status == 0, picture.complaint
    return dict(zip(RGBA, np.moveaxis(picture.pixels, 2, 0), strict=True))


def _instants(frames, frame):
    """Those at which the engine may read a curve."""
    wholes = {*range(frames[0] - 1, frames[-1] + 2), *range(frame - 20, frame + 20)}
    return [whole + part for whole in sorted(wholes) for part in (*(step / 8 for step in range(8)), 1 - 2**-21)]


def _typed(value):
    return tuple(value) if isinstance(value, list) else int(value) if isinstance(value, bool) else value
