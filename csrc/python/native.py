"""The compiled core, and NumPy views of its memory."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from notesort.core._native import ffi, lib
from notesort.core.errors import InputError

__all__ = [
    "CData",
    "Floats",
    "Pixels",
    "Records",
    "dtype_of",
    "ffi",
    "image_of",
    "kernel_sets",
    "kernels",
    "lib",
    "pointer",
    "view",
]

CData: TypeAlias = Any
Pixels: TypeAlias = NDArray[np.uint8]
Floats: TypeAlias = NDArray[np.floating[Any]]
Records: TypeAlias = NDArray[Any]


@cache
def kernel_sets() -> dict[str, CData]:
    """The sets of per-pixel kernels that this processor can run, slowest first."""
    sets: dict[str, CData] = {}
    while found := lib.ns_kernel_set(len(sets)):
        sets[ffi.string(found.name).decode()] = found
    return sets


def kernels(name: str | None = None) -> CData:
    """The named set, or the fastest."""
    sets = kernel_sets()
    if name is not None and name not in sets:
        raise InputError(f"This processor has no {name} kernels, only {', '.join(sets)}.")
    return sets[name or next(reversed(sets))]


@cache
def dtype_of(ctype: CData) -> np.dtype[Any]:
    """The NumPy equal of a C type, so that a layout is written down once, in its header."""
    if isinstance(ctype, str):
        return dtype_of(ffi.typeof(ctype))
    if ctype.kind == "struct":
        return np.dtype([(name, dtype_of(field.type)) for name, field in ctype.fields], align=True)
    if ctype.kind == "array":
        item = dtype_of(ctype.item)
        return np.dtype((item.base, (ctype.length, *item.shape)))
    return np.dtype("float32" if ctype.cname == "float" else ctype.cname.removesuffix("_t"))


def view(array: CData) -> NDArray[Any]:
    """A C array's own memory. It is valid while the struct that holds it lives."""
    return np.frombuffer(ffi.buffer(array), dtype_of(ffi.typeof(array).item))


def pointer(array: NDArray[Any], ctype: str = "uint8_t") -> CData:
    """A contiguous array's memory. Keep the array alive while C holds this."""
    return ffi.from_buffer(f"{ctype}[]", array)


def image_of(pixels: Pixels) -> CData:
    """An `ns_image` of a contiguous array. Keep the array alive while C holds this."""
    return ffi.new("ns_image *", [pointer(pixels), *pixels.shape[::-1], pixels.shape[1]])
