"""Storing a Dask array: each task writes its block as a part, and a last one commits their receipts."""

from __future__ import annotations

import copy
import itertools
import math
import uuid
from collections.abc import Iterator, Mapping
from typing import Any, Unpack

import dask.array as da
import numpy as np
from dask.delayed import delayed
from numpy.typing import DTypeLike

from ._dask_read import empty, read
from ._infer import type_of_dtype
from ._object import Source, wrap
from ._options import Location, WriteOptions, absolute, encode_options, location_bytes
from ._parts import Parts
from ._snapshot import Snapshot
from ._spec import LayoutOptions, Lengths
from ._types import Cells
from ._write import create_args
from .errors import ChangedError, Error, InvalidError


def store(
    x: da.Array,
    loc: Location,
    chunks: Lengths | None = None,
    codec: str | None = None,
    compute: bool = True,
    *,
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
    """
    x = known(x)
    return run(x, create(x, loc, chunks, codec, attrs, dtype, fill, dict(options)), compute, return_stored)


def known(x: da.Array) -> da.Array:
    if not isinstance(x, da.Array):
        raise TypeError(f"expected a Dask array, not {type(x).__name__}: ndslab.save writes others")
    if any(math.isnan(length) for length in x.shape):
        raise InvalidError("the sizes of the blocks are unknown: call compute_chunk_sizes() first")
    return x


def destination(loc: Location, options: Mapping[str, object]) -> Source:
    common = {name: value for name, value in options.items() if name in WriteOptions.__optional_keys__}
    return Source(absolute(location_bytes(loc)), encode_options(common))


def create(
    x: da.Array,
    loc: Location,
    chunks: Lengths | None,
    codec: str | None,
    attrs: Mapping[str, object] | None,
    dtype: DTypeLike | None,
    fill: object,
    options: dict[str, Any],
) -> Parts:
    where = destination(loc, options)
    if options.get("overwrite"):
        for snapshot in _snapshots(x):
            snapshot.spare(where)
    stored = type_of_dtype(x.dtype if dtype is None else dtype, np.ma.isMaskedArray(x._meta))
    if stored.dtype.shape:
        raise InvalidError(f"cannot store blocks as the subarray type {stored.dtype}: store them as its base type")
    block = [int(length) for length in x.chunksize]
    return Parts(where, create_args(x.shape, stored, chunks, codec, attrs, fill, options, block=block))


def _snapshots(x: da.Array) -> Iterator[Snapshot]:
    """The stored arrays that `x` reads. Dask keeps each in a layer of its own, and xarray wraps it."""
    for name, layer in x.dask.layers.items():
        for held in layer.values() if str(name).startswith("original-") else ():
            while not isinstance(held, Snapshot) and hasattr(held, "array"):
                held = held.array
            if isinstance(found := getattr(held, "_snapshot", held), Snapshot):
                yield found


def run(x: da.Array, parts: Parts, compute: bool, return_stored: bool) -> Any:
    """Writes `x` through `parts`, or gives the lazy form of that."""
    try:
        aligned = _align(x, parts.chunks)
        job, token = _Job(parts, aligned.chunks, x.dtype if parts.is_new else parts.type.dtype), uuid.uuid4().hex
        shared = delayed(job, name=f"ndslab-ticket-{token}", traverse=False)
        if not compute and not parts.is_new:
            shared = delayed(_restart)(shared, dask_key_name=f"ndslab-start-{token}")
        receipts: Any = None
        if x.size:
            one, meta = (1,) * x.ndim, empty(x.ndim, np.dtype(object), False)
            receipts = da.map_blocks(_write, aligned, shared, name=f"ndslab-write-{token}", chunks=one, meta=meta)
            receipts = receipts.compute() if compute else receipts
    except BaseException:
        parts.abort()
        raise
    name = f"ndslab-commit-{token}"
    if isinstance(receipts, da.Array):  # as an argument of `delayed`, it would get a copy of `shared` to itself
        axes, meta = tuple(range(x.ndim)), np.empty((), object)
        last = da.blockwise(_commit, (), shared, None, receipts, axes, name=name, concatenate=True, meta=meta)
        done = last.to_delayed().item()
    else:
        done = delayed(_commit)(shared, receipts, dask_key_name=name)
    if compute:
        try:
            done.compute()
        except Error:  # after any other, the commit may still be running, and must keep its parts
            parts.abort()
            raise
        return read(_open(parts), aligned.chunks) if return_stored else None
    if not return_stored:
        return done
    snapshot = delayed(_snapshot)(shared, done, dask_key_name=f"ndslab-open-{token}")
    meta = empty(x.ndim, parts.type.dtype, parts.type.nullable)
    return da.map_blocks(_read, shared, snapshot, name=f"ndslab-stored-{token}", chunks=aligned.chunks, meta=meta)


def _align(x: da.Array, chunks: list[int] | None) -> da.Array:
    """`x` in blocks of whole chunks, none empty, and about as large as they were."""
    if not x.size:
        return x
    blocks = []
    for lengths, chunk in zip(x.chunks, chunks or [1] * x.ndim, strict=True):
        fits = all(lengths) and not any(length % chunk for length in lengths[:-1])
        blocks.append(lengths if fits else max(round(max(lengths) / chunk), 1) * chunk)
    aligned: da.Array = x.rechunk(tuple(blocks))
    return aligned


class _Job:
    """What all the tasks of a store share. It is one key of the graph, and its `repr` shows no options."""

    def __init__(self, parts: Parts, blocks: tuple[tuple[int, ...], ...], dtype: np.dtype[Any]) -> None:
        self.parts, self.dtype = parts, dtype
        self._edges = [[0, *itertools.accumulate(lengths)] for lengths in blocks]

    def box(self, block_id: tuple[int, ...]) -> tuple[slice, ...]:
        return tuple(slice(edges[i], edges[i + 1]) for edges, i in zip(self._edges, block_id, strict=True))


def _restart(job: _Job) -> _Job:
    """The same job, started now, so that it is not hidden by what was written since the graph was built."""
    later = copy.copy(job)
    was, now = job.parts, Parts(job.parts.where, None)
    if (now.shape, now.chunks, now.type.text) != (was.shape, was.chunks, was.type.text):
        raise ChangedError("the array's shape, tiles or type have changed since this store was made; make it again")
    later.parts = now
    return later


def as_declared(block: Any, dtype: np.dtype[Any]) -> Any:
    """Refuses fractions in a Dask array of integers, which the conversion that stores them would drop."""
    values = np.asanyarray(block)
    if dtype.kind in "iu" and values.dtype.kind in "fc" and np.ma.filled(values != np.round(values.real), False).any():
        raise InvalidError(f"a block holds {values.dtype} that is not whole, but the array's dtype says {dtype}")
    return block


def _write(block: Any, job: _Job, block_id: tuple[int, ...] = ()) -> Cells:
    box = job.box(block_id)
    shape = tuple(part.stop - part.start for part in box)
    if np.shape(block) != shape:
        raise InvalidError(f"block {block_id} has shape {np.shape(block)}, but the Dask array's chunks say {shape}")
    receipt = job.parts.write([part.start for part in box], as_declared(block, job.dtype))
    return np.full((1,) * len(box), receipt, object)


def _commit(job: _Job, receipts: Cells | None) -> None:
    job.parts.commit([] if receipts is None else np.ravel(np.asarray(receipts, object)).tolist())


def _open(parts: Parts) -> Any:
    return wrap(parts.where, parts.where.open())


def _snapshot(job: _Job, _: None) -> Snapshot:
    return Snapshot(_open(job.parts))


def _read(job: _Job, snapshot: Snapshot, block_id: tuple[int, ...] = ()) -> Any:
    return snapshot[job.box(block_id)]
