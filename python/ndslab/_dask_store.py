"""`ndslab.dask.store`, and the starting of the write of one Dask array."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, TypeAlias, Unpack

import dask.array as da
import numpy as np
from dask.highlevelgraph import MaterializedLayer
from numpy.typing import DTypeLike

from ._dask_graph import as_graph
from ._dask_tasks import Write, run
from ._infer import type_of_dtype
from ._object import Source
from ._open import open
from ._options import Location, Options, WriteOptions, absolute, destination_bytes, encode_options
from ._parts import Parts
from ._snapshot import Snapshot, snapshot_in
from ._spec import LayoutOptions, Lengths
from ._write import create_args
from .errors import BadIndexError, InvalidError

Region: TypeAlias = slice | tuple[Any, ...] | Mapping[Hashable, slice]


def store(
    x: Any,
    loc: Location,
    chunks: Lengths | Mapping[str, int] | None = None,
    codec: str | None = None,
    compute: bool = True,
    *,
    region: Region | None = None,
    return_stored: bool = False,
    attrs: Mapping[str, object] | None = None,
    dtype: DTypeLike | None = None,
    fill: object = None,
    **options: Unpack[LayoutOptions],
) -> Any:
    """Writes a Dask array as a new array in any format, whole or not at all.

    The keywords are those of `ndslab.save`. The default `chunks` are the blocks
    of `x`, divided if they are large. With `compute=False` the result is a Delayed
    that does the work. With `return_stored` it is a Dask array that reads what is stored.
    With `region`, such as `np.s_[10:20]`, `x` replaces that part of an array that is there.

    An xarray Dataset or DataArray becomes a group, in one commit. Its `chunks` and
    its `region` go by dimension.
    """
    if region is not None:
        _refuse_layout({"chunks": chunks, "codec": codec, "attrs": attrs, "dtype": dtype, "fill": fill, **options})
    xarray = sys.modules.get("xarray")
    if xarray and isinstance(x, xarray.Dataset | xarray.DataArray):
        from ._dask_xarray import store_dataset, store_region

        if dtype is not None or fill is not None:
            raise InvalidError("a dataset's variables take their dtype and fill value from their encoding")
        if return_stored:
            raise InvalidError('return_stored is for arrays: open a stored dataset with xarray\'s engine "ndslab"')
        if region is not None:
            return store_region(x, loc, region, compute, dict(options))
        return store_dataset(x, loc, chunks, codec, compute, attrs, dict(options))
    if isinstance(chunks, Mapping) or isinstance(region, Mapping):
        raise InvalidError("only a dataset takes chunks or a region by dimension")
    x = as_graph(x)
    if region is None:
        return run([create(x, loc, chunks, codec, attrs, dtype, fill, dict(options))], compute, return_stored)
    with open(loc, **for_reading(options)) as found:
        if not hasattr(found, "chunks"):
            raise InvalidError(f"{found.location} is not a dense array, so an array cannot fill a region of it")
        shape = found.shape
    return run([edit(x, loc, shape, region, dict(options))], compute, return_stored)


def _refuse_layout(given: Mapping[str, object]) -> None:
    for name, value in given.items():
        if name not in (*Options.__optional_keys__, "format") and value is not None and value is not False:
            raise InvalidError(f"a region is a part of what is already stored, so it cannot be given with {name}")


def for_reading(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a write that opening its destination needs."""
    return {name: options[name] for name in ("memory", "workers", "key", "storage_options") if name in options}


def _common(options: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in options.items() if name in WriteOptions.__optional_keys__}


def destination(loc: Location, options: Mapping[str, object]) -> Source:
    return Source(absolute(destination_bytes(loc)), encode_options(_common(options)))


def create(
    x: da.Array,
    loc: Location,
    chunks: Lengths | None,
    codec: str | None,
    attrs: Mapping[str, object] | None,
    dtype: DTypeLike | None,
    fill: object,
    options: dict[str, Any],
    member: str | None = None,
) -> Write:
    """Starts a new array, which with `member` has that name in a new group."""
    where = destination(loc, options)
    if options.get("overwrite"):
        for snapshot in _snapshots(x):
            snapshot.spare(where)
    stored = type_of_dtype(x.dtype if dtype is None else dtype, np.ma.isMaskedArray(x._meta))
    if stored.dtype.shape:
        raise InvalidError(f"cannot store blocks as the subarray type {stored.dtype}: store them as its base type")
    block = [int(length) for length in x.chunksize]
    args = create_args(x.shape, stored, chunks, codec, attrs, fill, options, block=block, member=member)
    return Write(x, Parts(where, args))


def edit(
    x: da.Array,
    loc: Location,
    shape: tuple[int, ...],
    region: slice | tuple[Any, ...],
    options: dict[str, Any],
    member: str | None = None,
) -> Write:
    """Starts filling a region of an array that has the given shape."""
    ranges = ranges_of(region, shape)
    if (size := tuple(map(len, ranges))) != x.shape:
        what = "the array" if member is None else f"the variable {member!r}"
        raise InvalidError(f"{what} has shape {x.shape}, but the region of the stored {shape} has shape {size}")
    start, stop = [r.start for r in ranges], [r.start + len(r) for r in ranges]
    encoded = encode_options(_common(options), member=member, start=start, stop=stop)
    return Write(x, Parts(destination(loc, options), None, encoded), tuple(start))


def ranges_of(region: object, shape: tuple[int, ...]) -> list[range]:
    parts: list[Any] = list(region) if isinstance(region, tuple) else [region]
    rest = next((i for i, part in enumerate(parts) if part is ...), len(parts))
    given = parts[:rest] + parts[rest + 1 :]
    if len(given) > len(shape) or not all(isinstance(part, slice) and part.step in (None, 1) for part in given):
        raise BadIndexError(f"a region is a slice with no step for each axis of shape {shape}, not {region!r}")
    given[rest:rest] = [slice(None)] * (len(shape) - len(given))
    return [range(length)[part] for part, length in zip(given, shape, strict=True)]


def _snapshots(x: da.Array) -> Iterator[Snapshot]:
    """The stored arrays that `x` reads. Dask keeps each under a key of its own, and xarray wraps it."""
    layers = (layer for layer in x.dask.layers.values() if isinstance(layer, MaterializedLayer))
    for key, held in (item for layer in layers for item in layer.items()):
        if isinstance(key, str) and key.startswith("original-") and (found := snapshot_in(held)):
            yield found
