"""Sparse arrays, and all about them that needs no pyarrow."""

from __future__ import annotations

import copy
import datetime
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from ctypes import POINTER, c_char_p, c_int64, c_uint64
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack

import numpy as np

from ._abi import Bytes, Function, ask, decode, encode, reporting, to_json
from ._object import Object
from ._options import Location, Options, destination_bytes, encode_options
from ._progress import Progress
from .errors import BadIndexError, InvalidError

if TYPE_CHECKING:
    import pyarrow as pa

Ranges: TypeAlias = Mapping[str, object]
Aggregates: TypeAlias = Mapping[str, str | Sequence[str]]
Order: TypeAlias = Literal["any", "global", "row", "col"]
Stats: TypeAlias = Callable[[dict[str, int]], object]

_describe = Function("ndslab_sparse_describe", c_uint64, c_char_p, POINTER(Bytes))
_count = Function("ndslab_count", c_uint64, c_char_p, POINTER(c_int64))
_delete = Function("ndslab_delete", c_char_p, c_char_p, c_char_p, POINTER(c_int64))


class SparseArray(Object, kind=4):
    """A sparse TileDB array. It shows the cells that it had when it was opened."""

    def _about(self, topic: str) -> Any:
        opened = self._live()
        if topic not in opened.answers:
            opened.answers[topic] = ask(_describe, opened.handle, topic.encode())
        return opened.answers[topic]

    @property
    def schema(self) -> dict[str, Any]:
        """The dimensions, attributes and layout, in the form that `ingest` takes."""
        return dict(copy.deepcopy(self._about("schema")))

    @property
    def dims(self) -> tuple[str, ...]:
        """The names of the dimensions."""
        return tuple(dim["name"] for dim in self._about("schema")["dims"])

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the dimensions, and then of the attributes."""
        return self.dims + tuple(attr["name"] for attr in self._about("schema")["attrs"])

    @property
    def bounds(self) -> dict[str, tuple[Any, Any]]:
        """The lowest and highest coordinate ever written on each dimension. Times are counts of their unit."""
        return {
            name: tuple(ends) for name, ends in zip(self.dims, self._about("summary")["bounds"] or (), strict=False)
        }

    @property
    def version(self) -> str:
        """Names the state in which the array was opened."""
        return str(self._about("version"))

    def query(
        self,
        ranges: Ranges | None = None,
        where: str | None = None,
        columns: Sequence[str] | None = None,
        order: Order = "any",
        *,
        limit: int | None = None,
        large_offsets: bool = False,
        raw: bool = False,
        stats: Stats | None = None,
    ) -> pa.RecordBatchReader:
        """Streams cells as Arrow record batches. See `ndslab.query`."""
        from ._arrow import start

        chosen = selection(ranges, where, columns, order, limit)
        return start(self, chosen | {"large_offsets": bool(large_offsets), "raw": bool(raw)}, stats)

    def aggregate(
        self,
        aggregates: Aggregates,
        ranges: Ranges | None = None,
        where: str | None = None,
        by: str | Sequence[str] | None = None,
        *,
        limit: int | None = None,
        stats: Stats | None = None,
    ) -> pa.Table:
        """Sums up cells. See `ndslab.aggregate`."""
        from ._arrow import start

        return start(self, selection(ranges, where, limit=limit) | grouping(aggregates, by), stats).read_all()

    def count(self, ranges: Ranges | None = None, where: str | None = None) -> int:
        """Counts the cells that a query would give, and decodes only what decides that."""
        cells = c_int64()
        _count(self._live().handle, to_json(selection(ranges, where)), cells)
        return cells.value

    def __dask_tokenize__(self) -> str:
        return self._token(self.version)

    def _summary(self) -> str:
        schema = self._about("schema")
        dims, attrs = (", ".join(map(_show, schema[part])) for part in ("dims", "attrs"))
        return f" ({dims}) -> ({attrs})"


def _show(field: dict[str, Any]) -> str:
    name = f"enum<{_type_name(field['label_type'])}>" if "labels" in field else _type_name(field["type"])
    return f"{repr(field['name'])[1:-1]}: {name}{'?' if field.get('nullable') else ''}"


def _type_name(wire: str | dict[str, Any]) -> str:
    if isinstance(wire, str):
        return wire
    return str(wire.get("name") or f"{_type_name(wire.get('list') or wire['vector'])}{wire.get('dims', [])}")


def delete(loc: Location, where: str, *, progress: Progress = None, **options: Unpack[Options]) -> int:
    """Deletes the cells of a sparse array that meet a condition, and counts them. Earlier times read as before."""
    cells = c_int64()
    with reporting(progress):
        _delete(destination_bytes(loc), encode(where), encode_options(options), cells)
    return cells.value


def selection(
    ranges: Ranges | None,
    where: str | None,
    columns: Sequence[str] | None = None,
    order: Order = "any",
    limit: int | None = None,
) -> dict[str, object]:
    """A query's options, ready for JSON."""
    if not isinstance(ranges, Mapping | None):
        raise TypeError("ranges maps the names of dimensions to their ranges, as in {'x': (0, 9)}")
    if not isinstance(where, str | None):
        raise TypeError(f"where is a condition as text, such as 'v > 0.5', not {type(where).__name__}")
    if columns is not None and not (columns := names(columns)):
        raise InvalidError("a query needs at least one column; SparseArray.count only counts")
    return {
        "ranges": {name: _ranges(given) for name, given in (ranges or {}).items() if given is not None},
        "where": where or "",
        "columns": columns,
        "order": order,
        "limit": None if limit is None else operator.index(limit),
    }


