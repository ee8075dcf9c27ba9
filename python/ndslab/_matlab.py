"""The variables of MATLAB's v7.3 files, which the library decodes."""

from __future__ import annotations

import ctypes
import json
import math
from ctypes import POINTER, c_char, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np

from ._abi import Bytes, Function, Handle
from ._data import allocate
from ._object import Object, Source
from ._types import Cells, parse


class _Value(ctypes.Structure):
    """An ndslab_matlab_value."""

    _fields_ = (
        ("kind", c_int),
        ("rank", c_int),
        ("type", c_char * 16),
        ("first_item", c_int64),
        ("items", c_int64),
        ("fields", c_int64),
        ("size", c_int64 * 64),
    )


_NUMBERS, _CHARS, _CELL, _STRUCT, _SPARSE = range(1, 6)

_load = Function("ndslab_matlab_load", c_uint64, c_int, POINTER(Handle))
_get = Function("ndslab_matlab_get", c_uint64, c_int64, POINTER(_Value))
_fields = Function("ndslab_matlab_fields", c_uint64, c_int64, POINTER(Bytes))
_read = Function("ndslab_matlab_read", c_uint64, c_int64, c_void_p, c_size_t)


def decoded(source: Source, found: Object) -> Any:
    """The value of a MATLAB variable, if its source asks for `decode`. Any other object is given back."""
    if not (source.options and json.loads(source.options).get("decode")) or "MATLAB_class" not in found.attrs:
        return found
    tree = Handle()
    with found:
        _load(found._live().handle, 2, tree)
        try:
            return _value(tree, 0)
        finally:
            tree.close()


def _value(tree: Handle, number: int) -> Any:
    value = _Value()
    _get(tree, number, value)
    size = tuple(value.size[: value.rank])
    if value.kind in (_NUMBERS, _CHARS):
        cells = allocate(size[::-1], parse(value.type))
        _read(tree, number, cells.ctypes.data, cells.nbytes)
        return cells.T if value.kind == _NUMBERS else _text(cells.T)
    items = [_value(tree, value.first_item + i) for i in range(value.items)]
    if value.kind == _SPARSE:
        from scipy.sparse import csc_array  # type: ignore[import-untyped, unused-ignore]

        return csc_array(tuple(item.ravel() for item in items), size)
    if value.kind == _STRUCT:
        joined, n = Bytes(), value.fields
        _fields(tree, number, joined)
        with joined as data:
            names = bytes(data).decode().split("\0")[:n]
        items = [dict(zip(names, items[i * n : i * n + n], strict=True)) for i in range(math.prod(size))]
        if size == (1, 1):
            return items[0]
    return np.fromiter(items, object, len(items)).reshape(size, order="F")


def _text(units: Cells) -> str | Cells:
    """A row as `str`, and any other size as an array of its rows."""
    rows = np.moveaxis(units, 1, -1)
    texts = [rows[at].tobytes().decode("utf-16-le", "surrogatepass") for at in np.ndindex(rows.shape[:-1])]
    if units.ndim == 2 and len(texts) <= 1:
        return "".join(texts)
    return np.array(texts, object).reshape(rows.shape[:-1])
