"""Stored arrays, and stacks of files, as Dask arrays."""

from __future__ import annotations

import time
import uuid
import warnings
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_size_t
from typing import Any, TypeAlias, Unpack

import dask.array as da
import numpy as np
from dask.array import core
from dask.base import tokenize
from numpy.typing import DTypeLike

from ._abi import Function, Handle, encode
from ._array import Array
from ._dask_graph import for_caller
from ._files import Files, expand, listed
from ._object import Object, Opened
from ._open import open
from ._options import Location, Options, absolute, encode_options
from ._snapshot import Snapshot
from ._stack import ImageShape, describe, plan_stack, read_stacks, stack_spec
from ._types import Cells
from .errors import InvalidError, LimitError

Chunks: TypeAlias = int | str | Sequence[Any] | dict[int, Any] | None

_stack_like = Function("ndslab_stack_like", POINTER(c_char_p), c_size_t, c_char_p, c_char_p, POINTER(Handle))

# Dask lists the length of every block along each axis before it does anything else.
_MOST_BLOCKS = 10**7


def read(
    loc: Location | Object, chunks: Chunks = None, *, field: str | None = None, **options: Unpack[Options]
) -> da.Array:
    """A dense array in any format, as it is now, as a Dask array.

    `chunks` is anything that Dask takes, and defaults to the stored chunks. "auto"
    joins those into blocks of Dask's usual size, which is quicker for a large array.
    """
    if isinstance(loc, Object) and options:
        raise TypeError(f"an open array keeps its own options, and cannot take {', '.join(options)}")
    array = loc if isinstance(loc, Object) else open(loc, **options)
    if not isinstance(array, Array):
        raise InvalidError(f"{array.location} is a {type(array).__name__}, not a dense array")
    snapshot = Snapshot(array if field is None else array.field(field))
    if chunks is None:
        chunks = snapshot.chunks or "auto"
        if snapshot.chunks and max(n // c for n, c in zip(snapshot.shape, snapshot.chunks, strict=True)) > _MOST_BLOCKS:
            raise LimitError(f"{array.location} has too many chunks for a task each: give larger `chunks`")
    blocks = _blocks(chunks, snapshot.shape, snapshot.dtype, snapshot.chunks)
    name = f"ndslab-read-{tokenize(snapshot, blocks)}"
    meta = empty(snapshot.ndim, snapshot.dtype, snapshot.nullable)
    lazy: da.Array = da.from_array(snapshot, blocks, name=name, asarray=False, fancy=False, meta=meta)
    return lazy


def empty(ndim: int, dtype: np.dtype[Any], nullable: bool) -> Cells:
    """What Dask calls meta: an array of the blocks' class and type."""
    cells = np.zeros((0,) * ndim, dtype)
    return np.ma.MaskedArray(cells) if nullable else cells


def _blocks(chunks: Chunks, shape: tuple[int, ...], dtype: np.dtype[Any], stored: Sequence[int] | None) -> Any:
    sized = np.dtype("V128") if dtype.hasobject else dtype  # Dask makes no guess at the size of an object
    previous = None
    if stored and all(shape):  # Dask lists these too, so where there are very many, it is told a multiple
        previous = tuple(min(chunk * (n // chunk // 10**5 + 1), n) for chunk, n in zip(stored, shape, strict=True))
    return core.normalize_chunks(chunks, shape, dtype=sized, previous_chunks=previous)


def stack(
    files: Files,
    path: str,
    shape: ImageShape = None,
    dtype: DTypeLike | None = None,
    skip_bad: bool = False,
    *,
    index: object = (),
    centre: Sequence[int] | None = None,
    chunks: int | str = "auto",
    **options: Unpack[Options],
) -> da.Array:
    """`ndslab.stack` as a Dask array, whose blocks are `chunks` whole files each.

    A file that `skip_bad` leaves blank gives a warning when its block is read.
    """
    names = [absolute(name) for name in expand(files)]
    spec = stack_spec(shape, dtype, index, centre) | {"skip_bad": bool(skip_bad)}
    plan = plan_stack(names, path, encode_options(options, **spec))
    model = describe(plan)["model"]
    encoded = encode_options(options, **spec, model=model, whole_shape=plan.shape, whole_type=plan.type.wire)
    cell, whole = plan.type.dtype, plan.shape + plan.type.dtype.shape
    blocks = _blocks((chunks, *whole[1:]), whole, cell.base, None)
    # The files have not been opened, so nothing says that they are those of an earlier stack.
    name, starts = f"ndslab-stack-{uuid.uuid4().hex}", np.cumsum((0, *blocks[0])).tolist()
    graph = {
        (name, i, *[0] * (len(whole) - 1)): (_Files(names[starts[i] : starts[i + 1]], path, encoded),)
        for i in range(len(blocks[0]))
    }
    return for_caller(core.Array(graph, name, blocks, meta=empty(len(whole), cell.base, plan.type.nullable)))


class _Files:
    """The task that reads one block of a stack. Its `repr` shows no options."""

    def __init__(self, names: list[bytes], path: str, options: bytes | None) -> None:
        self._names, self._path, self._options = names, path, options

    def __call__(self) -> Cells:
        plan = Opened(_stack_like, *listed(self._names), encode(self._path), self._options)
        [found] = read_stacks([plan], time.perf_counter())
        for reason in found.bad.values():
            warnings.warn(f"skipped {reason}", RuntimeWarning, stacklevel=1)
        return found.data
