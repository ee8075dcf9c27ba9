"""Chooses the library's type for a NumPy dtype, or for Python's values."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._exact import keeping_integers
from ._types import Cells, List, Nullable, Record, Text, Type, Vector, has_mask, offsets, require_extended_precision
from .errors import ConvertError, UnsupportedError


def type_of_dtype(dtype: DTypeLike | Type, nullable: bool = False) -> Type:
    """The type that a user names. `str` and `object` are text of any length."""
    if isinstance(dtype, Type):
        return dtype
    return _type(np.dtype(dtype), None, nullable)


def type_of_array(array: Cells, like: Type | None = None) -> Type:
    """The type of an array's cells. `like` is the type that it is written to, which says what objects are."""
    if type(array) is np.ndarray and array.dtype.kind in "biufc" and array.dtype.metadata is None:
        return _number(array.dtype)
    return _type(array.dtype, np.ma.getdata(array), has_mask(array), like)


@functools.cache
def _number(dtype: np.dtype[Any]) -> Type:
    """NumPy takes longer to name a dtype than the library takes to write a row."""
    return _type(dtype, None, False)


def _type(dtype: np.dtype[Any], data: Cells | None, nullable: bool, like: Type | None = None) -> Type:
    while isinstance(like, Nullable | Vector):
        like = like.item
    if dtype.names:
        likes = like.fields if isinstance(like, Record) else {}
        fields = {n: _type(dtype[n], None if data is None else data[n], nullable, likes.get(n)) for n in dtype.names}
        if not all(field.plain for field in fields.values()):
            return Record(fields)
        return Record(fields, offsets(dtype), dtype.itemsize)
    if dtype.subdtype:
        found: Type = Vector(_type(dtype.base, data, False, like), dtype.shape)
    elif dtype.kind == "O":
        found = like if isinstance(like, Text | List) else _object_type(dtype, data)
    elif dtype.kind == "T" or (dtype.kind in "SU" and dtype.itemsize == 0):
        found = Text("str", ascii=dtype.kind == "S")
    else:
        found = Type(_wire(dtype), dtype)
    return Nullable(found) if nullable else found


def _wire(dtype: np.dtype[Any]) -> object:
    if dtype.kind not in "biufcmMSUV" or (dtype.kind == "V" and dtype.type is not np.void):
        raise UnsupportedError(f"ndslab has no type for NumPy's {dtype}")
    if dtype.char in "gG" and dtype.itemsize > np.dtype(dtype.char.replace("g", "d").replace("G", "D")).itemsize:
        require_extended_precision()
    name = f"{dtype.kind}{dtype.itemsize // (4 if dtype.kind == 'U' else 1)}" if dtype.kind in "SUV" else dtype.name
    metadata = dict(dtype.metadata or {})
    wire: dict[str, object] = {}
    if dtype.byteorder == ">":
        wire["big_endian"] = True
    if dtype.kind == "S" and metadata.get("h5py_encoding") != "utf-8":
        wire["ascii"] = True
    if "enum" in metadata:
        labels = metadata["enum"].items()
        wire["labels"] = [{"name": label, "value": (int(value) + 2**63) % 2**64 - 2**63} for label, value in labels]
    return {"name": name, **wire} if wire else name


def _object_type(dtype: np.dtype[Any], data: Cells | None) -> Type:
    metadata = dict(dtype.metadata or {})
    if "ndslab" in metadata:
        return Text(metadata["ndslab"])
    item = metadata.get("vlen")
    if item is str or item is bytes:
        return Text("str", ascii=item is bytes)
    if item is not None:
        return List(type_of_dtype(item))
    values = () if data is None else data.flat
    first = next((value for value in values if value is not None), "")
    if isinstance(first, str | bytes):
        return Text("str", ascii=isinstance(first, bytes))
    if data is None or not isinstance(first, np.ndarray | list | tuple):
        raise ConvertError(f"cannot store objects of type {type(first).__name__}: convert them to a NumPy type or text")
    lists = [as_array(value) for value in data.flat if value is not None]
    lists = [items for items in lists if items.size] or lists
    if lists[0].dtype.kind == "O":
        return List(type_of_array(lists[0]))
    dtypes = {items.dtype for items in lists}
    common = np.result_type(*dtypes)
    if common.kind == "f" and all(one.kind in "biu" for one in dtypes):  # NumPy's answer to uint64 beside signed
        common = np.dtype("i8" if any((items < 0).any() for items in lists) else "u8")
    return List(type_of_dtype(common))


def _holds_masks(value: object, depth: int) -> bool:
    if isinstance(value, list | tuple):
        return depth > 1 and any(_holds_masks(item, depth - 1) for item in value)
    return np.ma.is_masked(value)


def as_array(value: object) -> Cells:
    """`value` as an array. Python's strings keep their lengths, and its integers every digit."""
    if has_mask(value) and value is np.ma.masked:
        return np.ma.MaskedArray(0, True, np.uint8)
    if hasattr(value, "__array__"):
        return np.asanyarray(value)
    if not isinstance(value, str | bytes | list | tuple):
        return np.asarray(value)
    try:
        array = np.asarray(value)
    except ValueError:  # ragged
        return np.fromiter(value, object, len(value))
    if array.ndim > 1 and _holds_masks(value, array.ndim):  # np.asarray has dropped them
        return np.ma.stack([as_array(item) for item in value])
    if array.dtype.kind in "SU":
        return np.array(value, object)
    return keeping_integers(value, array)
