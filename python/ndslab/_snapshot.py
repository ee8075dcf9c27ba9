"""An array in one state, for lazy reads that may come much later, and in other processes."""

from __future__ import annotations

import contextlib
import hashlib
import json
import time
import uuid
from ctypes import POINTER, c_char_p, c_uint64
from typing import Any

import numpy as np

from . import _library
from ._abi import Bytes, Function, ask, decode, to_json
from ._array import Array
from ._index import Selection
from ._object import Source, wrap
from .errors import ChangedError, Error, InvalidError, UnsupportedError

_read_stamps = Function("ndslab_read_stamps", c_uint64, c_char_p, POINTER(Bytes))


class Snapshot:
    """Reads give the cells as they were when this was made, or fail with `ChangedError`.

    The axes of a subarray type follow the array's own, as in NumPy.
    """

    def __init__(self, array: Array) -> None:
        self.shape: tuple[int, ...] = array.shape + array.dtype.shape
        self.ndim, self.dtype, self.nullable = len(self.shape), array.dtype.base, array.nullable
        self.chunks = array.chunks and array.chunks + array.dtype.shape
        self._location, self._layout, self._sources = array.location, _layout(array), _ways_back(array)
        try:
            self._stamps: dict[str, str] | None = _stamps(array, None)
        except UnsupportedError:
            self._stamps = None
        known = self._stamps is not None and self._stamps != {"": ""}
        self._token = _token(array._source, self._layout, self._stamps) if known else uuid.uuid4().hex
        self._open: tuple[int, Array] | None = (_library.generation, array)

    def __getitem__(self, index: Any) -> Any:
        """Takes one integer, slice or, on one axis, list for each axis."""
        array = self._array()
        parts = index if isinstance(index, tuple) else (index,)
        own, within = parts[: array.ndim], parts[array.ndim :]
        try:
            values = array[(*own, ...)]
        finally:  # a change is also the likely cause of a failure
            if self._stamps is not None:
                self._check(_stamps(array, _bounds(own, array.shape)))
        return values[(..., *within)] if within else values

    def _check(self, stamps: dict[str, str]) -> None:
        if any((self._stamps or {}).get(name, "") != stamp for name, stamp in stamps.items()):
            raise self._changed()

    def _changed(self) -> ChangedError:
        return ChangedError(f"{self._location}: the array has changed since it was opened; open it again")

    def _array(self) -> Array:
        held = self._open
        if held is None or held[0] != _library.generation or not held[1]:
            held = self._open = (_library.generation, self._reopen())
        return held[1]

    def _reopen(self) -> Array:
        for source in self._sources:
            # Another may do if this one is from before the schema had the field. Its time may also be vacuumed.
            with contextlib.suppress(*(InvalidError,) if source is self._sources[-1] else (Error,)):
                array = wrap(source, source.open())
                same = isinstance(array, Array) and _layout(array) == self._layout
                if same and (array.format != "tiledb" or _stamps(array, None) == self._stamps):
                    found: Array = array
                    return found
        raise self._changed()

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_open": None}

    def __dask_tokenize__(self) -> str:
        return self._token

    def __repr__(self) -> str:
        return f"<ndslab snapshot of {self._location!r}>"


def _stamps(array: Array, ranges: bytes | None) -> dict[str, str]:
    stamps: dict[str, str] = ask(_read_stamps, array._live().handle, ranges)
    return stamps


def _bounds(index: tuple[Any, ...], shape: tuple[int, ...]) -> bytes:
    """Ranges that hold all that an index selects."""
    plain = [slice(min(part), max(part) + 1) if np.ndim(part) and len(part) else part for part in index]
    return Selection(tuple(plain), shape).packed()


def _layout(array: Array) -> str:
    """What gives the stored chunks their meaning."""
    fill = repr(np.asarray(array.fill).tolist()) if array.format == "zarr" else None
    return repr((array.shape, array._live().type_text, array.chunks, array.shards, array.codec, fill))


def _options(source: Source) -> dict[str, Any]:
    return dict(json.loads(decode(source.options or b"{}")))


def _ways_back(array: Array) -> list[Source]:
    """Where to look for an array's present state later. TileDB keeps it, under a time.

    That of the last fragment shuts out even a write that was already under way.
    The present one is right if the schema has changed since then.
    """
    source, options = array._source, _options(array._source)
    if array.format != "tiledb":
        return [source]
    last = max((fragment["time"][1] for fragment in array.details["fragments"]), default=0)
    now = options.get("at", time.time_ns() // 10**6)
    if "at" not in options:
        time.sleep(0.001)  # so that no later write has that time
    times = [last, now] if 0 < last < now else [now]
    return [source._replace(options=to_json(options | {"at": at})) for at in times]


def _token(source: Source, layout: str, stamps: dict[str, str] | None) -> str:
    """A name for the cells, in which no key or credential has a part."""
    options = _options(source)
    matter = [options.get(name) for name in ("at", "fill_missing")]
    servers = sorted(item for item in options.get("storage_options", {}).items() if "endpoint" in item[0])
    facts = (source.location, source.steps, matter, servers, layout, sorted((stamps or {}).items()))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
