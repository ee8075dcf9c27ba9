"""How a new array is to be stored."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_size_t
from typing import Any, TypeAlias, TypedDict

import numpy as np

from ._attrs import Attr, AttrList
from ._data import Data, to_cells
from ._exact import exactly
from ._infer import as_array, type_of_array
from ._options import WriteOptions, lengths, words
from ._types import Cells, Nullable, Type, Vector, has_mask

Lengths: TypeAlias = int | Sequence[int]


class Layout(TypedDict, total=False):
    """The keywords that describe a new array, beside `chunks` and `codec`. docs/python.md describes them."""

    shards: Lengths | None
    maxshape: int | Sequence[int | None] | None
    origin: Sequence[int] | None
    dims: Sequence[str] | None
    settings: Mapping[str, object] | None


class LayoutOptions(Layout, WriteOptions, total=False):
    pass


def take_layout(keywords: dict[str, Any], rank: int, chunks: Lengths | None, codec: str | None) -> dict[str, object]:
    """Removes a `Layout` from `keywords`, and gives it in the form of the library's options."""

    def axes(value: Lengths | None) -> list[int] | None:
        if value is None or value is True or (isinstance(value, str) and value == "auto"):  # as in h5py and Dask
            return None
        return lengths(value) if np.ndim(value) else lengths(value) * rank

    origin, dims = axes(keywords.pop("origin", None)), keywords.pop("dims", None)
    most = keywords.pop("maxshape", None)
    return {
        "maxshape": None if most is None else lengths([-1 if n is None else n for n in np.ravel(most).tolist()]),
        "chunks": axes(chunks),
        "codec": codec,
        "shards": axes(keywords.pop("shards", None)),
        "origin": origin,
        "dims": None if dims is None else [dims] if isinstance(dims, str) else list(dims),
        "settings": words(keywords.pop("settings", None) or {}) or None,
    }


def values_for(value: object, stored: Type | None) -> tuple[Cells, Type]:
    """What a user writes, with its type. Where NumPy cannot tell what is meant, the `stored` type does."""
    if stored is None:
        values = as_array(value)
        return values, type_of_array(values)
    dtype = stored.dtype.base
    if has_mask(value) and value is np.ma.masked:
        values = np.ma.MaskedArray(np.zeros(stored.dtype.shape, dtype), True)
    elif hasattr(value, "__array__"):
        values = as_array(value)
    elif dtype.names:
        values = exactly(value, dtype)
    elif dtype.kind in "mM" and as_array(value).dtype.kind == "O":
        values = np.array(value, dtype.kind + "8")
    else:
        values = as_array(value)
    values = stored.gather(values)
    type = type_of_array(values, stored)
    block = stored.dtype.shape
    if not block:
        return values, type
    whole = np.broadcast_shapes(values.shape, block)
    if isinstance(type, Nullable):
        mask = np.broadcast_to(np.ma.getmaskarray(values), whole)
        return np.ma.MaskedArray(np.broadcast_to(values, whole), mask), Nullable(Vector(type.item, block))
    return np.broadcast_to(values, whole), Vector(type, block)


def data_for(value: object, stored: Type | None) -> Data:
    values, type = values_for(value, stored)
    return Data.of(*to_cells(values, type), type)


class Extras(ctypes.Structure):
    """An ndslab_extras."""

    _fields_ = (("fill", POINTER(Data)), ("attrs", POINTER(Attr)), ("attr_count", c_size_t))

    def __init__(self, stored: Type, fill: object, attrs: Mapping[str, object] | None) -> None:
        self._attrs = AttrList(attrs)
        super().__init__(None, self._attrs.array, self._attrs.count)
        if fill is not None:
            self._fill = data_for(fill, stored)
            self.fill = ctypes.pointer(self._fill)
