"""`ndslab.save` of an xarray Dataset or DataArray."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any, Unpack

import numpy as np
from xarray import DataArray, Dataset, Variable, conventions
from xarray.backends.api import DATAARRAY_VARIABLE

from ._options import Location, WriteOptions
from ._transaction import Transaction, transaction
from .errors import ExistsError, InvalidError, NoObjectError


def save_dataset(
    loc: Location,
    data: Dataset | DataArray,
    chunks: object,
    codec: str | None,
    attrs: Mapping[str, object] | None,
    **options: Unpack[WriteOptions],
) -> None:
    """Writes a group of variables, encoded by xarray's own rules, in one commit."""
    if isinstance(data, DataArray):
        data = data.to_dataset(name=DATAARRAY_VARIABLE if data.name is None or data.name in data.coords else data.name)
    if chunks is not None and not isinstance(chunks, Mapping):
        raise InvalidError('the chunks of a dataset are given by dimension, as in {"time": 365}')
    if unknown := [name for name in chunks or () if name not in data.dims]:
        raise InvalidError(f"the dataset has no dimension {unknown[0]!r}")
    for name in (*data.variables, *data.dims):
        if not isinstance(name, str) or name in ("", ".", "..") or "/" in name:
            raise InvalidError(f"a variable or a dimension cannot be stored under the name {name!r}")
    encode: Any = conventions
    variables, own_attrs = encode.cf_encoder(*encode.encode_dataset_coordinates(data))
    unlimited = data.encoding.get("unlimited_dims") or None
    if isinstance(unlimited, str):
        unlimited = [unlimited]
    with transaction(loc, **options) as t:
        if options.get("overwrite"):
            with suppress(FileNotFoundError, NoObjectError):
                t.remove("")
        elif "" in t:
            raise ExistsError(f"{loc!s}: it already exists; pass overwrite=True to replace it")
        t.group("", {**own_attrs, **(attrs or {})})
        for name, variable in variables.items():
            maxshape = unlimited and [None if dim in unlimited else n for dim, n in variable.sizes.items()]
            _save(t, name, variable, chunks=_chunks(variable, chunks or {}), codec=codec, maxshape=maxshape or None)


def _chunks(variable: Variable, asked: Mapping[Hashable, int]) -> list[int] | None:
    """Those asked for, where other axes are whole, or else those of the variable's encoding."""
    if any(dim in asked for dim in variable.dims):
        return [max(asked.get(dim, length), 1) for dim, length in variable.sizes.items()]
    known = variable.encoding.get("chunksizes") or variable.encoding.get("chunks") or ()
    return list(known) if known and len(known) == variable.ndim else None


def _save(t: Transaction, name: str, variable: Variable, **layout: Any) -> None:
    layout |= {"dims": variable.dims, "attrs": variable.attrs, "fill": variable.attrs.get("_FillValue")}
    if not variable.chunks or variable.dtype.kind == "O":
        t.save(name, variable.values, **layout)
        return
    with t.create(name, variable.shape, variable.dtype, **layout) as w:
        # A row of Dask's chunks at a time, so that the whole need not fit in memory.
        for start, stop in itertools.pairwise(np.cumsum([0, *variable.chunks[0]]).tolist()):
            w[start:stop] = variable[start:stop].values
