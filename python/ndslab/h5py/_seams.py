"""Stands in for the functions of h5py through which cells pass.

Each stand-in first rules out a small call, in as few steps as it can. If a larger
one fails in any way, h5py makes it again, and so raises its own exception.
"""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import h5py
import numpy as np
from h5py import Dataset, h5s
from h5py._hl import dataset as module
from h5py._objects import phil

from . import _cells
from ._dataset import Declined, Settings, convertible, part_of

Seam: TypeAlias = Callable[..., Any]

# The oldest and newest releases that the tests have passed under.
TESTED = ((3, 11), (3, 16))

tally: collections.defaultdict[str, int] = collections.defaultdict(int)

_standing: list[Settings] = []
_originals: dict[tuple[object, str], Seam] = {}
_resizes = 0  # of any dataset: a noted shape is stale once this has changed
_DECLINED = object()
_UNCOMPRESSED = 64  # with nothing to decode, a read must be this many times larger to gain


def add(settings: Settings) -> None:
    with phil:
        _standing.append(settings)
        _install()


def remove(settings: Settings) -> None:
    with phil:
        if settings in _standing:
            _standing.remove(settings)
            _install()


def _install() -> None:
    global _resizes
    _resizes += 1
    while _originals:
        (owner, name), plain = _originals.popitem()
        setattr(owner, name, plain)
    if not _standing:
        return
    tested = TESTED[0] <= h5py.version.version_tuple[:2] <= TESTED[1]
    for (owner, name), wrap in _SEAMS.items():
        if hasattr(owner, name) and (tested or wrap is not _resize):
            plain = _originals[owner, name] = getattr(owner, name)
            setattr(owner, name, functools.wraps(plain)(wrap(plain, _standing[-1]) if tested else _untested(plain)))


def _untested(plain: Seam) -> Seam:
    def call(*args: Any, **keywords: Any) -> Any:
        tally["version"] += 1
        return plain(*args, **keywords)

    return call


def _attempt(kind: str, call: Seam, *args: object) -> Any:
    """Counts a call as taken, or else gives _DECLINED and counts why."""
    try:
        result = call(*args)
    except Declined as declined:
        kind, result = declined.args[0], _DECLINED
    except Exception:
        kind, result = "error", _DECLINED
    tally[kind] += 1
    return result


def _rescue(call: Seam, settings: Settings, dataset: Dataset, *args: object) -> Any:
    """Makes a read of any size that h5py has failed, if that was for want of a filter's plugin."""
    try:
        if not _cells.lacks_plugin(dataset):
            return _DECLINED
        result = call(Settings(0, settings.options), dataset, *args)
    except Exception:
        return _DECLINED
    tally["reads"] += 1
    return result


def _note(dataset: Dataset, least: int) -> tuple[int, tuple[int, ...], int, int]:
    """Keeps a dataset's shape, its size and its least read worth taking, since libhdf5 is slow to ask.

    They only guide the choice of path. Many datasets are opened for one small read, so it asks no more than it must.
    """
    id = dataset.id
    if id.get_offset() is None:
        shape = dataset.shape or ()
        size = math.prod(shape)
        if size * 256 >= least:  # fewer cells are small at any usual width
            size *= id.get_type().get_size()
        if size >= least and not dataset._dcpl.get_nfilters():
            least *= _UNCOMPRESSED
    else:  # its cells lie in one run
        size, least = id.get_storage_size(), least * _UNCOMPRESSED
        shape = dataset.shape if size >= least else ()
    note = dataset._ndslab_note = (_resizes, shape, size, least)
    return note


def _at_most(index: Any, shape: tuple[int, ...], size: int, least: int) -> int:
    """About how many of a dataset's bytes an index selects. It stops once they are few."""
    axis = 0
    for part in index if type(index) is tuple else (index,):
        if part is Ellipsis:
            axis -= len(index) - 1 if type(index) is tuple else 0
            continue
        length = shape[axis]
        if type(part) is slice:
            size = size // length * len(range(length)[part])
        elif type(part) is list or type(part) is np.ndarray:
            size = size // length * len(part)
        else:
            size //= length
        if size < least:
            break
        axis += 1
    return size


def _getitem(plain: Seam, settings: Settings) -> Seam:
    def getitem(self: Dataset, args: Any, new_dtype: Any = None) -> Any:
        try:
            resizes, shape, size, least = getattr(self, "_ndslab_note", None) or _note(self, settings.min_bytes)
            if resizes != _resizes:
                resizes, shape, size, least = _note(self, settings.min_bytes)
            if size >= least:
                size = size // shape[0] if type(args) is int else _at_most(args, shape, size, least)
        except Exception:  # h5py will have something to say about this call
            size, least = 0, 1
        if size < least:
            tally["small"] += 1
        elif new_dtype is not None:
            tally["type"] += 1
        elif (cells := _attempt("reads", _cells.read, settings, self, args)) is not _DECLINED:
            return cells
        try:
            return plain(self, args, new_dtype)
        except OSError:
            if new_dtype is not None or (cells := _rescue(_cells.read, settings, self, args)) is _DECLINED:
                raise
            return cells

    return getitem


