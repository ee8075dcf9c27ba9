"""Rows of a sparse matrix, as SciPy's CSR."""

from __future__ import annotations

import operator
from ctypes import POINTER, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
from scipy.sparse import csr_array

from ._abi import Bytes, Function, Handle, ask
from ._index import _indexes, is_integer
from ._object import Object
from ._open import open
from ._options import Location, Options
from ._types import from_wire
from .errors import BadIndexError

_open_matrix = Function("ndslab_open_matrix", c_uint64, POINTER(Handle))
_describe = Function("ndslab_matrix_describe", c_uint64, POINTER(Bytes))
_rows = Function("ndslab_matrix_rows", c_uint64, c_void_p, c_size_t, c_void_p, POINTER(Bytes), POINTER(Bytes))


def matrix(loc: Location, **options: Unpack[Options]) -> Matrix:
    """Opens a CSR group, such as "cells.h5ad/X", or a sparse array on two integer dimensions, to read its rows."""
    found = Matrix(open(loc, **options))
    found._live()
    return found


class _Opened(NamedTuple):
    handle: Handle
    shape: tuple[int, int]
    index_type: np.dtype[Any]
    dtype: np.dtype[Any]


class Matrix:
    """A sparse matrix in a file. It pickles and forks, and threads may share it.

    An integer, a slice, a list in any order or a mask selects rows, as a `scipy.sparse.csr_array` with two axes.
    """

    ndim = 2

    def __init__(self, source: Object) -> None:
        self._source = source

    def _live(self) -> _Opened:
        source = self._source._live()
        if "matrix" not in source.answers:
            handle = Handle()
            _open_matrix(source.handle, handle)
            about = ask(_describe, handle)
            types = (from_wire(about[key]).dtype for key in ("index_type", "type"))
            source.answers["matrix"] = _Opened(handle, tuple(about["shape"]), *types)
        opened: _Opened = source.answers["matrix"]
        return opened

    @property
    def shape(self) -> tuple[int, int]:
        return self._live().shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._live().dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> csr_array:
        opened = self._live()
        if isinstance(index, tuple):
            raise BadIndexError("a matrix is read by its rows alone; take columns from the result")
        if index is Ellipsis:
            index = slice(None)
        if isinstance(index, slice):
            rows = np.arange(*index.indices(opened.shape[0]), dtype=np.int64)
        elif np.ndim(index) or is_integer(index):
            rows = _indexes(index if np.ndim(index) else [operator.index(index)], 0, opened.shape[0])
        else:
            raise BadIndexError(f"rows are chosen by an integer, a slice, a list or a mask, not {type(index).__name__}")
        if rows.ndim != 1:
            raise BadIndexError(f"a list of rows has one axis, not shape {rows.shape}")
        starts, columns, values = np.empty(len(rows) + 1, np.int64), Bytes(), Bytes()
        _rows(opened.handle, rows.ctypes.data, len(rows), starts.ctypes.data, columns, values)
        with columns as indexes, values as cells:
            parts = np.frombuffer(cells, opened.dtype).copy(), np.frombuffer(indexes, opened.index_type).copy()
        pointers = starts.astype(opened.index_type) if starts[-1] < 2**31 else starts
        return csr_array((*parts, pointers), shape=(len(rows), opened.shape[1]))

    def close(self) -> None:
        """Releases the file."""
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if self._source._closed:
            return "<ndslab matrix, closed>"
        return f"<ndslab matrix {self._source.location!r} shape={self.shape} dtype={self.dtype}>"
