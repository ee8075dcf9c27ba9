"""Sums and the like, along axes or in bins."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_size_t, c_uint64, c_void_p
from typing import Any, Literal, TypeAlias

from ._abi import Bytes, Function, ask, to_json
from ._data import allocate
from ._index import Selection, is_integer
from ._object import Opened
from ._types import from_wire
from .errors import BadIndexError, InvalidError

_describe = Function("ndslab_describe_reduce", c_uint64, c_char_p, c_char_p, POINTER(Bytes))
_reduce = Function("ndslab_reduce", c_uint64, c_char_p, c_char_p, c_char_p, c_void_p, c_size_t)

Op: TypeAlias = Literal["sum", "mean", "std", "min", "max", "count"]
Valid: TypeAlias = tuple[float | None, float | None]


def reduce(
    opened: Opened,
    op: Op,
    axis: int | Sequence[int] | None,
    index: object,
    bin: Sequence[int] | None,
    valid: Valid | None,
) -> Any:
    parts = index if isinstance(index, tuple) else (index,)
    if not all(part is Ellipsis or type(part) is slice or is_integer(part) for part in parts):
        raise BadIndexError("the index of a reduction is made of integers, slices and ...")
    selection, rank = Selection(parts, opened.shape), len(opened.shape)

    # The library sees every axis. Reducing those of integers drops them.
    gap = next((i for i, part in enumerate(parts) if part is Ellipsis), len(parts))
    dropped = [i if i < gap else i + rank - len(parts) for i, part in enumerate(parts) if is_integer(part)]
    kept = [i for i in range(rank) if i not in dropped]
    how: dict[str, object] = {"op": op}
    if axis is not None or bin is not None:
        how["axes"] = dropped + [kept[i] for i in _axes(axis, len(kept))]
    if bin is not None:
        if len(bin) != len(kept):
            raise InvalidError(f"a bin needs a length for each axis of shape {tuple(selection.shape)}, not {bin}")
        widths = dict(zip(kept, map(operator.index, bin), strict=True))
        how["bin"] = [widths.get(i, 1) for i in range(rank)]
    if valid is not None:
        how["valid"] = [_bound(end) for end in valid]

    args = (opened.handle, selection.packed(), to_json(how))
    described = ask(_describe, *args)
    values = allocate(described["shape"], from_wire(described["type"]))
    _reduce(*args, None, values.ctypes.data, values.nbytes)
    return values[()]


def _axes(axis: Any, rank: int) -> list[int]:
    axes = [operator.index(i) for i in (() if axis is None else (axis,) if is_integer(axis) else axis)]
    for i in axes:
        if not -rank <= i < rank:
            raise BadIndexError(f"axis {i} is out of bounds for a selection of {rank} axes")
    return axes


def _bound(end: float | None) -> int | str | None:
    """Floats go as text, since JSON has no infinity."""
    return None if end is None else int(end) if isinstance(end, numbers.Integral) else repr(float(end))
