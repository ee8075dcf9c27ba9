"""Reading what an index selects, into new memory or the caller's."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np

from ._abi import Bytes, Function
from ._data import LARGE, allocate, receive, start_of
from ._index import Selection
from ._lookup import Lookup, Pick
from ._object import Opened
from ._types import Cells, Type, has_mask
from .errors import InvalidError

# To convert arguments would take a tenth of a small read. So each must be bytes, None or a ctypes object.
_read = Function("ndslab_read")
_gather = Function(
    "ndslab_gather", c_uint64, c_char_p, POINTER(Pick), c_size_t, c_char_p, c_void_p, c_size_t, POINTER(Bytes)
)

_RANGE = struct.Struct("3q").pack
_BASIC = frozenset({int, np.int64, slice, type(None), type(Ellipsis)})


def select(
    opened: Opened, index: object, cell: Type | None = None, out: Cells | None = None, outer: bool = False
) -> Any:
    """The cells of an index, as values of the type `cell`, or else of the array's."""
    parts = index if isinstance(index, tuple) else (index,)
    text = None if cell is None else cell.text
    cell = cell or opened.type
    if _BASIC.issuperset(map(type, parts)):
        selection = Selection(parts, opened.shape)
        args: tuple[object, ...] = (opened.handle, selection.packed(), text)
        if out is not None:
            return _fill(out, _read, args, selection.shape, cell)
        values = receive(_read, args, selection.shape, cell)
        return values[()] if selection.scalar else values

    lookup = Lookup(parts, opened.shape, outer)
    args = (opened.handle, *lookup.arguments(), text)
    if out is not None:
        _check(out, lookup.shape, cell)
    if not lookup.size:
        return cell.values(allocate(lookup.shape, cell), memoryview(b"")) if out is None else out
    if lookup.in_order:
        if out is not None:
            return _fill(out, _gather, args, lookup.shape, cell)
        values = receive(_gather, args, lookup.shape, cell)
        return values[()] if lookup.scalar else values
    values = receive(_gather, args, [lookup.shape[axis] for axis in lookup.order], cell)
    values = np.moveaxis(values, range(len(lookup.order)), lookup.order)
    if out is None:
        return values.copy()
    out[...] = values
    return out


class Rows:
    """Reads whole rows of numbers. Loops do that most, so all that does not depend on the row is worked out once."""

    def __init__(self, opened: Opened) -> None:
        cell, self._shape = opened.type, opened.shape[1:]
        self._handle, self._dtype = opened.handle, cell.raw
        self._size = math.prod(self._shape) * cell.raw.itemsize
        self._count = opened.shape[0] if opened.shape and cell.plain and cell.numeric else 0
        self._ranges = Selection((), self._shape).packed()
        self._wholes = [(...,), *((slice(None),) * n for n in range(len(self._shape) + 1))]

    def read(self, index: Any) -> Cells | None:
        """The cells of an index such as `i`, `i, :` or `i:j`, or None for any other."""
        if type(index) is tuple and index and _BASIC.issuperset(map(type, index)) and index[1:] in self._wholes:
            index = index[0]
        if (type(index) is int or type(index) is np.int64) and self._shape:
            start, count, shape = index, 1, self._shape
        elif type(index) is slice and index.step is None and type(index.start) is type(index.stop) is int:
            start, count = index.start, index.stop - index.start
            shape = (count, *self._shape)
        else:
            return None
        if not (count > 0 and 0 <= start <= self._count - count) or (size := count * self._size) > LARGE:
            return None
        cells = np.empty(shape, self._dtype)
        _read.call((self._handle, _RANGE(start, count, 1) + self._ranges, None, start_of(cells), c_size_t(size), None))
        return cells


def _check(out: Cells, shape: Sequence[int], cell: Type) -> None:
    if out.shape != (want := (*shape, *cell.dtype.shape)):
        raise InvalidError(f"out has shape {out.shape}, and the selection has shape {want}")
    if not out.flags.writeable:
        raise InvalidError("out is read-only")


def _fill(out: Cells, function: Function, args: tuple[object, ...], shape: Sequence[int], cell: Type) -> Cells:
    _check(out, shape, cell)
    if cell.plain and out.flags.c_contiguous and out.dtype == cell.raw.base and not has_mask(out):
        function(*args, c_void_p(out.ctypes.data), c_size_t(out.nbytes), None)
    else:
        out[...] = receive(function, args, shape, cell)
    return out
