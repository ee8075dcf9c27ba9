"""Writing arrays and attributes."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, NoReturn, Self, Unpack

import numpy as np
from numpy.typing import DTypeLike

from . import _library
from ._abi import Function, Handle, encode, info, reporting
from ._array import Array
from ._attrs import Attr, AttrList
from ._data import Data, to_cells
from ._index import Selection
from ._infer import type_of_dtype
from ._object import Opened
from ._options import Location, WriteOptions, destination_bytes, encode_options, lengths, location_bytes
from ._progress import Progress
from ._spec import Extras, LayoutOptions, Lengths, data_for, take_layout, values_for
from ._types import Cells, Type, has_mask, parse
from .errors import ForkError, InvalidError

# The parameters that describe a new array, after those that say where it goes.
SAVE = (POINTER(Data), POINTER(Extras), c_char_p)
CREATE = (c_int, POINTER(c_int64), POINTER(Extras), c_char_p, POINTER(Handle))

_save = Function("ndslab_save", c_char_p, *SAVE)
_create = Function("ndslab_create", c_char_p, *CREATE)
_edit = Function("ndslab_edit", c_char_p, c_char_p, POINTER(Handle))
_write = Function("ndslab_write", c_uint64, c_char_p, POINTER(Data))
_put = Function("ndslab_put", c_uint64, c_char_p, c_int, c_void_p, c_size_t, POINTER(Data))
_append = Function("ndslab_append", c_uint64, POINTER(Data))
_write_attrs = Function("ndslab_write_attrs", c_uint64, POINTER(Attr), c_size_t)
_conform = Function("ndslab_conform", c_uint64, c_uint64, POINTER(Handle))
_resize = Function("ndslab_resize", c_uint64, c_int, POINTER(c_int64))
_flush = Function("ndslab_flush", c_uint64)
_commit = Function("ndslab_commit", c_uint64)
_set_attrs = Function("ndslab_set_attrs", c_char_p, POINTER(Attr), c_size_t, c_char_p)
_remove_attrs = Function("ndslab_remove_attrs", c_char_p, POINTER(c_char_p), c_size_t, c_char_p)
_remove = Function("ndslab_remove", c_char_p, c_char_p)
_move = Function("ndslab_move", c_char_p, c_char_p, c_char_p)


class Change:
    """A change that readers see only once it commits, which a clean exit from `with` does."""

    def __init__(self, function: Function, *args: object) -> None:
        self._handle = Handle()
        function(*args, self._handle)

    def _live(self) -> Handle:
        if self._handle.generation != _library.generation:
            raise ForkError(f"a {type(self).__name__} belongs to the process that made it: make another in this one")
        if not self._handle.value:
            raise InvalidError(f"the {type(self).__name__} has already been committed or aborted")
        return self._handle

    def flush(self) -> None:
        """Commits all so far, and goes on. Readers see it, and a later abort or crash does not undo it."""
        _flush(self._live())

    def commit(self) -> None:
        """Makes the change durable and visible, and ends it."""
        handle = self._live()
        try:
            _commit(handle)
        finally:
            handle.close()

    def abort(self) -> None:
        """Discards the change since the last flush. After a commit it does nothing."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None and self._handle.value:
            self.commit()
        self.abort()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be pickled: write from many processes with ndslab.dask.store")


class Writer(Change):
    """An array being written. Assign to an index of it, as to a NumPy array."""

    @property
    def shape(self) -> tuple[int, ...]:
        found = info(self._live())
        return tuple(found.shape[: found.rank])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._type().dtype

    def _type(self) -> Type:
        return parse(info(self._live()).type)

    def _meant(self, value: object) -> object:
        """An open array knows its packing and units, so it is written as what it means."""
        if not isinstance(value, Array):
            return value
        with Array(value._source, Opened(_conform, self._live(), value._live().handle)) as view:
            return view[...]

    def __setitem__(self, index: object, value: object) -> None:
        handle = self._live()
        found = info(handle)
        selection = Selection(index, tuple(found.shape[: found.rank]))
        values, type = values_for(self._meant(value), parse(found.type))
        raw, heap = to_cells(values, type)
        data = Data.of(_fitted(selection, raw, type.raw.shape), heap, type)
        if (picks := selection.picks) is None:
            _write(handle, selection.packed(), data)
        else:
            _put(handle, selection.packed(), selection.axis, picks.ctypes.data, len(picks), data)

    def append(self, rows: object) -> None:
        """Adds rows at the end of the first axis."""
        _append(self._live(), data_for(self._meant(rows), self._type()))

    def resize(self, shape: Lengths) -> None:
        """Gives the array another shape. New cells, and those that return after a shrink, have the fill value."""
        _resize(self._live(), *shape_args(shape))

    def set_attrs(self, attrs: Mapping[str, object]) -> None:
        """Adds attributes, replacing those of the same names."""
        listed = AttrList(attrs)
        _write_attrs(self._live(), listed.array, listed.count)

    def __repr__(self) -> str:
        if not self._handle.value or self._handle.generation != _library.generation:
            return "<ndslab.Writer, ended>"
        return f"<ndslab.Writer shape={self.shape} dtype={self.dtype}>"


def _fitted(selection: Selection, raw: Cells, block: tuple[int, ...]) -> Cells:
    """Broadcasts cells to a selection as NumPy does, and gives them the array's own axes."""
    picks = selection.picks
    shape = (*(selection.shape if picks is None else selection.numpy_shape()), *block)
    while raw.ndim > len(shape) and raw.shape[0] == 1:
        raw = raw[0, ...]
    try:
        raw = raw if raw.shape == shape else np.broadcast_to(raw, shape)
    except ValueError:
        raise InvalidError(f"data of shape {raw.shape} does not fit a selection of shape {shape}") from None
    counts = selection.ranges[1::3]
    if picks is not None:
        counts[selection.axis], raw = len(picks), selection.from_numpy_order(raw)
    return raw.reshape((*counts, *block))


