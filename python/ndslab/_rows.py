"""Reading whole rows of numbers, which is what loops do most."""

from __future__ import annotations

import contextlib
import functools
import math
import struct
from ctypes import c_size_t
from time import perf_counter
from typing import Any

import numpy as np

from ._abi import ask
from ._boxes import Boxes, Stage, new_stage
from ._data import LARGE, start_of
from ._index import Selection
from ._object import Opened, describe
from ._select import BASIC, read_box
from ._types import Cells
from .errors import Error

_RANGE = struct.Struct("3q").pack

# Reads near each other are served from a buffer of up to this size, if it would hold several of them.
_AHEAD_BYTES = 256 << 10
_AHEAD_READS = 8
# It serves only for a moment, so that a loop soon learns of a change to the file.
_AHEAD_SECONDS = 0.0003
# To copy a row of up to this size costs less than to prepare a call that reads it in place.
_STAGED_BYTES = 8 << 10

# The rows, the first one's index, their end, and the time until which they serve.
_Buffer = tuple[Any, int, int, float]
_EMPTY: _Buffer = (None, 0, 0, 0.0)
_WHOLE = slice(None)


class Rows:
    """The rows of one open array. All that does not depend on the row is worked out once."""

    def __init__(self, opened: Opened, committed: bool) -> None:
        cell, self._shape = opened.type, opened.shape[1:]
        self._handle, self._dtype = opened.handle, cell.raw
        self._size = math.prod(self._shape) * cell.raw.itemsize
        self._count = opened.shape[0] if opened.shape and cell.plain and cell.numeric else 0
        self._staged = self._count if self._size <= _STAGED_BYTES else 0  # the rows that are read through a stage
        self._stages: list[Stage] = []  # those that no thread is using
        self._boxes = Boxes(opened)
        self._ranges = Selection((), self._shape).packed()
        self._wholes = [(...,), *((slice(None),) * n for n in range(len(self._shape) + 1))]
        self._most = LARGE // max(self._size, 1)  # the rows of one read
        # A buffer would hide a transaction's later writes.
        self._most_ahead = _AHEAD_BYTES // max(self._size, 1) if committed else 0
        self._near = self._most_ahead // _AHEAD_READS
        self._ahead = _EMPTY  # threads replace it whole
        self._last = -_AHEAD_BYTES  # where the last read started
        self._origin = 0  # where the last read from the file did

    def read(self, index: Any) -> Any:
        """The cells of an index such as `i`, `i, :` or `i:j`, or of a small box, or None for any other."""
        if type(index) is tuple and index and self._shape and self._count:
            last = index[-1]
            may_be_rows = last is ... or (type(last) is slice and last == _WHOLE) or len(index) == 1
            if not (may_be_rows and BASIC.issuperset(map(type, index)) and index[1:] in self._wholes):
                return self._boxes.read(index)
            index = index[0]
        kind = type(index)
        if kind is int or kind is np.int64:
            return self.one(int(index))
        if kind is slice and index.step is None and type(index.start) is type(index.stop) is int:
            return self._span(index.start, index.stop - index.start)
        return None

    def one(self, row: int) -> Any:
        """The cells of a row, or None. A random row takes the fewest statements, since they are a third of its time."""
        if abs(row - self._last) <= self._near or not 0 <= row < self._staged:
            if not (0 <= row < self._count and self._most):
                return None
            rows, first, _, _ = self._buffered(row, 1)
            if rows is not None:
                return rows[row - first].copy()
            if not self._staged:
                return self._fetch(row, 1, self._shape)
        self._last = self._origin = row
        stages = self._stages
        try:
            stage = stages.pop()
        except IndexError:
            stage = new_stage(self._handle, Selection(0, (self._count, *self._shape)), self._dtype)
        ranges, args, take = stage
        ranges[0] = row
        read_box.call(args)
        cells = take()
        stages.append(stage)
        return cells

    def _span(self, start: int, count: int) -> Any:
        if not (0 < count <= self._most and 0 <= start <= self._count - count):
            return None
        rows, first, _, _ = self._buffered(start, count)
        if rows is not None:
            return rows[start - first : start - first + count].copy()
        return self._fetch(start, count, (count, *self._shape))

    def _buffered(self, start: int, count: int) -> _Buffer:
        """Notes a read, and gives a buffer that holds its rows if it is near the last, or else an empty one."""
        step, self._last = start - self._last, start
        if step and -self._near <= step <= self._near and count <= self._near:
            _, first, end, until = ahead = self._ahead
            if start < first or start + count > end or perf_counter() > until:
                _, first, end, _ = ahead = self._read_ahead(start, count, step)
            if first <= start <= end - count:
                return ahead
        self._origin = start
        return _EMPTY

    @functools.cached_property
    def _chunk(self) -> int:
        """The rows of a chunk."""
        return int((ask(describe, self._handle, b"layout")["chunks"] or [self._count])[0])

    def _read_ahead(self, start: int, count: int, step: int) -> _Buffer:
        """Fills the buffer from a read on, with twice the rows that the last one served, so little is read in vain."""
        served, self._origin = abs(start - self._origin), start
        reach = min(max(_AHEAD_READS * max(abs(step), count), 2 * served), self._most_ahead)
        first = start if step > 0 else max(start + count - reach, 0)
        end = min(first + reach, self._count)
        self._ahead = _EMPTY
        if abs(step) < self._chunk + count:  # or whole chunks lie between the reads
            with contextlib.suppress(Error):  # it may concern rows that nobody will ask for
                rows = self._fetch(first, end - first, (end - first, *self._shape))
                self._ahead = (rows, first, end, perf_counter() + _AHEAD_SECONDS)
        return self._ahead

    def _fetch(self, start: int, count: int, shape: tuple[int, ...]) -> Cells:
        cells = np.empty(shape, self._dtype)
        ranges = _RANGE(start, count, 1) + self._ranges
        read_box.call((self._handle, ranges, None, start_of(cells), c_size_t(count * self._size), None))
        return cells
