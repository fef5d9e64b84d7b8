"""Memory that only the stand-in's own calls can reach."""

import threading
import weakref
from collections import Counter

import numpy as np
import torch

GUARD, POISON = 256, 0xFF  # Every float that is all 0xFF is NaN.


class Block:
    """One allocation, as the tensor that owns it."""

    def __init__(self, size):
        self._whole = np.full(size + 2 * GUARD, POISON, np.uint8)
        self.bytes = self._whole[GUARD:-GUARD]

    def data_ptr(self):
        return self.bytes.ctypes.data

    def check_guards(self):
        assert (self._whole[:GUARD] == POISON).all() and (self._whole[-GUARD:] == POISON).all(), "a write went astray"


class Card:
    def __init__(self):
        self.limit = 2**30
        self.traffic = Counter()
        """Bytes copied `up` and `down`, and how often memory was `refused` or `released`."""
        self._blocks, self._lock = weakref.WeakKeyDictionary(), threading.RLock()

    @property
    def used(self):
        with self._lock:
            return sum(size for _, size in self._blocks.values())

    def allocate(self, size):
        with self._lock:
            if self.used + size > self.limit:
                self.traffic["refused"] += 1
                raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {size} bytes.")
            return self.hold(block := Block(size), block.data_ptr(), size)

    def hold(self, owner, address, size):
        """Count memory as the card's for as long as `owner` lives."""
        with self._lock:
            self._blocks[owner] = address, size
        return owner

    def owner_of(self, address):
        with self._lock:
            for owner, (start, size) in list(self._blocks.items()):
                if start <= address <= start + size:
                    return owner
        raise AssertionError("a kernel was given host memory, or an array that has been freed")
