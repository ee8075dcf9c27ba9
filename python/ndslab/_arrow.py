"""Sparse cells to and from Apache Arrow, through its C stream interface."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator, Mapping, Sequence
from ctypes import POINTER, c_char_p, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, Unpack

from . import _library
from ._abi import Bytes, Function, Handle, ask, reporting, to_json
from ._attrs import Attr, AttrList
from ._frame import from_pandas, has_stale_index
from ._infer import type_of_dtype
from ._object import Object
from ._open import open
from ._options import Location, Options, WriteOptions, destination_bytes, encode_options
from ._progress import Progress
from ._sparse import Aggregates, Order, Ranges, SparseArray, Stats, grouping, names, scalar, selection
from .errors import ForkError, InvalidError

try:
    import pyarrow as pa
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("sparse queries and ingest need pyarrow: pip install 'ndslab[arrow]'") from error

_Stream = c_void_p * 5  # an ArrowArrayStream

_query = Function("ndslab_query", c_uint64, c_char_p, _Stream, POINTER(Handle))
_status = Function("ndslab_query_status", c_uint64)
_stats = Function("ndslab_query_stats", c_uint64, POINTER(Bytes))
_ingest = Function("ndslab_ingest", c_char_p, _Stream, POINTER(Attr), c_size_t, c_char_p, POINTER(c_int64))


def open_sparse(loc: Location, **options: Unpack[Options]) -> SparseArray:
    found = open(loc, **options)
    if not isinstance(found, SparseArray):
        with found:
            raise InvalidError(f"{found.location} is not a sparse array; read it with ndslab.open")
    return found


def query(
    loc: Location,
    ranges: Ranges | None = None,
    where: str | None = None,
    columns: Sequence[str] | None = None,
    order: Order = "any",
    *,
    limit: int | None = None,
    large_offsets: bool = False,
    raw: bool = False,
    stats: Stats | None = None,
    **options: Unpack[Options],
) -> pa.RecordBatchReader:
    """Streams a table's cells as Arrow record batches, within the memory budget.

    A table is a sparse array, a dense one with one axis, or a group of arrays of one length.

    `ranges` maps dimensions to coordinates: a tuple is a range with both ends
    included, and a list holds points or ranges. `where` is a condition such as
    "v > 0.5 and kind in ['a', 'b']". `raw` gives cells as they are stored.
    `stats` is called after the last batch with a dict of the work done.
    """
    chosen = selection(ranges, where, columns, order, limit)
    with open(loc, **options) as table:
        return start(table, chosen | {"large_offsets": bool(large_offsets), "raw": bool(raw)}, stats)


def aggregate(
    loc: Location,
    aggregates: Aggregates,
    ranges: Ranges | None = None,
    where: str | None = None,
    by: str | Sequence[str] | None = None,
    *,
    limit: int | None = None,
    stats: Stats | None = None,
    **options: Unpack[Options],
) -> pa.Table:
    """Sums up the cells that a query would give, in one row, or in one for each group of the columns in `by`.

    `aggregates` maps columns to count, null_count, sum, mean, std, min or max:
    `{"v": ["sum", "max"], "*": "count"}` gives the columns v_sum, v_max and count.
    """
    chosen = selection(ranges, where, limit=limit) | grouping(aggregates, by)
    with open(loc, **options) as table:
        return start(table, chosen, stats).read_all()


def start(array: Object, options: Mapping[str, object], stats: Stats | None = None) -> pa.RecordBatchReader:
    if stats is not None and not callable(stats):
        raise TypeError("stats is a function that takes a dict, such as print")
    stream, handle = _Stream(), Handle()
    _query(array._live().handle, to_json(options), stream, handle)
    reader = pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))
    return pa.RecordBatchReader.from_batches(reader.schema, _Batches(reader, handle, stats))


class _Batches:
    """A stream's batches. It raises ndslab's errors, which pyarrow would make OSErrors."""

    def __init__(self, reader: pa.RecordBatchReader, handle: Handle, stats: Stats | None) -> None:
        self._next, self._handle, self._stats = reader.read_next_batch, handle, stats
        self._interrupted = False

    def __iter__(self) -> _Batches:
        return self

    def __next__(self) -> pa.RecordBatch:
        if self._interrupted:  # a batch may have been lost
            raise InvalidError("the query was interrupted; start it again")
        try:
            try:
                return self._next()
            except (StopIteration, OSError, MemoryError, pa.ArrowException) as error:
                end = error.with_traceback(None)
            if self._handle.generation != _library.generation:
                raise ForkError("this query belongs to the process that started it; start another in this one")
            _status(self._handle)
        except BaseException as error:
            self._interrupted = not isinstance(error, Exception)
            raise
        if not isinstance(end, StopIteration):
            raise end
        stats, self._stats = self._stats, None
        if stats is not None:
            stats(ask(_stats, self._handle))
        raise StopIteration


def ingest(
    table: Any,
    loc: Location,
    dims: Sequence[str] | None = None,
    append: bool = False,
    *,
    schema: Mapping[str, Any] | None = None,
    codec: str | None = None,
    attrs: Mapping[str, object] | None = None,
    progress: Progress = None,
    **options: Unpack[WriteOptions],
) -> int:
    """Writes a table's rows, in any order, as the cells of a sparse array, and counts them.

    `table` is anything that gives an Arrow stream, a pandas frame, or a dict of
    columns. `dims` names the columns that are coordinates; the default is a frame's
    index, or else the rows' numbers. `schema` states as much of a new array as is
    wanted, in the form of `SparseArray.schema`. It writes all or nothing.
    """
    if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
        table, index = from_pandas(table, (lambda: _fields(loc, options)) if append else None)
        if dims is None and not append and not (schema or {}).get("dims"):
            dims = index
    location, given = destination_bytes(loc), AttrList(attrs)
    encoded = encode_options(
        options,
        dims=None if dims is None else names(dims),
        append=bool(append),
        codec=codec,
        schema=None if schema is None else _schema(schema),
    )
    stream, rows, failures = _Stream(), c_int64(), list[BaseException]()
    with reporting(progress):
        _reader(table, failures)._export_to_c(ctypes.addressof(stream))
        try:
            _ingest(location, stream, given.array, given.count, encoded, rows)
        except Exception:
            if not failures:
                raise
    if failures:
        raise failures.pop()
    return rows.value


def _reader(table: Any, failures: list[BaseException]) -> pa.RecordBatchReader:
    """The table's batches. What reading them raises is added to `failures`, since C would keep only its text."""
    if isinstance(table, Mapping):
        table = pa.table(dict(table))
    if isinstance(table, pa.Table):
        if has_stale_index(table):
            table = table.replace_schema_metadata()
        return table.to_reader()
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(
            f"a table gives an Arrow stream, or is a pandas frame or a dict of columns, not {type(table).__name__}"
        )
    source = table if isinstance(table, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(table)

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            yield from iter(source.read_next_batch, None)
        except Exception as error:
            failures.append(error)
            raise

    return pa.RecordBatchReader.from_batches(source.schema, batches())


def _fields(loc: Location, options: WriteOptions) -> Sequence[str]:
    reading: Any = {name: value for name, value in options.items() if name in ("key", "storage_options")}
    with open_sparse(loc, **reading) as array:
        return array.columns


def _schema(schema: Mapping[str, Any]) -> dict[str, object]:
    if not isinstance(schema, Mapping):
        raise TypeError(f"schema is a dict in the form of SparseArray.schema, not {type(schema).__name__}")
    return {
        key: [_field(field) for field in value] if key in ("dims", "attrs") else scalar(value)
        for key, value in schema.items()
        if value is not None
    }


def _field(field: str | Mapping[str, Any]) -> dict[str, object]:
    ready: dict[str, object] = {}
    for key, value in ({"name": field} if isinstance(field, str) else field).items():
        if value is None:
            continue
        if key in ("type", "label_type"):
            ready[key] = (
                "bytes" if value is bytes else value if isinstance(value, str | dict) else type_of_dtype(value).wire
            )
        else:
            ready[key] = [scalar(item) for item in value] if key in ("domain", "labels") else scalar(value)
    return ready
