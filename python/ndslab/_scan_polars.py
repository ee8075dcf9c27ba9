"""A table as a Polars lazy frame."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Unpack

import polars as pl
from polars.io.plugins import register_io_source

from ._arrow import start
from ._open import open
from ._options import Location, Options
from ._pushdown import from_polars
from ._sparse import Stats, selection


def scan_polars(loc: Location, *, stats: Stats | None = None, **options: Unpack[Options]) -> pl.LazyFrame:
    """A table as a lazy frame, which reads only the columns and tiles that a computation needs.

    It has the cells that the table has now. `stats` is called after each whole scan with a dict of the work done.
    """
    table = open(loc, **options)
    schema = start(table, {}).schema

    def scan(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = schema.names if columns is None else columns
        read = list(dict.fromkeys([*wanted, *([] if predicate is None else predicate.meta.root_names())]))
        # Polars means the limit to come before the filter.
        where = None if predicate is None or limit is not None else from_polars(predicate, schema)
        chosen = selection(None, where, read or schema.names[:1], limit=limit)
        for batch in start(table, chosen | {"nan_greatest": True}, stats):
            frame = pl.DataFrame(batch)
            frame = frame if predicate is None else frame.filter(predicate)
            yield frame[wanted] if wanted else frame

    return register_io_source(scan, schema=pl.DataFrame(schema.empty_table()).schema)
