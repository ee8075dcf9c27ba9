"""Asks libhdf5 about a call, and declines it unless ndslab is sure to do the same."""

from __future__ import annotations

import ctypes
import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from h5py import h5d, h5f, h5fd, h5i, h5p, h5t, h5z
from numpy.typing import NDArray

from .._index import Selection

Cells: TypeAlias = NDArray[Any]

_SZIP, _SCALE_OFFSET, _LZF, _BLOSC = 4, 6, 32000, 32001
# The others are deflate, shuffle, fletcher32, bzip2, LZ4, bitshuffle and zstd. Our LZF makes larger chunks than h5py's.
_ENCODED = frozenset({_BLOSC, 1, 2, 3, 307, 32004, 32008, 32015})
_DECODED = _ENCODED | {_SZIP, _SCALE_OFFSET, _LZF}


class Declined(Exception):
    """h5py must make this call itself. The argument is the reason that `counts` gives."""


@dataclasses.dataclass(frozen=True, eq=False)
class Settings:
    min_bytes: int
    options: Mapping[str, object]


class Stored:
    """How a dataset stores its cells, which never changes. The caller holds h5py's lock."""

    def __init__(self, dataset: h5d.DatasetID, plist: h5p.PropDCID) -> None:
        self.plist = plist
        layout = plist.get_layout()
        if layout not in (h5d.CHUNKED, h5d.CONTIGUOUS) or plist.get_external_count() or not dataset.rank:
            raise Declined("layout")
        self.chunks: tuple[int, ...] = plist.get_chunk() if layout == h5d.CHUNKED else ()
        filters = map(plist.get_filter, range(plist.get_nfilters()))
        self.filters = [{"id": id, "values": values} for id, _, values, _ in filters]
        self.ids = {step["id"] for step in self.filters}
        if not self.ids <= _DECODED:
            raise Declined("filter")
        self.type = dataset.get_type().copy()  # a named type would stay open
        self.dtype: np.dtype[Any] = dataset.dtype
        if not self.holds(self.dtype):
            raise Declined("type")
        if self.type.get_class() in (h5t.INTEGER, h5t.FLOAT) and self.dtype.isnative:
            self.dtype = np.dtype(self.dtype.char)  # as h5py's results have it: "=", not "<"
        if plist.fill_value_defined() == h5d.FILL_VALUE_UNDEFINED:
            raise Declined("fill")
        self.never_fills = plist.get_fill_time() == h5d.FILL_TIME_NEVER

    def holds(self, dtype: np.dtype[Any]) -> bool:
        """Whether libhdf5 would move cells of this type with no conversion."""
        if dtype.kind not in "biufcSV" or dtype.hasobject or dtype.subdtype:
            return False
        return bool(dtype == self.dtype and h5t.py_create(dtype, logical=True) == self.type)

    def converts(self, dtype: np.dtype[Any]) -> bool:
        """Whether ndslab stores numbers of this type as libhdf5 does, unless it refuses them."""
        return self.type.get_class() in (h5t.INTEGER, h5t.FLOAT) and convertible(dtype, self.dtype)

    def lacks_plugin(self) -> bool:
        return not all(map(h5z.filter_avail, self.ids))

    def check_read(self, writable: bool) -> None:
        # libhdf5's cache gives the cells that were written, not those that this filter has rounded.
        if writable and _SCALE_OFFSET in self.ids:
            raise Declined("filter")

    def check_write(self) -> None:
        if not self.ids:
            raise Declined("uncompressed")
        if not self.ids <= _ENCODED or self.lacks_plugin():
            raise Declined("filter")
        if any(step["id"] == _BLOSC and step["values"][6:] != (1,) for step in self.filters):
            raise Declined("filter")  # only with LZ4 are our Blosc chunks always as small
        # One option stores edge chunks with no filter, and h5py has no call that tells.
        options = ctypes.c_uint()
        if _libhdf5().H5Pget_chunk_opts(ctypes.c_int64(self.plist.id), ctypes.byref(options)) < 0 or options.value:
            raise Declined("layout")

    def fill(self) -> Cells:
        """What libhdf5 puts in the part of a chunk that passes the dataset's edge."""
        given = self.plist.fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED
        if self.never_fills or (given and self.dtype.kind not in "biufc"):
            raise Declined("fill")
        fill = np.zeros(1, self.dtype)
        if given:
            self.plist.get_fill_value(fill)
        return fill.reshape(())

    def spanned(self, selection: Selection) -> int:
        """At most how many bytes the chunks of a selection hold."""
        lengths = []
        for axis, length in enumerate(self.chunks):
            start, count, step = selection.ranges[3 * axis : 3 * axis + 3]
            chunks = min(count, (start + (count - 1) * step) // length - start // length + 1)
            if selection.picks is not None and axis == selection.axis:
                chunks = min(chunks, len(selection.picks))
            lengths.append(chunks * length)
        return math.prod(lengths) * self.dtype.itemsize


@functools.cache
def _libhdf5() -> ctypes.PyDLL:
    return ctypes.PyDLL(h5p.__file__)  # which leads to the very library that h5py uses


def convertible(source: np.dtype[Any], stored: np.dtype[Any]) -> bool:
    return any(
        all(t.char in family and t.isnative and not t.metadata for t in (source, stored))
        for family in ("bBhHiIlLqQ", "fd")
    )


def file_of(dataset: h5d.DatasetID) -> tuple[h5f.FileID, bool]:
    """The file that holds a dataset, and whether anything in this process may write to it."""
    file = h5i.get_file_id(dataset)
    if file.get_access_plist().get_driver() != h5fd.SEC2:
        raise Declined("driver")
    intent = file.get_intent()
    if intent & (h5f.ACC_SWMR_READ | h5f.ACC_SWMR_WRITE):
        raise Declined("swmr")
    return file, bool(intent & h5f.ACC_RDWR)


def select(index: object, shape: tuple[int, ...]) -> Selection:
    """Takes the indexes that h5py has always read in one way: integers, rising slices and one rising list."""
    for part in index if isinstance(index, tuple) else (index,):
        if type(part) is np.ndarray:
            usual = part.ndim == 1 and part.dtype.kind in "iu"
        elif type(part) is list:
            usual = all(map(_is_integer, part))
        else:
            usual = part is Ellipsis or _is_integer(part) or (type(part) is slice and _rises(part))
        if not usual:
            raise Declined("selection")
    try:
        selection = Selection(index, shape)
    except (IndexError, TypeError, ValueError):
        raise Declined("selection") from None
    if selection.picks is not None and (np.diff(selection.picks) <= 0).any():
        raise Declined("selection")
    if 0 in selection.shape:
        raise Declined("small")
    return selection


def _is_integer(part: object) -> bool:
    return type(part) is int or isinstance(part, np.integer)


def _rises(part: slice) -> bool:
    return part.step is None or (_is_integer(part.step) and 0 < part.step < 2**63)


def part_of(array: object, index: object) -> Cells:
    """The view that `read_direct` or `write_direct` is to use of a caller's array."""
    if type(array) is not np.ndarray or not array.flags.c_contiguous:
        raise Declined("selection")
    if index is None:
        return array
    if select(index, array.shape).picks is not None:
        raise Declined("selection")
    view: Cells = array[index]  # type: ignore[call-overload]
    if not view.ndim:  # NumPy gives a copy of a single cell
        raise Declined("small")
    return view
