"""The tasks of a store: each writes its block as a part, and a last one commits their receipts."""

from __future__ import annotations

import copy
import functools
import itertools
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.blockwise import blockwise
from dask.array.core import map_blocks
from dask.base import compute as compute_all
from dask.delayed import delayed
from dask.layers import ArrayBlockIdDep

from ._dask_graph import for_caller
from ._dask_read import empty
from ._object import wrap
from ._parts import Parts, commit
from ._snapshot import Snapshot
from ._types import Cells
from .errors import ChangedError, Error, InvalidError


class Write(NamedTuple):
    """A Dask array, and the write that is to store it."""

    x: da.Array
    parts: Parts
    corner: tuple[int, ...] | None = None
    """Where its first cell goes, if it fills only a region."""


def run(writes: Sequence[Write], compute: bool, return_stored: bool, attrs: Mapping[str, object] | None = None) -> Any:
    """Stores arrays with one commit, or gives the lazy form of that. `attrs` are those of their new group."""
    token = uuid.uuid4().hex
    try:
        jobs, shared, receipts = zip(*(_tasks(w, f"{token}-{i}", compute) for i, w in enumerate(writes)), strict=True)
        done = _last_task(shared, compute_all(*receipts) if compute else receipts, attrs, f"ndslab-commit-{token}")
    except BaseException:
        _abort(writes)
        raise
    if compute:
        try:
            done.compute()
        except Error:  # after any other, the commit may still be running, and must keep its parts
            _abort(writes)
            raise
    if not return_stored:
        return None if compute else done
    job, name = jobs[0], f"ndslab-open-{token}"
    if compute:
        snapshot = delayed(_snapshot(job, None), name=name, traverse=False)
    else:
        snapshot = delayed(_snapshot)(shared[0], done, dask_key_name=name)
    meta = empty(len(job.blocks), job.parts.type.dtype, job.parts.type.nullable)
    stored = map_blocks(_read, shared[0], snapshot, name=f"ndslab-stored-{token}", chunks=job.blocks, meta=meta)
    return for_caller(stored)


def _abort(writes: Sequence[Write]) -> None:
    for write in writes:
        write.parts.abort()


def _tasks(write: Write, token: str, now: bool) -> tuple[_Job, Any, da.Array | None]:
    """The job of one array, its key in the graph, and an array of its receipts."""
    parts, corner = write.parts, write.corner or (0,) * write.x.ndim
    x = _align(write.x, parts.chunks, corner)
    job = _Job(parts, x.chunks, corner, x.dtype if parts.is_new else parts.type.dtype)
    shared = delayed(job, name=f"ndslab-ticket-{token}", traverse=False)
    if not now and not parts.is_new:
        shared = delayed(_restart)(shared, dask_key_name=f"ndslab-start-{token}")
    if not x.size:
        return job, shared, None
    # `map_blocks` would do, but it makes each task dearer to build than a small block is to write.
    axes, meta = tuple(range(x.ndim)), empty(x.ndim, np.dtype(object), False)
    args = (x, axes, shared, None, ArrayBlockIdDep(x.chunks), axes)
    layout: dict[str, Any] = {"adjust_chunks": dict.fromkeys(axes, 1), "align_arrays": False, "meta": meta}
    return job, shared, blockwise(_write, axes, *args, name=f"ndslab-write-{token}", **layout)


def _last_task(shared: Sequence[Any], receipts: Sequence[Any], attrs: Mapping[str, object] | None, name: str) -> Any:
    last, pairs = functools.partial(_commit, attrs), list(zip(shared, receipts, strict=True))
    if not any(isinstance(some, da.core.Array) for some in receipts):
        return delayed(last, name=f"{name}-call")(*itertools.chain(*pairs), dask_key_name=name)
    # As an argument of `delayed`, an array would get a copy of its job to itself.
    axes, args = itertools.count(), []
    for job, some in pairs:
        args += [job, None, some, None if some is None else tuple(itertools.islice(axes, some.ndim))]
    return blockwise(last, (), *args, name=name, concatenate=True, meta=np.empty((), object)).to_delayed().item()


def _align(x: da.Array, chunks: list[int] | None, corner: tuple[int, ...]) -> da.Array:
    """`x` in blocks that end where chunks do, none empty, and about as large as they were."""
    if not x.size:
        return x
    blocks = []
    for lengths, chunk, start in zip(x.chunks, chunks or [1] * x.ndim, corner, strict=True):
        edges, total = list(itertools.accumulate(lengths)), sum(lengths)
        if not all(lengths) or any((start + edge) % chunk for edge in edges[:-1]):
            edges = [*range(-start % chunk, total, max(round(max(lengths) / chunk), 1) * chunk), total]
        # A block that began within a chunk would have all its chunks out of line, and they would be encoded again.
        cuts = sorted({0, min(-start % chunk, total), *edges})
        blocks.append(tuple(high - low for low, high in itertools.pairwise(cuts)))
    aligned: da.Array = x.rechunk(tuple(blocks))
    return aligned


class _Job:
    """What all the tasks of one array share. It is one key of the graph, and its `repr` shows no options."""

    def __init__(
        self, parts: Parts, blocks: tuple[tuple[int, ...], ...], corner: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self.parts, self.blocks, self.dtype = parts, blocks, dtype
        self._edges = [list(itertools.accumulate(n, initial=at)) for n, at in zip(blocks, corner, strict=True)]

    def box(self, block_id: tuple[int, ...]) -> tuple[slice, ...]:
        return tuple(slice(edges[i], edges[i + 1]) for edges, i in zip(self._edges, block_id, strict=True))


def _restart(job: _Job) -> _Job:
    """The same job, started now, so that it is not hidden by what was written since the graph was built."""
    later = copy.copy(job)
    was, now = job.parts, Parts(job.parts.where, None, job.parts.edit_options)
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


def _write(block: Any, job: _Job, block_id: tuple[int, ...]) -> Cells:
    box = job.box(block_id)
    shape = tuple(part.stop - part.start for part in box)
    if np.shape(block) != shape:
        raise InvalidError(f"block {block_id} has shape {np.shape(block)}, but the Dask array's chunks say {shape}")
    receipt = job.parts.write([part.start for part in box], as_declared(block, job.dtype))
    return np.full((1,) * len(box), receipt, object)


def _commit(attrs: Mapping[str, object] | None, *jobs_and_receipts: Any) -> None:
    jobs, receipts = jobs_and_receipts[::2], jobs_and_receipts[1::2]
    listed = [one for some in receipts if some is not None for one in np.ravel(np.asarray(some, object)).tolist()]
    commit([job.parts for job in jobs], listed, attrs)


def _snapshot(job: _Job, _: None) -> Snapshot:
    return Snapshot(wrap(job.parts.where, job.parts.where.open()))


def _read(job: _Job, snapshot: Snapshot, block_id: tuple[int, ...] = ()) -> Any:
    return snapshot[job.box(block_id)]
