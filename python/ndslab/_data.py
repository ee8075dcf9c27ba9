"""Arrays on their way into and out of the library."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np

from ._abi import Bytes, Function, memory, utf8
from ._types import Cells, Type, parse
from .errors import InvalidError, OutOfMemoryError

_check_memory = Function("ndslab_check_memory", c_char_p, c_int, POINTER(c_int64))

# A smaller result is not worth a call to ask whether it fits.
LARGE = 64 << 20
start_of: Callable[[Any], ctypes.Array[ctypes.c_char]] = (ctypes.c_char * 0).from_buffer


def allocate(shape: Sequence[int], type: Type) -> Cells:
    """Memory for the library to fill. NumPy asks for huge pages, and nothing clears it first."""
    raw = type.raw
    if math.prod(shape) * raw.itemsize > LARGE:
        _check_memory(type.text, len(shape), (c_int64 * len(shape))(*shape))
    try:
        # The library leaves a record's padding alone.
        return np.zeros(shape, raw) if raw.kind == "V" else np.empty(shape, raw)
    except (MemoryError, ValueError) as error:
        raise OutOfMemoryError(f"cannot hold a result of shape {tuple(shape)}: {error}; read it in parts") from None


def receive(function: Function, args: tuple[object, ...], shape: Sequence[int], type: Type, *last: object) -> Cells:
    """Calls a function whose parameters are `args`, then cells, size and heap, then `last`."""
    raw = allocate(shape, type)
    # The buffer protocol is the quickest way to an address, but does not cover every dtype.
    cells = start_of(raw) if type.numeric else c_void_p(raw.ctypes.data)
    if type.plain:
        function.call((*args, cells, c_size_t(raw.nbytes), None, *last))
        return raw
    heap = Bytes()
    function(*args, cells, c_size_t(raw.nbytes), ctypes.byref(heap), *last)
    with heap as data:
        return type.values(raw, data)


def to_cells(values: Cells, type: Type) -> tuple[Cells, bytearray]:
    """The library's cells for values of `type`, with their heap. A vector's axes stay at the end."""
    heap = bytearray()
    if type.plain:
        return values if values.__class__ is np.ndarray else np.ma.getdata(values), heap
    raw = np.zeros(values.shape[: values.ndim - type.dtype.ndim], type.raw)
    type.encode(values, raw, heap)
    return raw, heap


class Data(ctypes.Structure):
    """An ndslab_data."""

    _fields_ = (
        ("type", c_char_p),
        ("rank", c_int),
        ("shape", POINTER(c_int64)),
        ("cells", c_void_p),
        ("strides", POINTER(c_int64)),
        ("heap", c_void_p),
        ("heap_size", c_size_t),
    )

    @classmethod
    def of(cls, raw: Cells, heap: bytearray, type: Type) -> Data:
        """Points at the results of `to_cells`, and keeps them alive."""
        rank = raw.ndim - type.raw.ndim
        if raw.shape[max(rank, 0) :] != type.raw.shape:
            raise InvalidError(f"data of shape {raw.shape} does not end in the axes of its type, {type.raw.shape}")
        if rank < raw.ndim:
            raw = np.ascontiguousarray(raw)
        axes = c_int64 * rank
        shape, strides = axes(*raw.shape[:rank]), axes(*raw.strides[:rank])
        start = start_of(heap)
        data = cls(type.text, rank, shape, raw.ctypes.data, strides, ctypes.addressof(start), len(heap))
        data.owners = (raw, start)
        return data

    @classmethod
    def of_text(cls, text: str) -> Data:
        """One string, for which an array would take ten times as long."""
        heap = utf8(text)
        span = (c_int64 * 2)(0, len(heap))
        start = ctypes.cast(c_char_p(heap), c_void_p)
        data = cls(b"str", 0, None, ctypes.addressof(span), None, start, len(heap))
        data.owners = (span, heap)
        return data

    @classmethod
    def of_number(cls, number: float) -> Data:
        """The same for a float, or an integer that an int64 holds."""
        type, cell = (b"float64", c_double(number)) if isinstance(number, float) else (b"int64", c_int64(number))
        data = cls(type, 0, None, ctypes.addressof(cell))
        data.owners = cell
        return data

    def values(self) -> Cells:
        """A copy of what the library gave."""
        type = parse(self.type)
        raw = allocate(self.shape[: self.rank], type)
        ctypes.memmove(raw.ctypes.data, self.cells, raw.nbytes)
        return type.values(raw, memory(self.heap, self.heap_size))
