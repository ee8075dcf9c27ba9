"""`ndslab.dask.store` of an xarray Dataset or DataArray."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Mapping
from contextlib import closing
from typing import Any

import dask.array as da
import numpy as np
from dask.array import core
from dask.delayed import delayed
from xarray import DataArray, Dataset, Variable, conventions, open_dataset

from ._dask_graph import as_graph
from ._dask_store import create, edit, for_reading, ranges_of
from ._dask_tasks import run
from ._open import open
from ._options import Location, absolute, destination_bytes
from ._save_xarray import new_group, save_dataset
from ._transaction import transaction
from ._xarray import Backend
from ._xarray_encode import as_dataset, encode_dataset, encode_text
from ._xarray_packing import guarded
from .errors import InvalidError


def store_dataset(
    data: Dataset | DataArray,
    loc: Location,
    chunks: object,
    codec: str | None,
    compute: bool,
    attrs: Mapping[str, object] | None,
    options: dict[str, Any],
) -> Any:
    """Writes a new group. Each block of each variable is a task, and one more commits them all."""
    dataset = as_dataset(data)
    if not dataset.variables:
        save = functools.partial(save_dataset, absolute(destination_bytes(loc)), dataset, chunks, codec, attrs, options)
        return save() if compute else delayed(save, pure=False)()
    settings = options.pop("settings", None)
    t = transaction(loc, **options)  # a rehearsal, so that what the commit would refuse is refused now
    try:
        variables, own_attrs = encode_dataset(dataset, new_group(t, loc, options), chunks, codec, attrs)
        t.set_attrs("", own_attrs)
    finally:
        t.abort()
    writes = []
    for name, (variable, layout) in variables.items():
        own_chunks, own_codec, attrs, fill = (layout.pop(key) for key in ("chunks", "codec", "attrs", "fill"))
        keywords = options | layout | {"settings": settings}
        writes.append(create(_lazy(variable), loc, own_chunks, own_codec, attrs, None, fill, keywords, name))
    return run(writes, compute, False, own_attrs)


def _lazy(variable: Variable) -> da.Array:
    if variable.chunks is not None:
        return as_graph(variable.data)
    lazy: da.Array = core.from_array(np.asarray(variable.values), chunks=-1, name=False)
    return lazy


def store_region(
    data: Dataset | DataArray, loc: Location, region: object, compute: bool, options: dict[str, Any]
) -> Any:
    """Fills a region of the variables of a stored group, encoded as each of those is."""
    if not isinstance(region, Mapping) or not all(isinstance(part, slice) for part in region.values()):
        raise InvalidError('the region of a dataset is a slice for each of some dimensions: {"time": slice(0, 10)}')
    dataset, writes = as_dataset(data), []
    if unknown := [name for name in region if name not in dataset.dims]:
        raise InvalidError(f"the dataset has no dimension {unknown[0]!r}")
    with open(loc, **for_reading(options)) as group, closing(_open_variables(group, dataset)) as stored:
        for name, variable in dataset.variables.items():
            old = _counterpart(name, variable, stored)
            index = tuple(region.get(dim, slice(None)) for dim in variable.dims)
            ranges_of(index, old.shape)
            if name in dataset.xindexes:
                if not variable.equals(old[index]):  # type: ignore[no-untyped-call]
                    raise InvalidError(f"the coordinate {name!r} differs from the stored one, which a region keeps")
            elif region.keys().isdisjoint(variable.dims):
                raise InvalidError(f"the variable {name!r} has none of the region's dimensions: drop it first")
            else:
                cells = _lazy(encode_text(_encode_like(old, variable, name), name, group))
                writes.append(edit(cells, loc, group[name].shape, index, options, str(name)))
    if not writes:
        raise InvalidError("the dataset has only coordinates, which a region keeps")
    return run(writes, compute, False)


def _open_variables(group: Any, like: Dataset) -> Dataset:
    others = [name for name in group if name not in like.variables] if isinstance(group, Mapping) else None
    return open_dataset(group, engine=Backend, drop_variables=others)


def _counterpart(name: Hashable, variable: Variable, stored: Dataset) -> Variable:
    if name not in stored.variables:
        raise InvalidError(f"the stored dataset has no variable {name!r}")
    old = stored.variables[name]
    if variable.dims != old.dims:
        raise InvalidError(f"the variable {name!r} has the dimensions {variable.dims}, and the stored one {old.dims}")
    units = old.attrs.get("units", old.encoding.get("units"))
    if variable.attrs.get("units", units) != units:
        raise InvalidError(f"the variable {name!r} is in {variable.attrs['units']!r}, and the stored one in {units!r}")
    return old


def _encode_like(old: Variable, variable: Variable, name: Hashable) -> Variable:
    # xarray may choose other units for times in memory, and never does for lazy ones.
    is_time = variable.dtype.kind in "mM" or "calendar" in old.encoding
    cells = _lazy(variable) if is_time else variable.data
    alike = Variable(variable.dims, cells, variable.attrs, old.encoding)
    return conventions.encode_cf_variable(guarded(alike, name), name=name)
