"""What an xarray Dataset is stored as: xarray's own rules give each variable's cells, attributes and layout."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from xarray import DataArray, Dataset, Variable, conventions
from xarray.backends.api import DATAARRAY_NAME, DATAARRAY_VARIABLE
from xarray.backends.common import ensure_dtype_not_object
from xarray.coding import strings

from ._group import Group
from ._xarray_packing import guarded
from .errors import InvalidError

# xarray's own Zarr engine shows this attribute, which describes the store that it lies in and no other.
_HINTS = "_ndslab"


class Stored(NamedTuple):
    """One variable: its encoded cells, and the keywords that create its array."""

    variable: Variable
    layout: dict[str, Any]


def as_dataset(data: Dataset | DataArray) -> Dataset:
    """A DataArray is a dataset of one variable, named so that `xarray.open_dataarray` restores it."""
    if isinstance(data, Dataset):
        return data
    if data.name is not None and data.name not in (*data.coords, *data.dims):
        return data.to_dataset()
    dataset = data.to_dataset(name=DATAARRAY_VARIABLE)
    return dataset if data.name is None else dataset.assign_attrs({DATAARRAY_NAME: data.name})


def encode_dataset(
    data: Dataset, group: Group, chunks: object, codec: str | None, attrs: Mapping[str, object] | None
) -> tuple[dict[str, Stored], dict[str, object]]:
    """The variables and the attributes of a dataset that is to fill a new group."""
    if chunks is not None and not isinstance(chunks, Mapping):
        raise InvalidError('the chunks of a dataset are given by dimension, as in {"time": 365}')
    if unknown := [name for name in chunks or () if name not in data.dims]:
        raise InvalidError(f"the dataset has no dimension {unknown[0]!r}")
    for name in (*data.variables, *data.dims):
        if not isinstance(name, str) or name in ("", ".", "..") or "/" in name:
            raise InvalidError(f"a variable or a dimension cannot be stored under the name {name!r}")
    rules: Any = conventions
    variables, own_attrs = rules.encode_dataset_coordinates(data)
    variables, own_attrs = rules.cf_encoder({name: guarded(v, name) for name, v in variables.items()}, own_attrs)
    unlimited = data.encoding.get("unlimited_dims") or ()
    unlimited = [unlimited] if isinstance(unlimited, str) else unlimited
    is_netcdf, stored = group._ask("layout")["scales"], {}
    for name, given in variables.items():
        variable = encode_text(given, name, group)
        maxshape = [None if dim in unlimited else n for dim, n in zip(variable.dims, variable.shape, strict=True)]
        layout = {
            "chunks": _chunks(variable, chunks or {}, "chunksizes" if is_netcdf else "chunks"),
            "codec": codec or (_codec(variable.encoding) if is_netcdf and variable.ndim else None),
            "maxshape": maxshape if unlimited and maxshape else None,
            "dims": variable.dims,
            "attrs": _attrs(variable.attrs, group),
            "fill": variable.attrs.get("_FillValue"),
        }
        stored[name] = Stored(variable, layout)
    return stored, {**_attrs(own_attrs, group), **(attrs or {})}


def encode_text(variable: Variable, name: Hashable, group: Group) -> Variable:
    """Objects get a type, and in netCDF bytes become characters along one more dimension."""
    variable = ensure_dtype_not_object(variable, name=name)
    if not group._ask("layout")["scales"]:
        return strings.ensure_fixed_length_bytes(variable)
    coders: Any = strings
    encoded: Variable = coders.CharacterArrayCoder().encode(coders.EncodedStringCoder().encode(variable, name), name)
    return encoded


def _attrs(attrs: Mapping[Any, object], group: Group) -> dict[str, object]:
    """As xarray writes them. In JSON a number has no type of NumPy's, so no record of one is needed."""
    is_json = group._ask("layout")["json_attrs"]

    def plain(value: object) -> object:
        is_number = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iuf"
        return np.asarray(value).tolist() if is_json and is_number else value

    return {name: plain(value) for name, value in attrs.items() if name != _HINTS}


def _chunks(variable: Variable, asked: Mapping[Hashable, int], key: str) -> list[int] | None:
    """Those asked for, where other axes are whole, or else those of the variable's encoding.

    Dask's blocks count for more than the chunks that the variable had in another kind of format.
    """
    if any(dim in asked for dim in variable.dims):
        return [max(asked.get(dim, length), 1) for dim, length in zip(variable.dims, variable.shape, strict=True)]
    encoding = variable.encoding
    known = encoding.get(key) or (None if variable.chunks else encoding.get("chunksizes") or encoding.get("chunks"))
    if isinstance(known, int):
        return [known] * variable.ndim
    return list(known) if known and len(known) == variable.ndim else None


def _codec(encoding: Mapping[str, Any]) -> str | None:
    """The deflate that netCDF4's keys ask for. For anything else the default stands."""
    if not (encoding.get("zlib") or encoding.get("compression") in ("zlib", "gzip")):
        return None
    level = encoding.get("complevel", encoding.get("compression_opts", 4))
    steps = {"shuffle": encoding.get("shuffle", True), f"gzip:{level}": True, "fletcher32": encoding.get("fletcher32")}
    return ",".join(step for step, wanted in steps.items() if wanted)