def shape_args(shape: Lengths) -> tuple[int, object]:
    axes = lengths(shape)
    if not all(0 <= length < 2**63 for length in axes):
        raise InvalidError(f"shape {tuple(axes)} has a length that is negative or too large")
    return len(axes), (c_int64 * len(axes))(*axes)


def name_args(names: str | Iterable[str]) -> tuple[object, int]:
    listed = [encode(name) for name in ([names] if isinstance(names, str) else names)]
    return (c_char_p * len(listed))(*listed), len(listed)


def save_args(
    data: object,
    chunks: Lengths | None,
    codec: str | None,
    attrs: Mapping[str, object] | None,
    dtype: DTypeLike | None,
    fill: object,
    keywords: dict[str, Any],
) -> tuple[object, ...]:
    """The arguments for `SAVE`."""
    stored = None if dtype is None else type_of_dtype(dtype, has_mask(data))
    cells = data_for(data, stored)
    layout = take_layout(keywords, cells.rank, chunks, codec)
    options = encode_options(keywords, **layout, type=stored and stored.wire)
    return cells, Extras(stored or parse(cells.type), fill, attrs), options


def create_args(
    shape: Lengths,
    stored: Type,
    chunks: Lengths | None,
    codec: str | None,
    attrs: Mapping[str, object] | None,
    fill: object,
    keywords: dict[str, Any],
    **more: object,
) -> tuple[object, ...]:
    """The arguments for `CREATE`, but for the handle. `more` are further options."""
    rank, axes = shape_args(shape)
    layout = take_layout(keywords, rank, chunks, codec)
    options = encode_options(keywords, **layout, **more, type=stored.wire)
    return rank, axes, Extras(stored, fill, attrs), options


def _is_root(loc: Location) -> bool:
    """Whether a location is a whole netCDF file, which cannot be one array."""
    return location_bytes(loc).lower().endswith((b".nc", b".nc4"))


def save(
    loc: Location,
    data: object,
    chunks: Lengths | Mapping[str, int] | None = None,
    codec: str | None = None,
    attrs: Mapping[str, object] | None = None,
    *,
    dtype: DTypeLike | None = None,
    fill: object = None,
    progress: Progress = None,
    **options: Unpack[LayoutOptions],
) -> None:
    """Writes `data` as a new array, whole or not at all.

    The extension chooses the format of a new container: "run.h5/temp", "run.zarr",
    "cells.tdb". `codec` is a chain such as "shuffle,zstd:3". `dtype` is the type to
    store, if not the data's own. Nothing is replaced without `overwrite=True`.

    An xarray Dataset becomes a group, whose `chunks` go by dimension. So does a
    DataArray that is saved as a whole netCDF file.
    """
    xarray = sys.modules.get("xarray")
    if xarray and (isinstance(data, xarray.Dataset) or (isinstance(data, xarray.DataArray) and _is_root(loc))):
        from ._save_xarray import save_dataset

        if dtype is not None or fill is not None:
            raise InvalidError("a dataset's variables take their dtype and fill value from their encoding")
        save_dataset(loc, data, chunks, codec, attrs, dict(options))
        return
    if isinstance(chunks, Mapping):
        raise InvalidError("only a dataset takes chunks by dimension")
    with reporting(progress):
        _save(destination_bytes(loc), *save_args(data, chunks, codec, attrs, dtype, fill, dict(options)))


def create(
    loc: Location,
    shape: Lengths,
    dtype: DTypeLike,
    chunks: Lengths | None = None,
    codec: str | None = None,
    *,
    attrs: Mapping[str, object] | None = None,
    fill: object = None,
    nullable: bool = False,
    **options: Unpack[LayoutOptions],
) -> Writer:
    """Starts a new array, to be written in parts within the memory budget.

    Use it in `with`: the array appears on a clean exit, and not at all otherwise.
    """
    args = create_args(shape, type_of_dtype(dtype, nullable), chunks, codec, attrs, fill, dict(options))
    return Writer(_create, destination_bytes(loc), *args)


def edit(loc: Location, **options: Unpack[WriteOptions]) -> Writer:
    """Starts a change to an existing array. Use it in `with`, which commits on a clean exit."""
    return Writer(_edit, destination_bytes(loc), encode_options(options))


def set_attrs(loc: Location, attrs: Mapping[str, object], **options: Unpack[WriteOptions]) -> None:
    """Adds attributes to an existing object, replacing those of the same names."""
    listed = AttrList(attrs)
    _set_attrs(destination_bytes(loc), listed.array, listed.count, encode_options(options))


def remove_attrs(loc: Location, names: str | Iterable[str], **options: Unpack[WriteOptions]) -> None:
    """Removes attributes of an existing object, each of which must be there."""
    _remove_attrs(destination_bytes(loc), *name_args(names), encode_options(options))


def remove(loc: Location, **options: Unpack[WriteOptions]) -> None:
    """Removes an object with all beneath it, a link, or a whole container."""
    _remove(destination_bytes(loc), encode_options(options))


def move(src: Location, dst: Location, **options: Unpack[WriteOptions]) -> None:
    """Gives an object, or a link, another location in the same container."""
    _move(destination_bytes(src), destination_bytes(dst), encode_options(options))
