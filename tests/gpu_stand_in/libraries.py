"""CuPy and `torch.cuda`, as far as V3 calls them, with the checks that the real ones make."""

import ctypes
import hashlib
import subprocess
import tempfile
import threading
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from gpu_stand_in.card import Block
from v3_plugin.kernels.arguments import all_kernels

NUMBER = 1
"""Not the GPU that a new thread starts with."""


class Current(threading.local):
    number = 0


class Using:
    def __init__(self, current, number):
        self._current, self._number = current, number

    def __enter__(self):
        self._before, self._current.number = self._current.number, self._number

    def __exit__(self, *_):
        self._current.number = self._before


class Stream(nullcontext):
    """Except on the kernels' own stream, copies happen only when it is waited for."""

    def __init__(self, non_blocking=False):
        super().__init__()
        self.copies, self.awaited = [], None

    def record(self):
        return self

    def wait_event(self, event):
        self.awaited = event

    def synchronize(self):
        assert self.awaited is Stream.null, "a copy could overwrite memory that queued kernels still use"
        while self.copies:
            np.copyto(*self.copies.pop(), "no")


Stream.null = Stream()


class Array:
    __cuda_array_interface__ = property()

    def __init__(self, card, values, owner):
        self._card, self._values, self._owner = card, values, owner
        self.shape, self.dtype, self.nbytes, self.ndim = values.shape, values.dtype, values.nbytes, values.ndim
        self.data = SimpleNamespace(ptr=values.ctypes.data)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __len__(self):
        return len(self._values)

    def __getitem__(self, key):
        return Array(self._card, self._values[key], self._owner)

    def __setitem__(self, key, other):
        self._values[key] = other._values

    def reshape(self, *shape):
        return Array(self._card, self._values.reshape(*shape), self._owner)

    def fill(self, value):
        self._values.fill(value)

    def set(self, array, stream):
        assert isinstance(array, np.ndarray) and array.shape == self.shape
        self._card.traffic["up"] += self.nbytes
        if stream is Stream.null:
            np.copyto(self._values, array, "no")
        else:
            stream.copies.append((self._values, array))

    def get(self, out):
        assert isinstance(out, np.ndarray) and out.shape == self.shape and out.flags.c_contiguous
        self._card.traffic["down"] += self.nbytes
        np.copyto(out, self._values, "no")

    def __dlpack__(self, **options):
        """torch's tensor keeps the memory counted, as on a GPU."""
        return np.asarray(SimpleNamespace(__array_interface__=self._values.__array_interface__, of=self)).__dlpack__(
            **options
        )

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()


def pointers(value):
    if isinstance(value, ctypes.Structure):
        for name, kind in value._fields_:
            part = getattr(value, name)
            yield from [part] if kind is ctypes.c_void_p else pointers(part)
    elif isinstance(value, ctypes.Array):
        for part in value:
            yield from [part] if value._type_ is ctypes.c_void_p else pointers(part)


def compiled(code, options, folder):
    source = "\n".join([Path(__file__).with_name("prelude.h").read_text(), code, "V3_KERNELS(STAND_IN_ENTRY)"])
    library = folder / f"{hashlib.sha256(source.encode()).hexdigest()[:16]}.so"
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=folder) as work:
            command = ["c++", *options, "-O1", "-w", "-shared", "-fPIC", "-xc++", "-", "-o", f"{work}/whole"]
            subprocess.run(command, input=source, text=True, check=True)
            Path(work, "whole").replace(library)
    return ctypes.CDLL(str(library))


def cupy_on(card, folder):
    """`folder` keeps the compiled kernels."""
    current, structs = Current(), all_kernels()

    class RawModule:
        def __init__(self, code, options):
            self._arguments = code, options, folder

        def compile(self):
            self._library = compiled(*self._arguments)

        def get_function(self, name):
            def launch(grid, block, arguments):
                packed, columns, rows = arguments
                assert current.number == NUMBER, "a kernel went to the thread's default GPU"
                assert grid[0] < 2**31 and grid[1] < 2**16 and block[0] * block[1] <= 1024
                assert packed.size == 1 and packed.nbytes <= 4096 - 8 and columns.dtype == rows.dtype == np.int32
                argument = structs[name.removeprefix("v3_")].from_buffer_copy(packed)
                owners = [card.owner_of(address) for address in pointers(argument) if address]
                self._library[f"launch_{name}"](ctypes.byref(argument), int(columns), int(rows), *grid, *block)
                for owner in owners:
                    if isinstance(owner, Block):
                        owner.check_guards()

            return launch

    def ndarray(shape, dtype, block):
        return Array(card, block.bytes.view(dtype).reshape(shape), block)

    def from_dlpack(tensor):
        assert tensor.is_contiguous()
        array = Array(card, np.from_dlpack(tensor), None)
        return card.hold(array, array.data.ptr, array.nbytes)

    cuda = SimpleNamespace(
        runtime=SimpleNamespace(getDevice=lambda: NUMBER),
        Device=lambda number: Using(current, number),
        Stream=Stream,
        UnownedMemory=lambda address, size, owner, number: owner,
        MemoryPointer=lambda memory, offset: memory,
    )
    return SimpleNamespace(cuda=cuda, RawModule=RawModule, ndarray=ndarray, from_dlpack=from_dlpack)


def torch_on(card):
    """Only the pool. The encoder runs in the real torch, on the card's memory."""

    def empty(size, dtype, device):
        assert dtype == torch.uint8 and device == f"cuda:{NUMBER}"
        return card.allocate(size)

    cuda = SimpleNamespace(
        default_stream=lambda number: None,
        stream=nullcontext,
        get_device_name=lambda number: "stand-in",
        mem_get_info=lambda number: (card.limit - card.used, card.limit),
        memory_allocated=lambda number: card.used,
        empty_cache=lambda: card.traffic.update(["released"]),
    )
    return SimpleNamespace(
        cuda=cuda,
        empty=empty,
        ones=lambda size, device: torch.ones(size),
        uint8=torch.uint8,
        OutOfMemoryError=torch.OutOfMemoryError,
    )
