"""An array in one state, for lazy reads that may come much later, and in other processes."""

from __future__ import annotations

from ctypes import POINTER, c_char_p, c_uint64
from typing import Any

from . import _library
from ._abi import Bytes, Function, Handle, ask, encode
from ._array import Array
from ._object import Opened, Source
from .errors import ChangedError

_snapshot = Function("ndslab_snapshot", c_uint64, POINTER(Bytes))
_pin = Function("ndslab_pin", c_uint64, c_char_p, POINTER(Handle))
_spare_sources = Function("ndslab_spare_sources", c_uint64, c_char_p, c_char_p)


class Snapshot:
    """Reads give the cells as they were when this was made, or fail with `ChangedError`.

    The axes of a subarray type follow the array's own, as in NumPy.
    """

    def __init__(self, array: Array, keep: bool = False) -> None:
        """With `keep`, nobody else will close or refresh the array."""
        opened, chunks = array._live(), array.chunks
        cell = opened.type
        self.shape: tuple[int, ...] = opened.shape + cell.dtype.shape
        self.ndim, self.dtype, self.nullable = len(self.shape), cell.dtype.base, cell.nullable
        self.chunks = chunks and chunks + cell.dtype.shape
        self._location, self._source = array.location, array._source
        taken = ask(_snapshot, opened.handle)
        self._state, self._name = encode(taken["state"]), str(taken["name"])
        pinned = array if keep and taken["steady"] else self._pinned(opened)
        self._open: tuple[int, Array] | None = (_library.generation, pinned)

    def __getitem__(self, index: Any) -> Any:
        """Takes one integer, slice or list for each axis. Each list chooses along its own axis."""
        array = self._array()
        parts = index if isinstance(index, tuple) else (index,)
        own, within = parts[: array.ndim], parts[array.ndim :]
        values = array.oindex[(*own, ...)]
        for axis, part in enumerate(within):
            values = values[(..., part, *[slice(None)] * (self.ndim - array.ndim - axis - 1))]
        return values

    def points(self, index: tuple[Any, ...]) -> Any:
        """Takes a slice or a list for each axis. The lists broadcast together, and their axes come first."""
        # True is one more list, of length 1, and NumPy puts the lists' axes where the first one is.
        first = () if all(isinstance(part, slice) for part in index) else (True,)
        return self._array()[(*first, *index, ...)]

    def _array(self) -> Array:
        held = self._open
        if held is None or held[0] != _library.generation:
            held = self._open = (_library.generation, self._pinned(self._source.open()))
        return held[1]

    def _pinned(self, opened: Opened) -> Array:
        if Array._classes[opened.kind] is not Array:
            raise ChangedError(f"{self._location}: the array has since been replaced")
        return Array(self._source, Opened(_pin, opened.handle, self._state))

    def spare(self, destination: Source) -> None:
        """Refuses a destination that would replace what this reads through a link or a virtual dataset."""
        _spare_sources(self._array()._live().handle, destination.location, destination.options)

    def close(self) -> None:
        """Releases the files. A later read opens them again."""
        self._open = None

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_open": None}

    def __dask_tokenize__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<ndslab snapshot of {self._location!r}>"


def snapshot_in(held: object) -> Snapshot | None:
    """The snapshot that an array reads, beneath any of xarray's lazy wrappers."""
    while not isinstance(held, Snapshot) and hasattr(held, "array"):
        held = held.array
    found = getattr(held, "_snapshot", held)
    return found if isinstance(found, Snapshot) else None
