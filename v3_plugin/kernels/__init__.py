"""Launchers for the kernels in `shaders/`. Only `cpu` and `cuda` differ by device; the other modules serve both."""

from v3_plugin.kernels.device import Device, DeviceArray, open_device

__all__ = ["Device", "DeviceArray", "open_device"]
