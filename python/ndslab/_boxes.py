"""Reading small boxes of numbers, such as `a[i, j]` and `a[i, y : y + 8, x : x + 8]`, one after another."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from ctypes import c_int64, c_size_t
from typing import Any

import numpy as np

from ._data import start_of
from ._index import Selection
from ._object import Opened
from ._select import read_box

# To copy a box of up to this size costs less than to work out its shape and prepare a call that reads it in place.
_STAGED_BYTES = 64 << 10
# A loop seldom asks for more shapes than this.
_STAGES = 8

# The ranges of a box, the arguments of a call that reads it into some memory, and a function that copies it from there.
Stage = tuple[Any, tuple[object, ...], Callable[[], Any]]


def new_stage(handle: object, selection: Selection, dtype: np.dtype[Any]) -> Stage:
    """Prepares to read boxes of one shape. Only the starts of the ranges need then be set."""
    cells = np.empty(selection.shape, dtype)
    ranges = (c_int64 * len(selection.ranges)).from_buffer_copy(selection.packed())
    args = (handle, ranges, None, start_of(cells), c_size_t(cells.nbytes), None)
    return ranges, args, functools.partial(cells.__getitem__, ()) if selection.scalar else cells.copy


class Boxes:
    """The boxes of one open array of numbers."""

    def __init__(self, opened: Opened) -> None:
        self._handle, self._dtype, self._shape = opened.handle, opened.type.raw, opened.shape
        self._starts = [slice(0, 3 * axes, 3) for axes in range(len(opened.shape) + 1)]  # among the ranges
        self._stages: dict[tuple[int, ...], Stage] = {}  # those that no thread is using, by their lengths

    def read(self, parts: tuple[Any, ...]) -> Any:
        """The cells of some integers and plain slices, or None for any other index. Each statement here counts."""
        starts, lengths = [], []
        for part, length in zip(parts, self._shape, strict=False):
            kind = type(part)
            if kind is slice:
                start, stop, step = part.indices(length)
                if step != 1 or stop <= start:
                    return None
                starts.append(start)
                lengths.append(stop - start)
            elif (kind is int or kind is np.int64) and -length <= part < length:
                starts.append(part + length if part < 0 else part)
                lengths.append(0)
            else:
                return None
        if len(starts) < len(parts):
            return None
        key = tuple(lengths)
        stage = self._stages.pop(key, None) or self._new_stage(parts, key)
        if stage is None:
            return None
        ranges, args, take = stage
        ranges[self._starts[len(starts)]] = starts
        read_box.call(args)
        cells = take()
        self._stages[key] = stage
        return cells

    def _new_stage(self, parts: tuple[Any, ...], lengths: tuple[int, ...]) -> Stage | None:
        cells = math.prod(filter(None, lengths)) * math.prod(self._shape[len(lengths) :])
        if not 0 < cells * self._dtype.itemsize <= _STAGED_BYTES:
            return None
        if len(self._stages) >= _STAGES:
            self._stages.clear()
        return new_stage(self._handle, Selection(parts, self._shape), self._dtype)
