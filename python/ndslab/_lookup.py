"""Indexes with lists and masks on any axes, as ranges and lists that the library reads."""

from __future__ import annotations

import ctypes
import math
import operator
from ctypes import c_int, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._index import Selection, checked_indexes, is_integer
from .errors import BadIndexError


class Pick(ctypes.Structure):
    """An ndslab_pick."""

    _fields_ = (
        ("axis", c_int),
        ("paired", c_int),
        ("indexes", c_void_p),
        ("count", c_size_t),
        ("mask", c_void_p),
        ("mask_axes", c_int),
    )

    @classmethod
    def of(cls, axis: int, paired: bool, chosen: NDArray[Any]) -> Pick:
        """Points at a list or a mask."""
        if chosen.dtype == bool:
            return cls(axis, False, None, chosen.size, chosen.ctypes.data, chosen.ndim)
        return cls(axis, paired, chosen.ctypes.data, chosen.size)


class Lookup:
    """What an index selects from a shape, by NumPy's rules or, if `outer`, with each list on its own.

    `shape` is that of the result. The library gives its cells with the axes in the order of `order`.
    """

    def __init__(self, parts: tuple[Any, ...], shape: tuple[int, ...], outer: bool) -> None:
        parts = tuple(_normal(part) for part in parts)
        self._basic = Selection(tuple(plain for part in parts for plain in _without_lists(part)), shape)
        self._array_shape = shape
        self._lists: list[tuple[int, bool, NDArray[Any]]] = []
        self._sources: list[int] = []  # for each axis of the result, the array's axis along which the library gives it
        self.shape: list[int] = []

        axis, lengths = 0, iter(self._basic.shape)
        unnamed = len(shape) - sum(_width(part) for part in parts)
        terms: list[tuple[int | None, NDArray[Any]]] = []
        fancy = [i for i, part in enumerate(parts) if isinstance(part, int | np.ndarray)]
        alone = outer or sum(isinstance(part, np.ndarray) for part in parts) == 1
        place = 0  # NumPy puts the lists' axes first if anything stands between two of them, or one and an integer
        for i, part in enumerate(parts if any(part is Ellipsis for part in parts) else (*parts, ...)):
            if fancy and i == fancy[0] and fancy[-1] - i < len(fancy):
                place = len(self.shape)
            width = unnamed if part is Ellipsis else _width(part)
            if isinstance(part, np.ndarray):
                terms += _terms(part, axis, shape, alone)
                for _ in range(width):
                    next(lengths)
                if outer:
                    self._join(terms, len(self.shape))
                    terms = []
            elif not isinstance(part, int):
                for source in range(axis, axis + (part is None or width)):
                    self.shape.append(next(lengths))
                    self._sources.append(source)
            axis += width
        self._join(terms, place)
        self.scalar = self._basic.scalar and not self.shape
        self.order = sorted(range(len(self.shape)), key=self._sources.__getitem__)

    def _join(self, terms: list[tuple[int | None, NDArray[Any]]], place: int) -> None:
        """Broadcasts lists, and puts the axes that they make at a place in the result."""
        match terms:
            case [(int(axis), mask)] if mask.dtype == bool:
                self._lists.append((axis, False, np.ascontiguousarray(mask)))
                self.shape.insert(place, int(np.count_nonzero(mask)))
                self._sources.insert(place, axis)
                return
        try:
            common = np.broadcast_shapes(*(indexes.shape for _, indexes in terms))
        except ValueError:
            shapes = ", ".join(str(indexes.shape) for _, indexes in terms)
            raise BadIndexError(
                f"lists of shapes {shapes} cannot be paired: use oindex for all their combinations"
            ) from None
        sources = [0] * len(common)
        lists = {
            axis: indexes.reshape((1,) * (len(common) - indexes.ndim) + indexes.shape)
            for axis, indexes in terms
            if axis is not None and 0 not in common
        }
        for axes, along in _independent(lists):
            spanned = [n if d in along else 1 for d, n in enumerate(common)]
            for axis in axes:
                indexes = checked_indexes(lists[axis], axis, self._array_shape[axis])
                self._lists.append((axis, axis != axes[0], np.broadcast_to(indexes, spanned).ravel()))
            for d in along:
                sources[d] = axes[0]
        self.shape[place:place], self._sources[place:place] = common, sources

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def in_order(self) -> bool:
        """Whether the library gives the cells in the result's own order."""
        long = [axis for axis in self.order if self.shape[axis] > 1]
        return long == sorted(long)

    def arguments(self) -> tuple[object, ...]:
        """The ranges, picks and count for ndslab_gather. They point into this object."""
        picks = [Pick.of(*one) for one in self._lists]
        return self._basic.packed(), (Pick * len(picks))(*picks), len(picks)


def _normal(part: Any) -> Any:
    """None, Ellipsis, a slice, an int, or an array of integers or booleans."""
    if part is None or part is Ellipsis or type(part) is slice:
        return part
    if is_integer(part):
        return operator.index(part)
    try:
        indexes = np.asarray(part)
    except ValueError as error:
        raise BadIndexError(f"a list of indexes is not an array: {error}") from None
    if not indexes.size and not isinstance(part, np.ndarray):
        return indexes.astype(np.int64)
    if indexes.dtype.kind not in "biu":
        raise BadIndexError(
            f"an index is made of integers, slices, ..., None, integer lists and masks, not {type(part).__name__}"
            + (f" of {indexes.dtype}" if indexes.ndim else "")
        )
    return indexes


def _width(part: Any) -> int:
    """How many of the array's axes a part names."""
    if isinstance(part, np.ndarray) and part.dtype == bool:
        return part.ndim
    return int(part is not None and part is not Ellipsis)


def _without_lists(part: Any) -> list[Any]:
    return [slice(None)] * _width(part) if isinstance(part, np.ndarray) else [part]


def _terms(part: NDArray[Any], axis: int, shape: tuple[int, ...], alone: bool) -> list[tuple[int | None, NDArray[Any]]]:
    """A list for each axis that a part names, or a mask that is paired with nothing.

    True or False names no axis, but has a length.
    """
    if part.dtype != bool:
        return [(axis, part)]
    if not part.ndim:
        return [(None, np.flatnonzero(part))]
    if part.shape != (want := shape[axis : axis + part.ndim]):
        raise BadIndexError(f"a mask for axis {axis} must have shape {want}, not {part.shape}")
    return [(axis, part)] if alone else list(enumerate(part.nonzero(), axis))


def _independent(lists: dict[int, NDArray[Any]]) -> list[tuple[list[int], set[int]]]:
    """Sets of lists, by their axes, that vary along no dimension of another set, with those dimensions.

    Lists such as those of `np.ix_` then stay as short as they were given.
    """
    sets: list[tuple[list[int], set[int]]] = []
    for axis, indexes in lists.items():
        axes, along = [axis], {d for d, n in enumerate(indexes.shape) if n > 1}
        for other in [other for other in sets if other[1] & along]:
            sets.remove(other)
            axes, along = sorted(axes + other[0]), along | other[1]
        sets.append((axes, along))
    return sets
