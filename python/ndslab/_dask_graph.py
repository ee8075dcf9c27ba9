"""Dask has two kinds of array: graphs, and under `array.query-planning`, expressions. ndslab builds graphs."""

from __future__ import annotations

import math
from typing import Any

import dask.array as da
from dask.array.core import Array
from dask.core import flatten

from .errors import InvalidError


def as_graph(x: object) -> Array:
    """A caller's array, whose shape must be known."""
    if not isinstance(x, da.Array | Array):
        raise TypeError(f"expected a Dask array, not {type(x).__name__}: ndslab.save writes others")
    if any(math.isnan(length) for length in x.shape):
        raise InvalidError("the sizes of the blocks are unknown: call compute_chunk_sizes() first")
    given: Any = x
    if isinstance(x, Array):
        return x
    planned = given.optimize()
    return Array(dict(planned.__dask_graph__()), planned.name, planned.chunks, meta=planned._meta)


def for_caller(x: Array) -> da.Array:
    """A graph as the kind of array that `dask.array` now makes."""
    if da.Array is Array:
        return x
    from dask.array._array_expr._collection import from_graph

    keys = list(flatten(x.__dask_keys__()))
    planned: da.Array = from_graph(dict(x.dask), x._meta, x.chunks, keys, x.name)
    return planned
