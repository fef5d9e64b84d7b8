"""What the modules that pack kernel arguments share.

Each header in `shaders/` that has kernels has a module of its name here. That declares the header's structs, field for
field, with `Argument` after each name, and maps each kernel to its struct in `KERNELS`.
"""

from ctypes import Structure
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from v3_plugin.kernels.device import Device, DeviceArray


def fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


def address_of(device: Device, array: DeviceArray | None) -> int | None:
    return None if array is None else device.address(array)


def all_kernels() -> dict[str, type[Structure]]:
    modules = (import_module(f"{__package__}.{found.name}") for found in iter_modules([str(Path(__file__).parent)]))
    return {name: struct for module in modules for name, struct in getattr(module, "KERNELS", {}).items()}
