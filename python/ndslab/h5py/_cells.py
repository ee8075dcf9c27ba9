"""Moves the cells of one call through the library, or raises `Declined`."""

from __future__ import annotations

import contextlib
import math
import os
from ctypes import POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import Any

import numpy as np
from h5py import Dataset, h5d, h5f, h5g, h5s
from h5py._objects import phil

from .._abi import Bytes, Function, ask
from .._data import Data
from .._index import Selection
from .._options import encode_options
from . import _size
from ._dataset import Cells, Declined, Settings, Stored, file_of, part_of, select

_read = Function("ndslab_hdf5_read", c_int, c_int64, c_char_p, c_void_p, POINTER(Data), c_char_p)
_encode = Function(
    "ndslab_hdf5_encode", POINTER(Data), POINTER(Data), c_int64, c_char_p, POINTER(Bytes), POINTER(Bytes)
)

# The bytes that were read since libhdf5 last took a write, whose chunks may wait in its cache to be finished.
read_since_write = math.inf


def _data(cells: Cells, *, numbers: bool = False) -> Data:
    """Points at cells, which are mere bytes to the library unless it is to convert them."""
    name = cells.dtype.name if numbers else f"S{cells.itemsize}"
    axes = c_int64 * cells.ndim
    return Data(name.encode(), cells.ndim, axes(*cells.shape), cells.ctypes.data, axes(*cells.strides))


def check(settings: Settings) -> None:
    """Encodes one cell, which raises if the library refuses the options."""
    cell, encoded = np.zeros(1, "u1"), Bytes()
    options = encode_options(settings.options, shape=[1], chunks=[1], corner=[0])
    _encode(_data(cell), _data(cell.reshape(())), 0, options, encoded, None)
    with encoded:
        pass


def _stored(dataset: Dataset) -> Stored:
    known: Stored | str | None = vars(dataset).get("_ndslab_stored")
    if known is None:
        try:
            known = Stored(dataset.id, dataset._dcpl)
        except Declined as declined:
            known = str(declined)
        dataset._ndslab_stored = known
    if isinstance(known, str):
        raise Declined(known)
    return known


def read(settings: Settings, dataset: Dataset, index: object, into: Cells | None = None) -> Any:
    """Gives the selected cells, in `into` or a new array."""
    with contextlib.ExitStack() as held:
        with phil:
            stored = _stored(dataset)
            shape = dataset.shape
            selection = select(index, shape)
            _check_worth(settings, dataset, stored, selection)
            if into is not None:
                _check_destination(stored, selection, into)
            file, writable = file_of(dataset.id)
            stored.check_read(writable)
            if writable:
                _check_flush(settings, file, stored, selection)
                held.enter_context(phil)  # another thread's write could move the chunks
                h5f.flush(file, h5f.SCOPE_LOCAL)
            address = h5g.get_objinfo(dataset.id).objno[0]
            descriptor = os.dup(file.get_vfd_handle())  # another thread may close libhdf5's own
            held.callback(os.close, descriptor)
            del file
        cells = np.empty(selection.shape, stored.dtype) if into is None else into
        counts, picks = selection.ranges[1::3], selection.picks
        axis = None if picks is None else selection.axis
        if picks is not None:
            counts[selection.axis] = len(picks)
        _read(
            descriptor,
            address,
            selection.packed(),
            None if picks is None else picks.ctypes.data,
            _data(cells.reshape(counts)),
            encode_options(settings.options, shape=shape, axis=axis),
        )
    return cells if cells.ndim else cells[()]


def _check_worth(settings: Settings, dataset: Dataset, stored: Stored, selection: Selection) -> None:
    size = math.prod(selection.shape) * stored.dtype.itemsize
    if size < settings.min_bytes:
        raise Declined("small")
    # The next calls probably want the rest of these chunks, which libhdf5 will have at hand.
    if settings.min_bytes and stored.chunks:
        spanned = stored.spanned(selection)
        if spanned > 3 * size and spanned <= dataset.id.get_access_plist().get_chunk_cache()[1]:
            raise Declined("cached")


def _check_flush(settings: Settings, file: h5f.FileID, stored: Stored, selection: Selection) -> None:
    """Declines a read between writes, since each flush would encode and store their unfinished chunks again."""
    global read_since_write
    read_since_write += math.prod(selection.shape) * stored.dtype.itemsize
    if settings.min_bytes and read_since_write < file.get_access_plist().get_cache()[2]:
        raise Declined("cached")


