"""A pandas frame as an Arrow table."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import InvalidError

if TYPE_CHECKING:
    import pyarrow as pa


def from_pandas(frame: Any, fields: Callable[[], Sequence[str]] | None) -> tuple[pa.Table, list[str]]:
    """A frame's columns, with its index, and the names of those that suit as dimensions.

    For an append, `fields` gives the names that the array has.
    """
    import pyarrow as pa  # the caller has explained its absence

    index = frame.index
    levels = index.nlevels
    if index.names != [None] or index.dtype.kind not in "iu":
        frame = frame.reset_index()
    elif _keeps_numbers(frame, fields):
        frame, levels = frame.reset_index(), int(index.is_unique)
    else:
        levels = 0
    titles, columns = [str(name) for name in frame.columns], []
    for title, (_, column) in zip(titles, frame.items(), strict=True):
        floats = isinstance(column.dtype, np.dtype) and column.dtype.kind == "f"  # whose NaN is a value, not a null
        try:
            columns.append(pa.array(column, from_pandas=not floats))
        except pa.ArrowException as error:
            raise InvalidError(f"column {title!r} has no Arrow type: {error}") from error
    return pa.table(columns, titles), titles[:levels]


def has_stale_index(table: pa.Table) -> bool:
    """Whether a filter has left behind the RangeIndex in a table's metadata, which pyarrow then ignores too."""
    levels = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return any(isinstance(r, dict) and len(range(r["start"], r["stop"], r["step"])) != len(table) for r in levels)


def _keeps_numbers(frame: Any, fields: Callable[[], Sequence[str]] | None) -> bool:
    """Whether an unnamed index of integers says more than where each row is."""
    index, ranged = frame.index, sys.modules["pandas"].RangeIndex
    counts = not index.hasnans and np.array_equal(index, np.arange(len(index)))
    if fields is None or (counts and isinstance(index, ranged)):
        return not counts
    if str(frame.iloc[:0].reset_index().columns[0]) in fields():
        return True
    if counts or (isinstance(index, ranged) and index.step == 1):  # as each piece of a larger frame has
        return False
    raise InvalidError(
        "the array has no place for the frame's index, which is not just its row numbers; "
        "name it, or leave it out with reset_index(drop=True)"
    )
