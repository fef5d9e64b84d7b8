"""What all requests share: the cache, the memory budget and the cores."""

import math
import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from v3_plugin.engine.conversation import Conversation, Fields, Lane
from v3_plugin.errors import SettingsError
from v3_plugin.field.model import Model, load_model
from v3_plugin.render import Renderer
from v3_plugin.render.layers import layer_names
from v3_plugin.shot.cache import Cache
from v3_plugin.source import Picture
from v3_plugin.timing import Number
from v3_plugin.view import check_size

_ABORT_POLL_SECONDS = 0.02


def own_model(path: str | None) -> Model | None:
    """A node's own weights, read again whenever the file changes."""
    if not path:
        return None
    with suppress(OSError):
        status = Path(path).stat()
        return _loaded(path, (status.st_mtime_ns, status.st_size))
    return load_model(path)  # Says what is wrong with the file.


@lru_cache(4)
def _loaded(path: str, _: Hashable) -> Model:
    return load_model(path)


class Workshop:
    def __init__(self, budget: int, lanes: Sequence[Lane]) -> None:
        self.budget, self.cache = budget, Cache(budget)
        self.frames: WeakValueDictionary[Hashable, Picture] = WeakValueDictionary()
        """Hosts' frames by content, for as long as the cache or a request holds them."""
        self.frames_received = 0
        self._lanes, self._cores = lanes, threading.Lock()

    def check_room(self, size: int) -> None:
        if size > self.budget:
            raise SettingsError(
                f"This picture needs at least {math.ceil(size / 2**20)}M, and V3 may use {self.budget // 2**20}M; "
                "raise V3_MEMORY and start the host again, or use a smaller size or a shorter shutter."
            )

    def shared(self, conversation: Conversation, shape: tuple[int, int, int]) -> Picture:
        """A picture in the conversation's shared memory, which the cache makes room for."""
        self.check_room(size := 4 * math.prod(shape))
        picture = np.ndarray(shape, np.float32, conversation.shared(size))
        self.cache.budget = max(self.budget - sum(len(lane.memory or ()) for lane in self._lanes), 0)
        return picture

    @contextmanager
    def turn(self, conversation: Conversation) -> Iterator[None]:
        """One picture at a time: each uses every thread, and the working memory of several would add up."""
        while not self._cores.acquire(timeout=_ABORT_POLL_SECONDS):
            conversation.check_wanted()
        try:
            yield
        finally:
            self._cores.release()

    def draw(
        self, conversation: Conversation, renderer: Renderer, frame: Number, gains: Sequence[tuple[int, float]] = ()
    ) -> Fields:
        """Make an output frame in shared memory. Call it in one's `turn`.

        With `gains`, the result has only those channels of the picture and its added layers, so multiplied.
        """
        shot, (width, height) = renderer.shot, renderer.window[2:]
        conversation.on_abort(shot.abort)
        check_size(width, height, "The output")
        channels = len(gains) or len(shot.layout.roles) + len(layer_names(renderer.settings))
        out = self.shared(conversation, (height, width, channels))
        picture = renderer.picture(frame, None if gains else out)
        for place, (channel, gain) in enumerate(gains):
            out[..., place] = picture[..., channel] * gain
        return {"shape": out.shape, "device": shot.device}
