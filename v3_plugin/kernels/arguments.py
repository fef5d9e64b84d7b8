"""The kernels' argument structs, field for field as `shaders/` declares and explains them."""

from ctypes import Structure, c_float, c_int, c_void_p
from typing import Any


def _fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class Field(Structure):
    _fields_ = _fields(
        (c_void_p, "frequencies mixing"),
        (c_int, "terms latent_width"),
        (c_float, "time sigma_x sigma_y sigma_t source_time source_sigma_x source_sigma_y"),
        (c_int, "table_steps"),
    )


class Tabulate(Structure):
    _fields_ = _fields((Field, "field"), (c_void_p, "table"))


class Carry(Structure):
    _fields_ = _fields(
        (c_void_p, "paths sums offsets"),
        (c_int, "columns rows"),
        (c_float, "cells_per_pixel_x cells_per_pixel_y share"),
    )


class Side(Structure):
    _fields_ = _fields((c_void_p, "pixels voxels table"), (Field, "field"))


class Sample(Structure):
    _fields_ = _fields(
        (Side * 2, "sides"),
        (c_void_p, "offsets copied out"),
        (c_int, "side_count is_tabled width height channels columns rows out_width"),
        (c_float, "left top step_x step_y share slack"),
    )


class Expose(Structure):
    _fields_ = _fields((c_void_p, "from to treatments alphas"), (c_int, "row_floats"), (c_float, "weight"))


KERNELS: dict[str, type[Structure]] = {
    "tabulate": Tabulate,
    "splat": Carry,
    "resolve": Carry,
    "sample": Sample,
    "expose": Expose,
    "develop": Expose,
}
