"""Retime and zoom film and video through a continuous Video Fourier Field."""

from typing import TYPE_CHECKING

from v3_plugin.errors import V3Error

if TYPE_CHECKING:
    from v3_plugin.shot import Controls, Shot, open_shot

__all__ = ["Controls", "Shot", "V3Error", "open_shot"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `v3 --help` and thin clients never wait for NumPy or OpenCV.
    if name in __all__:
        import importlib

        return getattr(importlib.import_module("v3_plugin.shot"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
