"""Reading what an index selects, into new memory or the caller's."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np

from ._abi import Bytes, Function
from ._data import allocate, receive
from ._index import Selection
from ._lookup import Lookup, Pick
from ._object import Opened
from ._types import Cells, Type, has_mask
from .errors import InvalidError

# To convert arguments would take a tenth of a small read. So each must be bytes, None or a ctypes object.
read_box = Function("ndslab_read")
_gather = Function(
    "ndslab_gather", c_uint64, c_char_p, POINTER(Pick), c_size_t, c_char_p, c_void_p, c_size_t, POINTER(Bytes)
)

BASIC = frozenset({int, np.int64, slice, type(None), type(Ellipsis)})


def select(
    opened: Opened, index: object, cell: Type | None = None, out: Cells | None = None, outer: bool = False
) -> Any:
    """The cells of an index, as values of the type `cell`, or else of the array's."""
    parts = index if isinstance(index, tuple) else (index,)
    text = None if cell is None else cell.text
    cell = cell or opened.type
    if BASIC.issuperset(map(type, parts)):
        selection = Selection(parts, opened.shape)
        args: tuple[object, ...] = (opened.handle, selection.packed(), text)
        if out is not None:
            return _fill(out, read_box, args, selection.shape, cell)
        values = receive(read_box, args, selection.shape, cell)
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
