"""Attributes."""

from __future__ import annotations

import ctypes
import numbers
import os
from collections.abc import Iterator, Mapping
from ctypes import POINTER, c_char_p, c_size_t, c_uint64
from typing import Any

import numpy as np

from ._abi import Function, Handle, decode, encode, release
from ._data import Data, to_cells
from ._infer import as_array, type_of_array
from ._types import Cells, Text, has_mask, parse
from .errors import Error, NoObjectError


class Attr(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("value", Data), ("error", c_char_p))


_get_attrs = Function("ndslab_get_attrs", c_uint64, POINTER(POINTER(Attr)), POINTER(c_size_t))


class Attributes(Mapping[str, Any]):
    """An object's attributes, read-only. One that cannot be read raises when it is asked for."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            raise NoObjectError(f"no attribute named {name!r}")
        value = self._values[name]
        if isinstance(value, Error):
            raise type(value)(*value.args)
        return value

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<ndslab.Attributes {self._values!r}>"


def read_attrs(handle: Handle) -> Attributes:
    attrs, count = POINTER(Attr)(), c_size_t()
    _get_attrs(handle, attrs, count)
    try:
        return Attributes({decode(attr.name): _value(attr) for attr in attrs[: count.value]})
    finally:
        release("ndslab_free_attrs", attrs, count)


def _value(attr: Attr) -> Any:
    if attr.error:
        return Error(attr.error.decode("utf-8", "backslashreplace"))
    try:
        data = attr.value
        cell = parse(data.type)
        if not data.rank and cell.plain and (kind := cell.raw.kind) in "Siuf":  # as nearly all are
            raw = ctypes.string_at(data.cells, cell.raw.itemsize)
            return decode(raw.rstrip(b"\0")) if kind == "S" else np.frombuffer(raw, cell.raw)[0]
        values = data.values()
    except Error as error:
        return error
    if values.dtype.kind in "SU" and not has_mask(values):
        texts = [text if isinstance(text, str) else decode(text) for text in values.ravel().tolist()]
        values = np.array(texts, Text("str").dtype).reshape(values.shape)
    return values if values.ndim else values[()]


class AttrList:
    """Attributes for the library: an array of ndslab_attr, and its length."""

    def __init__(self, attrs: Mapping[str, object] | None) -> None:
        self._values = {encode(name): _data(name, value) for name, value in (attrs or {}).items()}
        self.count = len(self._values)
        self.array = (Attr * self.count)(*(Attr(name, data) for name, data in self._values.items()))


def _data(name: str, value: object) -> Data:
    if isinstance(value, float) or (value.__class__ is int and -(2**63) <= value < 2**63):
        return Data.of_number(value)
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    try:
        if isinstance(value, str):
            return Data.of_text(value)
        values = _as_json(value) if _needs_json(value) else as_array(value)
        if values.dtype.kind == "U":
            values = values.astype(object)
        type = type_of_array(values)
        return Data.of(*to_cells(values, type), type)
    except Error as error:
        error.args = (f"attribute {name!r}: {error}",)
        raise


def _needs_json(value: object) -> bool:
    """Whether no array can hold the value as it is."""
    if isinstance(value, int):
        return not -(2**63) <= value < 2**64
    if not isinstance(value, list | tuple):
        return value is None or isinstance(value, dict)
    try:
        items = np.array(value, object).ravel().tolist()
    except ValueError:
        return True
    kinds = {_kind(item) for item in items}
    return len(kinds) > 1 or None in kinds


def _kind(item: object) -> object:
    if isinstance(item, bool | np.bool_):
        return bool
    for kind in (str, bytes, np.datetime64, np.timedelta64, np.void, numbers.Number):
        if isinstance(item, kind):
            return None if _needs_json(item) else kind
    return None


def _as_json(value: object) -> Cells:
    cell = np.empty((), Text("json").dtype)
    cell[()] = value
    return cell