def grouping(aggregates: Aggregates, by: str | Sequence[str] | None) -> dict[str, object]:
    """The options of a query for aggregates, ready for JSON."""
    if not isinstance(aggregates, Mapping):
        raise TypeError("aggregates map columns to operators, as in {'v': ['sum', 'max'], '*': 'count'}")
    wanted = [
        {"op": op, "column": "" if (column, op) == ("*", "count") else column}
        for column, ops in aggregates.items()
        for op in names(ops)
    ]
    keys = [] if by is None else names(by)
    if not wanted and not keys:
        raise InvalidError("name at least one aggregate, or a column to group by")
    return {"aggregates": wanted, "by": keys}


def names(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _ranges(given: object) -> list[object]:
    if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "iu":
        return list(given.tolist())
    if isinstance(given, tuple | str | bytes) or not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0:
        return [_range(given)]
    return [item if type(item) is int else _range(item) for item in given]


def _range(item: object) -> object:
    if isinstance(item, slice):
        raise BadIndexError("a sparse range includes both its ends, so write it as (low, high), not as a slice")
    if not isinstance(item, tuple | list | np.ndarray) or getattr(item, "ndim", 1) == 0:
        return scalar(item)
    if len(item) != 2:
        raise BadIndexError(f"a range is (low, high), not {len(item)} values; give points as a list")
    return [scalar(end) for end in item]


def scalar(value: Any) -> object:
    """A coordinate or a label, ready for JSON."""
    if hasattr(value, "as_py"):  # pyarrow's
        value = value.as_py()
    if hasattr(value, "asm8"):  # pandas' times, which have nanoseconds
        value = value.asm8
    if isinstance(value, np.ndarray):
        value = value[()]
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _numpy_time(value)
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, bytes):
        return decode(value)
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.UTC)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return {"nanoseconds": value // datetime.timedelta(microseconds=1) * 1000}
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else str(value)
    raise BadIndexError(f"a coordinate is a number, a time or text, not {type(value).__name__}")


def _numpy_time(value: Any) -> object:
    unit, _ = np.datetime_data(value.dtype)
    calendar = unit in ("Y", "M")
    if np.isnat(value) or unit in ("ps", "fs", "as", "generic") or (calendar and value.dtype.kind == "m"):
        raise BadIndexError(f"{value!r} cannot be a coordinate; give a count of the dimension's unit")
    if value.dtype.kind == "M":
        return str(value.astype("datetime64[D]") if calendar else value)
    step = np.ones((), value.dtype).astype("timedelta64[ns]")
    return {"nanoseconds": int(value.astype(np.int64)) * int(step.astype(np.int64))}
