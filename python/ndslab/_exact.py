"""Conversions of Python's values that refuse what NumPy would silently change."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import ConvertError


def keeping_integers(value: object, array: NDArray[Any]) -> NDArray[Any]:
    """The array that NumPy has made of some lists, unless it has rounded an integer."""
    if array.dtype.kind == "f" and array.size and (np.abs(array) >= 2**53).any():
        objects = np.array(value, object)
        if all(isinstance(item, numbers.Integral) for item in objects.flat):
            if objects.min() < 0:
                raise ConvertError("no integer type holds both negative values and those from 2**63")
            return objects.astype(np.uint64)
        for item, rounded in zip(objects.flat, array.flat, strict=True):
            if isinstance(item, numbers.Integral) and int(item) != int(rounded):
                raise ConvertError(f"beside floats, the integer {item} would be rounded: give a NumPy array")
    return array


def exactly(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """`value` as an array of `dtype`, refusing what NumPy would wrap or cut, and integers that it would round."""
    given: NDArray[Any] = value
    if not isinstance(value, np.ndarray):
        given = keeping_integers(value, np.array(value, _untyped(dtype) if dtype.names else None))
    if given.dtype == dtype:
        return given
    if dtype.kind == "O":
        return given.astype(dtype)
    if given.dtype.kind == "O":
        given = keeping_integers(given, np.array(given.tolist()))
    if dtype.names:
        result = np.zeros(given.shape, dtype)
        if set(given.dtype.names or ()) != set(dtype.names):
            raise ConvertError(f"values of {given.dtype} do not have the fields of {dtype}")
        for name in dtype.names:
            result[name] = exactly(given[name], dtype[name].base)
        return result
    with np.errstate(invalid="ignore", over="ignore"):
        result = given.astype(dtype)
    if dtype.kind in "fc" and given.dtype.kind in "iu":
        within = np.isfinite(result) & (result.real < np.float64(np.iinfo(given.dtype).max + 1))
        same = within & (np.where(within, result.real, 0).astype(given.dtype) == given)
    elif dtype.kind in "fc" and given.dtype.kind in "bf" + dtype.kind:
        same = np.isfinite(result) == np.isfinite(given)
    else:
        same = result == given if dtype.kind in "biu" else result.astype(given.dtype) == given
        same |= given != given  # NaT
    if not np.all(same):
        raise ConvertError(f"values of {given.dtype} do not fit {dtype}")
    return result


def _untyped(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A record with the same fields, which takes tuples without converting their items."""
    if dtype.subdtype:
        return np.dtype((_untyped(dtype.base), dtype.shape))
    return np.dtype([(name, _untyped(dtype[name])) for name in dtype.names] if dtype.names else object)
