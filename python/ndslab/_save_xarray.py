"""`ndslab.save` of an xarray Dataset or DataArray."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from xarray import DataArray, Dataset, Variable

from ._group import Group
from ._options import Location
from ._transaction import Transaction, transaction
from ._xarray_encode import as_dataset, encode_dataset
from .errors import ExistsError, NoObjectError


def save_dataset(
    loc: Location,
    data: Dataset | DataArray,
    chunks: object,
    codec: str | None,
    attrs: Mapping[str, object] | None,
    options: dict[str, Any],
) -> None:
    """Writes a group of variables, encoded by xarray's own rules, in one commit."""
    settings = options.pop("settings", None)
    with transaction(loc, **options) as t:
        variables, own_attrs = encode_dataset(as_dataset(data), new_group(t, loc, options), chunks, codec, attrs)
        t.set_attrs("", own_attrs)
        for name, (variable, layout) in variables.items():
            _save(t, name, variable, layout | {"settings": settings})


def new_group(t: Transaction, loc: Location, options: Mapping[str, object]) -> Group:
    """Makes an empty group at a transaction's own location."""
    if options.get("overwrite"):
        with suppress(FileNotFoundError, NoObjectError):
            t.remove("")
    elif "" in t:
        raise ExistsError(f"{loc!s}: it already exists; pass overwrite=True to replace it")
    t.group("")
    group: Group = t[""]
    return group


def _save(t: Transaction, name: str, variable: Variable, layout: dict[str, Any]) -> None:
    if not variable.chunks or variable.dtype.kind == "O":
        t.save(name, variable.values, **layout)
        return
    with t.create(name, variable.shape, variable.dtype, **layout) as w:
        # A row of Dask's chunks at a time, so that the whole need not fit in memory.
        for start, stop in itertools.pairwise(np.cumsum([0, *variable.chunks[0]]).tolist()):
            w[start:stop] = variable[start:stop].values
