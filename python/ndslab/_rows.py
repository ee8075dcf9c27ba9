"""Reading whole rows of numbers, which is what loops do most."""

from __future__ import annotations

import math
import struct
from ctypes import c_size_t
from typing import Any

import numpy as np

from ._data import LARGE, start_of
from ._index import Selection
from ._object import Opened
from ._select import BASIC, read_box
from ._types import Cells
from .errors import Error

_RANGE = struct.Struct("3q").pack

# Reads that follow each other are served from a buffer of up to this size, if it holds several of them.
_AHEAD_BYTES = 256 << 10
_AHEAD_READS = 8


class Rows:
    """The rows of one open array. All that does not depend on the row is worked out once."""

    def __init__(self, opened: Opened, committed: bool) -> None:
        cell, self._shape = opened.type, opened.shape[1:]
        self._handle, self._dtype = opened.handle, cell.raw
        self._size = math.prod(self._shape) * cell.raw.itemsize
        self._count = opened.shape[0] if opened.shape and cell.plain and cell.numeric else 0
        self._ranges = Selection((), self._shape).packed()
        self._wholes = [(...,), *((slice(None),) * n for n in range(len(self._shape) + 1))]
        # A buffer would hide a transaction's later writes.
        self._most_ahead = _AHEAD_BYTES // max(self._size, 1) if committed else 0
        # The buffer, with its first row and its end. Threads replace it whole.
        self._ahead: tuple[Any, int, int] = (None, 0, 0)
        self._run_start = self._run_end = 0

    def read(self, index: Any) -> Any:
        """The cells of an index such as `i`, `i, :` or `i:j`, or None for any other."""
        # With an ellipsis, NumPy gives one cell as an array, and not as a scalar.
        if type(index) is tuple and index and self._shape:
            if not BASIC.issuperset(map(type, index)) or index[1:] not in self._wholes:
                return None
            index = index[0]
        if single := (type(index) is int or type(index) is np.int64):
            start = int(index)
            stop = start + 1
        elif type(index) is slice and index.step is None and type(index.start) is type(index.stop) is int:
            start, stop = index.start, index.stop
        else:
            return None
        if not 0 <= start < stop <= self._count or (stop - start) * self._size > LARGE:
            return None
        if start != self._run_end:
            self._run_start = start
        elif stop > self._ahead[2] or start < self._ahead[1]:
            self._read_ahead(start, stop)
        self._run_end = stop
        ahead, first, end = self._ahead
        if first <= start and stop <= end:
            return (ahead[start - first] if single else ahead[start - first : stop - first]).copy()
        if single and self._shape:
            return self._fetch(start, 1, self._shape)
        cells = self._fetch(start, stop - start, (stop - start, *self._shape))
        return cells[0] if single else cells

    def _read_ahead(self, start: int, stop: int) -> None:
        """Fills the buffer with no more rows than the run has had, so that at most half of all is read in vain."""
        count = min(start - self._run_start, self._most_ahead, self._count - start)
        if count < _AHEAD_READS * (stop - start):
            return
        try:
            self._ahead = (self._fetch(start, count, (count, *self._shape)), start, start + count)
        except Error:  # it may concern rows that nobody will ask for
            self._run_start = start

    def _fetch(self, start: int, count: int, shape: tuple[int, ...]) -> Cells:
        cells = np.empty(shape, self._dtype)
        ranges = _RANGE(start, count, 1) + self._ranges
        read_box.call((self._handle, ranges, None, start_of(cells), c_size_t(count * self._size), None))
        return cells
