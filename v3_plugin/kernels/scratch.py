"""Holds and launches over the planes of `shaders/scratch.h`."""

from ctypes import Structure, c_int, c_void_p

import numpy as np

from v3_plugin.kernels.arguments import fields
from v3_plugin.kernels.device import Device
from v3_plugin.view import Window


class ScratchArgument(Structure):
    _fields_ = fields((c_void_p, "planes"), (c_int, "left top stride rows margin"))


class Scratch:
    """Planes over a window and a rim round it."""

    def __init__(self, device: Device, window: Window, rim: int, planes: int) -> None:
        self._device, self._window, self._rim = device, window, rim
        stride, rows = self._runs(window.width + 2 * rim) * device.lanes, window.height + 2 * rim
        self._planes = device.empty((planes, rows, stride), np.float32)
        self.argument = ScratchArgument(device.address(self._planes), window.x - rim, window.y - rim, stride, rows)

    def _runs(self, columns: int) -> int:
        return -(-columns // self._device.lanes)

    def launch(self, kernel: str, argument: Structure, margin: int, layers: int = 1) -> None:
        """Run a kernel over each layer's rows, but for `margin` of them above and below."""
        argument.scratch.margin = margin
        rows = layers * (self.argument.rows - 2 * margin)
        self._device.launch(kernel, argument, self._runs(self.argument.stride), rows)

    def finish(self, kernel: str, argument: Structure) -> None:
        """Run a kernel over the window alone."""
        argument.scratch.margin, argument.columns = self._rim, self._window.width
        self._device.launch(kernel, argument, self._runs(self._window.width), self._window.height)