def _read_direct(plain: Seam, settings: Settings) -> Seam:
    def read_direct(self: Dataset, dest: Any, source_sel: Any = None, dest_sel: Any = None) -> None:
        if _is_small(self, _size(dest, dest_sel, settings.min_bytes), settings.min_bytes):
            tally["small"] += 1
        elif _attempt("reads", _cells.read_direct, settings, self, dest, source_sel, dest_sel) is not _DECLINED:
            return
        try:
            plain(self, dest, source_sel, dest_sel)
        except OSError:
            if _rescue(_cells.read_direct, settings, self, dest, source_sel, dest_sel) is _DECLINED:
                raise

    return read_direct


def _is_small(dataset: Dataset, size: int, least: int) -> bool:
    """Whether a read of so many bytes is not worth taking."""
    try:
        return size < least or (size < least * _UNCOMPRESSED and not dataset._dcpl.get_nfilters())
    except Exception:
        return True


def _size(array: Any, index: Any, least: int) -> int:
    """About how many bytes an index, or None, selects of what may be an array."""
    try:
        size: int = array.nbytes
        return size if index is None or size < least else _at_most(index, array.shape, size, least)
    except Exception:
        return 0


def _setitem(plain: Seam, settings: Settings) -> Seam:
    def setitem(self: Dataset, args: Any, val: Any) -> None:
        if not isinstance(val, np.ndarray):
            tally["not an array"] += 1
        elif val.nbytes < settings.min_bytes:
            tally["small"] += 1
        elif _attempt("writes", _cells.write, settings, self, args, np.asarray(val)) is not _DECLINED:
            return
        _cells.read_since_write = 0
        plain(self, args, val)

    return setitem


def _write_direct(plain: Seam, settings: Settings) -> Seam:
    def write(dataset: Dataset, source: object, source_index: object, index: object) -> None:
        _cells.write(settings, dataset, ... if index is None else index, part_of(source, source_index))

    def write_direct(self: Dataset, source: Any, source_sel: Any = None, dest_sel: Any = None) -> None:
        if _size(source, source_sel, settings.min_bytes) < settings.min_bytes:
            tally["small"] += 1
        elif _attempt("writes", write, self, source, source_sel, dest_sel) is not _DECLINED:
            return
        _cells.read_since_write = 0
        plain(self, source, source_sel, dest_sel)

    return write_direct


def _make_new_dset(plain: Seam, settings: Settings) -> Seam:
    def make(parent: Any, shape: Any = None, dtype: Any = None, data: Any = None, *args: Any, **more: Any) -> Any:
        if data is None:
            return plain(parent, shape, dtype, data, *args, **more)
        if more.get("compression") is not None and not isinstance(data, np.ndarray) and _starts_with_number(data):
            cells = module.array_for_new_object(data, specified_dtype=dtype)  # as h5py is about to
            data = cells if cells.dtype.kind in "biufc" else data
        if reason := _why_not_apart(shape, dtype, data, more, settings.min_bytes):
            tally[reason] += 1
            return plain(parent, shape, dtype, data, *args, **more)
        cells = np.asarray(data)
        made = plain(parent, cells.shape, cells.dtype if dtype is None else dtype, None, *args, **more)
        if _attempt("writes", _cells.write_new, settings, made, cells) is _DECLINED:
            made.write(h5s.ALL, h5s.ALL, np.ascontiguousarray(cells))
        return made

    return make


def _starts_with_number(data: Any) -> bool:
    """Whether nested lists, or something like an array, seem to hold numbers."""
    for _ in range(32):  # HDF5's highest rank; a list may hold itself
        if type(data) not in (list, tuple) or not data:
            break
        data = data[0]
    dtype = getattr(data, "dtype", None)
    numbers = isinstance(dtype, np.dtype) and dtype.kind in "biufc" and not isinstance(data, h5py.Empty)
    return numbers or type(data) in (int, float)


def _why_not_apart(shape: Any, dtype: Any, data: Any, more: dict[str, Any], least: int) -> str | None:
    """Why a dataset should not be made empty, and then filled."""
    if not isinstance(data, np.ndarray):
        return "not an array"
    if data.nbytes < least or not data.size or not data.ndim:
        return "small"
    if all(more.get(name) is None for name in ("compression", "shuffle", "fletcher32", "dcpl")):
        return "uncompressed"
    if shape is not None and not (type(shape) is tuple and all(type(n) is int for n in shape) and shape == data.shape):
        return "selection"
    if data.dtype.kind not in "biufcSV" or data.dtype.hasobject or not isinstance(dtype, np.dtype | type | str | None):
        return "type"
    try:
        stored = data.dtype if dtype is None else np.dtype(dtype)
    except (TypeError, ValueError):
        return "type"
    return None if stored == data.dtype or convertible(data.dtype, stored) else "type"


def _resize(plain: Seam, _: Settings) -> Seam:
    def resize(self: Dataset, size: Any, axis: Any = None) -> None:
        global _resizes
        plain(self, size, axis)
        _resizes += 1

    return resize


_SEAMS: dict[tuple[object, str], Callable[[Seam, Settings], Seam]] = {
    (Dataset, "__getitem__"): _getitem,
    (Dataset, "read_direct"): _read_direct,
    (Dataset, "__setitem__"): _setitem,
    (Dataset, "write_direct"): _write_direct,
    (Dataset, "resize"): _resize,
    (module, "make_new_dset"): _make_new_dset,  # what create_dataset calls
}