def _check_destination(stored: Stored, selection: Selection, into: Cells) -> None:
    if into.shape != tuple(selection.shape) or selection.picks is not None or not into.flags.writeable:
        raise Declined("selection")
    if not stored.holds(into.dtype):
        raise Declined("type")
    if stored.never_fills:  # libhdf5 leaves the caller's cells as they are
        raise Declined("fill")


def read_direct(settings: Settings, dataset: Dataset, dest: object, index: object, dest_index: object) -> None:
    read(settings, dataset, ... if index is None else index, part_of(dest, dest_index))


def lacks_plugin(dataset: Dataset) -> bool:
    with phil:
        return _stored(dataset).lacks_plugin()


def write(settings: Settings, dataset: Dataset, index: object, cells: Cells) -> None:
    if cells.nbytes < settings.min_bytes:
        raise Declined("small")
    with phil:
        if not dataset._dcpl.get_nfilters():  # the commonest reason, so it is found soonest
            raise Declined("uncompressed")
        stored = _stored(dataset)
        selection = select(index, dataset.shape)
        ranges = selection.ranges
        if selection.picks is not None or cells.shape != tuple(selection.shape) or max(ranges[2::3]) > 1:
            raise Declined("selection")
        _write_box(settings, dataset.id, stored, ranges[::3], cells.reshape(ranges[1::3]), new=False)


def write_new(settings: Settings, dataset: h5d.DatasetID, cells: Cells) -> None:
    """Fills a dataset that has just been made."""
    with phil:
        stored = Stored(dataset, dataset.get_create_plist())
        _write_box(settings, dataset, stored, [0] * cells.ndim, cells, new=True)


def _write_box(
    settings: Settings, dataset: h5d.DatasetID, stored: Stored, corner: list[int], cells: Cells, *, new: bool
) -> None:
    global read_since_write
    stored.check_write()
    converts = not stored.holds(cells.dtype)
    if converts and not stored.converts(cells.dtype):
        raise Declined("type")
    if not file_of(dataset)[1]:
        raise Declined("error")
    fill = stored.fill()
    options = encode_options(
        settings.options, shape=dataset.shape, chunks=stored.chunks, filters=stored.filters, corner=corner
    )
    due = _size.is_due(dataset, cells.size * stored.dtype.itemsize, new=new)
    done, total = 0, 1
    while done < total:
        encoded = Bytes()
        batch = ask(_encode, _data(cells, numbers=converts), _data(fill, numbers=converts), done, options, encoded)
        with encoded as data:
            if not batch["total"]:
                raise Declined("partial chunks")
            chunks = list(batch["chunks"])
            sizes = [chunk["size"] for chunk in chunks]
            if (due and not done) or _size.is_tiny(stored, sizes):
                trial = chunks[_size.typical(sizes)]
                chunks.remove(trial)
                _write_plainly(dataset, corner, cells, trial)
                _size.judge(dataset, stored, trial["size"], len(dataset.read_direct_chunk(tuple(trial["origin"]))[1]))
            for chunk in chunks:
                origin, start = tuple(chunk["origin"]), chunk["offset"]
                if new or not _skipped_a_filter(dataset, origin):
                    dataset.write_direct_chunk(origin, data[start : start + chunk["size"]])
                else:
                    _write_plainly(dataset, corner, cells, chunk)
        done, total = done + len(batch["chunks"]), batch["total"]
    for box in batch["rest"]:
        read_since_write = 0
        _write_plainly(dataset, corner, cells, box)


def _skipped_a_filter(dataset: h5d.DatasetID, origin: tuple[int, ...]) -> bool:
    """A direct write over such a chunk can leave its old filter mask, in libhdf5's cache or in the file."""
    try:
        return bool(dataset.read_direct_chunk(origin)[0])
    except (OSError, RuntimeError, MemoryError, ValueError):  # how the versions say that it is not stored
        return False


def _write_plainly(dataset: h5d.DatasetID, corner: list[int], cells: Cells, box: dict[str, list[int]]) -> None:
    part = np.ascontiguousarray(cells[tuple(map(slice, box["lo"], box["hi"]))])
    space = dataset.get_space()
    space.select_hyperslab(tuple(map(sum, zip(corner, box["lo"], strict=True))), part.shape)
    dataset.write(h5s.create_simple(part.shape), space, part)
