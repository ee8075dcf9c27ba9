"""`ndslab.dask.query`: a sparse query as a Dask dataframe."""

from __future__ import annotations

import hashlib
import operator
import time
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_uint64
from typing import Any, Unpack

from ._abi import Bytes, Function, ask, to_json
from ._options import Location, Options
from ._sparse import Order, Ranges, SparseArray, selection
from .errors import ChangedError, InvalidError

_partition = Function("ndslab_partition", c_uint64, c_char_p, c_int, POINTER(Bytes))

_PARTITION_VALUES = 1 << 24  # about 128 MiB of numbers


def query(
    loc: Location,
    ranges: Ranges | None = None,
    where: str | None = None,
    columns: Sequence[str] | None = None,
    order: Order = "any",
    *,
    npartitions: int | None = None,
    **options: Unpack[Options],
) -> Any:
    """A sparse array's cells as a Dask dataframe, partitioned by ranges of the first dimension.

    The arguments are those of `ndslab.query`, and `order` holds within each
    partition. There are at most `npartitions`. The frame has the cells that the
    array has now, whatever is written to it later.
    """
    import dask.dataframe as dd

    from ._arrow import open_sparse

    asked_at = options.get("at")
    if asked_at is None:
        options["at"] = _past_millisecond()
    array = open_sparse(loc, **options)
    chosen = selection(ranges, where, columns, order)
    if npartitions is None:
        npartitions = array._about("summary")["cells"] * len(array.columns) // _PARTITION_VALUES + 1
    if not 0 < operator.index(npartitions) < 2**31:
        raise InvalidError(f"npartitions must be at least 1, not {npartitions}")
    parts = ask(_partition, array._live().handle, to_json(chosen), npartitions)
    read = _Partition(array, chosen, asked_at)
    return dd.from_map(read, parts, meta=read.empty(), label="ndslab-query", enforce_metadata=False)


def _past_millisecond() -> int:
    """A time that has all writes so far, and none that start from now on."""
    now = time.time_ns() // 1_000_000
    while time.time_ns() // 1_000_000 == now:
        time.sleep(0.001)
    return now


class _Partition:
    """Reads one partition. Dask passes `columns` when it needs only some."""

    def __init__(self, array: SparseArray, chosen: dict[str, object], asked_at: object) -> None:
        self._array, self._version, self._chosen = array, array.version, chosen
        self._token = hashlib.sha256(repr((array.location, array.version, chosen, asked_at)).encode()).hexdigest()

    def __dask_tokenize__(self) -> str:
        return self._token  # of the cells alone, and not of the key that opens them

    def __call__(self, part: list[object], columns: Sequence[str] | None = None) -> Any:
        try:
            version = self._array.version
        except InvalidError as error:  # its time is gone
            raise ChangedError(f"the array has changed since this dataframe was made; make it again: {error}") from None
        if version != self._version:
            raise ChangedError(
                f"{self._array.location} was consolidated, replaced or written to at an earlier time "
                "since this dataframe was made; make it again"
            )
        if columns is not None and len(columns) == 0:  # only the number of rows is wanted
            return self._read(part=part, columns=self._array.dims[:1]).iloc[:, :0]
        return self._read(part=part, **({} if columns is None else {"columns": list(columns)}))

    def empty(self) -> Any:
        """The frame with no rows."""
        return self._read(ranges={self._array.dims[0]: []})

    def _read(self, **changes: object) -> Any:
        import pandas as pd
        import pyarrow as pa

        from ._arrow import start

        table = start(self._array, self._chosen | changes).read_all()
        fields = {field["name"]: field for field in self._array._about("schema")["attrs"]}
        frame = {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            # Each partition must have the same types, whichever nulls and labels it happens to hold.
            kind, field = column.type, fields.get(name, {})
            if field.get("nullable") and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
                frame[name] = column.to_pandas(types_mapper=lambda t: pd.array(pa.array([], t).to_numpy(False)).dtype)
            elif pa.types.is_dictionary(kind) and column.num_chunks == 0:
                frame[name] = pd.Series(pd.Categorical([], self._labels(field, kind.value_type), kind.ordered))
            elif pa.types.is_string(kind):
                frame[name] = column.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
            elif pa.types.is_primitive(kind) or pa.types.is_dictionary(kind):
                frame[name] = column.to_pandas(date_as_object=False)
            else:  # as objects, Dask would turn bytes and lists into text
                frame[name] = column.to_pandas(types_mapper=pd.ArrowDtype)
        return pd.DataFrame(frame, copy=False)

    @staticmethod
    def _labels(field: dict[str, Any], kind: Any) -> Any:
        import pyarrow as pa

        labels = field["labels"]
        if pa.types.is_binary(kind) or pa.types.is_fixed_size_binary(kind):
            labels = [label.encode("utf-8", "surrogateescape") for label in labels]
        elif pa.types.is_floating(kind):
            labels = [float(label) for label in labels]
        return pa.array(labels, kind).to_pandas(date_as_object=False)
