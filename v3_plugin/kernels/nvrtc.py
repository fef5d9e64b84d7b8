"""Compiles the kernels for a GPU where there may be none, and holds their structs to those that Python packs."""

import ctypes
from collections.abc import Iterable, Iterator
from typing import Any

from v3_plugin.errors import DeviceError
from v3_plugin.kernels import cuda
from v3_plugin.kernels.arguments import all_kernels

ARCHITECTURES = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90")

_KINDS = """
template <typename T> struct KindOf { static const char LETTER = 'n'; };
template <> struct KindOf<float> { static const char LETTER = 'f'; };
template <> struct KindOf<double> { static const char LETTER = 'f'; };
template <typename T> struct KindOf<T*> { static const char LETTER = 'p'; };
template <typename T, int N> struct KindOf<T[N]> : KindOf<T> {};
#ifdef __CUDACC_RTC__
#define V3_OFFSET(Struct, name) __INTADDR__(&((Struct*)0)->name)
#else
#define V3_OFFSET __builtin_offsetof
#endif
#define V3_COUNT(name, Argument) +1
"""
_LETTERS: dict[Any, str] = {ctypes.c_float: "f", ctypes.c_double: "f", ctypes.c_void_p: "p"}


def _element(kind: type) -> type:
    return _element(kind._type_) if issubclass(kind, ctypes.Array) else kind  # type: ignore[arg-type]


def _with_nested(structs: Iterable[type]) -> Iterator[type[ctypes.Structure]]:
    for struct in map(_element, structs):
        if issubclass(struct, ctypes.Structure):
            yield struct
            yield from _with_nested(field[1] for field in struct._fields_)


def shared_structs() -> dict[str, type[ctypes.Structure]]:
    """By their names in `shaders/`."""
    return {struct.__name__.removesuffix("Argument"): struct for struct in _with_nested(all_kernels().values())}


def layout_checks() -> str:
    """C++ that compiles only if Python has every kernel, and every field with the same place, size and kind."""
    claims = {"the list of kernels": f"0 V3_KERNELS(V3_COUNT) == {len(all_kernels())}"}
    for name, struct in shared_structs().items():
        claims[f"the size of {name}"] = f"sizeof({name}) == {ctypes.sizeof(struct)}"
        for field, kind, *_ in struct._fields_:
            place, letter = getattr(struct, field), _LETTERS.get(_element(kind), "n")
            claims[f"{name}.{field}"] = (
                f"V3_OFFSET({name}, {field}) == {place.offset} && sizeof({name}::{field}) == {place.size} "
                f"&& KindOf<decltype({name}::{field})>::LETTER == '{letter}'"
            )
    calls = (
        f"V3_INLINE void check_{kernel}(const {struct.__name__.removesuffix('Argument')}& a) {{ {kernel}(a, 0, 0); }}"
        for kernel, struct in all_kernels().items()
    )
    checks = (f'static_assert({claim}, "Python differs in {what}");' for what, claim in claims.items())
    return "\n".join([_KINDS, *checks, *calls])


def compile_for(architecture: str) -> tuple[bytes, str]:
    """The machine code of all the kernels, and the compiler's warnings."""
    with cuda.or_else("install V3's cuda12 or cuda13 extra and NVIDIA's NVRTC library"):
        from cupy_backends.cuda.libs import nvrtc  # CuPy's own `compile_using_nvrtc` wants a driver.

        program = nvrtc.createProgram(f"{cuda.kernel_source()}\n{layout_checks()}", "v3.cu", [], [])
    try:
        nvrtc.compileProgram(program, [*cuda.OPTIONS, f"-arch={architecture}"])
        return nvrtc.getCUBIN(program), nvrtc.getProgramLog(program).strip()
    except nvrtc.NVRTCError as error:
        log = nvrtc.getProgramLog(program).splitlines()
        cause = next((line.strip() for line in log if "error" in line), error)
        raise DeviceError(
            f"The kernels do not compile for {architecture} ({cause}); install V3 again with pip."
        ) from error
    finally:
        nvrtc.destroyProgram(program)
