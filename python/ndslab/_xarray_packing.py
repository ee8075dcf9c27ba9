"""Refuses the values that xarray's encoding as integers would turn into others."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from xarray import Variable

from .errors import ConvertError


def guarded(variable: Variable, name: Hashable) -> Variable:
    """The variable, checked against its encoding: now, or if Dask holds it, as each block is computed."""
    encoding = variable.encoding
    if variable.dtype.kind not in "iuf" or (stored := np.dtype(encoding.get("dtype", "f8"))).kind not in "iu":
        return variable
    if stored == variable.dtype and encoding.keys().isdisjoint(("scale_factor", "add_offset")):
        return variable
    kind = {"true": "u", "false": "i"}.get(str(encoding.get("_Unsigned")).lower(), stored.kind)
    check = functools.partial(_check, name, np.dtype(f"{kind}{stored.itemsize}"), {**variable.attrs, **encoding})
    if variable.chunks is not None:
        return variable.copy(deep=False, data=variable.data.map_blocks(check, dtype=variable.dtype))
    check(variable.values)
    return variable


def _check(name: Hashable, stored: np.dtype[Any], encoding: Mapping[Any, Any], block: Any) -> Any:
    cells = np.asarray(block)
    if cells.size == 0:
        return block
    if encoding.get("_FillValue") is None and encoding.get("missing_value") is None and np.isnan(cells).any():
        raise ConvertError(f"the variable {name!r} holds NaN, and is encoded as {stored} with no _FillValue")
    ends = counts = np.array([np.fmin.reduce(cells, None), np.fmax.reduce(cells, None)])
    if "scale_factor" in encoding or "add_offset" in encoding:
        counts = ends.astype(ends.dtype if ends.dtype.kind == "f" else "f8")  # rounded as xarray rounds them
        counts -= encoding.get("add_offset", 0)
        counts /= encoding.get("scale_factor", 1)
    limits = np.iinfo(stored)
    for value, count in zip(ends, np.round(counts).tolist(), strict=True):
        if count < limits.min or count > limits.max:
            raise ConvertError(f"the variable {name!r} holds {value}, which its encoding as {stored} cannot hold")
    return block
