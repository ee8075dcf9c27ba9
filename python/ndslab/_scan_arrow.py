"""A table as a pyarrow dataset, to which DuckDB hands its columns and filters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn, Unpack

import pyarrow as pa
import pyarrow.dataset as ds

from ._arrow import start
from ._object import Object
from ._open import open
from ._options import Location, Options
from ._pushdown import columns_of, from_arrow
from ._sparse import Stats, grouping, selection
from .errors import UnsupportedError

Columns = Sequence[str] | Mapping[str, Any] | None


def scan_arrow(loc: Location, *, stats: Stats | None = None, **options: Unpack[Options]) -> Dataset:
    """A table that DuckDB and pyarrow can scan many times, each reading only the columns and tiles that it needs.

    It has the cells that the table has now. `stats` is called after each whole scan with a dict of the work done.
    """
    return Dataset(open(loc, **options), stats)


class Dataset(ds.FileSystemDataset):  # type: ignore[misc]
    """What `scan_arrow` gives."""

    def __init__(self, table: Object, stats: Stats | None = None, filter: ds.Expression | None = None) -> None:
        # Arrow's C++ cannot call a dataset that is written in Python. With a
        # file that is not valid, whatever goes around `scanner` fails, and does not find no rows.
        kind = ds.IpcFileFormat()
        super().__init__([kind.make_fragment(pa.py_buffer(b""))], start(table, {}).schema, kind)
        self._table, self._stats, self._filter = table, stats, filter

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self._table, self._stats, self._filter)

    def _and(self, filter: ds.Expression | None) -> ds.Expression | None:
        return filter if self._filter is None else self._filter if filter is None else self._filter & filter

    def filter(self, expression: ds.Expression) -> Dataset:
        """The rows that also pass a filter."""
        return Dataset(self._table, self._stats, self._and(expression))

    def scanner(self, columns: Columns = None, filter: ds.Expression | None = None, **_: object) -> Scanner:
        """Plans a scan. pyarrow's options for batches and threads play no part."""
        return Scanner(self, columns, self._and(filter))

    def to_batches(self, *args: Any, **options: Any) -> Iterator[pa.RecordBatch]:
        return self.scanner(*args, **options).to_batches()

    def to_table(self, *args: Any, **options: Any) -> pa.Table:
        return self.scanner(*args, **options).to_table()

    def head(self, num_rows: int, *args: Any, **options: Any) -> pa.Table:
        return self.scanner(*args, **options).head(num_rows)

    def count_rows(self, filter: ds.Expression | None = None, **_: object) -> int:
        return self.scanner([], filter).count_rows()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scanner().to_reader().__arrow_c_stream__(requested_schema)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise UnsupportedError("this dataset can only be scanned; call to_table() first")

    get_fragments = join = join_asof = replace_schema = sort_by = take = _refuse


class Scanner:
    """Some columns and rows of a `Dataset`."""

    def __init__(self, dataset: Dataset, columns: Columns, filter: ds.Expression | None) -> None:
        self._dataset, self._columns, self._filter = dataset, columns, filter
        schema = self.dataset_schema = dataset.schema
        self.projected_schema = (
            ds.dataset(schema.empty_table()).scanner(columns=columns, filter=filter).projected_schema
        )
        expressions = [] if filter is None else [filter]
        if isinstance(columns, Mapping):
            expressions += columns.values()
        needs = [columns_of(expression) for expression in expressions]
        if not isinstance(columns, Mapping):
            needs.append(None if columns is None else set(columns))
        read = [name for name in schema.names if any(need is None or name in need for need in needs)]
        where = None if filter is None else from_arrow(filter, schema)
        self._options = selection(None, where, read or schema.names[:1])

    def _batches(self, limit: int | None = None) -> Iterator[pa.RecordBatch]:
        options = self._options | {"limit": limit if self._filter is None else None}
        for batch in start(self._dataset._table, options, self._dataset._stats):
            if self._filter is None and not isinstance(self._columns, Mapping):
                yield batch if self._columns is None else batch.select(self._columns)
            else:
                part = ds.dataset(batch).to_table(columns=self._columns, filter=self._filter, use_threads=False)
                yield from part.to_batches()

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        return self._batches()

    def to_reader(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self.projected_schema, self._batches())

    def to_table(self) -> pa.Table:
        return self.to_reader().read_all()

    def head(self, num_rows: int) -> pa.Table:
        batches, rows = [], 0
        for batch in self._batches(num_rows):
            batches.append(batch)
            if (rows := rows + batch.num_rows) >= num_rows:
                break
        return pa.Table.from_batches(batches, self.projected_schema).slice(0, num_rows)

    def count_rows(self) -> int:
        if self._filter is not None:
            return sum(batch.num_rows for batch in self._batches())
        counted = start(self._dataset._table, grouping({"*": "count"}, None), self._dataset._stats).read_all()
        return int(counted["count"][0].as_py())
